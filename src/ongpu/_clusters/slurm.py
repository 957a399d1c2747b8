"""Slurm: sinfo lists the nodes, and each gets an srun of its own, so that none waits for another."""

import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed

from msgspec import Struct

from ongpu._clusters.visit import Reply, last_words
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.fleet import Absence
from ongpu._probe.child import run_child
from ongpu._system.node_names import folded
from ongpu._system.progress import Progress, progress_bar

_TIME_LIMIT = 30
_QUEUE_SECONDS = 5
_COLUMNS = ("NodeList", "Partition", "Available", "StateLong", "Gres", "GresUsed", "Reason")
# The first that matches counts. A state's suffix is a flag: * does not respond, ~ and % power saving, $ maintenance.
_STATES: tuple[tuple[str, Absence], ...] = (
    (r"^(?:drain|fail|maint|inval|reboot|power|future)|[$~%!^]", "drained"),
    (r"^(?:down|unk)|\*", "unreachable"),
)
_COMPLAINTS: tuple[tuple[str, Absence], ...] = (
    (r"nodes are busy|Immediate execution impossible|Unable to create step.*(?:busy|disabled)", "busy"),
    (r"Required node not available", "drained"),
    (r"TIME LIMIT", "hanging"),
    (r"Node failure|launch failed|Communication connection failure|Socket timed out", "unreachable"),
    (r"Unable to allocate resources|Unable to create step|srun: (?:fatal|unrec|invalid|error: Invalid)", "refused"),
)


class _Node(Struct):
    name: str
    partition: str
    available: str
    state: str
    gres: str
    gres_used: str
    reason: str


