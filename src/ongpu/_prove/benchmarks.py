"""Run the frameworks' benchmarks: all import together, and then each is measured while the others wait."""

import contextlib
import json
import logging
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from ongpu._model.bench import Comparison, FrameworkBench, GpuBench
from ongpu._model.environment import Environment
from ongpu._model.proof import Attempt
from ongpu._packages.base import Framework
from ongpu._probe.child import Child, ChildResult
from ongpu._probe.driver_proof import last_report
from ongpu._probe.facts import Tree
from ongpu._probe.system import free_memory
from ongpu._prove.harness import HARNESS, MARKER, guest_env, not_installed, read_attempt
from ongpu._prove.packages import is_installed
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)

Measured = tuple[Attempt, FrameworkBench]

_MEMORY_FOR_EACH = 2 << 30  # Of the host's, for a framework with its CUDA libraries loaded.
_POLL_SECONDS = 0.02


class _WaitingBenchmark(msgspec.Struct):
    """A harness that makes the file `ready` once it has imported, and waits for the file `go`."""

    name: str
    child: Child
    ready: Path
    go: Path
    timed_out: bool = False

    def wait_for_import(self, deadline: float) -> None:
        while not self.ready.exists() and not self.child.finishes_within(_POLL_SECONDS):
            if time.monotonic() > deadline:
                self._stop()
                return

    def measure(self, timeout: float) -> ChildResult:
        self.go.touch()
        if not self.child.finishes_within(timeout):
            self._stop()
        result = self.child.result()
        return result._replace(timed_out=result.timed_out or self.timed_out)

    def _stop(self) -> None:
        self.timed_out = True
        self.child.kill()


class Benchmarker(msgspec.Struct):
    environment: Environment
    variables: Mapping[str, str]  # They leave only `gpu` visible.
    gpu: GpuBench
    timeout: float
    progress: Progress

    def run(self, frameworks: Sequence[Framework]) -> list[Measured]:
        names = [framework.name for framework in frameworks if is_installed(framework, self.environment)]
        at_once = max(1, free_memory(Tree()) // _MEMORY_FOR_EACH)
        log.debug("The free memory lets %d frameworks import at once", at_once)
        measured: dict[str, Measured] = {}
        for start in range(0, len(names), at_once):
            for attempt, bench in self._run_together(names[start : start + at_once]):
                measured[bench.name] = attempt, bench
        interpreter = self.environment.executable
        return [
            measured.get(framework.name) or _measured(not_installed(framework, interpreter), [])
            for framework in frameworks
        ]

    def _run_together(self, names: Sequence[str]) -> Iterator[Measured]:
        self.progress(f"Importing {', '.join(names)}")
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ongpu-bench-")))
            guests = [self._start(name, folder, len(names), stack) for name in names]
            deadline = time.monotonic() + self.timeout
            for guest in guests:
                guest.wait_for_import(deadline)
            for guest in guests:
                self.progress(f"Measuring {guest.name}")
                yield self._read(guest.name, guest.measure(self.timeout))

    def _start(self, name: str, folder: Path, count: int, stack: contextlib.ExitStack) -> _WaitingBenchmark:
        ready, go = folder / f"{name}-ready", folder / f"{name}-go"
        memory = min(self.gpu.memory_free or 0, free_memory(Tree())) // 4
        seconds = int(self.timeout) + 5
        settings = {"ready": str(ready), "go": str(go), "memory": memory, "seconds": seconds}
        lifetime = seconds * (count + 1)  # It may have to wait for all of the others.
        argv = [self.environment.executable, HARNESS, json.dumps(settings), name, str(lifetime)]
        env = guest_env(self.environment.executable, self.variables)
        return _WaitingBenchmark(name, stack.enter_context(Child(argv, lifetime, env)), ready, go)

    def _read(self, name: str, child: ChildResult) -> Measured:
        attempt = read_attempt(child, name, gpu_name=self.gpu.name, accept_cpu=False, timeout=self.timeout)
        try:
            results = msgspec.convert(last_report(child.stdout, MARKER).get("results", []), list[Comparison])
        except msgspec.ValidationError:
            results = []
        return _measured(attempt, results)


def _measured(attempt: Attempt, results: list[Comparison]) -> Measured:
    proof = attempt.proof
    return attempt, FrameworkBench(
        name=proof.framework,
        version=proof.version,
        device=proof.device,
        ok=proof.ok,
        detail=proof.detail,
        results=results,
    )
