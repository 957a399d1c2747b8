"""Choose versions by the index's upload times, which the pips of these Pythons cannot do."""

import logging
import platform
import tempfile
import zipfile
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from ongpu._catalog.markers import marker_environment
from ongpu._install.index.assignments import assignment_of
from ongpu._install.index.requirement_lines import lenient_requirement
from ongpu._install.old_python.files import Downloads, PackageFile, best_of
from ongpu._install.old_python.pip import TOOLS, bundled_wheels
from ongpu._install.old_python.venvs import run_python
from ongpu._install.uv.process import Unsatisfiable
from ongpu._model.environment import Environment
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.lock import LockedPackage
from ongpu._model.plan import Plan, Request
from ongpu._model.versions import minor_version
from ongpu._probe.distributions import read_distributions
from ongpu._system.archives import SOURCE_CODE, unpack
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)
# As pip does it: a setup.py that imports only distutils has no egg_info command.
_EGG_INFO = "import setuptools; __file__ = 'setup.py'; exec(compile(open(__file__, 'rb').read(), __file__, 'exec'))"


class Resolver:
    """Takes the newest version that meets all needs seen so far, and starts again when a later need rules it out."""

    def __init__(
        self,
        plan: Plan,
        request: Request,
        live: Environment,
        *,
        prefer: Mapping[str, str],
        provided: Mapping[str, str],
        progress: Progress,
    ) -> None:
        self._plan, self._request, self._live = plan, request, live
        self._prefer, self._provided, self._progress = prefer, provided, progress
        self._downloads = Downloads(Path(live.executable), live.python, request.sources)
        markers = marker_environment(f"linux-{platform.machine()}", minor_version(live.python))
        self._markers = {**markers, "python_full_version": live.python}
        self._limits: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
        self._urls: dict[str, str] = {}
        self._needs_of, self._fetched = cache(self._read_needs), cache(self._fetch)

    def resolve(self) -> list[LockedPackage]:
        for line in self._applying(map(self._asked, self._plan.constraints), [""]):
            self._limits[canonicalize_name(line.name)] &= line.specifier
        asked = list(self._applying(map(self._asked, self._plan.requirements), [""]))
        self._urls = {canonicalize_name(line.name): line.url for line in asked if line.url}
        tools = [Requirement(name) for name in TOOLS if self._downloads.listed(name)]
        while (chosen := self._attempt([*asked, *tools])) is None:
            continue
        return [self._locked(name, file) for name, file in sorted(chosen.items())]

    def _attempt(self, asked: Sequence[Requirement]) -> dict[str, PackageFile] | None:
        """Choose a file for each package, or None to start again. A limit has then tightened, so this ends."""
        chosen: dict[str, PackageFile] = {}
        followed: set[tuple[str, str]] = set()
        queue = deque(asked)
        while queue:
            need = queue.popleft()
            name: str = canonicalize_name(need.name)
            self._limits[name] &= need.specifier
            if name in self._plan.excludes or self._is_provided(name):
                continue
            if name not in chosen:
                chosen[name] = self._choose(name)
            elif not self._limits[name].contains(chosen[name].version, prereleases=True):
                self._choose(name)  # Raises if no version is left.
                return None
            extras = [extra for extra in ("", *need.extras) if (name, extra) not in followed]
            followed |= {(name, extra) for extra in extras}
            if extras:
                queue += self._applying(self._needs_of(chosen[name]), extras)
        return chosen

    def _is_provided(self, name: str) -> bool:
        return name in self._provided and self._limits[name].contains(self._provided[name], prereleases=True)

    def _choose(self, name: str) -> PackageFile:
        files = self._downloads.at(self._urls[name]) if name in self._urls else self._downloads.listed(name)
        releases: dict[Version, list[PackageFile]] = defaultdict(list)
        for file in files:
            releases[file.version].append(file)
        is_pinned = any(limit.operator == "==" for limit in self._limits[name])
        best = {
            version: found
            for version, group in releases.items()
            if (found := best_of(file for file in group if is_pinned or not file.link.yanked))
        }
        allowed = sorted(self._limits[name].filter(best, prereleases=self._request.sources.prereleases or None))
        dated = [version for version in allowed if name in TOOLS or self._existed(releases[version])]
        # A date that only the plan set yields to a package that came later, which is then taken at its oldest.
        candidates = dated or ([] if self._request.as_of else allowed[:1])
        if not candidates:
            when = f" as of {self._request.as_of}" if allowed else ""
            raise Unsatisfiable(
                f"No release of {name}{self._limits[name]} installs on Python {self._live.python}{when}.",
                "Loosen or correct the request, or put its file in a --find-links folder.",
            )
        kept = [version for version in candidates if str(version) == self._prefer.get(name)]
        choices = kept or _without_compiling(candidates, allowed, best, may_be_later=self._request.as_of is None)
        log.debug("%s: %s is chosen, of %d releases that are allowed.", name, choices[-1], len(allowed))
        return best[choices[-1]]

    def _existed(self, release: Iterable[PackageFile]) -> bool:
        """Whether the release's first file was out by the date. Wheels for Linux often came years later."""
        as_of = self._plan.as_of or self._request.as_of
        first = min(file.link.uploaded or "" for file in release)
        return as_of is None or first[: len("YYYY-MM-DD")] <= as_of

    def _read_needs(self, file: PackageFile) -> list[Requirement]:
        tools = [] if file.is_wheel else self._build_tools()
        lines = _requirement_lines(self._fetched(file), self._downloads.interpreter, tools)
        return [need for line in lines if (need := lenient_requirement(line))]

    def _build_tools(self) -> list[Path]:
        listed = [self._fetched(self._choose(name)) for name in ("setuptools", "wheel") if self._downloads.listed(name)]
        return listed or bundled_wheels(self._live, "setuptools")

    def _fetch(self, file: PackageFile) -> Path:
        self._progress(f"Fetching {file.link.filename}")
        return self._downloads.fetch(file)

    def _applying(self, needs: Iterable[Requirement], extras: Sequence[str]) -> Iterator[Requirement]:
        for need in needs:
            if not need.marker or any(need.marker.evaluate({**self._markers, "extra": extra}) for extra in extras):
                yield need

    def _asked(self, line: str) -> Requirement:
        try:
            asked = Requirement(line)
        except InvalidRequirement:
            asked = None
        if asked is None or (asked.url and not self._downloads.at(asked.url)):
            raise InputError(
                f"For Python {self._live.python}, ongpu installs only releases and named archives, and not {line}.",
                "Leave it out, and add it afterwards with the environment's own pip.",
            )
        return asked

    def _locked(self, name: str, file: PackageFile) -> LockedPackage:
        path = self._fetched(file)
        digests = {path.parent.name}
        if name not in self._urls:
            for sibling in self._downloads.listed(name):
                if sibling.version == file.version and sibling.link.sha256:
                    digests.add(sibling.link.sha256)
        return LockedPackage(
            name=name,
            version=str(file.version),
            assigned=None if name in self._urls else assignment_of(name, self._downloads.sources),
            source=self._urls.get(name),
            needs_build=not file.is_wheel,
            size=path.stat().st_size,
            hashes=sorted(f"sha256:{digest}" for digest in digests),
        )


