from ongpu._diagnose.causes import Cause, Facts, Step
from ongpu._diagnose.steps import by_hand

CAUSE = Cause(
    __name__,
    title="No known release matches the request",
    explanation="""\
No release in ongpu's catalog meets the version, variant or date that was asked for. It may be newer than the
catalog, mistyped, or only on its makers' own index.""",
)


def fix(facts: Facts) -> list[Step]:
    return [
        Step(reason="Read the newer releases.", argv=["ongpu", "catalog", "refresh"]),
        by_hand("Or leave out the version, and let ongpu choose one."),
    ]
