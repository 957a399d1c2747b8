"""Locked packages as the requirement lines, flags and variables of `uv pip install`."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from ongpu._installers.settings import uv_options
from ongpu._installers.uv_flags import dated
from ongpu._model.lock import LockedPackage
from ongpu._model.plan import Request


class Batch(Struct, frozen=True, kw_only=True):
    """What one call of uv installs."""

    wheels: list[LockedPackage]
    listing: str  # The text of its requirements file.
    flags: list[str]
    date_flags: list[str]  # To try first, so that a source archive is built with the tools of its time.
    variables: dict[str, str]  # They may hold secrets: never show them.
    vendor_indexes: list[str]


def batches(wheels: Sequence[LockedPackage], request: Request, as_of: str | None) -> Iterator[Batch]:
    """One for each index, the vendor's first. Source trees have no hash, and go last by themselves."""
    options, variables = uv_options(request.sources)

    def batch_of(wheel: LockedPackage) -> tuple[bool, bool, bool, str]:
        index = wheel.index if request.sources.vendor_index else None
        return not wheel.hashes, bool(as_of) and wheel.needs_build, index is None, index or ""

    for (unhashed, is_dated, _, index), group in groupby(sorted(wheels, key=batch_of), key=batch_of):
        batch = list(group)
        lines = [_with_credentials(wheel.hashed_requirement, request.requirements) for wheel in batch]
        yield Batch(
            wheels=batch,
            listing="\n".join(lines) + "\n",
            flags=options if unhashed else [*options, "--require-hashes"],
            date_flags=dated(as_of, [wheel.name for wheel in batch]) if as_of and is_dated else [],
            variables={**variables, "UV_INDEX": index, "UV_INDEX_STRATEGY": "first-index"} if index else variables,
            vendor_indexes=[index] if index else [],
        )


def _with_credentials(line: str, requirements: Sequence[str]) -> str:
    """A lock holds no passwords, so a URL takes those that the request gives for its host."""
    for requirement in requirements:
        if match := re.search(r"(https?://)[^\s/]*@([^\s/]+/)", requirement):
            line = line.replace(match[1] + match[2], match[0])
    return line
