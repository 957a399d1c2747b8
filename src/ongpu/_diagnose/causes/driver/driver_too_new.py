from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Severity, Step
from ongpu._diagnose.driver_fix import driver_fix
from ongpu._diagnose.steps import by_hand
from ongpu._packages.signs import certain

CAUSE = Cause(
    __name__,
    title="The driver no longer supports this GPU",
    explanation="""\
NVIDIA drops old GPUs from new drivers. The last branch for Fermi is 390, for Kepler 470, and for Maxwell, Pascal
and Volta 580. A later driver installs without complaint and then ignores the card, so a routine system upgrade can
take the GPU away.""",
    explains=("driver-not-loaded", "gpu-lost", "module-flavour-wrong", "nouveau-active", "secure-boot"),
)


def check(case: Case) -> Findings:
    driver = case.snapshot.driver.version.value
    if driver is None or not (case.is_described or case.works or case.fails_vaguely):
        return
    dropped = [(gpu, kind) for gpu, kind in case.architectures if kind.was_dropped_by(driver)]
    dropped = [(gpu, kind) for gpu, kind in dropped if not (case.works and {"cuda", "nvml"} & set(gpu.seen_by))]
    if not dropped:
        return
    limits = (f"the {gpu.name} is {kind.name}, whose last driver is {kind.last_driver}" for gpu, kind in dropped)
    evidence = [*dict.fromkeys(limits), *case.logged("legacy")]
    severity: Severity = "error" if len(dropped) == len(case.snapshot.gpus) and not case.works else "warning"
    yield CAUSE.found(case.facts, f"Driver {driver} no longer supports the {dropped[0][0].name}", evidence, severity)


def fix(facts: Facts) -> list[Step]:
    if not facts.capabilities:
        return [by_hand("Install the GPU's last driver: 390 for Fermi, 470 for Kepler, 580 for Maxwell to Volta.")]
    return driver_fix(facts)


SIGNS = (
    certain(
        "The installed driver ignores this GPU, which needs a legacy branch.",
        r"supported through the NVIDIA .{0,24}?Legacy drivers|NVIDIA driver will ignore (?:NVRM: )?this GPU",
    ),
)
