"""What only a build has to prove: its toolchain computes, its modules load, and the user's own test passes."""

import re
import zipfile
from pathlib import Path

from ongpu._builders.runner import StepFailed, StepRunner
from ongpu._model.proof import Proof
from ongpu._model.step import Step
from ongpu._packages.registry import frameworks
from ongpu._prove.packages import has_script

_NOT_THE_PACKAGE = ("test", "tests", "docs", "examples", "benchmarks", "scripts")
_NO_DRIVER = ("driver-missing", "driver-not-loaded", "driver-stub", "no-gpu", "container-no-gpu-access")
_MOST_MODULES = 20
_SECONDS_TO_START = 600  # A first import may read gigabytes from a shared disk.


def prove_toolchain(program: Path, runner: StepRunner) -> list[Proof]:
    output = runner.run(Step(reason="Run it on the GPU.", argv=[str(program)]), limit=_SECONDS_TO_START)
    devices = re.findall(r"10 \+ 32 = 42 on (.+)", output)
    return [Proof(framework="toolchain", device=device, ok=True, checks=["10 + 32"]) for device in devices]


def modules_of(wheel: Path) -> list[str]:
    """The top packages that hold native code, and the extension modules that stand alone."""
    with zipfile.ZipFile(wheel) as archive:
        names = [re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", name) for name in archive.namelist()]
    native = {name.partition("/")[0] for name in names if re.search(r"\.so(\.\d+)*$", name)}
    packages = {name.partition("/")[0] for name in names if re.fullmatch(r"\w+/__init__\.py", name)}
    alone = {name.partition(".")[0] for name in native if re.fullmatch(r"\w+\.(cpython-[\w-]+|abi3)\.so", name)}
    chosen = (packages & native) or (packages - set(_NOT_THE_PACKAGE))
    return [*sorted(chosen), *sorted(alone)][:_MOST_MODULES]


def load_modules(modules: list[str], interpreter: Path, runner: StepRunner, *, is_for_here: bool) -> bool:
    """Import them. Returns False if they are meant for another machine, and only the lack of a driver stops them."""
    step = Step(
        reason="Load it.", argv=[str(interpreter), "-c", f"import {', '.join(modules)}"], cwd=str(interpreter.parent)
    )
    try:
        runner.run(step, limit=_SECONDS_TO_START)
    except StepFailed as failure:
        if is_for_here or not any(finding.cause in _NO_DRIVER for finding in failure.findings):
            raise
        return False
    return True


def proof_step(name: str, test: Path | None, env: Path) -> Step | None:
    """The command that runs the package's own kernels. There is none for a framework, which `up` proves."""
    if test:
        argv = ["ongpu", "run", "--env", str(env), "--", "python", str(test)]  # It fails a script with no kernel.
    elif has_script(name) and name not in frameworks():
        argv = ["ongpu", "verify", name, "--python", str(env)]
    else:
        return None
    return Step(reason=f"Prove {name} by computing with it.", argv=argv)
