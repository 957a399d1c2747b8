"""The options that a line of a requirements file may hold."""

import re
import shlex
from collections.abc import Iterator

from ongpu._model.errors import InputError
from ongpu._requests.spec import shown

_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
    "-C": "--config-settings",
}
BUILD_OPTIONS = ("--config-settings", "--global-option", "--install-option")
_SWITCHES = ("--pre", "--no-index", "--prefer-binary", "--require-hashes")
_WITH_VALUE = (
    *_SHORT.values(),
    *BUILD_OPTIONS,
    "--extra-index-url",
    "--trusted-host",
    "--no-binary",
    "--only-binary",
    "--hash",
    "--use-feature",
)
_WITHOUT_EFFECT = ("--prefer-binary", "--use-feature")


def split_options(line: str) -> tuple[str, list[tuple[str, str]]]:
    """The requirement, if any, and each option that matters under its full name, with its value."""
    if editable := re.fullmatch(r"(?:-e *|--editable[ =]+)([^\"' ].*)", line):
        return "", [("--editable", editable[1])]  # Its marker may hold spaces and quotes.
    start = re.search(r"(?:^| )-", line)
    if not start:
        return line, []
    options = _options(iter(_words(line[start.start() :])))
    return line[: start.start()], [(option, value) for option, value in options if option not in _WITHOUT_EFFECT]


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = lexer.escape = ""  # A backslash is part of a Windows path.
    try:
        return list(lexer)
    except ValueError:
        raise InputError("a quotation mark is not closed.", "Close it.") from None


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if not word.startswith("-"):
            raise InputError(
                f"{shown(word)} belongs to no option.", "Give it its own line, or quote a path with spaces."
            )
        typed, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        option = _full_name(typed)
        if option in _WITH_VALUE and not (value := value or next(words, "")):
            raise InputError(f"{typed} needs a value.", "Write it on the same line.")
        yield option, value


def _full_name(typed: str) -> str:
    """An option's long name. pip takes any start of one that fits no other."""
    known = {*_SWITCHES, *_WITH_VALUE}
    name = _SHORT.get(typed, typed.lower())
    fitting = [name] if name in known else [option for option in known if option.startswith(name)]
    if len(fitting) == 1:
        return fitting[0]
    import difflib

    near = difflib.get_close_matches(name[:40], sorted(known), n=1, cutoff=0.8)
    raise InputError(
        f"{shown(typed)} is not an option of requirements files.", f"Did you mean {near[0]}?" if near else "Remove it."
    )
