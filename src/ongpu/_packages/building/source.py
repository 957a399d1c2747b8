"""A source tree, read without running any of it."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from packaging.utils import canonicalize_name

from ongpu._probe.child import run_child
from ongpu._system.text import decode, parse_toml

_MOST_BYTES = 4 << 20  # Of a build file.
_GIT_LIMIT = 120  # Seconds.
# What a build leaves behind in a tree that git does not look after.
_GENERATED = r"\.git|__pycache__|_skbuild|\.eggs|.*\.egg-info|\.tf_configure\.bazelrc|MODULE\.bazel\.lock"


class SourceTree(Struct, frozen=True, kw_only=True):
    name: str
    version: str | None = None
    folder: Path  # Where it is, or will be once it is fetched.
    is_fetched: bool = True
    requirement: str = ""  # Set while only the index can say which release is meant.

    def has(self, *names: str) -> bool:
        return self.is_fetched and any((self.folder / name).exists() for name in names)

    def text(self, *names: str) -> str:
        """The joined text of those of the files that are there."""
        files = (self.folder / name for name in names if self.is_fetched and (self.folder / name).is_file())
        return "\n".join(map(_read, files))

    def pyproject(self) -> dict[str, Any]:
        return parse_toml(self.text("pyproject.toml"), self.folder / "pyproject.toml")

    def setup_argument(self, name: str) -> object:
        """An argument of the call of setup() in setup.py, where it is a literal."""
        with suppress(SyntaxError, ValueError, TypeError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for node in ast.walk(ast.parse(self.text("setup.py"))):
                if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"):
                    for keyword in node.keywords:
                        if keyword.arg == name:
                            return ast.literal_eval(keyword.value)
        return None

    def texts(self, pattern: str) -> Iterator[str]:
        """The text of each file whose name matches."""
        return (_read(file) for file in self.files() if re.fullmatch(pattern, file.name) and file.is_file())

    def files(self, leave_out: Collection[Path] = ()) -> Iterator[Path]:
        """Its files and links, without what git ignores and the environments that lie in the tree."""
        if self.is_fetched:
            yield from _files(self.folder, leave_out)


def read_source(folder: Path, fallback_name: str) -> SourceTree:
    source = SourceTree(name=fallback_name, folder=folder)
    name = canonicalize_name(_stated(source, "name") or fallback_name)
    return SourceTree(name=name, version=_stated(source, "version"), folder=folder)


def _stated(source: SourceTree, field: str) -> str | None:
    """The project's name or version, from the most reliable file that spells it out."""
    metadata = re.search(rf"(?mi)^{field}: *(\S+)$", source.text("PKG-INFO"))
    project = source.pyproject().get("project")
    assignment = rf"(?m)^(?:PACKAGE_{field.upper()}|{field}) *= *[\"']?([\w.-]+)[\"']?$"
    assigned = re.search(assignment, source.text("setup.cfg", "setup.py"))
    for value in (
        metadata and metadata[1],
        project.get(field) if isinstance(project, dict) else None,
        source.setup_argument(field),
        assigned and assigned[1],
    ):
        if isinstance(value, str) and re.fullmatch(r"\w[\w.+!-]*", value):
            return value
    return None


def _read(file: Path) -> str:
    with file.open("rb") as stream:
        return decode(stream.read(_MOST_BYTES))


def _files(folder: Path, leave_out: Collection[Path]) -> Iterator[Path]:
    for path in _entries(folder):
        is_left_out = path in leave_out or any(parent in leave_out for parent in path.parents)
        if is_left_out or any(re.fullmatch(_GENERATED, part) for part in path.relative_to(folder).parts):
            continue
        if path.is_symlink():
            if not path.name.startswith("bazel-"):
                yield path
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
