from ongpu._catalog import cuda
from ongpu._diagnose.causes import Case, Cause, Clue, ClueReading, Facts, Findings, Step
from ongpu._diagnose.compilers import concerning, nvcc_uses, toolkits, use_toolkit
from ongpu._diagnose.steps import by_hand
from ongpu._model.versions import Capability, version_key
from ongpu._packages.signs import certain, likely, possible

CAUSE = Cause(
    __name__,
    title="nvcc does not know this GPU architecture",
    explanation="""\
Each nvcc compiles for a span of compute capabilities, which `nvcc --list-gpu-arch` prints. It knows no GPU that came
after it, and old ones are dropped: CUDA 12 starts at 5.0 and CUDA 13 at 7.5. Often a build's own list of targets
names one that no GPU of yours has. `ongpu build` names only yours, and gets an nvcc that knows them.""",
)


def check(case: Case) -> Findings:
    # The table cannot speak for a capability that it lacks.
    shown = [gpu.capability for gpu in case.snapshot.gpus if gpu.capability and (gpu.visible or not case.works)]
    capabilities = [capability for capability in dict.fromkeys(shown) if cuda.first_release_for(capability)]
    for use in nvcc_uses(case):
        toolkit = use.toolkit
        if not toolkit or not toolkit.version or not capabilities or _knows_any(toolkit.version, capabilities):
            continue
        if use.extensions and case.snapshot.variables.get(use.extensions.targets_variable):
            continue  # Then it does not compile for this GPU's own capability.
        fitting = next((kit.path for kit in toolkits(case) if _knows_any(kit.version, capabilities)), None)
        summary = f"nvcc {toolkit.version} cannot compile for the {case.gpu_name}"
        evidence = [use.reason, f"it finds {toolkit.path}/bin/nvcc", *map(_span, capabilities)]
        yield concerning(use.installation, CAUSE.found(case.facts.about(file=fitting), summary, evidence, use.severity))


def _knows_any(version: str | None, capabilities: list[str]) -> bool:
    return version is not None and any(cuda.knows(version, capability) for capability in capabilities)


def _span(capability: str) -> str:
    first, last = cuda.first_release_for(capability), cuda.last_release_for(capability)
    return f"capability {capability} is known to CUDA {first} {f'to {last}' if last else 'and later'}"


def fix(facts: Facts) -> list[Step]:
    if facts.state:
        lists = "TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or -gencode"
        drop = by_hand(f"If no GPU of yours has capability {facts.state}, take it out of {lists}.")
        return [drop, *use_toolkit(facts, f"Otherwise install another toolkit: {_span(facts.state)}.")]
    switch = use_toolkit(facts, "Install a toolkit that knows the GPU.")
    if facts.capabilities:
        return switch
    return [by_hand("Name only your own GPUs in TORCH_CUDA_ARCH_LIST, CMAKE_CUDA_ARCHITECTURES or -gencode."), *switch]


def read_target(clue: Clue) -> ClueReading:
    """Tell whether the target is too old or too new for nvcc, from the span of releases that know it."""
    try:
        capability = str(Capability.parse(clue.groups["arch"]))
    except ValueError:
        return ClueReading(meaning="The build asks for a target that is no compute capability.")
    first, last = cuda.first_release_for(capability), cuda.last_release_for(capability)
    if first is None:
        return ClueReading(meaning=f"The build asks for capability {capability}, which no CUDA in the catalog knows.")
    release = clue.groups.get("release")
    is_too_new = last is None or (release is not None and version_key(release) < version_key(first))
    if is_too_new:
        meaning = f"Capability {capability} is too new for this compiler: CUDA {first} is the first to know it."
    elif release or version_key(first) < (7,):
        meaning = f"Capability {capability} is too old for this compiler: CUDA {last} is the last to know it."
    else:
        meaning = f"Capability {capability} is too old for CUDA after {last}, and too new for CUDA before {first}."
    return ClueReading(meaning=meaning, facts=clue.facts.about(state=capability))


_ARCH = r"['\"`]?(?:compute|sm)_(?P<arch>\d{1,4}[af]?)"
_UNSUPPORTED = rf"Unsupported gpu architecture {_ARCH}"
_REFUSED = "The compiler does not know a target that the build asks for."

SIGNS = (
    certain(
        _REFUSED,
        rf"(?:cuda-|cuda.v)(?P<release>\d\d?\.\d).bin.nvcc.{{0,3000}}?{_UNSUPPORTED}",
        odds=70,
        reader="target",
    ),
    certain(_REFUSED, _UNSUPPORTED, odds=60, reader="target"),
    certain(_REFUSED, rf"nvcc fatal : (?:Value {_ARCH}['\"]? is not defined for option)", reader="target"),
    certain(
        "This nvcc is older than that name for a target.",
        r"Unsupported gpu architecture ['\"`]?(?:compute_)?(?:native|all)",
    ),
    certain(
        "This nvcc is older than that target's name.", r"nvcc fatal : Value '(?:native|all[\w-]{0,6})' is not defined"
    ),
    certain(_REFUSED, rf"Unsupported (?:CUDA gpu|HIP gpu|offload) architecture: {_ARCH}", reader="target"),
    certain(_REFUSED, r"GPU arch sm_(?P<arch>\d{2,3}[af]?) is supported by CUDA versions between", reader="target"),
    likely(
        "The build's own table of architectures lacks {arch}: it is older than the GPU, or the list is mistyped.",
        r"Unknown CUDA arch(?:itecture Name)? \(?(?P<arch>\d\d?\.\d)",
    ),
    possible(_REFUSED, rf"ptxas.{{0,40}}?Value {_ARCH}['\"]? is not defined for option", reader="target"),
    certain(
        "The build needs the nvcc of CUDA {release} or later for this GPU.",
        r"CUDA (?P<release>[\d.]{2,6}) or higher is required for compute capability",
    ),
    likely(_REFUSED, r"Unsupported gpu architecture", odds=20),
)
