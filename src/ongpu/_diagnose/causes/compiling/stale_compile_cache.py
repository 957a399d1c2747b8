from ongpu._diagnose.causes import Case, Cause, Clue, ClueReading, Facts, Findings, Step
from ongpu._diagnose.compilers import concerning, installations
from ongpu._diagnose.steps import by_hand, set_aside
from ongpu._model.step import BACKUP_SUFFIX
from ongpu._packages.quirks import all_quirks
from ongpu._packages.signs import likely, possible

CAUSE = Cause(
    __name__,
    title="A cache holds code that was compiled for another set-up",
    explanation="""\
Theano, Triton and torch's extensions keep what they compile, and do not notice every change of CUDA, compiler or
framework. The old result is then loaded and fails, or hides that a fix has worked. A build that was killed can also
leave a lock for which the next one waits for ever.""",
    explains=("companion-mismatch", "library-damaged"),
)


def check(case: Case) -> Findings:
    caches = {
        cache.path: (installation, cache) for installation in installations(case) for cache in installation.caches
    }
    for installation, cache in caches.values():
        evidence = [*cache.stale, *([] if cache.writable else ["this user may not write to it"])]
        if evidence and BACKUP_SUFFIX not in cache.path:  # A cache's pattern may also fit one that was set aside.
            summary = f"{installation.name}'s compile cache {cache.path} no longer fits"
            found = CAUSE.found(case.facts.about(file=cache.path), summary, evidence, "warning", "likely")
            yield concerning(installation, found)


def fix(facts: Facts) -> list[Step]:
    if facts.file:
        return [set_aside("Set the cache aside. What is needed is compiled again.", facts.file)]
    usual = "~/.theano, ~/.triton/cache or ~/.cache/torch_extensions"
    inductor = "Inductor starts afresh with TORCHINDUCTOR_CACHE_DIR at a new folder, and CuPy with CUPY_CACHE_DIR."
    return [by_hand(f"Run `ongpu doctor --set-aside FOLDER` on the cache, usually {usual}. {inductor}")]


def read_folder(clue: Clue) -> ClueReading:
    """Name this user's own cache of that kind, since the path in a log is not to be trusted."""
    for quirks in all_quirks():
        for word, folder in quirks.cache_folders.items():
            if word in clue.groups["cache"].lower():
                return ClueReading(facts=clue.facts.about(file=folder))
    return ClueReading()


_CACHE = "(?P<cache><COMPILE_CACHE>)"

SIGNS = (
    likely(
        "A module in a compile cache was built for another set-up, or only in part.",
        rf"{_CACHE}\S{{0,250}}?\.so: (?:undefined symbol|file too short|invalid ELF header|cannot read file"
        r"|version .GLIBC)",
        odds=90,
        reader="folder",
    ),
    possible(
        "A compile cache lacks its module: an earlier build failed or was cut short.",
        rf"{_CACHE}\S{{0,250}}?\.so: cannot open shared object",
        odds=70,
        reader="folder",
    ),
    possible(
        "A file in a compile cache is gone or out of reach.",
        rf"(?:Stale file handle|No such file or directory|Permission denied): '[^']{{0,200}}?{_CACHE}",
        odds=60,
        reader="folder",
    ),
)
