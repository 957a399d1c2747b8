"""What `run` says after the job: one line when all went well, and the cause when it did not."""

from collections.abc import Iterator

from ongpu._model.run import NOT_ON_GPU, GpuUse, RunReport, Usage
from ongpu._render.findings import finding_lines
from ongpu._render.terminal import BAD, GOOD, NOTE, WARN, Line

_WITHOUT_GPU = {
    "refused": "no GPU can work, so the job was not started",
    "stopped": "the job was stopped, as it had not reached the GPU in time",
    "cpu": "the job did not compute on the GPU",
}


def run_lines(report: RunReport) -> Iterator[Line]:
    if report.verdict == "unchecked":
        return
    if report.left_behind:
        what = "1 process" if report.left_behind == 1 else f"{report.left_behind} processes"
        yield [NOTE, f"ongpu: the command left {what} running"]
    yield [_mark(report), "ongpu: ", "; ".join(_clauses(report))]
    if report.next_step:
        yield f"  {report.next_step}"
    yield from finding_lines(report.findings)


def _mark(report: RunReport) -> str:
    if report.exit_code in (NOT_ON_GPU, 126, 127) and report.exit_code != report.job_exit_code:
        return BAD
    if report.exit_code or report.verdict == "unobserved":
        return NOTE
    return GOOD if report.verdict == "gpu" else WARN


def _clauses(report: RunReport) -> Iterator[str]:
    usage = report.usage
    has_failed = bool(report.job_exit_code) and report.verdict != "stopped"
    if has_failed:
        yield f"the job ended by signal {report.signal}" if report.signal else f"the job exited with {report.exit_code}"
    if report.verdict == "unstartable":
        yield report.reason
    elif report.verdict == "unobserved":
        yield f"GPU use could not be observed, as {report.reason} works outside this process tree"
    elif report.verdict == "unknown" and usage and usage.computed == "no":
        yield "nothing has computed on the GPU yet, and whether what was left running will is not known"
    elif report.verdict == "unknown" and usage:
        yield f"whether the job used the GPU is not known, because {usage.weaker_because}"
    elif report.verdict == "gpu" and usage:
        yield from _use(usage)
    else:
        yield "it had not computed on the GPU" if has_failed else _WITHOUT_GPU[report.verdict]


def _use(usage: Usage) -> Iterator[str]:
    verb = "computed on" if usage.evidence == "launches" else "held a context on"
    yield f"{verb} {' and '.join(map(_gpu_words, usage.gpus)) or 'the GPU'}"
    if usage.weaker_because:
        yield f"the evidence is weaker than a kernel launch, because {usage.weaker_because}"


def _gpu_words(gpu: GpuUse) -> str:
    memory = "not measured" if gpu.peak_memory is None else f"{gpu.peak_memory >> 20:,} MiB"
    use = "not measured" if gpu.use is None else f"{gpu.use}%"
    return f"GPU {gpu.index} ({gpu.name}, peak memory {memory}, use {use})"
