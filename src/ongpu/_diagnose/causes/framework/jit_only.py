from ongpu._diagnose.causes import Cause, Facts, Fault, Faults, Step, Subject
from ongpu._diagnose.code_gaps import gap_evidence
from ongpu._fit.wording import reason

CAUSE = Cause(
    __name__,
    title="The GPU is reached only through JIT",
    explanation="""\
The build has no compiled code for this GPU, but it has PTX, which the driver compiles at the first start and keeps
in ~/.nv/ComputeCache. That can take minutes, and happens again at every start if the cache is too small.

CUDA_DISABLE_PTX_JIT=1 turns this off, and the kernels then fail.""",
)

_LARGEST_CACHE = str(4 << 30)
_SWITCH = "CUDA_DISABLE_PTX_JIT"


def check_framework(subject: Subject) -> Faults:
    for gap in subject.fit.gaps:
        if not (gap.gpu and gap.kind.startswith("jit")):
            continue
        evidence = gap_evidence(subject, gap)
        if subject.case.snapshot.variables.get(_SWITCH) == "1":
            summary = f"{subject.label} reaches the {gap.gpu.name} through JIT, which is turned off"
            yield CAUSE.fault(subject.facts(state="disabled"), summary, [f"{_SWITCH}=1", *evidence], "kernel-fails")
        elif gap.cause == CAUSE.name:
            yield Fault(CAUSE.found(subject.facts(), f"{subject.label} {reason(gap)}", evidence, gap.severity))


def fix(facts: Facts) -> list[Step]:
    if facts.state == "disabled":
        return [Step(reason="Let the driver compile PTX.", unset=[_SWITCH])]
    return [Step(reason="Give the driver room to keep what it compiles.", env={"CUDA_CACHE_MAXSIZE": _LARGEST_CACHE})]
