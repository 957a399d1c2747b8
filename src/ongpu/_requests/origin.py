"""A table that says where a package is, as uv and Poetry write it."""

from collections.abc import Sequence

from msgspec import Struct


class Origin(Struct, kw_only=True):
    path: str = ""
    url: str = ""
    git: str = ""
    rev: str = ""
    tag: str = ""
    branch: str = ""
    subdirectory: str = ""

    def place(self) -> str:
        """The place as it stands after the @ of a requirement. Empty for a package from an index."""
        if self.path:
            return self.path
        url = self.url
        if self.git:
            repository = self.git.removeprefix("git+")
            if "://" not in repository:  # git@host:owner/name
                repository = "ssh://" + repository.replace(":", "/", 1)
            reference = self.rev or self.tag or self.branch
            url = f"git+{repository}@{reference}" if reference else f"git+{repository}"
        return f"{url}#subdirectory={self.subdirectory}" if url and self.subdirectory else url


def all_of(markers: list[str]) -> str:
    return " and ".join(f"({marker})" for marker in markers if marker)


def requirement_text(name: str, extras: Sequence[str], wanted: str, markers: list[str]) -> str:
    """A requirement's line. `wanted` is a specifier or `@ place`. All the markers that are not empty must hold."""
    marker = all_of(markers)
    return f"{name}[{','.join(extras)}] {wanted}" + (f" ; {marker}" if marker else "")
