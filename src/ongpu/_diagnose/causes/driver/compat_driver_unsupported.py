from ongpu._diagnose.causes import Case, Cause, Cuda, Facts, Findings, Nvml, Step
from ongpu._diagnose.steps import by_hand, unload_library
from ongpu._packages.signs import certain, likely, possible

CAUSE = Cause(
    __name__,
    title="A forward-compatibility driver is loaded where it cannot work",
    explanation="""\
The cuda-compat package, which NVIDIA's container images include, holds a newer libcuda that runs over an older
kernel module. It serves only data-centre GPUs, and fails with error 804 on others. Over a module newer than itself
it fails with 803.

On a GeForce card, 804 also follows a driver upgrade with no restart, as the new libcuda meets the old module.""",
    explains=("driver-version-mismatch",),
)


def check(case: Case) -> Findings:
    library, running = case.library, case.snapshot.driver.running_module.value
    is_compat = library is not None and library.kind == "compat"
    is_refused = case.status == Cuda.COMPAT_NOT_SUPPORTED
    if not is_refused and not (is_compat and case.status == Cuda.SYSTEM_DRIVER_MISMATCH):
        return
    if not is_compat and running and case.nvml_status == Nvml.VERSION_MISMATCH:  # An upgrade that awaits a restart.
        return
    facts = case.facts.about(library=library.path, found_by=library.found_by) if library and is_compat else case.facts
    evidence = case.library_evidence() + case.answer()
    evidence += [f"the running kernel module is {running.version}"] if running else []
    summary = f"A forward-compatibility libcuda is loaded, which cannot work with this {case.gpu_name} and driver"
    yield CAUSE.found(facts, summary, evidence, confidence="certain" if is_compat else "likely")


def fix(facts: Facts) -> list[Step]:
    upgrade = by_hand("If the program needs a newer CUDA than the host's driver knows, upgrade that driver.")
    if facts.library:
        return [*unload_library(facts, "the compat libcuda"), upgrade]
    remove = by_hand("Take any cuda/compat folder off the loader's path. If the driver was just upgraded, restart.")
    return [remove, upgrade]


_COMPAT_FOLDER = r"cuda[\w.-]{0,8}/compat\b|cuda-compat-\d"

SIGNS = (
    certain(
        "The libcuda of a compat package is loaded, and this GPU does not allow that.",
        "<FORWARD_COMPATIBILITY>",
        needs=_COMPAT_FOLDER,
    ),
    likely(
        "The image's libcuda is newer than the host's module, and this GPU does not allow that.",
        "<FORWARD_COMPATIBILITY>",
        needs="<IN_CONTAINER>",
        unless="<NVML_MISMATCH>",
        odds=70,
    ),
    possible(
        "libcuda is newer than the kernel module, and this GPU does not allow that.", "<FORWARD_COMPATIBILITY>", odds=80
    ),
    likely(
        "The libcuda of a compat package is loaded over a module that it does not serve.",
        "<SYSTEM_MISMATCH>",
        needs=_COMPAT_FOLDER,
        odds=70,
    ),
    possible("An image's compat libcuda fails like this over a newer module.", "<SYSTEM_MISMATCH>", odds=60),
    likely(
        "The image tried its forward-compatibility driver, which cannot work here.",
        r"compatibility mode is UNAVAILABLE",
    ),
)
