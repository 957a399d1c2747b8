"""The order of `up`'s work. Nothing reaches the live environment until it has been checked in a stage."""

import copy
import os
import platform
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import asdict, replace

from ongpu._collect.default_environment import default_environment, kernel_interpreter
from ongpu._diagnose.readiness import readiness
from ongpu._diagnose.stacks import lock_findings
from ongpu._install.environment.changes import changes_for, same_version
from ongpu._install.environment.commit import recover
from ongpu._install.environment.home import made, refuse_other_folder, require_python, survey
from ongpu._install.environment.integrity import Health, find_differences
from ongpu._install.environment.lock_choice import Locks
from ongpu._install.environment.records import developed_distributions, is_editable, own_distributions
from ongpu._install.environment.scripts import Strays
from ongpu._install.environment.site_files import Supplies, are_written, conda_file, inherit_file, startup_files
from ongpu._install.environment.stage import WORK_FOLDER
from ongpu._install.environment.supplies import conda_packages, from_user, with_conda, with_manual_wheels
from ongpu._install.environment.upkeep import (
    copy_note,
    displaced,
    displacement_note,
    edit_notes,
    needed_changes,
    stray_note,
)
from ongpu._install.order import Order
from ongpu._install.uv.cache import UvCache, uv_cache_folder
from ongpu._jobs.up.compilers import CompilerSupply
from ongpu._jobs.up.judging import StackCheck, TryAgain, to_prove
from ongpu._jobs.up.uv_project import keep_in_project
from ongpu._model.environment import Distribution, Environment
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.finding import Finding, as_warning, has_error
from ongpu._model.lock import LOCK_FORMAT, LOCK_VERSION, CondaPackage, Lock, LockedPackage
from ongpu._model.outcome import Changes, Outcome
from ongpu._model.plan import Package, Plan
from ongpu._model.versions import minor_version, version_key
from ongpu._packages.registry import framework_of
from ongpu._requests.joining import asks_the_same, joined, refuse_unbuilt, still_serves
from ongpu._system.background import Background
from ongpu._system.locks import file_lock
from ongpu._system.progress import Progress

if TYPE_CHECKING:
    from ongpu._resolve.remedies import Remedies


def up(order: Order, progress: Progress) -> Outcome:
    """Raises for a bad call. Once there is a plan, a failure is part of the outcome."""
    if sys.platform != "linux" and not order.dry_run:
        raise OngpuError("ongpu does not yet install on native Windows or macOS.", "Run it on Linux or in WSL.")
    root = Path(os.path.realpath(order.env))
    refuse_other_folder(root)
    held = file_lock(root / WORK_FOLDER / "turn", lambda: progress(f"Waiting for another ongpu to finish in {root}"))
    with nullcontext() if order.dry_run else held:
        copies = None if order.dry_run else recover(root)
        outcome = _Run(order, root, progress).outcome()
    _tell_of_copies(outcome, copies)
    if kernel_interpreter() and (notebooks := default_environment()) and notebooks.resolve() != root:
        outcome.kernel_env = str(notebooks)
    return outcome


def _tell_of_copies(outcome: Outcome, folder: Path | None) -> None:
    if folder:
        outcome.copies.append(str(folder))
        outcome.findings.append(copy_note(folder))


