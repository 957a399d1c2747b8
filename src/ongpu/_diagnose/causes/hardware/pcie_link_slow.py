from ongpu._diagnose.causes import Cause, Facts, Findings, Severity, Step
from ongpu._diagnose.steps import by_hand
from ongpu._model.bench import GpuBench

CAUSE = Cause(
    __name__,
    title="The PCIe link is narrower or slower than it could be",
    explanation="""\
A riser, a slot that shares its lanes or a badly seated card leaves the GPU with fewer lanes or an older generation.
That slows copies to and from the GPU, and not the work on it. An idle link slows down by design, so `ongpu bench`
reads it under load.""",
)


def check_measured(gpu: GpuBench, facts: Facts) -> Findings:
    if gpu.link != "pcie":
        return
    state = gpu.under_load
    width, widest = state.link_width, state.link_width_max
    if width and widest and width < widest:
        # Many smaller cards and laptops are wired for 8 lanes and still report 16, and desktops often split a slot.
        severity: Severity = "note" if width >= 8 and "GeForce" in gpu.name else "warning"
        evidence = [f"under load it had {width} lanes, and it reports up to {widest}"]
        yield CAUSE.found(facts, f"The {gpu.title} has a narrow PCIe link", evidence, severity)
    generation, newest = state.link_generation, state.link_generation_max
    if generation and newest and generation < newest:
        evidence = [f"under load it ran at generation {generation}, and the card and its slot allow {newest}"]
        summary = f"The PCIe link of the {gpu.title} is below its speed"
        yield CAUSE.found(facts.about(state="generation"), summary, evidence, "warning", "likely")


def fix(facts: Facts) -> list[Step]:
    if facts.state == "generation":
        return [by_hand("Set the slot's speed to Auto in the firmware, and try without any riser.")]
    return [by_hand("Unless the card is built with fewer lanes, seat it firmly in a slot that has 16, with no riser.")]
