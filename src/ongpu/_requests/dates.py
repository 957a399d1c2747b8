"""The value of --as-of."""

import re
from datetime import date, datetime, timezone
from pathlib import Path

from ongpu._model.errors import InputError
from ongpu._probe.child import run_child

_FORMS = "Write it as YYYY-MM-DD, or `git` for the date of the last commit."


def cut_off_date(text: str, project: Path) -> str:
    """Read it as an ISO date. Only forms that start with the year are taken: 01/02/2024 is two different days."""
    text = text.strip()
    if text.lower() == "git":
        return _last_commit(project)
    time_of_day = r"(?:[T ]\d\d:\d\d[\d:.]*(?:Z| ?[+-][\d:]+)?)?"
    found = re.fullmatch(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){time_of_day}", text) or re.fullmatch(
        r"((?:19|20)\d\d)(\d\d)(\d\d)", text
    )
    if not found:
        raise InputError(f"--as-of {text[:40]!r} does not name one day beyond doubt.", _FORMS)
    try:
        return date(*map(int, found.groups())).isoformat()
    except ValueError:
        raise InputError(f"--as-of {text!r} is not a day of the calendar.", _FORMS) from None


def _last_commit(project: Path) -> str:
    """The last commit's date in UTC, like an index's upload times."""
    argv = ["git", "-c", "log.showSignature=false", "log", "-1", "--format=%ct"]
    instead = "Give the date as YYYY-MM-DD."
    done = run_child(argv, 30, cwd=str(project))
    if done.status in (None, 126, 127):
        raise InputError("--as-of git needs git, which did not run.", instead)
    if not done.stdout.strip().isdigit():
        said = done.stderr.partition("\n")[0].removeprefix("fatal: ")
        raise InputError(f"--as-of git found no commit in {project.resolve()}: {said}.", instead)
    return datetime.fromtimestamp(int(done.stdout), timezone.utc).date().isoformat()
