"""The page of each cause, found by its name."""

import os
import re

from ongpu._diagnose.cause import causes
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.logs.signs import signs_by_cause
from ongpu._model.errors import InputError
from ongpu._model.explanation import CausePage


def cause_pages() -> list[CausePage]:
    return [_page(name) for name in causes()]


def cause_page(word: str) -> CausePage | None:
    """The page that the word names, unless a file has that name."""
    name = _as_cause_name(word)
    if os.path.isfile(word) or name not in causes():
        return None
    return _page(name)


def _page(name: str) -> CausePage:
    cause = causes()[name]
    meanings = (re.sub(r"\{(\w+)\}", lambda group: group[1].upper(), sign.meaning) for sign in signs_by_cause()[name])
    return CausePage(
        cause=name,
        area=cause.module.split(".")[-2],
        title=cause.title,
        explanation=cause.explanation,
        in_a_log=list(dict.fromkeys(filter(None, meanings))),
        fix=cause.fix(Facts()),
    )


def _as_cause_name(word: str) -> str:
    return re.sub(r"[_ ]", "-", word.strip("[] ").lower())


def no_such_file_or_cause(word: str) -> InputError:
    import difflib

    name = _as_cause_name(word)[:100]
    near = difflib.get_close_matches(name, causes(), n=1, cutoff=0.7)
    near = near or [known for known in causes() if name in known][:3]
    if near:
        hint = f"Did you mean {' or '.join(near)}?"
    elif " " in word:
        hint = "To explain a message, pipe it in: echo 'MESSAGE' | ongpu explain"
    else:
        hint = "Give the path of a log, or a cause from `ongpu explain --list`."
    return InputError(f"There is no file or cause {word[:200]!r}.", hint)
