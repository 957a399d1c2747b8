"""${NAME} in what the user wrote. In a URL it stays a reference, and anywhere else it is the variable's value."""

import os
import re

from ongpu._model.errors import InputError
from ongpu._probe.secrets import REFERENCE

# These parts of a URL say what is installed, so the lock must see them change: a wheel's name, a revision, a fragment.
_TELLING = (r"/[^/?]*\.whl(?=$|[?#\[;'\"])", r"^[^?]*\+\w+://[^/]*/[^@]*(@.*)", r"#.*")


def filled_outside_urls(line: str) -> str:
    return re.sub(r"\S+", lambda word: _filled(word[0]), line) if "${" in line else line


def _filled(word: str) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1] != found[1].upper() and found[1] not in os.environ:
            return found[0]  # pip knows only names in capitals.
        if not os.environ.get(found[1]):
            raise InputError(f"the variable {found[1]} is not set.", "Set it, or write its value there.")
        return os.environ[found[1]]

    def kept_or_value(found: re.Match[str]) -> str:
        text, before = value(found), word[: found.start()]
        is_in_url = re.search(r"(?i)(?<!file)://", re.sub(REFERENCE, value, before))
        is_url = re.fullmatch(r"(?i)https?://\S+", text)
        is_telling = any(start <= found.start() < end for start, end in telling)
        return found[0] if is_url or (is_in_url and not is_telling) else text

    telling = [found.span(found.lastindex or 0) for pattern in _TELLING if (found := re.search(pattern, word))]
    return re.sub(REFERENCE, kept_or_value, word)
