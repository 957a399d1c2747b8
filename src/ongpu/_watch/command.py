"""Find the job's program as a shell does, and see what kind it is."""

import errno
import os
import re
from collections.abc import Mapping, Sequence

_SCRIPT_HEAD = 64 << 10


def locate(name: str, env: Mapping[str, str]) -> str:
    """The path of a program. Raises the OSError that starting it would."""
    places = [name] if "/" in name else [os.path.join(folder or ".", name) for folder in os.get_exec_path(env)]
    files = [place for place in places if os.path.isfile(place)]
    if found := next((file for file in files if os.access(file, os.X_OK)), None):
        return found
    code = errno.ENOENT
    if files:
        code = errno.EACCES
    elif "/" in name and os.path.isdir(name):
        code = errno.EISDIR
    raise OSError(code, os.strerror(code), name)


def located(name: str, env: Mapping[str, str]) -> str | None:
    try:
        return locate(name, env)
    except OSError:
        return None


def script_text(path: str) -> str | None:
    """The start of a script, or None for a binary."""
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            head = file.read(_SCRIPT_HEAD)
    except OSError:
        return None
    return None if b"\0" in head else os.fsdecode(head)


def shebang(text: str) -> list[str]:
    return text[2:].partition("\n")[0].split() if text.startswith("#!") else []


def is_python(program: str) -> bool:
    return re.fullmatch(r"(python|pypy)[0-9.]*[dmt]?", os.path.basename(program)) is not None


def python_of(path: str, argv: Sequence[str], env: Mapping[str, str]) -> str | None:
    """The interpreter that the command names, itself, behind a wrapper such as `env`, or in its #! line."""
    words = [path, *shebang(script_text(path) or ""), *argv[1:]]
    for word in words:
        if is_python(word) and (found := located(word, env)):
            return os.path.abspath(found)
    return None
