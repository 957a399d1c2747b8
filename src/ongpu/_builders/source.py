"""A source tree, read without running any of it."""

import ast
import hashlib
import os
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from packaging.utils import canonicalize_name

from ongpu._catalog.sources import Extension, extensions
from ongpu._install.index.client import file_sha256
from ongpu._probe.child import run_child
from ongpu._system.text import decode
from ongpu._system.toml import parse_toml

_MOST_BYTES = 4 << 20  # Of a build file.
_GIT_LIMIT = 120  # Seconds.
# What a build leaves behind in a tree that git does not look after.
_GENERATED = r"\.git|__pycache__|_skbuild|\.eggs|.*\.egg-info|\.tf_configure\.bazelrc|MODULE\.bazel\.lock"


class Source(Struct, frozen=True, kw_only=True):
    name: str
    version: str | None = None
    folder: Path  # Where it is, or will be once it is fetched.
    is_fetched: bool = True
    requirement: str = ""  # Set while only the index can say which release is meant.

    @property
    def known(self) -> Extension | None:
        return extensions().get(self.name)

    def has(self, *names: str) -> bool:
        return self.is_fetched and any((self.folder / name).exists() for name in names)

    def text(self, *names: str) -> str:
        """Of those files that are there."""
        files = (self.folder / name for name in names if self.is_fetched and (self.folder / name).is_file())
        return "\n".join(map(_read, files))

    def pyproject(self) -> dict[str, Any]:
        return parse_toml(self.text("pyproject.toml"), self.folder / "pyproject.toml")

    def setup_argument(self, name: str) -> object:
        """That of the call of setup() in setup.py, where it is a literal."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                calls = (node for node in ast.walk(ast.parse(self.text("setup.py"))) if isinstance(node, ast.Call))
            arguments = (one for call in calls if ast.unparse(call.func).endswith("setup") for one in call.keywords)
            return next((ast.literal_eval(one.value) for one in arguments if one.arg == name), None)
        except (SyntaxError, ValueError, TypeError, RecursionError):
            return None

    def texts(self, pattern: str) -> Iterator[str]:
        """Of each file whose name matches."""
        files = _files(self.folder, ()) if self.is_fetched else ()
        return (_read(file) for file in files if re.fullmatch(pattern, file.name) and file.is_file())

    def digest(self, leave_out: Collection[Path]) -> str:
        """Of the files as they are now, committed or not."""
        digest = hashlib.sha256()
        for file in _files(self.folder, leave_out):
            content = file_sha256(file) if file.is_file() else os.readlink(file) if file.is_symlink() else ""
            digest.update(os.fsencode(f"{file.relative_to(self.folder)}\0{content}\0"))
        return digest.hexdigest()


def read_source(folder: Path, fallback_name: str) -> Source:
    source = Source(name=fallback_name, folder=folder)
    project = source.pyproject().get("project")

    def stated(field: str) -> str | None:
        places = (
            "".join(re.findall(rf"(?mi)^{field}: *(\S+)$", source.text("PKG-INFO"))[:1]),
            project.get(field) if isinstance(project, dict) else None,
            source.setup_argument(field),
            "".join(re.findall(rf"(?m)^(?:PACKAGE_{field.upper()}|{field}) *= *[\"']?([\w.-]+)[\"']?$", settings)[:1]),
        )
        return next((one for one in places if isinstance(one, str) and re.fullmatch(r"\w[\w.+!-]*", one)), None)

    settings = source.text("setup.cfg", "setup.py")
    return Source(name=canonicalize_name(stated("name") or fallback_name), version=stated("version"), folder=folder)


def _read(file: Path) -> str:
    with file.open("rb") as stream:
        return decode(stream.read(_MOST_BYTES))


def _files(folder: Path, leave_out: Collection[Path]) -> Iterator[Path]:
    """Without what git ignores, and without the environments that lie in the tree."""
    for path in _entries(folder):
        is_left_out = path in leave_out or any(parent in leave_out for parent in path.parents)
        if is_left_out or any(re.fullmatch(_GENERATED, part) for part in path.relative_to(folder).parts):
            continue
        if path.is_symlink():
            yield from () if path.name.startswith("bazel-") else (path,)
        elif not path.is_dir():
            yield path
        elif not (path / "pyvenv.cfg").exists() and not (path / "conda-meta").exists():
            yield from _files(path, leave_out)


def _entries(folder: Path) -> list[Path]:
    if (folder / ".git").exists():
        listing = ["git", "-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        git = run_child(listing, _GIT_LIMIT, cwd=str(folder))
        if git.status == 0 and "\ufffd" not in git.stdout:
            return [folder / name for name in sorted(set(git.stdout.split("\0")) - {""})]
    return sorted(folder.iterdir())
