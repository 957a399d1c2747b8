from collections.abc import Iterator

from ongpu._diagnose.case import Case
from ongpu._diagnose.cause import Cause
from ongpu._diagnose.compilers import concerning, installations
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.signs import Clue, Reading, Sign
from ongpu._diagnose.steps import by_hand, set_aside
from ongpu._model.finding import Finding
from ongpu._model.step import BACKUP_SUFFIX, Step


def check(case: Case) -> Iterator[Finding]:
    caches = {
        cache.path: (installation, cache) for installation in installations(case) for cache in installation.caches
    }
    for installation, cache in caches.values():
        evidence = [*cache.stale, *([] if cache.writable else ["this user may not write to it"])]
        if evidence and BACKUP_SUFFIX not in cache.path:  # Theano's pattern also fits one that was set aside.
            summary = f"{installation.name}'s compile cache {cache.path} no longer fits"
            found = CAUSE.found(case.facts.about(file=cache.path), summary, evidence, "warning", "likely")
            yield concerning(installation, found)


def fix(facts: Facts) -> list[Step]:
    if facts.file:
        return [set_aside("Set the cache aside. What is needed is compiled again.", facts.file)]
    usual = "~/.theano, ~/.triton/cache or ~/.cache/torch_extensions"
    inductor = "Inductor starts afresh with TORCHINDUCTOR_CACHE_DIR at a new folder, and CuPy with CUPY_CACHE_DIR."
    return [by_hand(f"Run `ongpu doctor --set-aside FOLDER` on the cache, usually {usual}. {inductor}")]


def _names_folder(clue: Clue) -> Reading:
    """The path is only a log's word, so the step moves this user's own cache of that kind."""
    folder = clue.groups["cache"].lower()
    return Reading(facts=clue.facts.about(file=next((path for name, path in _FOLDERS.items() if name in folder), None)))


_FOLDERS = {
    "torch_extensions": "~/.cache/torch_extensions",
    "triton": "~/.triton/cache",
    "flashinfer": "~/.cache/flashinfer",
}
_CACHE = r"(?P<cache>torch_extensions|\.triton.cache|torchinductor_|compiledir_|\.cache.flashinfer|\.cupy.kernel_cache)"

_SIGNS = (
    Sign(
        rf"{_CACHE}\S{{0,250}}?\.so: (?:undefined symbol|file too short|invalid ELF header|cannot read file"
        rf"|version .GLIBC)",
        "A module in a compile cache was built for another set-up, or only in part.",
        "likely",
        odds=90,
        judge=_names_folder,
    ),
    Sign(
        rf"{_CACHE}\S{{0,250}}?\.so: cannot open shared object",
        "A compile cache lacks its module: an earlier build failed or was cut short.",
        "possible",
        odds=70,
        judge=_names_folder,
    ),
    Sign(
        r"(?:delete|clear|purge) your (?:Theano|PyTensor|Aesara) cache|theano-cache (?:clear|purge)"
        r"|Version check of the existing lazylinker compiled file|cannot import name '?lazylinker_ext"
        r"|lazylinker_ext.{0,60}?has no attribute '_version'",
        "Theano's cache holds a module that it can neither use nor rebuild.",
        "likely",
    ),
    Sign(
        r"theano.(?:sandbox.cuda|gof|scan_module).{0,400}?AttributeError: (?:'module' object"
        r"|module '\w{1,30}\.\w{1,30}')"
        r" has no attribute",
        "A module lacks what this Theano expects of it, as one does that an earlier Theano compiled.",
        "possible",
    ),
    Sign(
        r"Waiting for existing lock by (?:unknown )?process",
        "Theano waits for its cache's lock, which a killed process may have left.",
        "likely",
        "warning",
    ),
    Sign(
        r"file_baton\.py.{0,40}?in wait",
        "torch waits for a lock in its extensions' cache, which a killed build has left.",
        "likely",
        judge=lambda clue: Reading(facts=clue.facts.about(file=_FOLDERS["torch_extensions"])),
    ),
    Sign(
        rf"(?:Stale file handle|No such file or directory|Permission denied): '[^']{{0,200}}?{_CACHE}",
        "A file in a compile cache is gone or out of reach.",
        "possible",
        odds=60,
        judge=_names_folder,
    ),
    Sign(
        r"triton.(?:compiler|runtime).{0,600}?JSONDecodeError",
        "A record in Triton's cache is cut short.",
        "likely",
        judge=lambda clue: Reading(facts=clue.facts.about(file=_FOLDERS["triton"])),
    ),
    Sign(
        r"Failed to compile cuda_ndarray\.cu: (?:dlopen|lib\w+\.so)",
        "Theano could not load its GPU module, which may be left from another CUDA.",
        "possible",
        odds=40,
    ),
    Sign(
        r"DLL load failed while importing (?:__triton_launcher|cuda_utils)",
        "A module that Triton compiled earlier no longer loads.",
        "possible",
    ),
    Sign(
        r"No modifications detected for re-loaded extension module",
        "torch skipped the build, and its cache has no module that loads.",
        "possible",
        needs="ImportError: (?:No module named|DLL load failed)",
    ),
)

CAUSE = Cause(
    name="stale-compile-cache",
    title="A cache holds code that was compiled for another set-up",
    explanation="""\
Theano, Triton and torch's extensions keep what they compile, and do not notice every change of CUDA, compiler or
framework. The old result is then loaded and fails, or hides that a fix has worked. A build that was killed can also
leave a lock for which the next one waits for ever.""",
    check=check,
    fix=fix,
    signs=_SIGNS,
    explains=("companion-mismatch", "library-damaged"),
)
