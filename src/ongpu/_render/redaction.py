"""Records as they may be shown."""

from copy import copy
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr

from ongpu._probe.secrets import HIDDEN, is_secret_option, redacted


def redacted_record(value: Any) -> Any:
    """A copy with no secret. A record's `verbatim` names the fields that hold a file's own text, which stay."""
    if isinstance(value, str):
        return redacted(value)
    if isinstance(value, Struct):
        record = copy(value)
        for field in value.__struct_fields__:
            if field not in getattr(value, "verbatim", ()):
                force_setattr(record, field, redacted_record(getattr(value, field)))
        return record
    if isinstance(value, dict):
        return {key: _redacted_entry(key, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        items: list[Any] = []
        for before, item in zip([None, *value], value, strict=False):
            is_secret = isinstance(before, str) and isinstance(item, str) and is_secret_option(before)
            items.append(HIDDEN if is_secret and not item.startswith(("-", "$")) else redacted_record(item))
        return type(value)(items)
    return value


def _redacted_entry(key: object, item: object) -> Any:
    """The key may be a variable's name."""
    if isinstance(key, str) and isinstance(item, str) and key.isupper():
        return redacted(f"{key}={item}").partition("=")[2]
    return redacted_record(item)
