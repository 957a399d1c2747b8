from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Severity, Step
from ongpu._diagnose.steps import by_hand
from ongpu._model.versions import Capability

CAUSE = Cause(
    __name__,
    title="This GPU is too old for WSL",
    explanation="""\
NVIDIA supports CUDA under WSL 2 on Pascal (the GTX 10 series) and later. Maxwell may work all the same. Older GPUs
serve CUDA only in Windows itself, or in Linux that is installed on the machine.""",
    explains=("driver-missing",),
)

_MAXWELL, _PASCAL = 5, 6


def check(case: Case) -> Findings:
    if case.snapshot.system.os != "wsl" or not (case.is_described or case.fails_vaguely):
        return
    newest = max((Capability.parse(kind.capability).major for _, kind in case.architectures), default=_PASCAL)
    if newest < _PASCAL:
        evidence = dict.fromkeys(f"the {gpu.name} is {kind.name}" for gpu, kind in case.architectures)
        severity: Severity = "warning" if case.is_described and newest == _MAXWELL else "error"
        summary = "NVIDIA supports CUDA under WSL only from Pascal on"
        yield CAUSE.found(case.facts, summary, evidence, severity, "likely")


def fix(facts: Facts) -> list[Step]:
    return [by_hand("Use this GPU from Windows itself, or from Linux that is installed on the machine.")]
