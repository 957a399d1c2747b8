"""How a job under `run` went, and what it did with the GPU."""

from typing import Literal

from msgspec import Struct

from ongpu._model.finding import Finding

NOT_ON_GPU = 122

# gpu: it computed there. cpu: it did not. unknown: the evidence does not decide. unobserved: the work went outside the
# process tree. unchecked: --cpu. refused: no GPU can work. stopped: by --within. unstartable: as a shell's 126 and 127.
Verdict = Literal["gpu", "cpu", "unknown", "unobserved", "unchecked", "refused", "stopped", "unstartable"]


class GpuUse(Struct, kw_only=True):
    index: int  # As nvidia-smi numbers it.
    name: str
    peak_memory: int | None = None  # Bytes, the job's own.
    use: int | None = None  # Mean per cent, while the job had the card to itself.


class Usage(Struct, kw_only=True):
    computed: Literal["yes", "no", "unknown"]
    evidence: Literal["launches", "contexts"]  # With "contexts", "yes" means only that a context was held.
    weaker_because: str | None = None  # Set with "contexts" and with "unknown", in words that can follow "because".
    held_context: bool = False
    gpus: list[GpuUse] = []  # May be empty even after a launch, where NVML does not show the job.


class RunReport(Struct, kw_only=True):
    exit_code: int  # ongpu's own. After a signal, as a shell shows it.
    verdict: Verdict
    command: list[str]
    environment: str | None = None  # The one that was activated.
    job_exit_code: int | None = None  # None when it was not started.
    signal: int | None = None  # What ended the job, unless ongpu did.
    seconds: float = 0
    usage: Usage | None = None
    reason: str = ""  # Why it could not be started, or what the work was handed to.
    next_step: str = ""
    left_behind: int = 0  # Processes that outlived the command, and were left running.
    findings: list[Finding] = []  # Root cause first.
