"""What conda's packages and versions are among wheels. The channels are defaults, conda-forge, pytorch and nvidia."""

import re
from functools import cache
from typing import Literal, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ongpu._model.errors import InputError
from ongpu._packages.conda import CondaNames
from ongpu._packages.registry import parts
from ongpu._requests.spec import plain_spaces, shown

Kind = Literal["wheel", "cuda", "system", "program"]

# Of the packages that have no folder of their own.
_WHEEL_NAMES = {
    "antlr-python-runtime": "antlr4-python3-runtime",
    "brotli-python": "brotli",
    "dask-core": "dask",
    "docker-py": "docker",
    "geopandas-base": "geopandas",
    "ignite": "pytorch-ignite",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "nbconvert-core": "nbconvert",
    "opencv": "opencv-python",
    "py-lief": "lief",
    "py-opencv": "opencv-python",
    "pyqt": "pyqt5",
    "pytables": "tables",
    "python-blosc": "blosc",
    "python-build": "build",
    "python-duckdb": "duckdb",
    "python-fastjsonschema": "fastjsonschema",
    "python-flatbuffers": "flatbuffers",
    "python-graphviz": "graphviz",
    "python-kaleido": "kaleido",
    "python-lmdb": "lmdb",
    "python-tzdata": "tzdata",
    "python-xxhash": "xxhash",
    "pytorch-spline-conv": "torch-spline-conv",
    "redis-py": "redis",
    "seaborn-base": "seaborn",
}
# The wheels of these are not numbered as the libraries are, beyond so many numbers.
SHARED_NUMBERS = {"opencv-python": 2, "pyqt5": 1}
# They choose or carry the GPU build, which the plan does in their place.
_CUDA = (
    r"cuda(?:[0-9]+|toolkit.*|-(?!python$|bindings$|core$|pathfinder$).*)?|cudnn|cupti|nccl|cutensor|cusparselt"
    r"|magma(?:-cuda.*)?|nvcc-.*|nsight-.*|gds-tools"
    r"|lib(?:cu(?:blas|dnn|dss|fft|file|rand|solver|sparse)|npp|nvjpeg|nvjitlink|nvfatbin|magma)(?:-.*)?"
)
_PYTHON_LIBS = (
    "libarchive-c libclang libcst libhoney libpysal librosa libsass libsvm libtmux libusb1 libvirt-python librt libero"
)
# The operating system has these, or the wheels that need them bring their own.
_SYSTEM = """
    alsa-lib aom appnope attr backports blas blas-devel blosc brotli-bin brunsli bzip2 c-ares c-blosc2 ca-certificates
    cairo cfitsio charls cyrus-sasl dav1d dbus double-conversion eigen expat flatbuffers fontconfig freeglut freetype
    fribidi gdk-pixbuf geos gettext gflags giflib glib glib-tools glog gmp gnutls graphite2 gstreamer harfbuzz hdf4
    hdf5 icc-rt icu intel-openmp jasper jbig jpeg jxrlib keyutils krb5 lame lcms2 lerc leveldb llvm-openmp lmdb lz4-c
    lzo mkl mkl-devel mkl-fft mkl-include mkl-random mkl-service mpc mpfr mpg123 mpi ncurses nettle ninja-base nomkl
    nspr nss numpy-base ocl-icd openblas openh264 openjpeg openldap openssl orc pango pcre pcre2 pip pixman proj
    pthread-stubs pybind11-abi pyqt-impl python-abi pywin32 pywinpty qhull qt qt-main qt-webengine qt6-main qtwebkit
    re2 readline sip sleef snappy sqlite svt-av1 tbb tbb-devel tk tzdata ucrt vc wayland wheel win-inet-pton
    wincertstore winpty x264 x265 xkeyboard-config xxhash xz xz-tools yaml zeromq zfp zlib zlib-ng zstd
"""
_SYSTEM_FAMILIES = (
    r"(?:-|lib|xorg-|xcb-|fonts?-|gst-|aws-c(?:rt)?-|m2w64-|msys2-|vs20|vc14|mysql-(?:common|libs)).*"
    r"|.*-cpp|.*-(?:linux|osx|win)-(?:64|aarch64|arm64|ppc64le)"
)
# The project may call these, so they are named. Where a wheel has the same name, it is something else.
_PROGRAMS = (
    r"r|r-.*|anaconda(?:-.*)?|conda|conda-.*|mamba|.*-?compilers?|gcc|gxx|gfortran|clang(?:xx)?|make|git|git-lfs"
    r"|ffmpeg|sox|graphviz|pandoc|nodejs|openjdk|perl|go|rust|openmpi|mpich|boost|bazel|pkg-config|imagemagick"
    r"|curl|wget|unzip|tmux"
)
_BUILD_WITHOUT_PYTHON = r"(?:[a-z]+_)?h[0-9a-f]{7}_[0-9]+"  # In an export, this gives a plain library away.
_LENGTH_LIMIT = 1024


