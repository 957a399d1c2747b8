"""The one object that `--json` prints."""

import json
import sys

import msgspec

from ongpu._render.redaction import redacted_record
from ongpu._render.terminal import Verbatim

SCHEMA = 1


def json_text(record: object) -> str:
    # ASCII output survives any locale, and file names that are not valid Unicode.
    return json.dumps({"schema": SCHEMA, **msgspec.to_builtins(redacted_record(record))}, indent=2) + "\n"


def json_line(record: object) -> str:
    """For a verb whose job shares stdout."""
    return Verbatim(json.dumps({"schema": SCHEMA, **msgspec.to_builtins(redacted_record(record))}))


def show_json(record: object) -> None:
    sys.stdout.write(json_text(record))
    sys.stdout.flush()
