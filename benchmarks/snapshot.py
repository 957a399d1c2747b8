"""What a snapshot costs beside the bare driver's start-up, and what loading one costs beside parsing its JSON."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ongpu._collect.snapshot import load_snapshot, take_snapshot

BARE_DRIVER = """
import ctypes
try: ctypes.CDLL("libcuda.so.1").cuInit(0)
except OSError: pass
"""


def medians(rounds: int, *jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy moment falls on all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, its_times in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            its_times.append(time.perf_counter() - start)
            time.sleep(its_times[-1] / 2)  # A driver goes on closing after its process has answered.
    return [statistics.median(its_times) for its_times in times]


def python(*args: str) -> bytes:
    return subprocess.run([sys.executable, *args], check=True, capture_output=True).stdout


def main() -> None:
    print("GPUs:", ", ".join(gpu.name for gpu in take_snapshot().gpus) or "none")
    bare, call, command = medians(
        9, lambda: python("-I", "-S", "-c", BARE_DRIVER), take_snapshot, lambda: python("-m", "ongpu", "snapshot")
    )
    print(f"a bare Python that calls cuInit  {bare * 1000:5.0f} ms")
    print(f"take_snapshot()                  {call * 1000:5.0f} ms  {call / bare:.2f}x")
    print(f"ongpu snapshot                   {command * 1000:5.0f} ms  {command / bare:.2f}x")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "snapshot.json")
        path.write_bytes(python("-m", "ongpu", "snapshot"))
        parse, load = medians(1000, lambda: json.loads(path.read_bytes()), lambda: load_snapshot(path))
    print(f"load_snapshot()                  {load * 1e6:5.0f} us  {load / parse:.2f}x reading it with json.loads")


if __name__ == "__main__":
    main()
