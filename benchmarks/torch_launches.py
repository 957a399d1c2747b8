"""A job for run_overhead.py: print the microseconds of a tiny torch operation, without the launch hook and with it.

Each figure comes from a fork of one process. That saves the import, and gives both sides the same memory layout.
"""

import importlib
import os
import sys
import time

torch = importlib.import_module("torch")
OPERATIONS = 50_000


def microseconds_an_operation() -> float:
    total = torch.zeros(1, device="cuda")
    for _ in range(1000):
        total.add_(1)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(OPERATIONS):
        total.add_(1)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / OPERATIONS * 1e6


def print_from_a_fork(way: str) -> None:
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        return
    if way == "alone":
        del os.environ["CUDA_INJECTION64_PATH"]
    print(way, microseconds_an_operation(), flush=True)
    os._exit(0)


if __name__ == "__main__":
    for pair in range(int(sys.argv[1])):
        for way in ("alone", "watched") if pair % 2 else ("watched", "alone"):
            print_from_a_fork(way)
