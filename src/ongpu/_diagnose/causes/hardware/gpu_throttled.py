from ongpu._diagnose.causes import Cause, Facts, Findings, Step
from ongpu._diagnose.steps import by_hand
from ongpu._model.bench import GpuBench

CAUSE = Cause(
    __name__,
    title="The GPU lowers its clocks",
    explanation="""\
A GPU slows down when it is too hot or short of power, or when its clocks or its power limit were set low.
`ongpu bench` reads the reasons while the GPU is under load.""",
)

_WORDS = {
    "heat": "it is too hot",
    "power-brake": "the power supply asks it to slow down",
    "hardware": "its hardware protection is on, for heat or power",
    "power-cap": "it is at its power limit",
    "clock-setting": "its clocks are set low",
}
_ROUTINE = ("power-cap", "clock-setting")  # A healthy GPU under load meets these, and loses little by them.
_LOW_CLOCK = 2 / 3


def check_measured(gpu: GpuBench, facts: Facts) -> Findings:
    state = gpu.under_load
    clock, most = state.clock_mhz, state.clock_mhz_max
    is_low = bool(clock and most and clock < _LOW_CLOCK * most)
    reasons = [reason for reason in _WORDS if reason in (state.slowdowns or ()) and (is_low or reason not in _ROUTINE)]
    if reasons:
        evidence = [_WORDS[reason] for reason in reasons]
        evidence += [f"under load it ran at {clock} MHz of {most}"] if clock and most else []
        evidence += [f"it was at {state.celsius} °C"] if state.celsius else []
        yield CAUSE.found(facts.about(state=reasons[0]), f"The {gpu.title} is throttled", evidence, "warning")


def fix(facts: Facts) -> list[Step]:
    which = ["-i", str(facts.gpu_index)] if facts.gpu_index is not None else []
    argv = ["nvidia-smi", *which, "-q", "-d", "PERFORMANCE,TEMPERATURE,POWER,CLOCK"]
    cure = (
        "Ask the machine's owner to raise the power limit or reset the clocks. Plug a laptop in."
        if facts.state in _ROUTINE
        else "Check the fans, the airflow, the power cables and the power supply."
    )
    return [Step(reason="See its limits, and what holds it back.", argv=argv), by_hand(cure)]
