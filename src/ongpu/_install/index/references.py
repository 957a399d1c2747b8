"""${NAME} in a URL. It may be a token, so requests and locks hold the reference, and it is filled in only on use."""

import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from ongpu._install.index.urls import without_credentials
from ongpu._model.errors import InputError
from ongpu._probe.secrets import REFERENCE, remember

_URL_WORD = r"(?:[a-z][a-z0-9+]*://|(?:\w+\+)?(?=\$\{))\S*"
# These parts of a URL say what is installed, so the lock must see them change: a wheel's name, a revision, a fragment.
_TELLING = (r"/[^/?]*\.whl(?=$|[?#\[;'\"])", r"^[^?]*\+\w+://[^/]*/[^@]*(@.*)", r"#.*")


def value_of(name: str, secrets: Mapping[str, str]) -> str:
    if value := secrets.get(name) or os.environ.get(name):
        return value
    what = "the login, as user:password" if name.startswith("ONGPU_LOGIN_") else "its value"
    raise InputError(f"The variable {name} is not set.", f"Export {name} with {what}, then rerun.")


def expanded(text: str, secrets: Mapping[str, str]) -> str:
    """The text with its references filled in. From here on, output shows their values as the references."""

    def filled(url: re.Match[str]) -> str:
        values = {name: value_of(name, secrets) for name in re.findall(REFERENCE, url[0])}
        remember(re.sub(r"^\w+\+", "", url[0]), values)
        return re.sub(REFERENCE, lambda found: values[found[1]], url[0])

    return re.sub(_URL_WORD, filled, text, flags=re.IGNORECASE) if "${" in text else text


def for_uv(line: str, secrets: Mapping[str, str]) -> str:
    """A line for a requirements file. uv fills in the names in capitals, so their values need not be on disk."""
    expanded(line, secrets)
    return re.sub(
        REFERENCE, lambda found: value_of(found[1], secrets) if found[1] != found[1].upper() else found[0], line
    )


def with_login(line: str, requirements: Sequence[str]) -> str:
    """Give a locked URL, which has no login, that of the request's nearest URL on its host."""
    locked = re.search(r"(https?://)([^\s/@]+/\S*)", line)
    if not locked:
        return line
    logins = {}
    for login, address in re.findall(rf"{locked[1]}([^\s/]*@)([^\s/]+/\S*)", "\n".join(requirements)):
        shared = os.path.commonprefix([address, locked[2]])  # noqa: RUF071 - these are no paths
        if "/" in shared:
            logins[len(shared)] = login
    return line[: locked.end(1)] + logins[max(logins)] + line[locked.end(1) :] if logins else line


def is_same_place(written: str, used: str) -> bool:
    """Whether a lock's URL is the one that was installed from. A variable that is not set may have had any value."""
    if written == used:
        return True
    filled = re.sub(REFERENCE, lambda found: os.environ.get(found[1]) or "\0", written)
    pattern = ".*".join(map(re.escape, _plain(filled).split("\0")))
    return re.fullmatch(pattern, _plain(used)) is not None


def _plain(url: str) -> str:
    return unquote(re.sub(r"#sha\d+=\w+$", "", without_credentials(url))).rstrip("/")


def filled_outside_urls(line: str) -> str:
    """What the user wrote, with the value of each variable that is not in a URL."""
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
