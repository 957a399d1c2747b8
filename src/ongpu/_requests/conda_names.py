"""What conda's packages are among wheels. The channels are defaults, conda-forge, pytorch and nvidia."""

import re
from typing import Literal

Kind = Literal["wheel", "cuda", "system", "program"]

_WHEEL_NAMES = {
    "antlr-python-runtime": "antlr4-python3-runtime",
    "brotli-python": "brotli",
    "cupy-core": "cupy",
    "dask-core": "dask",
    "docker-py": "docker",
    "faiss": "faiss-cpu",
    "geopandas-base": "geopandas",
    "ignite": "pytorch-ignite",
    "keras-base": "keras",
    "keras-gpu": "keras",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "nbconvert-core": "nbconvert",
    "opencv": "opencv-python",
    "py-lief": "lief",
    "py-opencv": "opencv-python",
    "py-xgboost": "xgboost",
    "py-xgboost-gpu": "xgboost",
    "pyg": "torch-geometric",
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
    "pytorch": "torch",
    "pytorch-cluster": "torch-cluster",
    "pytorch-cpu": "torch",
    "pytorch-geometric": "torch-geometric",
    "pytorch-gpu": "torch",
    "pytorch-scatter": "torch-scatter",
    "pytorch-sparse": "torch-sparse",
    "pytorch-spline-conv": "torch-spline-conv",
    "redis-py": "redis",
    "seaborn-base": "seaborn",
    "tensorflow-base": "tensorflow",
    "tensorflow-eigen": "tensorflow",
    "tensorflow-gpu": "tensorflow-gpu",
    "tensorflow-gpu-base": "tensorflow",
    "tensorflow-mkl": "tensorflow",
    "torchvision-cpu": "torchvision",
}
# They choose or carry the GPU build, which the plan does in their place.
_CUDA = (
    r"cuda(?:[0-9]+|toolkit.*|-(?!python$|bindings$|core$|pathfinder$).*)?|cudnn|cupti|nccl|cutensor|cusparselt|cpuonly"
    r"|pytorch-(?:cuda|mutex)|torchtriton|magma(?:-cuda.*)?|nvcc-.*|nsight-.*|gds-tools|pygpu|libgpuarray"
    r"|lib(?:cu(?:blas|dnn|dss|fft|file|rand|solver|sparse)|npp|nvjpeg|nvjitlink|nvfatbin|magma|torch)(?:-.*)?"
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


def wheel_name(name: str) -> str:
    return _WHEEL_NAMES.get(name, name)


def kind_of(name: str, build: str) -> Kind:
    """`name` is normalised. In an export, a build string that names no Python gives a plain library away."""
    if name in _WHEEL_NAMES or build.startswith("pypi"):
        return "wheel"
    if re.fullmatch(_CUDA, name):
        return "cuda"
    if re.fullmatch(_PROGRAMS, name):
        return "program"
    is_python = name in _PYTHON_LIBS.split() or name.startswith("tensorflow")
    is_library = name in _SYSTEM.split() or re.fullmatch(_SYSTEM_FAMILIES, name)
    return (
        "system"
        if (is_library or re.fullmatch(r"(?:[a-z]+_)?h[0-9a-f]{7}_[0-9]+", build)) and not is_python
        else "wheel"
    )
