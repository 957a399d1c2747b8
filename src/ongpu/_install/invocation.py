"""Turn a Step into the process that carries it out, for every verb that takes steps."""

import os
import sys

from msgspec import Struct

from ongpu._model.step import Step

STEP_LIMIT = 3 * 3600  # Seconds for a step that does not compile. It may download gigabytes on a slow line.


class Invocation(Struct, frozen=True):
    argv: list[str]
    cwd: str | None
    env: dict[str, str]  # Whole, not only what the step changes.


def invocation_of(step: Step) -> Invocation:
    env = {name: value for name, value in os.environ.items() if name not in step.unset}
    return Invocation([*_program(step.argv[0]), *step.argv[1:]], step.cwd, env | step.env)


def _program(name: str) -> list[str]:
    """`ongpu` is the one that is running, whatever PATH and the working folder hold, and `uv` is the one it ships."""
    if name == "ongpu":
        path = [os.path.abspath(folder) for folder in sys.path]
        start = f"import sys; sys.path[:] = {path!a}; import runpy; runpy.run_module('ongpu', run_name='__main__')"
        return [sys.executable, "-c", start]
    if name == "uv":
        from ongpu._install.uv.process import uv_binary

        return [uv_binary()]
    return [name]
