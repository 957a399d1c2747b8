from collections.abc import Iterator

from ongpu._diagnose.cause import Cause
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.package_fix import fitting_build
from ongpu._diagnose.steps import by_hand, is_plain_word, set_keys
from ongpu._diagnose.subject import Fault, Subject
from ongpu._model.step import Step
from ongpu._packages.signs import Sign, any_of

_FLAG_VARIABLES = ("THEANO_FLAGS", "PYTENSOR_FLAGS")


def check(subject: Subject) -> Iterator[Fault]:
    for setting in subject.installation.settings:
        if setting.selects_cpu:
            where = "which is the default" if setting.origin == "default" else f"set in {setting.source}"
            is_whole = setting.origin == "variable" and setting.source not in _FLAG_VARIABLES
            evidence = f"{setting.name}={setting.value}" + ("" if is_whole else f", {where}")
            state = "gpu" if subject.name == "theano" and subject.is_before("0.9") else None
            facts = subject.facts(setting=setting, state=state)
            yield CAUSE.fault(facts, f"{subject.label} is set to compute on the CPU", [evidence], "no-device")
        elif setting.name == "floatX" and setting.value == "float64" and subject.is_before("0.9"):
            summary = f"{subject.label} sends only float32 to the GPU, so work in its default type stays on the CPU"
            yield CAUSE.warning(subject.facts(setting=setting), summary, ["floatX=float64"])


def fix(facts: Facts) -> list[Step]:
    setting = facts.setting
    if setting is None:
        return [
            Step(reason="For JAX, let it choose the GPU.", unset=["JAX_PLATFORMS", "JAX_PLATFORM_NAME"]),
            by_hand('Otherwise ask for the GPU in the program, as with model.to("cuda") in PyTorch.'),
        ]
    wanted = {"device": facts.state or "cuda", "mode": "JAX", "floatX": "float32"}.get(setting.name)
    if setting.origin == "up":
        return fitting_build(facts)
    if wanted is None:
        reason = "Let it choose the GPU. Take this out of your profile or job script too."
        return [Step(reason=reason, unset=[setting.name]) if is_plain_word(setting.name) else by_hand(reason)]
    reason = f"Set {setting.name} to {wanted}."
    if setting.origin != "variable":
        return [set_keys(reason, setting.source, {setting.section or "global": {setting.name: wanted}})]
    if setting.source not in _FLAG_VARIABLES:
        return [by_hand(reason)]
    flags = facts.variables.get(setting.source, "").split(",")
    kept = [flag for flag in flags if flag.strip() and flag.partition("=")[0].strip() != setting.name]
    return [Step(reason=reason, env={setting.source: ",".join([*kept, f"{setting.name}={wanted}"])})]


SIGNS = (
    Sign(
        any_of(
            r"GPU available but not used",
            r"GPU available: True(?: \(cuda\))?, used: False",
            r"accelerator e\.g\. GPU is available in the environment, but no .device. argument",
        ),
        "A GPU is available, and the program does not ask for it.",
        severity="warning",
    ),
    Sign(
        any_of(
            r"Flash Attention 2(?:\.0)? with a model not initialized on GPU",
            r"FP16 is not supported on CPU; using FP32",
        ),
        "The work is on the CPU, and nothing says that the GPU failed.",
        "possible",
        "warning",
        unless="<NO_USABLE_GPU>",
        name="work-on-cpu",
    ),
    Sign(
        r"Device set to use cpu|(?:Using|Selected) device\W{1,3}cpu\b|Solver mode: CPU",
        "The program runs on the CPU.",
        "possible",
        severity="warning",
        odds=55,
        is_fallback=True,
        name="runs-on-cpu",
    ),
    Sign(
        r"To switch to GPU \d, use the option",
        "The program has left its data on the CPU.",
        "possible",
        "warning",
        is_fallback=True,
        name="data-on-cpu",
    ),
)

CAUSE = Cause(
    name="device-not-selected",
    title="The program or its settings ask for the CPU",
    explanation="""\
The GPU works, and nothing asks for it. JAX_PLATFORMS=cpu keeps JAX off it in silence. Theano needs device=cuda, and
PyTensor needs mode=JAX. In PyTorch the program must move the model and its data with .to("cuda"), and an ONNX
Runtime session must name CUDAExecutionProvider.""",
    check_framework=check,
    fix=fix,
    signs=SIGNS,
)
