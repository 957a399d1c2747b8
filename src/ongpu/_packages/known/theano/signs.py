"""The log lines of Theano."""

from ongpu._model.step import SetKeys, Step
from ongpu._packages.known.theano.quirks import CLANG, KNOWN_CPU
from ongpu._packages.signs import Mention, Sign, also, any_of, noise

MENTION = Mention(r"theano", rank=60)

MESSAGES = {
    "NO_GPU_FOUND": r"device gpu\d? is not available",
    "COMPILE_CACHE": r"compiledir_",
}

_USE_CLANG = Step(
    reason="Give nvcc clang, and name a CPU that it knows.",
    action=SetKeys(
        path="~/.theanorc",
        sections={"gcc": {"cxxflags": KNOWN_CPU}, "nvcc": {"compiler_bindir": CLANG}},
    ),
    grade="changes-environment",
)
_NO_GPU_MODULE = r"Failed to compile cuda_ndarray\.cu"
_GOES_ON = "Theano could not compile its GPU module, most often for the host compiler, and goes on with the CPU."

SIGNS = {
    "cuda-library-missing": (
        also("cuda-part-failed", r"GpuArrayException: \W{0,3}(?:b.)?Error loading library"),
        also("library-not-found", r"Can not use cuDNN"),
    ),
    "cudnn-version-mismatch": (
        Sign(
            r"Mixed dnn version. The header is version <BUILT_CUDNN> while the library is version <LOADED_CUDNN>",
            "The cuDNN that was loaded is not the one that the build was made with.",
            odds=60,
            reader="versions",
        ),
        also("other-cudnn", r"Mixed dnn version"),
    ),
    "dependency-mismatch": (
        also(
            "other-dependency",
            r"pygpu was configured but could not be imported or is too old",
            r"Wrong major API version for gpuarray",
            r"installed version of pygpu\S{0,12} is too old",
        ),
        also("fails-at-import", r"packages[\\/]theano<FAILS_AT_IMPORT>"),
    ),
    "device-not-selected": (also("work-on-cpu", r"THEANO_FLAGS=\S{0,120}device=cpu", r"Used the cpu\b"),),
    "gpu-out-of-memory": (
        also("no-room", r"Error allocating \d{1,15} bytes of device memory", r"CNMEM_STATUS_OUT_OF_MEMORY"),
        also("model-too-large", r"GpuArrayException.{0,40}?out of memory"),
        also("likely-no-room", r"MemoryError: .{0,200}?Apply node that caused the error: Gpu"),
    ),
    "harmless": (
        noise(
            r"Your cuDNN version is more recent than", "Theano was not tested with this cuDNN, and goes on to use it."
        ),
    ),
    "host-compiler-unsupported": (
        Sign(
            r"g\+\+ not (?:detected|available).{0,20}?(?:Theano|PyTensor|Aesara|if using conda)",
            "Theano finds no g++, and so can compile nothing for the GPU.",
            state="none",
        ),
        Sign(
            any_of(
                r"clang: error: (?:unsupported option '-dumpspecs|unknown argument: '-target-feature)",
                r"gcc: error: mod\.cu: No such file",
                r"no such instruction: .v\w{3,12} .{0,6000}?theano",
            ),
            "The compiler that Theano reaches does not take what Theano and nvcc give it.",
            "likely",
            fix=(_USE_CLANG,),
        ),
        Sign(_NO_GPU_MODULE, _GOES_ON, "likely", os="macos", odds=70, fix=(_USE_CLANG,)),
        Sign(_NO_GPU_MODULE, _GOES_ON, "possible", odds=70),
        also(
            "compiler-failed",
            r"Compilation failed \(return status=1\).{0,300}?(?:clang|g\+\+|cc1plus)(?:\.exe)?: (?:error|sorry)",
        ),
    ),
    "stale-compile-cache": (
        Sign(
            any_of(
                r"(?:delete|clear|purge) your (?:Theano|PyTensor|Aesara) cache",
                r"theano-cache (?:clear|purge)",
                r"Version check of the existing lazylinker compiled file",
                r"cannot import name '?lazylinker_ext",
                r"lazylinker_ext.{0,60}?has no attribute '_version'",
            ),
            "Theano's cache holds a module that it can neither use nor rebuild.",
            "likely",
        ),
        Sign(
            r"theano.(?:sandbox.cuda|gof|scan_module).{0,400}?AttributeError: (?:'module' object|module"
            r" '\w{1,30}\.\w{1,30}') has no attribute",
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
            r"Failed to compile cuda_ndarray\.cu: (?:dlopen|lib\w+\.so)",
            "Theano could not load its GPU module, which may be left from another CUDA.",
            "possible",
            odds=40,
        ),
    ),
}
