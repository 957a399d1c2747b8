from ongpu._diagnose.causes import Cause, Facts, Step
from ongpu._diagnose.steps import by_hand
from ongpu._packages.signs import certain, likely, possible

CAUSE = Cause(
    __name__,
    title="The compiler ran out of memory",
    explanation="""\
Builds start a compiler on each core, and one CUDA or C++ file can take several GB. When the RAM is gone the machine
swaps to a halt, or the kernel kills a compiler, which the log shows only as "Killed" or an internal compiler error.
The GPU's memory plays no part. `ongpu build` watches the RAM, and resumes with fewer jobs.""",
)


def fix(facts: Facts) -> list[Step]:
    on_wsl = facts.os == "wsl"
    more = "Raise `memory` in .wslconfig." if on_wsl else "Add swap, or raise the job's or container's limit."
    return [
        Step(reason="Compile fewer files at once.", env={"MAX_JOBS": "2", "CMAKE_BUILD_PARALLEL_LEVEL": "2"}),
        by_hand("For Bazel, pass --jobs=2, and for make or ninja, -j2."),
        by_hand(f"If even one file does not fit: {more}"),
    ]


_KILLED = "The compiler was killed, which is what the kernel does when the RAM runs out."
_COMPILERS = r"(?:cc1plus|cc1|cicc|ptxas|cudafe\+\+|nvcc|lto1|clang\S{0,6}|ld(?:\.\w{2,5})?)"

SIGNS = (
    certain(
        _KILLED, r"Killed signal terminated program|internal compiler error: Killed|unable to execute command: Killed"
    ),
    possible("A signal ended the compiler, most often for lack of RAM.", r"signal terminated program cc1"),
    certain(_KILLED, r"nvcc error : '.{0,60}?' died due to signal 9|ld terminated with signal 9"),
    certain("The kernel killed a compiler for lack of RAM.", rf"Killed process \d+ (?:\(\w+\) )?\({_COMPILERS}\)"),
    certain(
        "The compiler asked for RAM and got none.",
        r"virtual memory exhausted|cc1(?:plus)?: out of memory allocating|compiler is out of heap space",
        r"(?:catastrophic|LLVM) error: out of memory|ptxas fatal : Memory allocation failure",
        r"failed to set dynamic section sizes: memory exhausted|C3859: Failed to create virtual memory",
    ),
    certain(
        "There was no RAM left to start another compiler.",
        r"ninja: fatal: posix_spawn: Cannot allocate memory|error trying to exec.{0,80}?Cannot allocate memory",
    ),
    likely(
        _KILLED,
        r"FAILED: (?:\[code=\d+\] )?\S{1,300}\.o\b.{0,4000}?\bKilled\b|FAILED: \[code=(?:137|9)\]",
        r"\bKilled\b.{0,4000}?(?:ninja: build stopped|'ninja', '-v'|Failed building wheel)",
        r"make(?:\[\d\])?: \*\*\* \[.{0,300}?\] (?:Error 137|Killed)",
        r"(?:Compiling|C\+\+ compilation of rule) .{0,200}?failed:? \(Killed\)",
        r"command '.{0,120}?(?:nvcc|gcc|[gc]\+\+)' failed with exit (?:code|status) (?:137|-9)",
    ),
    likely(
        "Bazel's server died in mid-build, most often because the kernel killed it for lack of RAM.",
        r"Server terminated abruptly \(error code: 14",
    ),
    likely("Bazel's own heap is full.", r"java\.lang\.OutOfMemoryError", needs="bazel"),
    possible(
        "A process ended during a build as it does when RAM runs out.",
        r"\bKilled\b(?! process| by| all)",
        r"(?:exit|non-zero) code:? 137\b",
        r"Cannot allocate memory",
        needs=r"Building (?:NVCC|CUDA|CXX)|Building wheel|running build_ext|Compiling objects|\bnvcc -|bazel build",
        odds=65,
        is_fallback=True,
    ),
)
