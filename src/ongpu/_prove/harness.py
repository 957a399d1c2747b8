"""The host's side of the harness: the variables that it runs with, and what its report means."""

import os
import re
import sys
from collections.abc import Mapping
from typing import Literal

import msgspec

from ongpu._model.proof import CPU, Attempt, Proof
from ongpu._packages import guest
from ongpu._packages.base import Framework
from ongpu._packages.proving import ProofVariables
from ongpu._packages.registry import parts
from ongpu._probe.child import ChildResult
from ongpu._probe.driver_proof import last_report

HARNESS = os.path.join(guest.__path__[0], "harness.py")
MARKER = "ongpu-proof "
_TAIL_LINES, _LINE_LENGTH = 12, 400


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


def not_installed(framework: Framework, interpreter: str) -> Attempt:
    detail = f"{interpreter} has no module {framework.module}"
    return Attempt(proof=Proof(framework=framework.name, ok=False, detail=detail), cause="not-installed")


def guest_env(interpreter: str, variables: Mapping[str, str]) -> dict[str, str]:
    env = {"PYTHONFAULTHANDLER": "1", **os.environ}
    for of_package in _proof_variables():
        env |= of_package.always
    env |= variables
    if _is_root_visiting(interpreter):
        env["PYTHONDONTWRITEBYTECODE"] = "1"  # Its owner could not remove the __pycache__ folders that root made.
    return env


def hiding_gpus() -> dict[str, str]:
    variables = {"CUDA_VISIBLE_DEVICES": "-1"}
    for of_package in _proof_variables():
        variables |= of_package.without_gpu
    return variables


def _proof_variables() -> list[ProofVariables]:
    return [module.VARIABLES for module in parts("proving").values()]


def _is_root_visiting(interpreter: str) -> bool:
    """Whether root is about to run another user's environment."""
    folder = os.path.dirname(interpreter)
    return sys.platform != "win32" and os.geteuid() == 0 and os.path.isdir(folder) and os.stat(folder).st_uid != 0


def read_attempt(child: ChildResult, name: str, *, gpu_name: str, accept_cpu: bool, timeout: float) -> Attempt:
    """Judge a harness that has ended. `gpu_name` is the driver's, for a package that does not name its GPU."""
    try:
        report = msgspec.convert(last_report(child.stdout, MARKER), _Report)
    except msgspec.ValidationError:
        report = _Report()
    fault = _fault(report, child, timeout)
    on_gpu = report.device == "gpu"
    devices = {"gpu": report.gpu_name or gpu_name, "cpu": CPU, None: None}
    proof = Proof(
        framework=name,
        device=devices[report.device],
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
    """The end of what it printed. Of Python's dump of a crash only the start is kept: its newest frame is first."""
    errors, crashed, dump = child.stderr.partition("Fatal Python error")
    lines = [*_last_lines(child.stdout)[-4:], *_last_lines(errors), *_last_lines(crashed + dump[:65536])[:4]]
    return [_shorten(line) for line in lines[-_TAIL_LINES:]]


def _last_lines(text: str) -> list[str]:
    lines = re.sub(r"\x1b\[[0-9;]*m", "", text[-65536:]).splitlines()
    return [line for line in lines if line.strip(" \t^~") and not line.startswith(MARKER)]


def _shorten(text: str) -> str:
    line = " ".join(text.split()).encode(errors="replace").decode()
    return line if len(line) <= _LINE_LENGTH else f"{line[: _LINE_LENGTH // 2]} ... {line[-_LINE_LENGTH // 2 :]}"