def _without_compiling(
    candidates: Sequence[Version], allowed: Sequence[Version], best: Mapping[Version, PackageFile], may_be_later: bool
) -> Sequence[Version]:
    """For a compiled package, the nearest releases with a wheel: old C code seldom builds today."""
    compiled = [
        version
        for version in allowed
        if best[version].is_wheel and not best[version].link.filename.endswith("-any.whl")
    ]
    if not compiled or best[candidates[-1]].is_wheel:
        return candidates
    if in_time := [version for version in compiled if version in candidates]:
        return in_time
    return compiled[:1] if may_be_later else candidates


def _requirement_lines(file: Path, interpreter: Path, tools: Sequence[Path]) -> list[str]:
    """What a file requires. A source archive's setup.py is run, with the wheels in `tools` on its path."""
    with tempfile.TemporaryDirectory(prefix="ongpu-") as scratch:
        found = Path(scratch, "found")
        found.mkdir()
        try:
            if file.suffix == ".whl":
                with zipfile.ZipFile(file) as wheel:
                    wheel.extractall(found, [name for name in wheel.namelist() if name.endswith("-info/METADATA")])
            else:
                _write_egg_info(file, interpreter, tools, found)
        except (zipfile.BadZipFile, EOFError) as error:
            raise OngpuError(f"{file.name} is damaged: {error}.", "Replace that file.") from None
        return list(chain.from_iterable(distribution["requires"] for distribution in read_distributions([str(found)])))


def _write_egg_info(file: Path, interpreter: Path, tools: Sequence[Path], into: Path) -> None:
    source, path = into.with_name("source"), into.with_name("tools")
    for tool in tools:
        unpack(tool, path, SOURCE_CODE)
    unpack(file, source, SOURCE_CODE)
    setup = next(source.glob("*/setup.py"), None)
    if setup is None:
        raise OngpuError(f"{file.name} has no setup.py.", "Ask for an older version of it.")
    args = ["-c", _EGG_INFO, "egg_info", "--egg-base", str(into)]
    run_python(interpreter, args, f"Reading the needs of {file.name}", {"PYTHONPATH": str(path)}, setup.parent)
