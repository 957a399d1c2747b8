from collections.abc import Iterator

from ongpu._diagnose.case import Case
from ongpu._diagnose.cause import Cause
from ongpu._diagnose.facts import Facts
from ongpu._diagnose.steps import by_hand
from ongpu._model.finding import Finding, Severity
from ongpu._model.step import Step
from ongpu._packages.signs import Sign, any_of, guess

_ENGINE_DEFAULT = 64 << 20


def check(case: Case) -> Iterator[Finding]:
    size = case.snapshot.system.shared_memory.value
    if case.works and case.in_container and size is not None and size <= _ENGINE_DEFAULT:
        # One GPU and no loader workers get by, so that is only worth a note.
        severity: Severity = "warning" if sum(gpu.visible for gpu in case.snapshot.gpus) > 1 else "note"
        summary = "Data loaders and NCCL may run out of shared memory in this container"
        yield CAUSE.found(case.facts, summary, [f"/dev/shm holds {size >> 20} MiB"], severity)


def fix(facts: Facts) -> list[Step]:
    if facts.container == "kubernetes":
        return [by_hand("Mount an emptyDir volume with `medium: Memory` at /dev/shm.")]
    return [by_hand("Start the container with `--shm-size=8g` (in Compose, `shm_size: 8g`).")]


SIGNS = (
    Sign(
        any_of(
            r"Error while creating shared memory segment",
            r"NCCL WARN .{0,40}?posix_fallocate failed",
            r"failed to extend /dev/shm/",
        ),
        "Shared memory ran out.",
        name="ran-out",
    ),
    Sign(
        any_of(
            r"/dev/shm\b.{0,80}?No space left on device",
            r"No space left on device: ['\"]/dev/shm",
            r"Not enough (?:free )?space (?:is available )?(?:in|on) /dev/shm",
            r"(?:shared memory object|SemLock\().{0,160}?No space left on device",
        ),
        "A process fails like this when /dev/shm is full.",
        "likely",
        odds=70,
        name="process-failed",
    ),
    Sign(
        r"SHMEM allocation limit is set to the default|because /dev/shm has only|/dev/shm size might be too small",
        "/dev/shm has the engine's small default size.",
        "possible",
        "warning",
    ),
    Sign(
        r"Bus error|SIGBUS",
        "A process that shares memory dies like this when /dev/shm is full.",
        "possible",
        needs="<SHARES_MEMORY>",
        odds=60,
    ),
    Sign(
        r"ncclSystemError|unhandled system error",
        "NCCL says this when /dev/shm is full.",
        "possible",
        unless="NCCL WARN (?:socket|Connect to|Call to ibv|NET/)",
        odds=45,
    ),
    guess(r"shared memory|/dev/shm", r"insufficient|not enough|no space|too small"),
)

CAUSE = Cause(
    name="container-shm-too-small",
    title="The container has too little shared memory",
    explanation="""\
Docker and podman give a container 64 MiB of /dev/shm. PyTorch's data loaders pass batches through it, and NCCL uses
it between GPUs. When it runs out, workers die with a bus error or NCCL reports a system error.""",
    check=check,
    fix=fix,
    signs=SIGNS,
)
