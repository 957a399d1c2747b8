import re
from collections.abc import Iterator
from typing import NamedTuple

from ongpu._diagnose.cause import Cause
from ongpu._diagnose.causes.framework.companion_mismatch import is_between_companions
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.package_fix import fitting_build, pip_install
from ongpu._diagnose.steps import by_hand
from ongpu._diagnose.subject import Effect, Fault, Subject
from ongpu._model.installation import Unmet
from ongpu._model.step import Step
from ongpu._model.versions import version_key
from ongpu._packages.signs import Sign, any_of, guess


class _Limit(NamedTuple):
    """A limit that releases of a framework have and do not declare."""

    framework: str
    before: str  # The first release that is free of it.
    dependency: str
    breaks_at: str
    effect: Effect | None
    sign: str


_ABI = "its modules were compiled for NumPy 1"
_LIMITS = (
    _Limit("tensorflow", "2.4", "numpy", "1.24", "import-fails", "it uses np.object, which NumPy 1.24 removed"),
    _Limit("tensorflow", "2.18", "numpy", "2", "import-fails", _ABI),
    _Limit("tensorflow", "2.8.2", "protobuf", "3.21", "import-fails", "its descriptors cannot be created directly"),
    _Limit("tensorflow", "2.4", "h5py", "3", None, "it cannot read .h5 models with it"),
    _Limit("torch", "2.3", "numpy", "2", None, "tensors cannot be turned into arrays, or made from them"),
    _Limit("onnxruntime", "1.19", "numpy", "2", "import-fails", _ABI),
    _Limit("jax", "0.4.26", "numpy", "2", "import-fails", _ABI),
    _Limit("cupy", "13.2", "numpy", "2", "import-fails", _ABI),
    _Limit("theano", "1.1", "numpy", "1.24", "import-fails", "it uses np.bool, which NumPy 1.24 removed"),
    _Limit("theano", "1.1", "mako", "1.3", "no-device", "pygpu fails to load with it"),
)
_IMPORTED_AT_ONCE = ("numpy", "protobuf", "typing-extensions", "absl-py", "ml-dtypes", "opt-einsum", "llvmlite")
_JUDGED_BY_THEIR_FILES = ("nvidia-", "cuda-toolkit", "triton", "jax-cuda")


def check(subject: Subject) -> Iterator[Fault]:
    seen = set()
    for limit in _LIMITS:
        if limit.dependency not in seen and (fault := _beyond(subject, limit)):
            seen.add(limit.dependency)
            yield fault
    for unmet in subject.installation.unmet:
        if not (
            unmet.name in seen or unmet.name.startswith(_JUDGED_BY_THEIR_FILES) or is_between_companions(subject, unmet)
        ):
            yield _declared(subject, unmet)


def _beyond(subject: Subject, limit: _Limit) -> Fault | None:
    found = subject.environment.find(limit.dependency)
    if limit.framework != subject.name or not subject.is_before(limit.before):
        return None
    if found is None or version_key(found.version) < version_key(limit.breaks_at):
        return None
    declared = [one.specifier for one in subject.installation.unmet if one.name == found.name and one.specifier]
    facts = subject.facts(requirements=(found.name + ",".join([*declared[:1], f"<{limit.breaks_at}"]),))
    summary = f"{found.name} {found.version} is too new for {subject.label}"
    evidence = [f"{subject.label} needs {found.name}<{limit.breaks_at}: {limit.sign}"]
    return (
        CAUSE.fault(facts, summary, evidence, limit.effect) if limit.effect else CAUSE.warning(facts, summary, evidence)
    )


def _declared(subject: Subject, unmet: Unmet) -> Fault:
    facts = subject.facts(requirements=(unmet.name + unmet.specifier,))
    evidence = [f"{unmet.required_by} requires {unmet.name}{unmet.specifier}"]
    summary = f"{subject.label} needs {unmet.name}, which is not installed"
    if unmet.installed:
        summary = f"{unmet.name} {unmet.installed} is outside what {subject.label} accepts"
    if unmet.name == "pygpu" and unmet.installed is None:  # Theano's only way to the GPU, and not a wheel.
        return CAUSE.fault(subject.facts(), summary, evidence, "no-device")
    if _stops_import(subject, unmet):
        return CAUSE.fault(facts, summary, evidence, "import-fails", sure=False)
    return CAUSE.warning(facts, summary, evidence)


def _stops_import(subject: Subject, unmet: Unmet) -> bool:
    """Most declared limits are only cautious. Numba enforces its own, and JAX and protobuf their lower ones."""
    if (subject.name, unmet.name) == ("theano", "setuptools"):  # Its GPU back end imports pkg_resources.
        return True
    if unmet.name not in _IMPORTED_AT_ONCE:
        return False
    if unmet.installed is None or subject.name == "numba":
        return True
    floors = re.findall(r"(?:>=|~=|==)\s*([0-9.]+)", unmet.specifier)
    is_too_old = any(version_key(unmet.installed) < version_key(floor) for floor in floors)
    return is_too_old and (unmet.name == "protobuf" or subject.name == "jax")


def fix(facts: Facts) -> list[Step]:
    if facts.requirements:
        return pip_install(facts, "Install a release that this build accepts.", facts.requirements)
    if facts.framework == "theano":
        return fitting_build(facts)
    return [by_hand("Install the dependency as it was when the framework came out: `ongpu up SPEC --as-of DATE`.")]


