from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Step
from ongpu._diagnose.steps import by_hand

CAUSE = Cause(
    __name__,
    title="The driver was assumed",
    explanation="""\
With --gpu and no --driver, ongpu judges for the newest driver that supports the GPU. An older driver may need an
older build.""",
)


def check(case: Case) -> Findings:
    version = case.snapshot.driver.version
    if case.is_described and version.value and version.reason:
        yield CAUSE.found(case.facts, f"Assuming driver {version.value}, {version.reason}", [], "note")


def fix(facts: Facts) -> list[Step]:
    return [by_hand("If that machine has another driver, give it with --driver.")]
