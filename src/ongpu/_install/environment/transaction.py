"""Bring an environment to what a lock holds, by way of a stage."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ongpu._catalog.pythons import uv_serves
from ongpu._collect.interpreters import read_environment
from ongpu._install.environment import wheels
from ongpu._install.environment.commit import commit, commit_whole, keep_copies, uv_kept_out
from ongpu._install.environment.disk import check_room
from ongpu._install.environment.edits import InstalledFile, edits_for, leaving_files, name_of_metadata
from ongpu._install.environment.health import Health
from ongpu._install.environment.integrity import accept_as_published, differences, written_by
from ongpu._install.environment.records import distributions_in, info_folder, own_distributions, recorded_paths
from ongpu._install.environment.site_files import SiteFiles, Supplies, startup_files
from ongpu._install.environment.stage import Stage
from ongpu._install.environment.venvs import add_pip
from ongpu._install.uv.cache import UvCache
from ongpu._model.environment import Distribution, Environment
from ongpu._model.lock import Lock
from ongpu._model.outcome import Changes
from ongpu._model.target import Target
from ongpu._system.boundaries import remove_tree
from ongpu._system.progress import Progress


class Transaction:
    """Nothing reaches the environment before `commit`. The caller removes the stage, with `recover`."""

    def __init__(
        self, root: Path, live: Environment, lock: Lock, changes: Changes, health: Health, cache: UvCache
    ) -> None:
        self.stage, self._cache = Stage(root, live), cache
        self._lock = lock
        self._arriving = [wheel for wheel in lock.wheels if wheel.name in (*changes.install, *changes.repair)]
        self._leaving = {*changes.remove, *(wheel.name for wheel in self._arriving)}
        self._staying = self._users_files(changes.repair, health)
        self._site_files: list[str] = []

    def prepare(
        self, links: SiteFiles, supplies: Supplies, target: Target, progress: Progress, *, tools: Collection[str]
    ) -> Environment:
        """Fill the stage, and return the environment as it will be. `tools` are taken from the Python's own wheels."""
        stage = self.stage
        leaving = leaving_files(stage.borders, self._leaving, self._staying)  # It may refuse, so before any download.
        cache = self._cache
        check_room(self._arriving, stage.root, cache)
        begun = stage.make()
        if uv_serves(self._lock.python):
            with ThreadPoolExecutor(1) as pool:
                # uv links a large wheel with one core, so these cost next to nothing.
                pip = pool.submit(add_pip, stage.scratch / "pip", stage.live, tools)
                pool.submit(cache.check, self._arriving, begun)
                is_warm = all(wheel.hashes and cache.unpacked(wheel) for wheel in self._arriving)
                wheels.install(
                    stage, self._arriving, self._lock, target, progress, cache="suffices" if is_warm else "use"
                )
            cache.look_again()
            self._replace_spoiled(cache, begun, target, progress)
            if pip.result():
                stage.take_in(stage.scratch / "pip")
        elif self._arriving:
            from ongpu._install.old_python.pip import Pip

            Pip(stage, self._lock.wheels, self._lock.request.sources, progress).install(self._arriving)
            self._accept_as_published(self._leaving)
        for path in self._staying:
            (stage.prefix / path).unlink(missing_ok=True)
        stage.show_the_rest(leaving)
        self._set_site_files(links)
        staged = read_environment(stage.interpreter)
        self._set_site_files(startup_files(self._lock, staged, supplies))
        return staged

    def commit(self) -> Path | None:
        """Returns the folder with copies of the user's files that had to be replaced."""
        stage = self.stage
        with uv_kept_out(stage.root):
            if commit_whole(stage):
                return None
            # Read again, since the user may have edited or installed something meanwhile.
            leaving = leaving_files(stage.borders, self._leaving, self._staying)
            leaving.update(dict.fromkeys(self._site_files, InstalledFile("", 0)))
            edits = edits_for(stage, leaving)
            copies = keep_copies(stage.root, edits.to_keep)
            if edits.removed or edits.placed:
                commit(stage, edits)
        return copies

    def _users_files(self, repaired: Collection[str], health: Health) -> set[str]:
        """Those that a repair leaves alone: the edited ones, and all beyond a mount or link."""
        borders = self.stage.borders
        staying: set[str] = set()
        for distribution in own_distributions(self.stage.live):
            if distribution.name in repaired:
                staying.update(map(borders.from_site, health.edited.get(distribution.name, ())))
                staying.update(filter(borders.crossed_by, map(borders.from_site, recorded_paths(distribution))))
        return {path for path in staying if not path.startswith("../")}

    def _replace_spoiled(self, cache: UvCache, begun: int, target: Target, progress: Progress) -> None:
        """Download again those that came from uv's cache with an edit."""
        installed = {found.name: found for found in distributions_in(self.stage.site)}
        spoiled = []
        for wheel in self._arriving:
            found = installed.get(wheel.name)
            if found and (cache.vouches_for(wheel, found, begun) or _is_whole(found, [*installed.values()], begun)):
                continue
            spoiled.append(wheel)
        for info in self.stage.site.iterdir():
            if name_of_metadata(info.name) in [wheel.name for wheel in spoiled]:
                remove_tree(info)  # Or uv would take it to be installed.
        if not spoiled:
            return
        names = [wheel.name for wheel in spoiled]
        progress(f"Fetching {', '.join(names)} again, since the files in uv's cache differ from their RECORD")
        wheels.install(self.stage, spoiled, self._lock, target, progress, cache="ignore")
        self._accept_as_published(names)

    def _accept_as_published(self, names: Collection[str]) -> None:
        for distribution in distributions_in(self.stage.site):
            if distribution.name in names and (found := differences(distribution)):
                accept_as_published(distribution, found)

    def _set_site_files(self, files: SiteFiles) -> None:
        for name, data in files.items():
            self.stage.set_site_file(name, data)
            self._site_files.append(self.stage.borders.from_site(name))


def _is_whole(distribution: Distribution, installed: Sequence[Distribution], begun: int) -> bool:
    is_copy = (info_folder(distribution) / "METADATA").stat().st_nlink == 1
    found = differences(distribution, since=begun, is_new_copy=is_copy)
    return not found.missing and all(written_by(distribution, path, installed) for path in found.changed)
