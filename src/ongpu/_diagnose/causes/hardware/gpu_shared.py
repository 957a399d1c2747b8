from ongpu._diagnose.causes import Cause, Facts, Findings, Step
from ongpu._diagnose.steps import by_hand
from ongpu._model.bench import GpuBench

CAUSE = Cause(
    __name__,
    title="Other work runs on the GPU",
    explanation="""\
Processes take turns on a GPU, so each gets only a part of its speed. `ongpu bench` looks before it starts. In a
container the other processes can be invisible, and then only the GPU's use shows them.""",
)

_BUSY_PERCENT = 20  # A desktop takes less.


def check_measured(gpu: GpuBench, facts: Facts) -> Findings:
    percent, pids = gpu.others.percent, gpu.others.pids
    evidence = [f"it was {percent}% busy before the measurement began"] if percent is not None else []
    if pids:
        evidence.append(f"processes with a CUDA context on it: {', '.join(map(str, pids[:10]))}")
    if percent is not None and percent >= _BUSY_PERCENT:
        summary = f"The {gpu.title} is busy with other work, so these figures are low"
        yield CAUSE.found(facts, summary, evidence, "warning", "certain" if pids else "likely")
    elif pids:
        yield CAUSE.found(facts, f"Other processes hold the {gpu.title}, and could disturb it", evidence, "note")


def fix(_facts: Facts) -> list[Step]:
    return [
        Step(reason="See what runs on each GPU.", argv=["nvidia-smi"]),
        by_hand("Measure again once that has ended, or choose another GPU with --devices."),
    ]
