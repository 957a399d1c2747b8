"""Requirements files, as pip reads them."""

import difflib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from ongpu._install.index.references import filled_outside_urls
from ongpu._install.index.urls import as_url, is_local, is_url, local_path
from ongpu._model.errors import InputError
from ongpu._packages.spellings import name_in
from ongpu._requests.draft import SIZE_LIMIT_MB, Draft, located
from ongpu._requests.spec import plain_spaces, shown
from ongpu._system.text import read_text

_LINE_LIMIT = 1 << 17  # With its continuations: room for 1,500 hashes.
_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
    "-C": "--config-settings",
}
_BUILD_OPTIONS = ("--config-settings", "--global-option", "--install-option")
_SWITCHES = ("--pre", "--no-index", "--prefer-binary", "--require-hashes")
_WITH_VALUE = (
    *_SHORT.values(),
    *_BUILD_OPTIONS,
    "--extra-index-url",
    "--trusted-host",
    "--no-binary",
    "--only-binary",
    "--hash",
    "--use-feature",
)
_WITHOUT_EFFECT = ("--prefer-binary", "--use-feature")


def read_requirements(path: Path, text: str, draft: Draft, constraint: bool = False) -> None:
    if not draft.first_visit(os.path.realpath(path), constraint):
        return
    folder = path.absolute().parent
    for number, line in logical_lines(text):
        with located(f"{path}, line {number}"):
            if len(line) > _LINE_LIMIT:
                raise InputError(f"it is over {_LINE_LIMIT} characters, the limit.", "Check that it is the right file.")
            requirement, options = split_options(filled_outside_urls(line))
            # pip takes a package's path from the working folder, though its writer often meant the file's.
            name = requirement and name_in(draft.require(requirement, [Path.cwd(), folder], constraint=constraint))
            for option, value in options:
                if option in _BUILD_OPTIONS:
                    raise InputError(
                        f"ongpu cannot pass {option} to a build.", "Build that wheel with pip, and name it here."
                    )
                if option == "--editable":
                    draft.require(value, [Path.cwd(), folder], editable=not constraint, constraint=constraint)
                elif option in ("--requirement", "--constraint"):
                    include(value, path, draft, constraint=option == "--constraint")
                elif option == "--require-hashes":
                    draft.requires_hashes = True
                elif option != "--hash":
                    _set_source(option, value, [folder, Path.cwd()], draft)
            if hashes := [value for option, value in options if option == "--hash"]:
                _allow_only(name, hashes, draft)


def include(name: str, parent: Path, draft: Draft, constraint: bool = False) -> None:
    if is_url(name) and not is_local(name):
        raise InputError(f"{shown(name)} is not a file on this machine.", "Download it, and give its path.")
    written = local_path(as_url(name, parent.parent)) if is_local(name) else os.path.expanduser(name.replace("\\", "/"))
    path = parent.parent / written
    read_requirements(path, read_text(path, "a requirements file", SIZE_LIMIT_MB), draft, constraint)


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Continuations joined and comments gone, each with the number of its first line."""
    parts: list[str] = []
    for number, physical in enumerate([*text.split("\n"), ""], start=1):
        if not physical and not parts:
            continue
        line = plain_spaces(physical)
        indent = " " if physical[:1].isspace() else ""
        code = "" if line.startswith("#") else line.partition(" #")[0]
        parts.append(indent + code.removesuffix("\\"))
        if not code.endswith("\\"):
            if joined := "".join(parts).strip():
                yield number - len(parts) + 1, joined
            parts = []


def _allow_only(name: str, hashes: list[str], draft: Draft) -> None:
    """Hold a package to these SHA-256 hashes. One of another kind only allows more files, and is passed over."""
    if not name:
        raise InputError("--hash follows no named package.", "End the line before with \\, or write `name @ URL`.")
    usable = [digest for digest in map(str.lower, hashes) if not digest.startswith(("sha384:", "sha512:"))]
    for digest in usable or hashes:
        if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
            raise InputError(f"{shown(digest)} is not a SHA-256 hash.", "Write what `pip hash FILE` prints.")
    draft.request.hashes[name] = sorted({*draft.request.hashes.get(name, ()), *usable})


def _set_source(option: str, value: str, folders: list[Path], draft: Draft) -> None:
    sources = draft.sources
    if option == "--pre":
        sources.prereleases = True
    elif option == "--no-index":
        sources.no_index = True
    elif option == "--trusted-host":
        sources.trusted_hosts.append(draft.state(value))
    elif option == "--no-binary":
        _choose_format(value, sources.no_binary, sources.only_binary)
    elif option == "--only-binary":
        _choose_format(value, sources.only_binary, sources.no_binary)
    elif option == "--index-url":
        sources.index_url = draft.usable_place(value, folders) or sources.index_url
    elif place := draft.usable_place(value, folders):
        (sources.find_links if option == "--find-links" else sources.extra_index_urls).append(place)


def _choose_format(names: str, chosen: list[str], opposite: list[str]) -> None:
    """Move the names to one of --no-binary and --only-binary. The later word wins, as in pip."""
    for name in filter(None, names.lower().split(",")):
        if not re.fullmatch(r":all:|:none:|\w[\w.-]*", name):
            raise InputError(f"{shown(name)} is not a package's name.", "Give names, :all: or :none:, with commas.")
        opposite[:] = [kept for kept in opposite if name not in (kept, ":all:")]
        chosen[:] = [] if name == ":none:" else [*chosen, name]


def split_options(line: str) -> tuple[str, list[tuple[str, str]]]:
    """The requirement, if any, and each option that matters under its full name, with its value."""
    if editable := re.fullmatch(r"(?:-e *|--editable[ =]+)([^\"' ].*)", line):
        return "", [("--editable", editable[1])]  # Its marker may hold spaces and quotes.
    start = re.search(r"(?:^| )-", line)
    if not start:
        return line, []
    options = []
    words = iter(_words(line[start.start() :]))
    for word in words:
        if not word.startswith("-"):
            advice = "Give it its own line, or quote a path with spaces."
            raise InputError(f"{shown(word)} belongs to no option.", advice)
        typed, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        option = _full_name(typed)
        if option in _WITH_VALUE and not (value := value or next(words, "")):
            raise InputError(f"{typed} needs a value.", "Write it on the same line.")
        if option not in _WITHOUT_EFFECT:
            options.append((option, value))
    return line[: start.start()], options


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = lexer.escape = ""  # A backslash is part of a Windows path.
    try:
        return list(lexer)
    except ValueError:
        raise InputError("a quotation mark is not closed.", "Close it.") from None


def _full_name(typed: str) -> str:
    """An option's long name. pip takes any start of one that fits no other."""
    known = {*_SWITCHES, *_WITH_VALUE}
    name = _SHORT.get(typed, typed.lower())
    fitting = [name] if name in known else [option for option in known if option.startswith(name)]
    if len(fitting) == 1:
        return fitting[0]
    near = difflib.get_close_matches(name[:40], sorted(known), n=1, cutoff=0.8)
    raise InputError(
        f"{shown(typed)} is not an option of requirements files.", f"Did you mean {near[0]}?" if near else "Remove it."
    )
