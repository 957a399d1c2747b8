"""Watching whether a job computes on the GPU: by its kernel launches, or failing that by the contexts that it holds."""

import contextlib
import logging
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from ongpu._model.environment import Environment
from ongpu._model.run import Usage
from ongpu._watch.witness_hook import HOOK_NAME, NoHookError, built_hook, cupti_candidates
from ongpu._watch.witness_nvml import NvmlChild, Tally, gpus_used
from ongpu._watch.witness_processes import ProcessTree
from ongpu._watch.witness_verdict import Evidence

log = logging.getLogger(__name__)

_INJECTION, _CHANNELS = "CUDA_INJECTION64_PATH", "ONGPU_WITNESS"
_QUICK, _SLOW = 0.05, 0.5  # Seconds between looks. Making a context and ending it takes longer than the first.


class Witness:
    """Tells whether a job computes on the GPU.

    Enter it early, as the hook is built meanwhile. Start the job with `variables`, then `watch` it.
    """

    def __init__(self, environment: Environment | None, env: Mapping[str, str]) -> None:
        self._environment, self._env = environment, dict(env)
        self._cleanup = contextlib.ExitStack()
        self._removal = self._cleanup.enter_context(contextlib.ExitStack())
        self._preparing = threading.Thread(target=self._prepare, daemon=True)
        self._watching: threading.Thread | None = None
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._variables: dict[str, str] = {}
        self._no_hook: str | None = "the launch hook could not be set up"
        self.folder: Path | None = None
        self._notes: frozenset[str] = frozenset()
        self._tree: ProcessTree | None = None
        self._tallies: dict[int, Tally] = {}
        self._read_at = time.monotonic()

    def __enter__(self) -> "Witness":
        self._nvml = NvmlChild(self._env)
        self._cleanup.callback(self._nvml.close)
        with contextlib.suppress(OSError):
            self.folder = Path(tempfile.mkdtemp(prefix="ongpu-run-")).absolute()
            self._removal.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._preparing.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._stop_looking()
            self._preparing.join()

    @property
    def variables(self) -> dict[str, str]:
        self._preparing.join()
        return self._variables

    def watch(self, pid: int) -> None:
        """That process and its descendants are the job. It should be one that adopts orphans."""
        self._tree = ProcessTree(pid)
        self._watching = threading.Thread(target=self._keep_looking, args=[self._tree], daemon=True)
        self._watching.start()

    def leave_folder(self) -> None:
        """For processes that go on, and may yet load the hook from it."""
        self._removal.pop_all()

    def has_computed(self) -> bool:
        """False only while it is known that the job has not."""
        return self._usage(has_ended=False).computed != "no"

    def result(self) -> Usage:
        self._stop_looking()
        usage = self._usage(has_ended=True)
        if usage.held_context:
            usage.gpus = gpus_used(list(self._tallies.values()))
        return usage

    def _prepare(self) -> None:
        try:
            self._variables, self._no_hook = self._hook_variables(), None
        except NoHookError as reason:
            self._no_hook = str(reason)
            log.info("Kernel launches cannot be watched, because %s. Holding a context counts instead", reason)

    def _hook_variables(self) -> dict[str, str]:
        """Inside another `ongpu run`, its hook reports to both."""
        injected = self._env.get(_INJECTION)
        if injected and not os.path.basename(injected).startswith(HOOK_NAME):
            raise NoHookError(f"another tool has set {_INJECTION}")
        if not self.folder or ":" in str(self.folder):
            raise NoHookError("there is no usable temporary folder")
        return {
            _INJECTION: str(built_hook(self._env, self.folder)),
            _CHANNELS: ":".join(filter(None, [self._env.get(_CHANNELS), str(self.folder)])),
            "ONGPU_CUPTI": ":".join(cupti_candidates(self._environment, self._env)),
        }

    def _keep_looking(self, tree: ProcessTree) -> None:
        """Quickly while the verdict is open. After that only the figures need it, and the pace falls."""
        pause, settled = _QUICK, False
        while True:
            started = time.thread_time()
            self._look(tree)
            settled = settled or self._usage(has_ended=False).computed == "yes"
            pause = min(_SLOW, pause * 1.05) if settled else _QUICK
            if self._stop.wait(max(pause, min(_SLOW, 10 * (time.thread_time() - started)))):
                return

    def _look(self, tree: ProcessTree) -> None:
        readings = self._nvml.read(patience=0.01)
        tree.look()
        if readings:
            seconds, self._read_at = time.monotonic() - self._read_at, time.monotonic()
            for reading in readings:
                self._tallies.setdefault(reading.index, Tally(reading)).add(reading, tree.living, seconds)

    def _stop_looking(self) -> None:
        self._stop.set()
        if self._watching:
            self._watching.join(1)  # Reading the maps of a process that is stuck in the driver blocks too.

    def _usage(self, *, has_ended: bool) -> Usage:
        """The notes are read last, since the hook writes its own before a context shows."""
        processes = self._tree.processes if self._tree else []
        with self._lock:
            try:
                self._notes |= frozenset(os.listdir(self.folder) if self.folder else ())
            except OSError:
                self._no_hook = self._no_hook or "the launch hook's temporary folder was removed"
        return Evidence(self._notes, processes, self._no_hook, bool(self._tallies), has_ended).usage()
