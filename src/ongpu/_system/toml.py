"""TOML, on every Python that ongpu runs on."""

import sys
from pathlib import Path
from typing import Any

from ongpu._model.errors import InputError


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        document: dict[str, Any] = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.", "Correct it there.") from None
    return document
