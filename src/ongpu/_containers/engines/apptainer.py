"""Apptainer, and Singularity, which it grew from. An image is a file or a sandbox folder."""

import os
import shutil
from collections.abc import Sequence

from ongpu._containers.engines import ways
from ongpu._containers.engines.engine import Engine, EngineHost, Offer, Ways
from ongpu._containers.engines.oci import bind_fields, csv_line
from ongpu._model.container import Grant, Image, Options
from ongpu._probe.child import ChildResult, run_child


class Apptainer(Engine):
    name = "apptainer"

    @property
    def program(self) -> str:
        return "singularity" if shutil.which("singularity") and not shutil.which("apptainer") else "apptainer"

    def offer(self, host: EngineHost) -> Offer:
        grant = Grant(way="nv", env=ways.selecting(host.wanted))
        mounts = ways.by_mounts(host)
        if isinstance(mounts, Grant):
            mounts = Grant(way="mounts", mounts=mounts.mounts, env=grant.env)  # It shares the host's /dev.
        # --nv goes by a list of files, which lacks those of WSL.
        found: Ways = {"mounts": mounts, "nv": grant} if host.is_wsl else {"nv": grant, "mounts": mounts}
        return Offer(engine="Apptainer", ways=found)

    def arguments(self, grant: Grant) -> list[str]:
        return _flags(Options(args=["--nv"] if grant.way == "nv" else [], env=grant.env, mounts=grant.mounts))

    def image(self, name: str) -> Image | None:
        return Image(name=name, reference=os.path.abspath(name)) if is_image(name) else None

    def run_in(
        self, image: Image, argv: Sequence[str], options: Options, *, stdin: str | None = None, timeout: float = 60
    ) -> ChildResult:
        return run_child([self.program, "exec", *_flags(options), image.reference, *argv], timeout, stdin=stdin)

    def job_command(self, image: Image, argv: Sequence[str], options: Options, *, terminal: bool) -> list[str]:
        return [self.program, "exec" if argv else "run", *_flags(options), image.reference, *argv]


def is_image(path: str) -> bool:
    return (path.endswith((".sif", ".simg")) and os.path.isfile(path)) or os.path.isdir(f"{path}/.singularity.d")


def _flags(options: Options) -> list[str]:
    words = list(options.args)
    # Apptainer has a shell evaluate these values. Releases before 1.1 lack the flag, so it is given only where needed.
    if any(set(value) & set('$`"\\') for value in options.env.values()):
        words.append("--no-eval")
    for mount in options.mounts:
        words += ["--mount", bind_fields(mount)]
    for name, value in options.env.items():
        setting = f"{name}={value}"  # It is read as CSV if it has two equals signs, and else loses its outer quotes.
        words += ["--env", csv_line([setting, setting]) if setting.count("=") > 1 or '"' in setting else setting]
    if options.workdir:
        words += ["--pwd", options.workdir]
    return words
