"""Import a package in a child. That shows that it loads, and nothing about the GPU."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct

from ongpu._model.environment import Environment
from ongpu._packages.registry import frameworks
from ongpu._probe.child import run_child
from ongpu._prove.harness import guest_env

_SECONDS = 300  # A first import may read gigabytes from a shared disk.
_MOST_LINES = 12
_OF_THIS_MACHINE = re.compile(
    r"libcuda\.so|libnvidia-|NVIDIA driver|CUDA driver|no CUDA|NO_DEVICE|NoDevice|InsufficientDriver|NVML|GLIBC_", re.I
)


class ImportFailure(Struct):
    ending: str  # Reads on from "its import".
    output: list[str]
    is_certain: bool  # Some packages raise by design until the user has configured them.

    @property
    def is_of_this_machine(self) -> bool:
        """Whether another machine, with a GPU and a driver, may well import it."""
        return any(map(_OF_THIS_MACHINE.search, self.output))

    @property
    def lacking_framework(self) -> str | None:
        modules = re.findall(r"No module named '?(\w+)'?$", self.output[-1]) if self.output else []
        return next((name for name, framework in frameworks().items() if framework.module in modules), None)


def try_import(modules: Sequence[str], environment: Environment) -> ImportFailure | None:
    python = environment.executable
    code = "import sys; sys.argv[1:], modules = [], sys.argv[1:]; list(map(__import__, modules))"
    # Away from the user's folder, whose files could stand in for the package.
    child = run_child([python, "-c", code, *modules], _SECONDS, guest_env(python, {}), cwd=os.path.dirname(python))
    if child.status == 0:
        return None
    output = [line for line in child.stderr.splitlines() if line.strip(" \t^~")][-_MOST_LINES:]
    if child.timed_out:
        return ImportFailure(f"did not end within {_SECONDS} s", output, is_certain=False)
    raised = re.findall(r"(?m)^[\w.]+(?:Error|Exception)\b.*", child.stderr)
    is_of_loading = not raised or raised[-1].startswith(("Import", "Module", "OSError", "Attribute", "Syntax"))
    return ImportFailure(f"raised {raised[-1][:400]}" if raised else child.ending, output, is_of_loading)