SIGNS = (
    Sign(
        any_of(
            r"compiled using NumPy 1\.x cannot be run",
            r"_ARRAY_API not found",
            r"numpy\.dtype size changed.{0,80}?Expected 96 from C header, got 88",
            r"was removed in the NumPy 2\.0 release",
        ),
        "The build was made for NumPy 1, and NumPy 2 is installed.",
        odds=60,
        requirement="numpy<2",
    ),
    Sign(
        r"module .numpy. has no attribute .(?:object|bool|int|float|str|complex|typeDict)\b",
        "The build uses a name that NumPy 1.24 removed.",
        odds=60,
        requirement="numpy<1.24",
    ),
    Sign(
        any_of(
            r"Descriptors can ?not (?:not )?be created directly",
            r"Downgrade the protobuf package to 3\.20",
        ),
        "protobuf is too new for the build.",
        odds=60,
        requirement="protobuf<3.21",
    ),
    Sign(
        any_of(
            r"ValueError: numpy\.\w{1,12} (?:size changed|has the wrong size)",
            r"module compiled against A[PB]I version",
            r"numpy\.\w{1,5}\.(?:multiarray|umath|_multiarray_umath) failed to import",
            r"site-packages\S{1,200}., line \d{1,6}, in (?:(?!File).){1,300}?module .numpy. has no attribute",
            r"module .numpy. has no attribute .(?:dtypes|exceptions|row_stack|trapz|in1d|product|asscalar"
            r"|bool8)\b",
            r"No module named .numpy\._core",
            r"Error: A NumPy version .{1,40}? is required",
            r"Python integer \S{1,12} out of bounds for uint8",
            r"numpy\.[\w.]{1,60}\W{0,4}AttributeError: .module. object has no attribute",
        ),
        "NumPy is not of the release that a compiled module was built for.",
        "likely",
        name="other-numpy",
    ),
    Sign(
        any_of(
            r"cannot import name \S{1,40} from .google\.protobuf",
            r"Protobuf Gencode/Runtime (?:major )?versions",
            r"MessageFactory. object has no attribute .GetPrototype",
            r"unexpected keyword argument .(?:serialized_options|syntax)\W",
            r"module .google\.protobuf\S{0,30} has no attribute",
            r"requires version \S{1,12} of the Protocol Buffer runtime",
            r"Couldn.t build proto file into descriptor pool|No module named .?google\.protobuf",
            r"compiled against version \S{1,12} of the Protocol Buffer runtime|cannot import name .?symbol_database",
        ),
        "protobuf is not of the release that the build was made with.",
        "likely",
    ),
    Sign(
        any_of(
            r"module .(?:ml_dtypes|scipy\.linalg)\S{0,30} has no attribute",
            r"cannot import name \S{1,40} from .(?:typing_extensions|ml_dtypes|scipy\.linalg)",
            r"cannot import name .OrderedDict. from .typing",
            r"h5py is running against HDF5",
            r"module .gast. has no attribute",
            r"cannot import name \S{1,40} from .numpy",
            r"cannot import name \S{1,40} from .(?:huggingface_hub|pkg_resources)",
            r"module .distutils. has no attribute .version",
            r"libmkl_\w{1,20}\.so[.\d]{0,4}: cannot open",
            r"module .(?:six\.moves|enum). has no attribute",
            r"H5PYConfig. has no attribute",
            r"name .PILLOW_VERSION",
        ),
        "A package that the framework depends on is too new or too old for it.",
        "likely",
        name="other-dependency",
    ),
    Sign(
        r"onnx\S{0,12} \S{1,20} requires \S{1,120} but you have \S{1,40} \S{1,20} which",
        "pip installed a release that the framework does not accept.",
        "likely",
        "warning",
        name="pip-conflict",
    ),
    Sign(
        r"packages[\\/](?:mxnet|scipy|h5py|onnx|cudf)<FAILS_AT_IMPORT>",
        "A package fails as it is imported, most often because one that it uses is too new or too old.",
        "possible",
        odds=55,
        is_fallback=True,
        name="fails-at-import",
    ),
    Sign(
        any_of(
            r"module .(?:numpy|scipy|h5py)(?:\.\w{1,30}){0,3}. has no attribute",
            r"(?:requires|needs) (?:NumPy|SciPy|protobuf|h5py|llvmlite)\W{0,4}(?:version )?[<>=\d]",
            r"No module named .(?:numpy|google\.protobuf)\.\w",
        ),
        "A package needs another release of one that it uses.",
        "possible",
        is_fallback=True,
        name="needs-other-release",
    ),
    Sign(
        "",
        "The program was written for an older release of the framework.",
        "possible",
        "warning",
        is_fallback=True,
        name="older-program",
    ),
    guess(r"numpy version|version of numpy|protobuf|scipy|llvmlite", "<MISMATCHED>", "<TOO_OLD>", r"downgrade"),
)

CAUSE = Cause(
    name="dependency-mismatch",
    title="A dependency is too new or too old for the build",
    explanation="""\
A build works with the NumPy, protobuf and h5py of its time, and older releases declare no upper limit. So a fresh
install of one gets dependencies that it cannot use: NumPy 2 under a module compiled for NumPy 1, or protobuf 4 under
an old TensorFlow. `ongpu up --as-of DATE` takes every package as it was on that day.""",
    check_framework=check,
    fix=fix,
    signs=SIGNS,
)
