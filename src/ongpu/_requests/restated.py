"""A file that is read again replaces what it gave to the lock before."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from ongpu._install.index.urls import is_local, is_url
from ongpu._model.plan import Request, Sources, Stated


def without_restated(old: Request, new: Request) -> Request:
    """The lock's request, less what only the files of the new one had given to it."""
    read = {file.file for file in new.stated or ()}
    if old.stated is None and not read:
        return old
    # What is typed again belongs to no file any more.
    typed = {*new.requirements, *new.sources.find_links} - _values(new.stated or ())
    others = [replace(file, values=_less(file.values, typed)) for file in old.stated or () if file.file not in read]
    gone = _values(file for file in old.stated or () if file.file in read)
    if old.stated is None:  # It does not say where its indexes came from, and may hold their tokens in clear.
        gone = set(remote_places(old.sources))
    gone -= _values(others)
    sources = old.sources
    sources = replace(
        sources,
        index_url=None if _as_stated(sources.index_url or "") in gone else sources.index_url,
        extra_index_urls=_less(sources.extra_index_urls, gone),
        project_indexes=_less(sources.project_indexes, gone),
        find_links=_less(sources.find_links, gone),
        trusted_hosts=_less(sources.trusted_hosts, gone),
        assigned=[assignment for assignment in sources.assigned if assignment.label not in gone],
    )
    # The lines for a built wheel and its framework stay with that wheel.
    requirements = old.requirements if old.built else _less(old.requirements, gone)
    return replace(
        old, requirements=requirements, constraints=_less(old.constraints, gone), sources=sources, stated=others
    )


def remote_places(sources: Sources) -> list[str]:
    places = (sources.index_url or "", *sources.extra_index_urls, *sources.find_links)
    return [*sources.project_indexes, *(place for place in places if is_url(place) and not is_local(place))]


def _values(files: Iterable[Stated]) -> set[str]:
    return set().union(*(file.values for file in files))


def _less(values: Iterable[str], gone: set[str]) -> list[str]:
    return [value for value in values if _as_stated(value) not in gone]


def _as_stated(value: str) -> str:
    """The value as a file's record holds it: a folder as a URL."""
    return Path(value).as_uri() if os.path.isabs(value) else value
