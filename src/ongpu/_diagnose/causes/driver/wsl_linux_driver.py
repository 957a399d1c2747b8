from ongpu._diagnose.causes import Case, Cause, Facts, Findings, Step
from ongpu._diagnose.driver_fix import driver_fix
from ongpu._diagnose.steps import as_root, by_hand, unload_library
from ongpu._packages.signs import possible

CAUSE = Cause(
    __name__,
    title="A Linux driver hides the Windows one under WSL",
    explanation="""\
Under WSL the only driver is the Windows one, whose libcuda is in /usr/lib/wsl/lib. A Linux driver package brings
its own libcuda, which looks for a kernel module that WSL does not have and finds no GPU. Packages such as cuda and
nvidia-cuda-toolkit pull one in.""",
    explains=("driver-version-mismatch", "no-gpu"),
)


def check(case: Case) -> Findings:
    library = case.library
    if not case.fails_vaguely or library is None or library.kind != "driver" or case.snapshot.system.os != "wsl":
        return
    has_windows_copy = any(copy.kind == "wsl" for copy in case.libraries)
    # A container gets the Windows copy in a Linux folder, where it has no version in its name.
    if has_windows_copy or (library.version and not case.nvml_devices):
        state = None if has_windows_copy else "alone"
        facts = case.facts.about(library=library.path, found_by=library.found_by, state=state)
        summary = "A Linux driver's libcuda is loaded in place of the one from Windows"
        yield CAUSE.found(facts, summary, case.library_evidence() + case.answer())


def fix(facts: Facts) -> list[Step]:
    windows = driver_fix(facts) if facts.state == "alone" else []
    if facts.found_by in ("LD_LIBRARY_PATH", "LD_PRELOAD"):
        return [*unload_library(facts, "the Linux libcuda"), *windows]
    return [
        by_hand("Remove the Linux driver's packages, such as nvidia-driver-* and libnvidia-compute-*."),
        as_root("Rebuild the loader's cache.", "ldconfig"),
        *windows,
    ]


SIGNS = (
    possible(
        "Under WSL, a Linux driver's library looks for a module that is not there.",
        "<NO_DEVICE>|<SMI_CANNOT_TALK>",
        needs="<ON_WSL>",
        odds=72,
    ),
)
