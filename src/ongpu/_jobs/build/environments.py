"""The two environments of a build, both made by `up`: the user's, and the one that compiles."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement

from ongpu._builders.runner import StepRunner
from ongpu._collect.interpreters import read_environment
from ongpu._install.environment.lock_file import read_lock
from ongpu._install.index.urls import without_credentials
from ongpu._jobs.build.order import BuildOrder
from ongpu._jobs.up.home import refuse_other_folder, survey
from ongpu._jobs.up.job import up
from ongpu._jobs.up.order import Order
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.outcome import Outcome
from ongpu._model.plan import Package, Request
from ongpu._model.step import Step
from ongpu._model.versions import minor_version, version_key
from ongpu._packages.building.terms import Needs
from ongpu._packages.wants import name_in

_OWN_PYTHON = "{}.{}".format(*sys.version_info)


class Environments:
    def __init__(self, order: BuildOrder, runner: StepRunner) -> None:
        self._order, self._target_flags, self._runner = order.up, order.target_flags, runner
        self.root = Path(os.path.realpath(order.up.env))
        refuse_other_folder(self.root)
        self._home = survey(order.up, self.root)
        self._lock = read_lock(order.up.lock) if order.up.lock.exists() else None
        self._has_packages = bool(self._home.live)
        self.python = ""  # As "3.12". Like the next two, it is set by `settle`.
        self.framework: Package | None = None
        self.cuda: str | None = None

    def settle(self, needs: Needs) -> None:
        """Choose the Python and the framework, and change nothing."""
        fixed = self._home.python and minor_version(self._home.python)
        if first := self._first_requirements(needs):
            self._take(needs, _checked(up(self._for(first, dry_run=True), self._runner.progress)))
        elif needs.pythons:
            oldest, newest = map(version_key, needs.pythons)
            self.python = fixed or (_OWN_PYTHON if oldest <= version_key(_OWN_PYTHON) <= newest else needs.pythons[1])
        else:
            self.python = fixed or _OWN_PYTHON
        if needs.pythons and not version_key(needs.pythons[0]) <= version_key(self.python) <= version_key(
            needs.pythons[1]
        ):
            span = " to ".join(dict.fromkeys(needs.pythons))
            raise InputError(
                f"This source takes Python {span}, not {self.python}.", "Give --env a new folder, or --python."
            )

    def install_first(self, needs: Needs, for_name: str) -> None:
        """The framework is proven before hours are spent on compiling for it."""
        if first := self._first_requirements(needs):
            order = replace(self._for(first), rebuilding=for_name)
            if outcome := self._carry_out(f"Install {', '.join(first)} for the GPU.", order):
                self._take(needs, outcome)
            self._has_packages = True

    def make_for_build(self, needs: Needs, venv: Path) -> tuple[Path, tuple[Path, ...]]:
        """It keeps the build's own needs out of the user's environment. Returns it, with the sites that it inherits."""
        home, reason = self._home, f"Make a virtualenv on Python {self.python} for the build's own needs."
        base = str(self.root / "bin/python") if self._has_packages else home.base and home.base.executable
        python = str(base or home.interpreter or self.python)
        if needs.pythons:  # A framework is not built against an earlier copy of itself.
            base = None
        if needs.packages:
            request = Request(requirements=list(needs.packages), sources=self._order.request.sources)
            lock, machines = venv.with_name(f"{venv.name}.lock"), self._order.machines
            self._carry_out(
                reason,
                Order(request=request, machines=machines, env=venv, lock=lock, python=python, inherit=bool(base)),
            )
        elif base:
            venv = Path(base).parents[1]
        else:
            python = sys.executable if python == _OWN_PYTHON else python
            argv = ["uv", "venv", "--no-project", "--allow-existing", "--python", python, str(venv)]
            self._runner.run(Step(reason=reason, argv=argv))
        return venv, self._sites(Path(base)) if base else ()

    def _sites(self, interpreter: Path) -> tuple[Path, ...]:
        if self._runner.dry_run:
            known = [one for one in (self._home.live, self._home.base) if one]
            sites = [f"{self.root}/lib/python{self.python}/site-packages"] * self._has_packages
        else:
            known, sites = [read_environment(interpreter)], []
        sites += [found.site for environment in known for found in environment.distributions]
        return tuple(map(Path, dict.fromkeys(sites)))

    def order_for_wheel(self, lines: Sequence[str]) -> Order:
        """The framework is pinned, since the wheel loads with no other release."""
        pin = [f"{self.framework.name}=={self.framework.version}"] if self.framework else []
        order = self._for([*lines, *pin])
        order.python = order.python or (None if order.inherit else self.python)
        return order

    def step_for(self, reason: str, order: Order) -> Step:
        request, sources = order.request, order.request.sources
        argv = ["ongpu", "up", *request.requirements]
        options = {
            "--env": str(order.env.absolute()),
            "--lock": str(order.lock.absolute()),
            "--python": order.python,
            "--as-of": request.as_of,
            "--cuda-home": request.cuda_home,
            "--cudnn": request.cudnn,
        }
        argv += [word for option, value in options.items() if value for word in (option, value)]
        argv += [word for place in sources.find_links for word in ("--find-links", without_credentials(place))]
        switches = {
            "--inherit": order.inherit,
            "--offline": sources.offline,
            "--no-vendor-index": not sources.vendor_index,
        }
        argv += [switch for switch, is_on in switches.items() if is_on]
        return Step(reason=reason, argv=[*argv, *self._target_flags], grade="changes-environment")

    def _carry_out(self, reason: str, order: Order) -> Outcome | None:
        return self._runner.instead(self.step_for(reason, order), lambda: _checked(up(order, self._runner.progress)))

    def _for(self, requirements: Sequence[str], *, dry_run: bool = False) -> Order:
        request = replace(self._order.request, requirements=list(requirements), cuda_home=None, cudnn=None)
        return replace(self._order, request=request, dry_run=dry_run)

    def _first_requirements(self, needs: Needs) -> list[str]:
        """Unless the user names one, the framework keeps its release in the environment, --python or the lock."""
        asked = self._order.request.requirements
        if not needs.framework or name_in(needs.framework) in map(name_in, asked):
            return asked
        name = Requirement(needs.framework).name
        home = self._home
        named = home.base or (read_environment(home.interpreter) if home.interpreter else None)
        versions = [found.version for one in (home.live, named) if one and (found := one.find(name))]
        versions += [one.version for one in (self._lock.plan.packages if self._lock else ()) if one.name == name]
        return [*asked, f"{name}=={versions[0]}" if versions else needs.framework]

    def _take(self, needs: Needs, outcome: Outcome) -> None:
        self.python = minor_version(self._home.python or outcome.python or "")
        if needs.framework:
            self.framework = next((one for one in outcome.packages if one.name == name_in(needs.framework)), None)
            self.cuda = outcome.cuda


def _checked(outcome: Outcome) -> Outcome:
    if not outcome.ok:
        error = outcome.error or {"message": "What the build stands on does not fit or work.", "next_step": ""}
        raise OngpuError(error["message"], error["next_step"], outcome.findings)
    return outcome
