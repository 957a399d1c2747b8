from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Step
from ongpu._diagnose.steps import by_hand

CAUSE = Cause(
    __name__,
    title="The driver could not be asked",
    explanation="""\
Only the driver's own answer shows that a GPU can be used. This snapshot has none, so nothing is known to be wrong
and nothing is known to work.""",
    is_last_resort=True,
)


def check(case: Case) -> Findings:
    driver = case.snapshot.driver
    if case.fails and case.status is None and not driver.cuda.is_absent and "cuda" not in driver.unresponsive:
        evidence = [driver.cuda.reason] if driver.cuda.reason else []
        yield CAUSE.found(case.facts, "Whether CUDA works here could not be checked", evidence)
    elif case.is_described and case.snapshot.gpus and not case.architectures:
        evidence = [f"the compute capability of the {case.gpu_name} is not known"]
        yield CAUSE.found(case.facts.about(state="capability"), "This GPU could not be judged", evidence)


def fix(facts: Facts) -> list[Step]:
    if facts.state == "capability":
        return [by_hand("Give the GPU's compute capability with --gpu.")]
    return [Step(reason="Ask the driver, on that machine.", argv=["ongpu", "verify"], manual=True)]
