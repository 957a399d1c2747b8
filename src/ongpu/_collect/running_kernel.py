"""Find the Jupyter kernel that this process runs in.

A kernel inherits the variables of the server that launched it, VIRTUAL_ENV and PATH among them, and so they describe
the wrong environment. Only the kernel's own command line tells which Python it is.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ongpu._system.processes import arguments_of, parent_of, variables_of

_KERNEL_MODULE = r"ipykernel\w*|\w+_kernel_launcher|xpython_launcher|spyder_kernels\.console"
_SERVER = r"jupyter(hub-singleuser|[-_]?(lab|notebook|server))|notebook"
_MOST_ANCESTORS = 40


class RunningKernel(NamedTuple):
    interpreter: Path
    variables: dict[str, str]  # Those that it was started with.


def running_kernel() -> RunningKernel | None:
    pid = os.getpid()
    for _ in range(_MOST_ANCESTORS):
        program = _python_program(arguments_of(pid))
        if re.fullmatch(_SERVER, program):  # This is one of its terminals.
            return None
        if re.fullmatch(_KERNEL_MODULE, program):
            interpreter = interpreter_of(pid)
            return RunningKernel(interpreter, variables_of(pid)) if interpreter else None
        if not (pid := parent_of(pid)):
            break
    return None


def interpreter_of(pid: int) -> Path | None:
    """The Python that a process runs, under the name that it was started by: a venv's is only a link."""
    for candidate in _places_of_program(pid):
        try:
            if is_python(candidate) and os.path.samefile(candidate, f"/proc/{pid}/exe"):
                return Path(os.path.abspath(candidate))
        except OSError:
            continue
    return None


def is_python(program: str) -> bool:
    return re.fullmatch(r"(python|pypy)[0-9.]*t?(\.exe)?", os.path.basename(program)) is not None


def _python_program(argv: list[str]) -> str:
    """The module or script that a Python's command line runs. Empty for any other."""
    if not argv or not is_python(argv[0]):
        return ""
    words = iter(argv[1:])
    for word in words:
        if word == "-c":
            break
        if word in ("-X", "-W"):
            next(words, None)
        elif word.startswith("-m"):
            return word[2:] or next(words, "")
        elif not word.startswith("-"):
            return os.path.basename(word).removesuffix(".py")
    return ""


def _places_of_program(pid: int) -> Iterator[str]:
    program, variables = "".join(arguments_of(pid)[:1]), variables_of(pid)
    if os.sep not in program:
        program = shutil.which(program, path=variables.get("PATH")) or ""
    # A relative path holds for the folder that it started in, which it may have left.
    for folder in (f"/proc/{pid}/cwd", f"/proc/{parent_of(pid)}/cwd", variables.get("PWD", "/")):
        with suppress(OSError):  # The process has ended, or is another user's.
            yield os.path.join(os.path.realpath(folder), program)
