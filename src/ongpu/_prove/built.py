"""Prove what was built: its modules load, and its own kernels compute."""

import re
import zipfile
from pathlib import Path

from ongpu._builders.runner import StepFailed, StepRunner
from ongpu._model.proof import Proof
from ongpu._model.step import Step

_GUEST = Path(__file__).parents[1] / "_jobs/build/guest"
_NOT_THE_PACKAGE = ("test", "tests", "docs", "examples", "benchmarks", "scripts")
_NO_DRIVER = ("driver-missing", "driver-not-loaded", "driver-stub", "no-gpu", "container-no-gpu-access")
_MOST_MODULES = 20


def prove_toolchain(program: Path, runner: StepRunner) -> list[Proof]:
    output = runner.run(Step(reason="Run it on the GPU.", argv=[str(program)]))
    devices = re.findall(r"10 \+ 32 = 42 on (.+)", output)
    return [Proof(framework="toolchain", device=device, ok=True, checks=["10 + 32"]) for device in devices]


def modules_of(wheel: Path) -> list[str]:
    """The top packages that hold native code, and the extension modules that stand alone."""
    with zipfile.ZipFile(wheel) as archive:
        names = [re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", name) for name in archive.namelist()]
    native = {name.partition("/")[0] for name in names if re.search(r"\.so(\.\d+)*$", name)}
    packages = {name.partition("/")[0] for name in names if re.fullmatch(r"\w+/__init__\.py", name)}
    alone = {name.partition(".")[0] for name in native if re.fullmatch(r"\w+\.(cpython-[\w-]+|abi3)\.so", name)}
    return [*sorted(packages & native or packages - set(_NOT_THE_PACKAGE)), *sorted(alone)][:_MOST_MODULES]


def load_modules(modules: list[str], interpreter: Path, runner: StepRunner, *, is_for_here: bool) -> bool:
    """False where only the lack of a driver keeps them from loading, and they are meant for another machine."""
    step = Step(
        reason="Load it.", argv=[str(interpreter), "-c", f"import {', '.join(modules)}"], cwd=str(interpreter.parent)
    )
    try:
        runner.run(step)
    except StepFailed as failure:
        if is_for_here or not any(finding.cause in _NO_DRIVER for finding in failure.findings):
            raise
        return False
    return True


def script_step(name: str, test: Path | None, env: Path) -> Step | None:
    """`run` fails a script that launches no kernel."""
    script = test or _GUEST / f"prove_{name.replace('-', '_')}.py"
    if not script.exists():
        return None
    argv = ["ongpu", "run", "--env", str(env), "--", "python", str(script)]
    return Step(reason=f"Prove {name} by computing with it.", argv=argv)