def wheel_name(name: str) -> str:
    for names in _known():
        if name in names.wheels:
            return names.wheels[name]
    return _WHEEL_NAMES.get(name, name)


def kind_of(name: str, build: str) -> Kind:
    """What takes the place of the conda package of this normalised name and build string."""
    if wheel_name(name) != name or build.startswith("pypi"):
        return "wheel"
    if re.fullmatch(_CUDA, name) or any(name in names.gpu_parts for names in _known()):
        return "cuda"
    if re.fullmatch(_PROGRAMS, name):
        return "program"
    prefixes = tuple(names.python_prefix for names in _known() if names.python_prefix)
    if name in _PYTHON_LIBS.split() or name.startswith(prefixes):
        return "wheel"
    if name in _SYSTEM.split() or re.fullmatch(_SYSTEM_FAMILIES, name) or re.fullmatch(_BUILD_WITHOUT_PYTHON, build):
        return "system"
    return "wheel"


@cache
def _known() -> list[CondaNames]:
    return [module.NAMES for module in parts("conda").values()]


class CondaSpec(NamedTuple):
    name: str
    versions: str  # As MatchSpec writes them: "==1.2", "1.2.*" or ">=1,<2|3.*".
    build: str = ""


def parse_spec(text: str) -> CondaSpec:
    """Read a match spec, or a package's URL, as conda does."""
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    text = plain_spaces(text)
    if len(text) > _LENGTH_LIMIT:
        raise InputError(f"a package is over {_LENGTH_LIMIT} characters, the limit.", "Give each one its own line.")
    if file := re.search(r"/([\w.-]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)(?:#.*)?$", text):
        text = "=".join(file.groups())  # MatchSpec takes only the name from a URL.
    try:
        spec = MatchSpec(text)
    except (InvalidMatchSpecError, UnicodeError):
        advice = "Write it as in numpy=1.19, or move it under pip:."
        raise InputError(f"{shown(text)} is not a conda package.", advice) from None
    return CondaSpec(canonicalize_name(spec.name.normalized), spec.version or "", spec.build or "")


def pip_specifier(spec: CondaSpec, numbers: int | None = None) -> str | None:
    """The versions as pip writes them, or None if it cannot. A pin keeps at most so many `numbers`.

    pip has no "or", so of `a|b` the last is taken.
    """
    clauses = []
    for clause in spec.versions.rpartition("|")[2].split(","):
        if clause.startswith(("<", ">", "!", "~")):
            clauses.append(clause)
        elif release := clause.removeprefix("==").rstrip(".*"):
            parts = release.split(".")[:numbers]
            # An export gives builds, and leaves out a wheel's ending such as .post0.
            is_series = clause.endswith("*") or spec.build or numbers is not None
            clauses.append("==" + ".".join(parts) + (".*" if is_series and "".join(parts).isdigit() else ""))
    try:
        return str(SpecifierSet(",".join(clauses)))
    except InvalidSpecifier:
        return None
