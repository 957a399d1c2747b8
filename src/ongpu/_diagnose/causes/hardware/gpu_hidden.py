import re

from ongpu._diagnose.causes import Case, Cause, Cuda, Facts, Findings, Step
from ongpu._diagnose.steps import by_hand
from ongpu._packages.signs import any_of, certain, likely, possible

CAUSE = Cause(
    __name__,
    title="A variable or the scheduler hides the GPU",
    explanation="""\
CUDA_VISIBLE_DEVICES lists the GPUs that CUDA may use, by number from 0 or by UUID. The list ends at its first
invalid entry, so an empty value, -1, "all" or a number past the last GPU hides every one. nvidia-smi ignores the
variable and still shows them. Most frameworks then run on the CPU without a word.

A scheduler such as Slurm hides the GPUs from a job that asked for none.""",
)

_VARIABLE = "CUDA_VISIBLE_DEVICES"


def check(case: Case) -> Findings:
    if case.status not in (Cuda.NO_DEVICE, Cuda.INVALID_DEVICE):
        return
    value = case.snapshot.variables.get(_VARIABLE)
    is_confirmed = case.works_without(_VARIABLE)
    facts = case.facts.about(state="scheduler" if case.in_scheduled_job else "variable")
    if value is not None and (is_confirmed or _hides_all(value, len(case.snapshot.gpus))):
        evidence = [f"{_VARIABLE}={value!r}", *case.answer()]
        evidence += [f"without it, CUDA lists the {case.gpu_name}"] if is_confirmed else []
        summary = f"{_VARIABLE} hides every GPU"
        yield CAUSE.found(facts, summary, evidence, confidence="certain" if is_confirmed else "likely")
    elif case.in_scheduled_job and value is None and case.snapshot.driver.running_module.value:
        evidence = [f"this is a Slurm job, and Slurm did not set {_VARIABLE}", *case.answer()]
        yield CAUSE.found(facts, "The scheduler gave this job no GPU", evidence, confidence="likely")
    elif case.nvml_devices:
        evidence = [f"NVML lists the {case.gpu_name}", *case.answer()]
        summary = "The driver has a GPU, and something hides it from CUDA"
        yield CAUSE.found(case.facts.about(state="other"), summary, evidence, confidence="possible")


def _hides_all(value: str, count: int) -> bool:
    first = value.split(",")[0].strip()
    if number := re.match(r"[0-9]{1,9}", first):
        return 0 < count <= int(number[0])
    return not first.startswith(("GPU-", "MIG-"))


def fix(facts: Facts) -> list[Step]:
    if facts.state == "scheduler":
        return [by_hand(f"Ask for a GPU, as in `srun --gres=gpu:1`, and leave {_VARIABLE} as Slurm sets it.")]
    if facts.state == "other":
        return [by_hand("Check what the scheduler, sandbox or container lets this process open under /dev/nvidia*.")]
    return [Step(reason="Show every GPU, and remove the setting from wherever it is made.", unset=[_VARIABLE])]


_HIDES_ALL = any_of(
    r"CUDA_VISIBLE_DEVICES\W{0,2} (?:=|:|is set to) (?:['\"]{2}|['\"]?(?:-1\b|no_?dev|none['\"]))",
    r"CUDA_VISIBLE_DEVICES=['\"]?all\b",
    r"CUDA_VISIBLE_DEVICES is set to (?:an )?empty",
)
_IS_SET = r"CUDA_VISIBLE_DEVICES\W{0,2} (?:=|:|is set to) ['\"]?(?:\d|GPU-|MIG-)"

SIGNS = (
    certain("This value hides every GPU.", _HIDES_ALL, needs="<FINDS_NO_GPU>"),
    certain(
        "The variable hides every GPU.",
        r"CUDA_VISIBLE_DEVICES is set to .{0,20}?this hides all GPUs|hides all GPUs from CUDA",
        r"set to empty string, which means GPU support is disabled",
    ),
    likely("The variable may name a GPU that is not there.", _IS_SET, needs="<NO_DEVICE>", odds=45),
    likely(
        "CUDA lists no GPU in a scheduled job, which has none unless it asks for one.",
        "<NO_DEVICE>",
        state="scheduler",
        needs="<IN_SCHEDULER>",
        odds=55,
    ),
    likely(
        "The driver runs and matches its library, yet CUDA lists no GPU.",
        "<NO_DEVICE>",
        needs="<DRIVER_IS_SOUND>|<SMI_TABLE>",
        odds=40,
    ),
    possible("CUDA lists no GPU, as when CUDA_VISIBLE_DEVICES hides them.", "<NO_DEVICE>", odds=62),
    possible("The program finds no GPU, as when CUDA_VISIBLE_DEVICES hides them.", "<NO_GPU_FOUND>", odds=40),
    possible("A scheduler can keep the GPU's node from a job.", "<NO_NODE>", state="scheduler", odds=30),
    likely("Slurm sets this value for a job that asked for no GPU.", r"NoDevFiles", state="scheduler", odds=70),
    possible("CUDA_VISIBLE_DEVICES may hold a value that CUDA refuses.", "<INVALID_AT_START>", odds=52),
    possible(
        "CUDA_VISIBLE_DEVICES may leave fewer GPUs than the program counts on, numbered from 0.",
        r"invalid device ordinal",
        odds=30,
    ),
    possible("The variable may name a GPU that is not there.", _IS_SET, needs="<NO_GPU_FOUND>", odds=72),
    possible(
        "A scheduler hides the GPUs from a job that asked for none.", "<SMI_NO_DEVICES>", state="scheduler", odds=48
    ),
)
