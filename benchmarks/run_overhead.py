"""What `ongpu run` adds to a job's start, and to a loop of tiny launches. Needs a GPU and nvcc.

Runs with and without ongpu take turns, in changing order. Two processes differ by a few percent even without it, so
the launches need many pairs.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "tests/gpu_jobs/launch.cu"
RUN = [sys.executable, "-m", "ongpu", "run", "--"]


def seconds_in_all(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([*command, "kernel"], check=True, capture_output=True)
    return time.perf_counter() - start


def microseconds_a_launch(command: list[str]) -> float:
    """The mean, so that a rare stall counts too."""
    rounds = subprocess.run([*command, "timed"], check=True, capture_output=True).stdout.split()
    return statistics.fmean(map(float, rounds))


def compare(measure: Callable[[list[str]], float], program: str, pairs: int, unit: str) -> None:
    alone: list[float] = []
    watched: list[float] = []
    chance = random.Random(0)
    for _ in range(pairs):
        for samples, prefix in chance.sample([(alone, []), (watched, RUN)], 2):
            samples.append(measure([*prefix, program]))
    report(alone, watched, unit)


def compare_in_torch(python: str, pairs: int) -> None:
    job = [python, str(Path(__file__).with_name("torch_launches.py")), str(pairs)]
    lines = subprocess.run([*RUN, *job], check=True, capture_output=True, text=True).stdout.splitlines()
    alone, watched = ([float(one.split()[1]) for one in lines if one.startswith(way)] for way in ("alone", "watched"))
    report(alone, watched, "µs")


def report(alone: list[float], watched: list[float], unit: str) -> None:
    """The median of the pairs' differences, with a bootstrap interval."""
    pairs, chance = len(alone), random.Random(0)
    base, added = statistics.median(alone), [one - other for one, other in zip(watched, alone, strict=True)]
    resampled = [statistics.median(chance.choices(added, k=pairs)) for _ in range(2000)]
    low, *_, high = statistics.quantiles(resampled, n=40)
    cost = statistics.median(added)
    print(f"  alone {base:.3f} {unit}, under ongpu run {statistics.median(watched):.3f} {unit}, {pairs} pairs")
    print(f"  added {cost:+.3f} {unit} (95%: {low:+.3f} to {high:+.3f}), x{1 + cost / base:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100, help="For the launches. The start takes a fifth as many.")
    parser.add_argument("--program", help=f"{SOURCE.name}, already built")
    parser.add_argument("--torch", metavar="PYTHON", help="Also time a loop of torch's, in this interpreter.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = options.program or f"{folder}/launch"
        if not options.program:
            subprocess.run(["nvcc", "-arch=native", "-O1", "-o", program, SOURCE], check=True)
        seconds_in_all([*RUN, program])  # Builds the hook, which happens once.
        print("A job of one kernel, from start to exit")
        compare(seconds_in_all, program, max(options.pairs // 5, 1), "s")
        print("One launch in a loop of 100,000")
        compare(microseconds_a_launch, program, options.pairs, "µs")
    if options.torch:
        print("One tiny torch operation in a loop of 50,000, both sides under ongpu run and one without the hook")
        compare_in_torch(options.torch, options.pairs)


if __name__ == "__main__":
    main()
