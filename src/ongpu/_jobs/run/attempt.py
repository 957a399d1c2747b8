"""Run the job, and judge it."""

import errno
import os
import signal
from collections.abc import Sequence

from msgspec.structs import replace

from ongpu._jobs.run.preparation import Check, Setting
from ongpu._model.finding import Finding
from ongpu._model.run import Usage
from ongpu._model.run_report import NOT_ON_GPU, RunReport, Verdict
from ongpu._system.progress import Progress
from ongpu._watch.elsewhere import Handover, foreseen_handover
from ongpu._watch.left_running import may_compute
from ongpu._watch.observer import Observer
from ongpu._watch.output import Output, tap_stderr
from ongpu._watch.supervisor import Supervisor

_RUN_ANYWAY = "To run it all the same, add --allow-cpu."
_WAIT_FOR_IT = "To have what was left running judged too, add --within SECONDS, or `wait` for it in the command."
_LAST_CHANCE = 1.0  # Seconds in which what was left running may settle an open verdict, by computing or by ending.
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGPIPE)


class Attempt:
    def __init__(
        self, setting: Setting, check: Check, *, allow_cpu: bool, within: float | None, progress: Progress
    ) -> None:
        self._setting, self._check, self._progress = setting, check, progress
        self._allow_cpu, self._within = allow_cpu, within
        self._faults = check.faults(check.snapshot)
        self._lookout = Observer(setting.python, setting.env, foreseen_handover(setting.argv, setting.env))
        self._is_open = False  # Nothing has computed, and what the command left running still may.
        self._is_work_ahead = False  # Nor has any process that could have computed ended.

    def run(self) -> RunReport:
        setting, witness = self._setting, self._check.witness
        if self._faults and not self._lookout.handover:
            if not self._allow_cpu:
                return replace(_report(setting, "refused"), findings=self._faults, next_step=_RUN_ANYWAY)
            self._progress(f"ongpu: {self._faults[0].summary}. The job starts all the same, as --allow-cpu asks.")
        program, argv = setting.program, setting.argv
        if setting.optirun and setting.optirun != program:
            program, argv = setting.optirun, ["optirun", *argv]
        output = tap_stderr()
        with Supervisor(program, argv, {**setting.env, **witness.variables}, output, witness.folder) as job:
            witness.watch(job.root)
            job.wait(lambda: self._look(job))
            if job.status == 0 and not self._faults:
                job.stay_while(lambda: self._awaits_left_work(job))
        if job.left_behind:
            witness.leave_folder()
        text = output.finish()
        usage = witness.result()
        if job.start_error:
            return unstartable(argv, job.start_error, is_found=True)
        return self._judged(job, usage, text)

    def _look(self, job: Supervisor) -> None:
        if self._check.witness.has_computed():
            return
        self._lookout.look(job.root)
        if self._within is None or job.elapsed < self._within or self._lookout.handover:
            return
        if self._allow_cpu:
            self._progress(f"ongpu: the job has not reached the GPU within {self._within:g} s.")
            self._within = None
        else:
            job.stop()

    def _awaits_left_work(self, job: Supervisor) -> bool:
        """A verdict that is still open gets a moment more, or the time that --within gives it."""
        self._look(job)
        self._is_open = not (self._check.witness.has_computed() or self._lookout.handover) and may_compute(job.root)
        self._is_work_ahead = self._is_open and not self._lookout.has_work_ended(job.root)
        has_deadline = self._within is not None and not self._allow_cpu
        return job.was_stopped or (self._is_open and (has_deadline or job.elapsed < job.seconds + _LAST_CHANCE))

    def _judged(self, job: Supervisor, usage: Usage, text: str | None) -> RunReport:
        handover = self._lookout.handover
        report = replace(_ended(self._setting, self._verdict(job, usage, handover), job), usage=usage)
        if handover and report.verdict == "unobserved":
            report.reason, report.next_step = handover.through, handover.advice
        elif self._is_open and job.left_behind and job.status == 0 and report.verdict in ("cpu", "unknown"):
            report.next_step = _WAIT_FOR_IT
        is_on_cpu = job.was_stopped or (report.verdict == "cpu" and job.status == 0)
        if is_on_cpu and not self._allow_cpu:
            report.exit_code, report.signal = NOT_ON_GPU, None
        if is_on_cpu or (job.status != 0 and -job.status not in _INTERRUPTS):
            report.findings = self._causes(report, text, has_failed=not is_on_cpu)
        return report

    def _verdict(self, job: Supervisor, usage: Usage, handover: Handover | None) -> Verdict:
        if job.was_stopped:
            return "stopped"
        if usage.computed == "yes":
            return "gpu"
        if handover and not usage.held_context:  # A job that opened the GPU here meant to work here.
            return "unobserved"
        if self._is_work_ahead and job.left_behind:
            return "unknown"
        return "cpu" if usage.computed == "no" or self._faults else "unknown"

    def _causes(self, report: RunReport, text: str | None, *, has_failed: bool) -> list[Finding]:
        from ongpu._jobs.run.causes import Inquiry

        inquiry = Inquiry(self._check, self._lookout, text)
        if has_failed:
            return inquiry.why_it_failed(report.verdict)
        return inquiry.why_on_cpu(report)


def run_unchecked(setting: Setting) -> RunReport:
    with Supervisor(setting.program, setting.argv, setting.env, Output()) as job:
        job.wait(lambda: None)
    if job.start_error:
        return unstartable(setting.argv, job.start_error, is_found=True)
    return _ended(setting, "unchecked", job)


def unstartable(argv: Sequence[str], code: int | None, *, is_found: bool) -> RunReport:
    reason, next_step = os.strerror(code or errno.ENOEXEC), "Give a program for this machine that you may execute."
    if code == errno.ENOENT and is_found:
        reason, next_step = "its interpreter is missing", "Check its #! line, also for a Windows line end."
    elif code == errno.ENOENT:
        reason, next_step = "command not found", "Check its spelling, or name the environment that has it with --env."
    return RunReport(
        exit_code=127 if code == errno.ENOENT else 126,
        verdict="unstartable",
        command=list(argv),
        reason=f"{argv[0]}: {reason}",
        next_step=next_step,
    )


def _report(setting: Setting, verdict: Verdict) -> RunReport:
    root = str(setting.root) if setting.root else None
    return RunReport(exit_code=NOT_ON_GPU, verdict=verdict, command=setting.argv, environment=root)


def _ended(setting: Setting, verdict: Verdict, job: Supervisor) -> RunReport:
    code = job.status if job.status >= 0 else 128 - job.status
    return replace(
        _report(setting, verdict),
        exit_code=code,
        job_exit_code=code,
        signal=-job.status if job.status < 0 else None,
        seconds=round(job.seconds, 3),
        left_behind=job.left_behind,
    )
