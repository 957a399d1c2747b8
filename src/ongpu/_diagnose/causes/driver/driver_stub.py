from ongpu._diagnose.causes import Case, Cause, Cuda, Facts, Findings, Step
from ongpu._diagnose.steps import by_hand, unload_library
from ongpu._packages.signs import bare_code, certain, likely, possible

CAUSE = Cause(
    __name__,
    title="The toolkit's stub is loaded in place of the driver",
    explanation="""\
The CUDA toolkit has a stubs folder with an empty libcuda, so that programs can be linked on a machine with no
driver. Every call into it fails with error 34. It belongs on the linker's path (-L or LIBRARY_PATH), and never on
the loader's.""",
    is_linux_only=True,
)


def check(case: Case) -> Findings:
    library = case.library
    if case.status != Cuda.STUB_LIBRARY and not (case.fails and library and library.kind == "stub"):
        return
    facts, evidence = case.facts, case.library_evidence() + case.answer()
    if library:
        facts = facts.about(library=library.path, found_by=library.found_by)
        if case.works_without(library.found_by):
            evidence.append(f"without {library.found_by}, CUDA lists the {case.gpu_name}")
        elif not any(copy.kind != "stub" for copy in case.libraries if copy is not library):
            evidence.append("no real driver library was found behind it")
            facts = facts.about(state="alone")
    yield CAUSE.found(facts, "The CUDA toolkit's stub is loaded in place of the driver", evidence)


def fix(facts: Facts) -> list[Step]:
    unload = unload_library(facts, "the stub libcuda")
    if facts.state == "alone":
        return [*unload, by_hand("The real driver is missing too: `ongpu doctor` then says how to get it.")]
    return unload


SIGNS = (
    certain(
        "The toolkit's stub was loaded, which is only for linking.",
        r"driver is a stub library",
        r"CUDA_ERROR_STUB_LIBRARY",
        r"cudaErrorStubLibrary",
        bare_code(34),
        r"(?:running with|linked to|using) (?:a |the )?stub (?:version of|library)",
        r"libnvidia-ml\.so in GDK package is a stub",
        r"You should always run with libnvidia-ml\.so that is installed with your NVIDIA Display Driver",
        unless=r"cudaErrorStubLibrary. (?:undeclared|is undefined|was not declared)",
    ),
    likely(
        "This libcuda is the toolkit's stub.",
        r"(?P<library>/[\w./+-]{0,200}/stubs/libcuda\.so(?:\.1)?)",
        needs="<FINDS_NO_GPU>|<INSUFFICIENT_DRIVER>",
        odds=65,
    ),
    possible(
        "The loader's path holds the toolkit's stubs.",
        r"LD_LIBRARY_PATH.{0,400}?/stubs\b",
        needs="<FINDS_NO_GPU>|<INSUFFICIENT_DRIVER>",
        odds=76,
    ),
    possible("The stub of an old toolkit answers like this.", r"cuInit: UNKNOWN ERROR \(-1\)", odds=70),
    possible("An old CUDA says this of the toolkit's stub.", "<INSUFFICIENT_DRIVER>", odds=22),
    likely(
        "The libcuda that was loaded is the toolkit's stub.",
        r"(?:Mapped libcuda\.so paths|Error|libcuda\.so(?:\.1)? =>)\W{1,3}\S{0,200}/stubs/libcuda\.so",
    ),
)
