"""Run each package's proof in the user's interpreter, on each kind of GPU."""

import logging
from collections.abc import Iterator

from msgspec import Struct

from ongpu._model.environment import Environment
from ongpu._model.proof import Attempt, Proof
from ongpu._packages.base import Framework
from ongpu._probe.child import run_child
from ongpu._prove.harness import HARNESS, guest_env, not_installed, read_attempt
from ongpu._prove.packages import is_installed
from ongpu._system.progress import Progress

log = logging.getLogger(__name__)


class Prover(Struct, kw_only=True):
    environment: Environment
    devices: dict[str, dict[str, str]]  # The driver's name for each, and the variables that select it.
    accept_cpu: bool
    obstacle: str = ""  # Why no framework may be started.
    timeout: float
    progress: Progress

    def attempts(self, framework: Framework) -> Iterator[Attempt]:
        name, has_several = framework.name, len(self.devices) > 1
        if not is_installed(framework, self.environment):
            yield not_installed(framework, self.environment.executable)
            return
        if self.obstacle:
            yield Attempt(proof=Proof(framework=name, ok=False, detail=f"not started, since {self.obstacle}"))
            return
        for gpu_name in self.devices:
            self.progress(f"Proving {name} on the {gpu_name}" if has_several else f"Proving {name}")
            attempt = self._attempt(name, gpu_name)
            if has_several and not attempt.proof.ok:
                attempt.proof.detail = f"with the {gpu_name}, {attempt.proof.detail}"
            yield attempt
            if attempt.cause:
                log.info("%s is tried on no further GPU: %s holds for all alike", name, attempt.cause)
                return

    def _attempt(self, name: str, gpu_name: str) -> Attempt:
        interpreter = self.environment.executable
        argv = [interpreter, HARNESS, name, str(int(self.timeout) + 5)]
        child = run_child(argv, self.timeout, env=guest_env(interpreter, self.devices[gpu_name]))
        return read_attempt(child, name, gpu_name=gpu_name, accept_cpu=self.accept_cpu, timeout=self.timeout)