class _Run:
    def __init__(self, order: Order, root: Path, progress: Progress) -> None:
        self.order, self.root, self.progress = order, root, progress
        self.cache = Background(uv_cache_folder)
        if not order.dry_run:
            self.cache.start()
        self.home = survey(order, root)
        self.locks = Locks(order, root)
        self.folder, self.earlier = self.locks.folder, self.locks.earlier()
        self.request = (
            joined(order.request, self.earlier.request, upgrade=order.upgrade) if self.earlier else order.request
        )
        self.ready = readiness(order.machines)
        # Wheels that install on the oldest glibc install on them all.
        self.target = min(self.ready.targets, key=lambda target: version_key(target.glibc or "99"))
        self.links = inherit_file(self.home.base) if self.home.base else {}
        self.supplies = Supplies()
        self.compilers = self.earlier.compilers if self.earlier and not order.upgrade else None
        self.remedies: Remedies | None = None
        self.may_mend = not order.locked
        # Every locked file is looked at, which in a large environment takes as long as resolving does.
        own, names = self._own(), {wheel.name for wheel in self.earlier.wheels} if self.earlier else set()
        self.compared = Background(lambda: find_differences(own, names))
        if not order.dry_run:
            self.compared.start()

    def outcome(self) -> Outcome:
        """Try until nothing that the downloaded packages show can be mended."""
        earlier = None
        while True:
            present = copy.deepcopy(self.remedies)
            try:
                result = self._attempt()
                break
            except TryAgain:
                earlier = present
        tried = self.remedies
        if not tried or (result.fits and not result.error):
            return result
        self.remedies, self.may_mend = earlier and tried.fallback(earlier), False
        failure, result = result, self._attempt()
        result.findings += tried.account(failure)
        return result

    def _attempt(self) -> Outcome:
        plan, wheels = self._choose()
        result = Outcome(**asdict(plan), env=str(self.root), lock=str(self.locks.destination()))
        result.findings = list(plan.findings)
        if plan.fits and self.order.dry_run:
            result.ok, result.dry_run, result.changes = True, True, self._foreseen(plan, wheels)
        elif plan.fits:
            try:
                refuse_unbuilt(plan)
                self._refuse_other_platform()
                conda = self._supply(plan, is_locked=wheels is not None)
                with made(self.home, self.order, plan, self.supplies.prefix, self.progress) as live:
                    self._carry_out(result, self._lock(plan, wheels, conda, live), live)
            except InputError:
                raise
            except OngpuError as error:
                result.ok, result.error = False, {"message": error.message, "next_step": error.next_step}
                result.findings += error.findings
        result.findings.sort(key=lambda finding: ("error", "warning", "note").index(finding.severity))
        return result

    def _choose(self) -> tuple[Plan, list[LockedPackage] | None]:
        """The plan, and its packages when the lock's still serve."""
        lock, home = self.earlier, self.home
        if lock and self.order.locked:
            return self._locked_plan(lock), lock.wheels
        if (
            lock
            and not (self.order.upgrade or self.remedies)
            and minor_version(home.python or lock.python) == lock.python
            and still_serves(lock, self.request, self.ready.targets, self.folder)
            and (lock.plan.device == "cpu" or not self.ready.is_blocked)
            and not self._not_provided(lock.wheels)
            and not displaced(self._own(), lock.wheels, changes_for(lock.wheels, self._own()))
            and not (home.base and not (home.live and are_written(self.links, Path(home.live.site))))
        ):
            return lock.plan, lock.wheels
        from ongpu._jobs.plan import make_plan

        known = home.live or home.base
        kept = [found for found in self._own() if is_editable(found) or not self.order.upgrade] + self._inherited()
        plan = make_plan(
            self.remedies.request(self.request) if self.remedies else self.request,
            self.order.machines,
            python=home.python and minor_version(home.python),
            installed=replace(known, distributions=kept) if known and kept else None,
            ask_index=not self.order.dry_run,
            progress=self.progress,
        )
        # Another machine may not have this one's toolkit.
        if plan.fits and known and self._inherited() and all(machine.is_here for machine in self.order.machines):
            from ongpu._collect.installations.reading import with_installations
            from ongpu._resolve.inheriting import without_needless_wheels

            plan = without_needless_wheels(plan, with_installations(home.base or known, {}))
        return self.remedies.plan(plan) if self.remedies else plan, None

    def _locked_plan(self, lock: Lock) -> Plan:
        if not asks_the_same(self.request, lock, self.folder):
            raise OngpuError(
                f"{self.order.lock} was not made for this request.", "Drop --locked to bring it up to date."
            )
        require_python(self.home, lock.python, "The lock is for")
        if missing := self._not_provided(lock.wheels):
            raise OngpuError(
                f"The lock builds on packages that are not here: {', '.join(missing)}.",
                "Name the environment that has them with --inherit --python, or drop --locked.",
            )
        findings = [*self.ready.findings, *lock_findings(lock, self.ready.targets)]
        if self.request.or_cpu:
            findings = [as_warning(one) if one.cause != "python-unsupported" else one for one in findings]
        return replace(lock.plan, fits=not has_error(findings), findings=findings, targets=list(self.ready.targets))

    def _own(self) -> list[Distribution]:
        return own_distributions(self.home.live) if self.home.live else []

    def _inherited(self) -> list[Distribution]:
        """Those that an import would reach: the environment's own copy of a package comes first."""
        source = self.home.base or (self.home.live if self.home.inherits else None)
        own = {found.name for found in self._own()}
        seen = developed_distributions(self.home.live) if self.home.live else []
        seen += source.distributions if source else []
        first = {found.name: found for found in reversed(seen)}
        return [found for name, found in first.items() if name not in own]

    def _not_provided(self, wheels: Sequence[LockedPackage]) -> list[str]:
        there = {found.name: found.version for found in (*self._inherited(), *self._own())}
        return [
            one.requirement for one in wheels if one.provided and not same_version(there.get(one.name), one.version)
        ]

    def _foreseen(self, plan: Plan, wheels: Sequence[LockedPackage] | None) -> Changes:
        chosen = [LockedPackage(name=package.name, version=package.version) for package in plan.packages]
        if self.home.live and wheels:
            return needed_changes(self.root, self.home.live, wheels, (), {}, on_gpu=plan.device == "gpu")[0]
        return changes_for(wheels or chosen, [*self._own(), *self._inherited()])

    def _refuse_other_platform(self) -> None:
        for target in self.ready.targets:
            if target.platform != f"linux-{platform.machine()}":
                raise OngpuError(
                    f"An environment made here would not run on {target.platform}.",
                    "Run `ongpu up` on a machine of that kind. `ongpu plan` works anywhere.",
                )

    def _supply(self, plan: Plan, *, is_locked: bool) -> list[CondaPackage]:
        given = from_user(plan, self.request, self.root, self.progress, is_locked=is_locked)
        conda = self.earlier.conda if self.earlier and not self.order.upgrade else []
        if not is_locked:
            python = minor_version(self.home.version_for(plan))
            conda = conda_packages(plan, python, self.target, self.request, conda, self.progress)
        self.supplies = with_conda(given, conda, self.request, self.progress)
        return conda

    def _lock(
        self, plan: Plan, wheels: list[LockedPackage] | None, conda: list[CondaPackage], live: Environment
    ) -> Lock:
        if wheels is None:
            from ongpu._install.environment.hashes import require_hashes, with_given_hashes
            from ongpu._resolve.locking import resolve_wheels

            self.progress("Resolving")
            own = {found.name for found in self._own()}
            from_conda = {found.name: found for found in self.supplies.distributions if found.name not in own}
            wheels = resolve_wheels(
                with_manual_wheels(plan),
                self.request,
                self.target,
                live,
                own=self._own(),
                inherited=[*from_conda.values(), *(one for one in self._inherited() if one.name not in from_conda)],
                earlier=self.earlier.wheels if self.earlier and self.earlier.python == plan.python else (),
                upgrade=self.order.upgrade,
                progress=self.progress,
            )
            wheels = [wheel for wheel in wheels if not (wheel.provided and wheel.name in from_conda)]
            if self.order.request.hashes:
                require_hashes(wheels, self.request, self._own())
            wheels = [with_given_hashes(wheel, self.request) for wheel in wheels]
            versions = {one.name: one.version for one in conda} | {wheel.name: wheel.version for wheel in wheels}
            packages = [Package(one.name, versions.get(one.name) or one.version, one.index) for one in plan.packages]
            asked = [replace(named, version=named.version or versions.get(named.name) or "") for named in plan.asked]
            plan = replace(plan, packages=packages, asked=asked, frameworks=to_prove(plan, wheels))
        python = minor_version(live.python)
        return Lock(
            format=LOCK_FORMAT,
            version=LOCK_VERSION,
            env=self.locks.label,
            python=python,
            request=self.request,
            plan=plan,
            wheels=wheels,
            conda=conda,
        )

    def _carry_out(self, result: Outcome, lock: Lock, live: Environment) -> None:
        result.packages, result.kind = lock.plan.packages, "conda" if live.kind == "conda" else "venv"
        result.frameworks, result.asked = lock.plan.frameworks, lock.plan.asked
        compared = self.compared.result()
        strays = Strays(self.root)
        strays.mend(self._own())
        earlier = self.earlier.wheels if self.earlier else ()
        changes, health = needed_changes(
            self.root, live, lock.wheels, earlier, compared, on_gpu=lock.plan.device == "gpu"
        )
        if self.order.upgrade:
            changes.install += [one.name for one in lock.wheels if one.source and one.name not in changes.install]
        is_installed = not changes and not self.home.is_new
        if is_installed:
            self._supply_compilers(result, lock, live)
        if not is_installed or not self._is_wired(lock, live):
            self._change(result, lock, live, changes, health)
        else:
            self._judge(result, lock, live)
        if strays.scripts:
            result.changes.repair = sorted({*result.changes.repair, *(strays.owners or ["activate"])})
            result.findings.append(stray_note(self.root))
        result.findings += edit_notes(health)
        result.has_pip = (self.root / "bin" / "pip").exists()
        if result.ok:
            result.lock = str(self.locks.write(lock))
            result.findings += self.locks.notes()
            keep_in_project(result, lock, self.earlier, self.order)

    def _supply_compilers(self, result: Outcome, lock: Lock, environment: Environment) -> None:
        supply = CompilerSupply(
            lock=lock,
            earlier=self.compilers,
            environment=environment,
            order=self.order,
            targets=self.ready.targets,
            progress=self.progress,
        )
        self.supplies = replace(self.supplies, compilers=supply.wired())
        self.compilers = lock.compilers or self.compilers
        result.findings += [finding for finding in supply.findings if finding not in result.findings]

    def _is_wired(self, lock: Lock, live: Environment) -> bool:
        files = {**startup_files(lock, live, self.supplies), **conda_file(self.supplies), **self.links}
        return are_written(files, Path(live.site))

    def _change(self, result: Outcome, lock: Lock, live: Environment, changes: Changes, health: Health) -> None:
        from ongpu._install.environment.transaction import Transaction

        own, locked = self._own(), {wheel.name for wheel in lock.wheels if not wheel.provided}
        has_stack = bool(self.earlier and own) or any(framework_of(found.name) for found in own)
        notes = [displacement_note(found) for found in displaced(own, lock.wheels, changes)]
        transaction = Transaction(self.root, live, lock, changes, health, UvCache(self.cache.result(), lock.python))
        try:
            links = {**self.links, **conda_file(self.supplies)}
            tools = self._tools(lock.plan) - locked - {found.name for found in own}
            staged = transaction.prepare(links, self.target, self.progress, tools=tools)
            self._supply_compilers(result, lock, staged)
            transaction.wire(staged, self.supplies)
            self._judge(result, lock, staged)
            if own:
                from ongpu._install.environment.other_packages import broken_needs

                others = [found for found in own_distributions(staged) if found.name not in locked]
                result.findings += broken_needs(others, live, staged)
            findings = transaction.stage.as_live(msgspec.json.encode(result.findings))
            result.findings = msgspec.json.decode(findings, type=list[Finding])
            # A first stack that fails only its proof stays, so that the fault can be looked into.
            if result.ok or (result.fits and not has_stack):
                _tell_of_copies(result, transaction.commit())
                result.changes = changes
                result.findings += notes
            else:
                result.kept_previous = has_stack
        finally:
            _tell_of_copies(result, recover(self.root))

    def _tools(self, plan: Plan) -> set[str]:
        """What a new environment gets, so that `pip` in it is not some other environment's.

        Old packages import pkg_resources without asking for setuptools, which every venv of their time had.
        """
        if not self.home.is_new:
            return set()
        return {"pip", "setuptools"} if plan.as_of else {"pip"}

    def _judge(self, result: Outcome, lock: Lock, environment: Environment) -> None:
        StackCheck(
            result=result,
            lock=lock,
            environment=environment,
            order=self.order,
            supplies=self.supplies,
            progress=self.progress,
            remedies=self._remedies if self.may_mend else None,
        ).run()

    def _remedies(self) -> "Remedies":
        from ongpu._resolve.remedies import Remedies

        self.remedies = self.remedies or Remedies()
        return self.remedies
