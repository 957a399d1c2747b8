"""What the job's processes show of themselves: a handover, or which Python ran and what it loaded."""

import os
import re
from collections.abc import Mapping

from ongpu._watch.command import is_python, located
from ongpu._watch.elsewhere import Handover, client_of, handover_by
from ongpu._watch.servers import Connections
from ongpu._watch.tree import arguments_of, descendants, parent_of, read_proc, variables_of

_COPIERS = ("git", "git-lfs", "rsync", "scp", "sftp")  # They use ssh to move files, not work.
_COMPUTING = r"/libcuda(rt)?\.so|-packages/(torch|jaxlib|tensorflow|cupy|onnxruntime|theano|pytensor)/"


class Observer:
    def __init__(self, python: str | None, env: Mapping[str, str], foreseen: Handover | None) -> None:
        self.python = python
        self.env = env  # That Python's own: a script may have changed them on the way.
        self.packages: set[str] = set()  # Those whose compiled parts were loaded.
        self._most_packages = -1
        self._foreseen = foreseen
        self._seen: Handover | None = None
        self._loaders: set[int] = set()  # The processes that loaded CUDA or a framework.
        self._connections = Connections()

    @property
    def handover(self) -> Handover | None:
        """A job that loads a framework here is not excused by a message that it sends, or a branch not taken."""
        if self._loaders:
            return self._seen if self._seen and self._seen.is_launcher else None
        return self._seen or self._foreseen

    def has_work_ended(self, root: int) -> bool:
        """Whether a process that loaded CUDA or a framework has come to its end."""
        return bool(self._loaders.difference(descendants(root)))

    def look(self, root: int) -> None:
        job, unexecuted = descendants(root), arguments_of(root)
        for pid in job:
            argv = arguments_of(pid)
            if not argv or argv == unexecuted:
                continue
            maps = read_proc(pid, "maps")
            if pid not in self._loaders and re.search(_COMPUTING, maps):
                self._loaders.add(pid)
            if not (self._seen and self._seen.is_launcher):
                self._seen = self._handover_by(pid, argv, job) or self._seen
            if is_python(argv[0]):
                self._look_at_python(pid, argv[0], maps)

    def _handover_by(self, pid: int, argv: list[str], job: list[int]) -> Handover | None:
        if handover := handover_by(argv):
            return None if read_proc(parent_of(pid), "comm").strip() in _COPIERS else handover
        server = None if self._loaders else self._connections.gpu_server(pid, job)
        return client_of(f"the server {server}") if server else None

    def _look_at_python(self, pid: int, program: str, maps: str) -> None:
        """Of several, the one that loaded most is taken for the job, and the others for its launchers."""
        packages = set(re.findall(r"-packages/(\w+)/", maps))
        self.packages |= packages
        if len(packages) >= self._most_packages and (env := variables_of(pid)):
            path = os.path.join(os.path.realpath(f"/proc/{pid}/cwd"), program) if "/" in program else program
            if found := located(path, env):
                self.python, self.env, self._most_packages = os.path.abspath(found), env, len(packages)
