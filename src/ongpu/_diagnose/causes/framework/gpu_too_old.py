from collections.abc import Iterator

from ongpu._catalog import cuda
from ongpu._diagnose.cause import Cause
from ongpu._diagnose.code_gaps import Gap, gap_evidence, gap_facts, gaps
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.gpu_age import NO_CODE_SIGNS, age_readers, which_cuda
from ongpu._diagnose.package_fix import fitting_build, pip_install
from ongpu._diagnose.steps import unload_library
from ongpu._diagnose.subject import Effect, Fault, Subject, is_nvidia_library, is_older
from ongpu._model.step import Step
from ongpu._model.target import TargetGpu
from ongpu._model.versions import Capability
from ongpu._packages.signs import Sign, any_of, guess

_LAST_CUDNN_BEFORE_TURING = "9.10.2.21"
_OLDEST_FOR_THAT_CUDNN = (5, 0)


def check(subject: Subject) -> Iterator[Fault]:
    found = {gap.gpu: gap for gap in gaps(subject, "too-old")}
    for gpu in subject.target.gpus:
        if gap := found.get(gpu):
            yield _no_code(subject, gap)
        else:
            yield from _no_compiler(subject, gpu)


def _no_code(subject: Subject, gap: Gap) -> Fault:
    facts, what, wheel = gap_facts(subject, gap), subject.label, f"nvidia-cudnn-cu{subject.cuda_major}"
    if all(one.name.startswith("libcudnn") for one in gap.libraries):
        what = " ".join(filter(None, ["cuDNN", gap.libraries[0].version, f"under {subject.label}"]))
        is_served = Capability.parse(gap.gpu.capability) >= _OLDEST_FOR_THAT_CUDNN and subject.cuda_major in (11, 12)
        is_accepted = not is_older(_LAST_CUDNN_BEFORE_TURING, subject.cudnn)
        if is_served and is_accepted and gap.libraries[0].name.endswith(".9"):
            facts = facts.about(requirements=(f"{wheel}=={_LAST_CUDNN_BEFORE_TURING}",))
    summary = (
        f"{what} has code for capability {gap.oldest_served} and later; the {gap.gpu.name} is {gap.gpu.capability}"
    )
    effect: Effect = "no-device" if _is_left_out(subject, gap) else "kernel-fails"
    return _fault(subject, gap.gpu, facts, summary, gap_evidence(subject, gap.libraries), effect)


def _is_left_out(subject: Subject, gap: Gap) -> bool:
    """TensorFlow passes over a GPU below its own code, unless an old driver has failed it before that."""
    if not (subject.framework and subject.framework.picks_gpus_itself):
        return False
    starts = not subject.cuda_major or cuda.driver_runs(subject.installation.cuda or "", subject.target) is not False
    return starts and not all(is_nvidia_library(one.name) for one in gap.libraries)


def _no_compiler(subject: Subject, gpu: TargetGpu) -> Iterator[Fault]:
    if not (subject.cuda_major and subject.framework and subject.framework.compiles_kernels):
        return
    version = subject.installation.cuda or ""
    oldest = cuda.release(version).oldest_capability
    if Capability.parse(gpu.capability) < Capability.parse(oldest):
        summary = f"{subject.label} compiles for capability {oldest} and later; the {gpu.name} is {gpu.capability}"
        evidence = [f"it compiles its kernels with CUDA {version}"]
        yield _fault(subject, gpu, subject.facts(), summary, evidence, "kernel-fails")


def _fault(subject: Subject, gpu: TargetGpu, facts: Facts, summary: str, evidence: list[str], effect: Effect) -> Fault:
    if not subject.is_default(gpu):
        return CAUSE.warning(facts, summary, [*evidence, "work goes to another GPU unless it asks for this one"])
    return CAUSE.fault(facts, summary, evidence, effect)


def fix(facts: Facts) -> list[Step]:
    if facts.state == "shadowed":
        return unload_library(facts, "the newer library")
    if facts.requirements:
        return pip_install(facts, "Install the last cuDNN that has code for this GPU.", facts.requirements)
    return [*fitting_build(facts), *which_cuda(() if facts.target else facts.capabilities, "old")]


_BELOW = "The GPU's capability is {capability}, and the build starts at {oldest}."
_OLDEST = r"(?P<oldest>\d{1,2}\.?\d)"
SIGNS = (
    *NO_CODE_SIGNS,
    Sign(
        any_of(
            r"CUDA GPU is too old",
            r"requires a (?:GPU|device) with (?:CUDA )?compute capability (?:of )?(?:at least |>= )?[2-5]\.\d",
            r"cuDNN.{0,60}?not (?:compatible with|supported on) devices with SM <",
            r"Device not supported by cuDNN",
            r"compute capability \S{3,8} is not supported.{0,60}?(?:too low|or (?:greater|higher))",
        ),
        "The GPU is older than any that the build supports.",
        odds=40,
        name="unsupported-gpu",
    ),
    Sign(
        r"CU(?:DNN|BLAS)_STATUS_(?:NOT_SUPPORTED_)?ARCH_MISMATCH",
        "cuDNN or cuBLAS needs a GPU of a higher capability.",
        "likely",
        odds=60,
    ),
    Sign(
        r"Value .sm_[2-7]\d. is not defined for option .gpu-name",
        "The run-time compiler no longer knows this GPU.",
        "possible",
    ),
    Sign(rf"insufficient compute capability: {_OLDEST} required, device is <CAPABILITY>", _BELOW),
    Sign(
        r"capability.{0,12}?\b[2-6]\.\d\W{0,2}(?:or|and) (?:greater|higher|above|newer|later)"
        r"|(?:requires?|needs?|minimum).{0,40}?compute capability\D{0,16}[2-6]\.\d"
        r"|(?:capability|\bCC|\bsm_) ?[1-6]\.?\d\W{0,2}is (?:not supported|unsupported|too low|no longer)"
        r"|(?:GPU|graphics card) is too old",
        "The program asks for a newer GPU than this one.",
        "possible",
        odds=75,
        is_fallback=True,
    ),
    Sign(
        r"compute capability not in compiled architectures|invalid value for --gpu-architecture",
        "The build, or its compiler, does not know this GPU.",
        "possible",
    ),
    guess(r"compute capabilit|GPU architecture|CUDA capabilit|\bsm_?\d\d", "<UNSUPPORTED>", "<TOO_OLD>", odds=57),
)

CAUSE = Cause(
    name="gpu-too-old",
    title="The build has no code for this older GPU",
    explanation="""\
A build holds code for a list of compute capabilities, and none of it runs on a GPU below that list. CUDA 12 starts
at 5.0, and CUDA 13 and cuDNN 9.11 start at 7.5. The GPU is still listed as available, and the first kernel fails
with "no kernel image is available for execution on the device".

A newer driver does not help. An older build does, or one for an older CUDA.""",
    check_framework=check,
    fix=fix,
    signs=SIGNS,
    readers=age_readers("old"),
    explains=("driver-too-old", "jit-only", "gpu-lacks-feature"),
)
