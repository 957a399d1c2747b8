from ongpu._diagnose.causes import Cause, Facts, Faults, Step, Subject
from ongpu._diagnose.package_fix import fitting_build, pip_install
from ongpu._diagnose.steps import by_hand
from ongpu._model.installation import Unmet
from ongpu._model.versions import version_key
from ongpu._packages.quirks import quirks_of
from ongpu._packages.signs import likely, possible

CAUSE = Cause(
    __name__,
    title="Packages that are built against each other differ",
    explanation="""\
torchvision, torchaudio and compiled extensions are built against one release of torch and one CUDA. JAX's CUDA
plugin is built against one jaxlib. Upgrading one of them alone gives undefined symbols, "operator torchvision::nms
does not exist", or a plugin that JAX ignores before it falls back to the CPU.""",
    explains=("library-missing", "cuda-library-missing", "cpu-only-build"),
)


def check_framework(subject: Subject) -> Faults:
    yield from _declared(subject)
    yield from _plugins(subject)
    yield from _other_cuda(subject)


def is_between_companions(subject: Subject, unmet: Unmet) -> bool:
    """Whether the requirement is on the subject's own family or its base. Plugins in lockstep are judged apart."""
    framework, lockstep = subject.framework, quirks_of(subject.name).lockstep
    if lockstep and unmet.name.startswith(lockstep.plugin_prefix):
        return False
    family = (*framework.distributions, *framework.plugins) if framework else ()
    return unmet.name in (*family, subject.installation.runs_on)


def _declared(subject: Subject) -> Faults:
    for unmet in subject.installation.unmet:
        is_base_absent = unmet.name == subject.installation.runs_on and subject.base is None  # That is not-installed.
        if is_between_companions(subject, unmet) and not is_base_absent:
            has = f"{unmet.name} is {unmet.installed}" if unmet.installed else f"{unmet.name} is not installed"
            evidence = [f"{_label(subject, unmet.required_by)} requires {unmet.name}{unmet.specifier}", has]
            summary = f"{_label(subject, unmet.required_by)} does not go with this {unmet.name}"
            yield CAUSE.fault(subject.facts(), summary, evidence, "import-fails", sure=False)


def _plugins(subject: Subject) -> Faults:
    """Plugins that do not declare their core's version, which the framework compares with theirs at start-up."""
    framework, lockstep = subject.framework, quirks_of(subject.name).lockstep
    if framework is None or lockstep is None:
        return
    core = subject.packages.get(lockstep.core)
    plugins = [package for name, package in subject.packages.items() if name.startswith(lockstep.plugin_prefix)]
    if core is None or not plugins:
        return
    for unmet in subject.installation.unmet:
        if unmet.name.startswith(lockstep.plugin_prefix) and unmet.installed is None:
            facts = subject.facts(requirements=(f"{unmet.name}=={core.version}",), state=core.name)
            summary = f"Half of {framework.title}'s CUDA plugin is missing"
            evidence = [f"{plugins[0].name} is installed, and {unmet.name} is not"]
            yield CAUSE.fault(facts, summary, evidence, "kernel-fails", sure=False)
    if odd := [plugin for plugin in plugins if version_key(plugin.version)[:3] != version_key(core.version)[:3]]:
        facts = subject.facts(requirements=tuple(f"{plugin.name}=={core.version}" for plugin in odd), state=core.name)
        summary = f"{framework.title}'s CUDA plugin {odd[0].version} does not go with {core.name} {core.version}"
        evidence = [f"{package.name} is {package.version}" for package in [core, *plugins]]
        yield CAUSE.fault(facts, summary, evidence, "kernel-fails", sure=False)


def _other_cuda(subject: Subject) -> Faults:
    base, built = subject.base, subject.installation.cuda
    if base and base.cuda and built and not subject.framework and version_key(base.cuda)[0] != subject.cuda_major:
        summary = f"{subject.label} is built for CUDA {built}, and {base.name} for {base.cuda}"
        evidence = [subject.installation.build_evidence, f"{base.name} is {base.version}: {base.build_evidence}"]
        yield CAUSE.fault(subject.facts(), summary, evidence, "import-fails", sure=False)


def _label(subject: Subject, name: str) -> str:
    return f"{name} {subject.packages[name].version}" if name in subject.packages else name


def fix(facts: Facts) -> list[Step]:
    if facts.state == "extension":
        reason = "Install the extension's build for this framework and CUDA, or compile it again here"
        return [by_hand(f"{reason}: pip install --force-reinstall --no-deps --no-build-isolation --no-cache-dir NAME.")]
    if facts.requirements:
        return pip_install(facts, f"Install the plugin that goes with this {facts.state}.", facts.requirements)
    return fitting_build(facts)


SIGNS = (
    likely(
        "A package was built for another release of its framework.",
        r"DLL load failed while importing (?:_C|_ext)\b.{0,30}?procedure could not",
        r"MMCV==\S{1,16} is used but incompatible",
        r"Cannot (?:find|load) (?:DGL )?C\+\+ (?:graphbolt|sparse) library",
        r"HorovodVersionMismatch",
        r"object has no attribute sparse_cs[cr]_tensor",
        state="extension",
        name="other-release",
    ),
    possible(
        "A package lacks a compiled part that fits its framework.",
        r"No module named .(?:mmcv\._ext|amp_C|fused_layer_norm_cuda)\b",
        r"cannot import name ._C. from",
        r"Failed to load custom C\+\+ ops",
        r"DLL load failed while importing (?:_C|_ext|\w{2,24}_cuda)\b",
        odds=60,
        name="no-compiled-part",
    ),
    possible("One package calls what this release of another does not have.", name="missing-name"),
    possible(
        "A compiled module was built against other releases than those installed.",
        r"(?:ImportError|OSError): \S{1,300}\.so: undefined symbol",
        r"DLL load failed.{0,80}?procedure could not",
        is_fallback=True,
        name="module-does-not-load",
    ),
    possible(
        "A package fails as it is imported, as it does beside a release that it was not made for.",
        r"packages[\\/]flax<FAILS_AT_IMPORT>",
        is_fallback=True,
        name="fails-at-import",
    ),
)
