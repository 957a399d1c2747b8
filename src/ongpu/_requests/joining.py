"""Join a new request to the one that a lock holds, and tell whether the lock still answers it."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from ongpu._install.environment.lock_file import portable
from ongpu._model.lock import Lock
from ongpu._model.plan import Request, Sources
from ongpu._model.target import Target
from ongpu._packages.registry import framework_of
from ongpu._probe.secrets import with_references
from ongpu._requests.built import keeping_built
from ongpu._requests.restated import remote_places, without_restated


def joined(new: Request, old: Request, *, upgrade: bool) -> Request:
    """A line about a package replaces the earlier ones about it. To name a framework is to choose its build afresh."""
    old = without_restated(old, new)
    new = keeping_built(new, old)
    afresh = any(framework_of(_subject(line)) for line in new.requirements)
    subjects = set(map(_subject, new.requirements))
    return Request(
        requirements=_overlaid(new.requirements, old.requirements),
        constraints=_overlaid(new.constraints, old.constraints),
        hashes={name: one for name, one in old.hashes.items() if _subject(name) not in subjects} | new.hashes,
        requires_python=new.requires_python or old.requires_python,
        as_of=new.as_of or (None if upgrade else old.as_of),
        or_cpu=new.or_cpu or (old.or_cpu and not afresh),
        cuda_home=new.cuda_home or old.cuda_home,
        cudnn=new.cudnn or old.cudnn,
        sources=_joined_sources(new.sources, old.sources, afresh),
        built=new.built,
        stated=None if old.stated is None else sorted([*old.stated, *(new.stated or ())], key=lambda file: file.file),
    )


def asks_the_same(request: Request, lock: Lock, folder: Path) -> bool:
    def essence(one: Request) -> object:
        lines = [sorted(one.requirements), sorted(one.constraints)]
        lines += (sorted(f"{tie.label} ; {tie.marker}" for tie in one.sources.assigned),)
        return portable([lines, one.hashes, one.requires_python, one.as_of], folder)

    return essence(request) == essence(lock.request)


def still_serves(lock: Lock, request: Request, targets: Sequence[Target], folder: Path) -> bool:
    """Whether planning again could only move on to newer releases, which is for --upgrade to ask."""
    return (
        asks_the_same(request, lock, folder)
        and set(remote_places(lock.request.sources)) <= set(remote_places(request.sources))
        and {one.nameless for one in targets} == {one.nameless for one in lock.plan.targets}
        and (request.or_cpu or lock.plan.device == "gpu")
        and (request.sources.vendor_index or not any(wheel.index for wheel in lock.wheels))
    )


def _joined_sources(new: Sources, old: Sources, afresh: bool) -> Sources:
    def both(field: str) -> list[str]:
        return list(dict.fromkeys([*getattr(new, field), *getattr(old, field)]))

    assigned = {tie.package for tie in new.assigned}
    return replace(
        new,
        assigned=sorted(
            [*new.assigned, *(tie for tie in old.assigned if tie.package not in assigned)], key=lambda tie: tie.package
        ),
        vendor_index=new.vendor_index and (afresh or old.vendor_index),
        index_url=new.index_url or old.index_url,
        prereleases=new.prereleases or old.prereleases,
        **{
            field: both(field)
            for field in (
                "find_links",
                "extra_index_urls",
                "project_indexes",
                "trusted_hosts",
                "no_binary",
                "only_binary",
            )
        },
    )


def _overlaid(new: Sequence[str], old: Sequence[str]) -> list[str]:
    subjects = set(map(_subject, new))
    return sorted([*(line for line in old if _subject(line) not in subjects), *new])


def _subject(line: str) -> str:
    """The package that a line is about, with a framework's builds as one. A bare path or URL stands for itself."""
    match = re.match(r"([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~@;(])", line)
    if not match:
        return with_references(line.removeprefix("-e "))
    name = canonicalize_name(match[1])
    framework = framework_of(name)
    return framework.name if framework and name in framework.distributions else name
