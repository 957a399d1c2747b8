from ongpu._diagnose.causes import Cause, Clue, ClueReading, Facts, Faults, Step, Subject
from ongpu._diagnose.package_fix import put_on_path
from ongpu._diagnose.steps import by_hand
from ongpu._diagnose.subject import effect_of, folders_of
from ongpu._packages.registry import frameworks
from ongpu._packages.signs import likely
from ongpu._probe.cuda_libraries import is_for_gpu

CAUSE = Cause(
    __name__,
    title="A system library is missing",
    explanation="""\
A binary links to a library that is not part of CUDA, such as libgomp or libz, and the loader finds no copy of it.
Small container images often leave these out.""",
)


def check_framework(subject: Subject) -> Faults:
    missing = [library for library in subject.libraries if library.path is None and not is_for_gpu(library.name)]
    missing = [library for library in missing if library.need != "some"]
    if effect := effect_of(library.need for library in missing):
        are_on_disk = all(library.elsewhere for library in missing)
        folders = folders_of(library.elsewhere[0] for library in missing) if are_on_disk else ()
        evidence = [
            f"{library.name}, needed by {subject.short(library.needed_by)}, is not found" for library in missing
        ]
        facts = subject.facts(library=missing[0].name, folders=folders)
        yield CAUSE.fault(facts, f"{subject.label} cannot find {missing[0].name}", evidence, effect)


def fix(facts: Facts) -> list[Step]:
    if facts.folders:
        return put_on_path(facts)
    library = facts.library or "the library"
    return [by_hand(f"Install the package that has {library}, or add its folder to LD_LIBRARY_PATH.")]


def read_name(clue: Clue) -> ClueReading | None:
    """Reject NVIDIA's libraries and a framework's own, which have other causes."""
    library = clue.groups["library"]
    if is_for_gpu(library) or library.startswith(("libcu", "libnv")):
        return None
    if any(library.startswith(framework.extension_links) for framework in frameworks().values()):
        return None
    return ClueReading()


SIGNS = (
    # It stops the program, and has nothing to do with the GPU.
    likely(
        "{library}, which is not part of CUDA, is not found.",
        r"(?:ImportError|OSError|shared libraries): <ANY_LIBRARY>: cannot open shared",
        severity="warning",
        odds=30,
        reader="name",
    ),
)
