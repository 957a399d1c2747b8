"""`ongpu plan` for a described machine, in starts of a bare interpreter.

Run it from a plain install: the .pth files of a development environment slow the bare start, and flatter the ratio.
It counts processor time. These commands wait for nothing, and on a busy machine the clock is unfair to the longer one.

Usage: plan_speed.py [SPEC...]. With a SPEC, such as vllm, it is timed beside `uv pip compile` of the same. That is by
the clock, since both wait for the index.
"""

import compileall
import os
import resource
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import ongpu
from ongpu._install.index.settings import uv_options
from ongpu._install.uv.process import uv_binary
from ongpu._model.plan import Sources

ROUNDS, ROUNDS_WITH_INDEX = 21, 5
PLAN = [str(Path(sys.executable).with_name("ongpu")), "plan"]
COMMANDS = {
    "bare interpreter": [sys.executable, "-c", "pass"],
    "torch, GTX 1080": [*PLAN, "torch", "--gpu", "GTX 1080", "--driver", "580"],
    "tensorflow, GTX 1080": [*PLAN, "tensorflow", "--gpu", "GTX 1080", "--driver", "580"],
    "torch tensorflow jax, H100": [*PLAN, "torch", "tensorflow", "jax", "--gpu", "H100", "--driver", "580"],
}


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def beside_uv(specs: list[str]) -> None:
    """The older driver holds many packages back, and so takes a second resolution."""
    options, variables = uv_options(Sources())
    with tempfile.NamedTemporaryFile("w", suffix=".in") as wanted:
        print(*specs, sep="\n", file=wanted, flush=True)
        commands = {
            "uv pip compile": [uv_binary(), "pip", "compile", wanted.name, "--python", sys.executable, *options],
            "plan, RTX 5090 on 580": [*PLAN, *specs, "--gpu", "RTX 5090", "--driver", "580"],
            "plan, RTX 4090 on 550": [*PLAN, *specs, "--gpu", "RTX 4090", "--driver", "550"],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(1 + ROUNDS_WITH_INDEX):
            for name, argv in commands.items():
                start = time.perf_counter()
                subprocess.run(argv, check=True, capture_output=True, env={**os.environ, **variables})
                times[name].append(time.perf_counter() - start)
    report({name: taken[1:] for name, taken in times.items()})  # The first round fills the cache.


def beside_interpreter() -> None:
    times: dict[str, list[float]] = {name: [] for name in COMMANDS}
    for _ in range(ROUNDS):
        for name, argv in COMMANDS.items():
            start = children_time()
            subprocess.run(argv, check=True, capture_output=True)
            times[name].append(children_time() - start)
    report(times)


def report(times: dict[str, list[float]]) -> None:
    """Give each as a multiple of the first."""
    floor = statistics.median(next(iter(times.values())))
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name:28} {median * 1000:6.0f} ms {median / floor:6.1f}x")


if __name__ == "__main__":
    for folder in (ongpu.__path__[0], sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=1)
    if sys.argv[1:]:
        beside_uv(sys.argv[1:])
    else:
        beside_interpreter()
