"""Run one framework's proof in the user's interpreter, and read what came of it."""

import os
import re
import sys
from collections.abc import Mapping
from typing import Literal

import msgspec

from ongpu._model.proof import CPU, Attempt, Proof
from ongpu._packages.base import Framework
from ongpu._probe.child import ChildResult, run_child
from ongpu._probe.driver_proof import last_report
from ongpu._prove.packages import HARNESS

MARKER = "ongpu-proof "
_TAIL_LINES, _LINE_LENGTH = 12, 400
# Left alone, these two take most of the GPU's memory as they start.
_LITTLE_MEMORY = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}


class _Report(msgspec.Struct, kw_only=True):
    """The harness's state."""

    step: str = "its start"
    version: str | None = None
    gpu_name: str | None = None
    device: Literal["gpu", "cpu"] | None = None
    checks: list[str] = []
    reason: str = ""
    cause: str | None = None
    settings: dict[str, str | None] = {}
    failure: str = ""
    error: str = ""
    finished: bool = False


def prove_framework(
    interpreter: str, name: str, *, variables: Mapping[str, str], gpu_name: str, accept_cpu: bool, timeout: float
) -> Attempt:
    """`gpu_name` is the driver's name for the first visible GPU, for the frameworks that do not tell theirs."""
    argv = [interpreter, str(HARNESS), name, str(int(timeout) + 5)]
    child = run_child(argv, timeout, env=guest_env(interpreter, variables))
    return read_attempt(child, name, gpu_name=gpu_name, accept_cpu=accept_cpu, timeout=timeout)


def not_installed(framework: Framework, interpreter: str) -> Attempt:
    detail = f"{interpreter} has no module {framework.module}"
    return Attempt(proof=Proof(framework=framework.name, ok=False, detail=detail), cause="not-installed")


def guest_env(interpreter: str, variables: Mapping[str, str]) -> dict[str, str]:
    env = {"PYTHONFAULTHANDLER": "1", **os.environ, **_LITTLE_MEMORY, **variables}
    if _is_root_visiting(interpreter):
        env["PYTHONDONTWRITEBYTECODE"] = "1"  # Its owner could not remove the __pycache__ folders that root made.
    return env


def _is_root_visiting(interpreter: str) -> bool:
    """Whether root is about to run another user's environment."""
    folder = os.path.dirname(interpreter)
    return sys.platform != "win32" and os.geteuid() == 0 and os.path.isdir(folder) and os.stat(folder).st_uid != 0


def read_attempt(child: ChildResult, name: str, *, gpu_name: str, accept_cpu: bool, timeout: float) -> Attempt:
    try:
        report = msgspec.convert(last_report(child.stdout, MARKER), _Report)
    except msgspec.ValidationError:
        report = _Report()
    fault = _fault(report, child, timeout)
    on_gpu = report.device == "gpu"
    proof = Proof(
        framework=name,
        device=(report.gpu_name or gpu_name) if on_gpu else report.device and CPU,
        ok=not fault and (on_gpu or accept_cpu),
        version=report.version,
        checks=report.checks,
        detail=fault or _shorten(report.reason),
        output=_tail(child) if fault or not on_gpu else [],
    )
    if fault:
        broken = report.version is None or bool(report.reason)  # It did not import, or failed on the CPU.
        return Attempt(proof=proof, broken=broken, timed_out=child.timed_out)
    return Attempt(proof=proof, computed=True, cause=report.cause, settings=report.settings)


def _fault(report: _Report, child: ChildResult, timeout: float) -> str:
    """Why this is no proof on any device. Only a process that says it finished, and then ends well, has none."""
    if report.failure or report.error:
        return _shorten(report.failure or f"{report.step} raised {report.error}")
    ending = f"did not end within {timeout:g} s" if child.timed_out else child.ending
    if not (report.finished and report.checks and report.device):
        return f"its process {ending}, during {report.step}"
    return "" if child.status == 0 else f"its answers were right, but then its process {ending}"


def _tail(child: ChildResult) -> list[str]:
    """Python's own dump of a crash comes last and has its newest frame first, so only its start is kept."""
    errors, crashed, dump = child.stderr.partition("Fatal Python error")
    lines = [*_last_lines(child.stdout)[-4:], *_last_lines(errors), *_last_lines(crashed + dump[:65536])[:4]]
    return [_shorten(line) for line in lines[-_TAIL_LINES:]]


def _last_lines(text: str) -> list[str]:
    lines = re.sub(r"\x1b\[[0-9;]*m", "", text[-65536:]).splitlines()
    return [line for line in lines if line.strip(" \t^~") and not line.startswith(MARKER)]


def _shorten(text: str) -> str:
    line = " ".join(text.split()).encode(errors="replace").decode()
    return line if len(line) <= _LINE_LENGTH else f"{line[: _LINE_LENGTH // 2]} ... {line[-_LINE_LENGTH // 2 :]}"
