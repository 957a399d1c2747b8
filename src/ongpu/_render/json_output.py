"""The one object that `--json` prints."""

import json
import sys

import msgspec

from ongpu._render.redaction import redacted_record
from ongpu._render.terminal import Verbatim

SCHEMA = 1


def json_text(record: object) -> str:
    return _encoded(record, indent=2) + "\n"


def last_line(record: object, *, after_job: bool) -> list[str]:
    """The object on a line of its own, for a verb whose job shares stdout. The job's last line may have no end."""
    line = Verbatim(_encoded(record, indent=None))
    return ["", line] if after_job else [line]


def _encoded(record: object, indent: int | None) -> str:
    # ASCII output survives any locale, and file names that are not valid Unicode.
    return json.dumps({"schema": SCHEMA, **msgspec.to_builtins(redacted_record(record))}, indent=indent)


def show_json(record: object) -> None:
    sys.stdout.write(json_text(record))
    sys.stdout.flush()
