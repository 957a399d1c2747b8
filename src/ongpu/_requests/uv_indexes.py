"""The indexes of a uv project, by uv's rules."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ongpu._model.errors import InputError
from ongpu._requests.draft import Draft
from ongpu._requests.spec import shown


class UvIndex(Struct):
    url: str
    name: str = ""
    explicit: bool = False
    default: bool = False
    format: str = "simple"


Declared = Sequence[tuple[UvIndex, Path]]  # Each with the folder of the file that declares it.


def add_general(indexes: Declared, draft: Draft) -> None:
    """Add the indexes that may supply any package."""
    has_default = bool(os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"))
    for index, folder in indexes:
        if index.explicit:
            continue
        if index.format == "flat":
            draft.sources.find_links += filter(None, [draft.usable_place(index.url, [folder])])
        elif not index.default:
            draft.add_index(index.name, index.url, folder)
        elif not has_default and (folder != Path.cwd() or "${" in index.url):  # Else uv reads it, with its login.
            draft.sources.index_url = draft.sources.index_url or draft.usable_place(index.url, [folder])


def assign(package: str, name: str, marker: str, indexes: Declared, draft: Draft) -> None:
    for index, folder in indexes:
        if index.name == name:
            draft.assign(package, name, index.url, folder, marker=marker, flat=index.format == "flat")
            return
    raise InputError(
        f"{package} is assigned to the index {shown(name)}, which the project does not declare.",
        "Add it to the pyproject.toml as [[tool.uv.index]], with that name.",
    )