class Slurm(Struct, kw_only=True):
    """With no partition and no node list: the nodes of the job that this runs in, else all that have a GPU."""

    partition: str | None = None
    nodelist: str | None = None
    gres: str | None = None  # By default, every GPU that is free.
    options: tuple[str, ...] = ()  # For srun.

    def run(self, script: str, *, timeout: int, parallel: int, progress: Progress) -> Iterator[Reply]:
        nodes = self._nodes(progress)
        progress(f"Checking {folded(node.name for node in nodes)} through srun")
        job_name = f"ongpu-{os.urandom(6).hex()}"
        pool = ThreadPoolExecutor(parallel)
        try:
            visits = [pool.submit(self._visit, node, script, timeout, job_name) for node in nodes]
            with progress_bar("Checking nodes", len(nodes)) as bar:
                for visit in as_completed(visits):
                    bar.advance()
                    yield visit.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self._cancel(job_name)

    @property
    def _own_job(self) -> str | None:
        return None if self.partition or self.nodelist else os.environ.get("SLURM_JOB_ID")

    @property
    def _env(self) -> dict[str, str]:
        """The variables for Slurm's commands. The caller's choice of GPUs, tasks and listing is not for them."""
        own = ("CUDA_VISIBLE_DEVICES", "SINFO_", "SCANCEL_", "SQUEUE_", "SLURM_")
        kept = ("SLURM_CONF", "SLURM_ACCOUNT", "SLURM_QOS", "SLURM_RESERVATION", "SLURM_CLUSTERS", "SLURM_JWT")
        return {name: value for name, value in os.environ.items() if name.startswith(kept) or not name.startswith(own)}

    def _nodes(self, progress: Progress) -> list[_Node]:
        if not (shutil.which("sinfo") and shutil.which("srun")):
            raise InputError("There is no sinfo or srun on PATH.", "Run this on the cluster's login node.")
        nodelist = os.environ.get("SLURM_JOB_NODELIST") if self._own_job else self.nodelist
        chosen = [f"--{name}={value}" for name, value in (("partition", self.partition), ("nodes", nodelist)) if value]
        columns = "|,".join(f"{column}:250" for column in _COLUMNS)
        lines = self._ask("sinfo", "--noheader", "--Node", f"--Format={columns}", *chosen)
        rows = (line.split("|", len(_COLUMNS) - 1) for line in lines)
        listed = [_Node(*map(str.strip, row)) for row in rows if len(row) == len(_COLUMNS)]
        # A node is listed once for each of its partitions. The last wins: one that is up, and then the default.
        listed.sort(key=lambda node: (node.available == "up", node.partition.endswith("*")))
        nodes = {node.name: node for node in listed}
        named = self._ask("scontrol", "show", "hostnames", nodelist) if nodelist else []
        if (unknown := set(named) - nodes.keys()) or not nodes:
            which = f" {folded(unknown)}" if unknown else ""
            where = f" in the partition {self.partition}" if self.partition else ""
            raise InputError(f"Slurm has no node{which}{where}.", "`sinfo --Node` lists the nodes and partitions.")
        with_gpus = [node for node in nodes.values() if _gpus_in(node.gres)]
        if nodelist or len(with_gpus) in (0, len(nodes)):
            return list(nodes.values())
        left_out = nodes.keys() - {node.name for node in with_gpus}
        progress(f"Left out, as Slurm knows of no GPU there: {folded(left_out)}")
        return with_gpus

    def _ask(self, *argv: str) -> list[str]:
        answer = run_child(argv, _TIME_LIMIT, self._env)
        if answer.status != 0:
            said = last_words(answer.stderr) or f"it {answer.ending}"
            raise OngpuError(f"{argv[0]} failed: {said}", "Check that `sinfo` works here, and the node list.")
        return answer.stdout.splitlines()

    def _visit(self, node: _Node, script: str, timeout: int, job_name: str) -> Reply:
        if not self._own_job and (obstacle := self._obstacle(node)):
            return obstacle
        argv = ["srun", "--nodes=1", "--ntasks=1", f"--nodelist={node.name}", f"--job-name={job_name}", "--chdir=/"]
        argv += [f"--immediate={min(_QUEUE_SECONDS, max(1, timeout // 2))}", *self._share(node, timeout)]
        result = run_child([*argv, *self.options, "/bin/sh"], timeout, self._env, stdin=script)
        absence = _first(_COMPLAINTS, result.stderr) if result.status else None
        if result.timed_out:
            absence = "hanging"
        return Reply(node=node.name, absence=absence, output=result.stdout, complaint=result.stderr)

    def _obstacle(self, node: _Node) -> Reply | None:
        """Why the node gets no job. None is sent where it would wake a node, or could preempt another's."""
        reason = "" if node.reason == "none" else f": {node.reason}"
        if absence := _first(_STATES, node.state):
            return Reply(node=node.name, absence=absence, complaint=f"Slurm has it as {node.state}{reason}")
        if node.available != "up":
            return Reply(node=node.name, absence="drained", complaint=f"its partition is {node.available}")
        if self.gres is None and 0 < _gpus_in(node.gres) <= _gpus_in(node.gres_used):
            return Reply(node=node.name, absence="busy", complaint="all its GPUs are allotted to other jobs")
        return None

    def _share(self, node: _Node, timeout: int) -> list[str]:
        """What the probe asks for on that node."""
        gres = [f"--gres={self.gres}"] if self.gres else []
        if self._own_job:
            return [f"--jobid={self._own_job}", "--overlap", *gres]
        free = _gpus_in(node.gres) - _gpus_in(node.gres_used)
        if free and not gres:
            gres = [f"--gres=gpu:{free}"]
        return [f"--partition={node.partition.rstrip('*')}", f"--time={timeout // 60 + 1}", *gres]

    def _cancel(self, job_name: str) -> None:
        """Cancel what is left: a job outlives an srun that was killed."""
        if self._own_job:
            listing = ["squeue", "--noheader", "--steps", f"--jobs={self._own_job}", "--format=%i %j"]
            rows = map(str.split, run_child(listing, _TIME_LIMIT, self._env).stdout.splitlines())
            ours = [row[0] for row in rows if row[1:] == [job_name]]
        else:
            ours = [f"--name={job_name}"]
        if ours:
            run_child(["scancel", *ours], _TIME_LIMIT, self._env)


def _gpus_in(gres: str) -> int:
    """Count the GPUs in a list such as "gpu:a100:4(S:0-1),gpu:v100:2,shard:8"."""
    entries = (entry.split(":") for entry in re.sub(r"\([^)]*\)", "", gres).split(","))
    return sum(int(parts[-1]) if parts[-1].isdecimal() else 1 for parts in entries if parts[0] == "gpu")


def _first(rules: tuple[tuple[str, Absence], ...], text: str) -> Absence | None:
    return next((absence for pattern, absence in rules if re.search(pattern, text)), None)
