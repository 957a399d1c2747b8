"""What runs inside an image, under the lent Python. It reads a request on stdin, and answers on a line of stdout."""

import os
import re
import shutil
import sys
from typing import Literal

import msgspec

from ongpu._collect.snapshot import take_snapshot
from ongpu._model.errors import InputError, OngpuError
from ongpu._model.fact import Fact, absent, present, unknown
from ongpu._model.proof import TIME_LIMIT, Verification
from ongpu._model.snapshot import Gpu, Machine, Snapshot
from ongpu._probe import loader
from ongpu._probe.child import LENT, run_child
from ongpu._probe.facts import Tree
from ongpu._system.progress import silent

MARKER = "ongpu-answer "


class Request(msgspec.Struct, kw_only=True):
    job: Literal["machine", "environment", "verify"]  # Each takes in the one before.
    host_gpus: list[Gpu] = []
    python: str | None = None
    frameworks: list[str] = []
    or_cpu: bool = False
    timeout: float = TIME_LIMIT


class Answer(msgspec.Struct, kw_only=True):
    snapshot: Snapshot | None = None
    verification: Verification | None = None
    refusal: tuple[str, str] | None = None  # The message and next step of an InputError.
    is_on_musl: bool = False


def main() -> None:
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=Request)
    os.environ["ONGPU_CACHE_DIR"] = os.devnull  # Nothing is kept, and Apptainer's home is the user's own.
    try:
        answer = _answer(request)
    except OngpuError as error:
        answer = Answer(refusal=(error.message, error.next_step))
    print(f"\n{MARKER}{msgspec.json.encode(answer).decode()}")


def knowing_host(snapshot: Snapshot, host_gpus: list[Gpu]) -> Snapshot:
    """A container that sees no GPU, even on the bus, is still on a host that has one."""
    unseen = [msgspec.structs.replace(gpu, visible=False) for gpu in host_gpus]
    return msgspec.structs.replace(snapshot, gpus=snapshot.gpus or unseen)


def _answer(request: Request) -> Answer:
    # The image's own Python, where it is fit to, loads the driver exactly as the image's programs will.
    own = shutil.which("python3")
    if own and run_child([own, "-I", "-S", "-c", "import ctypes; f''"], 10).status == 0:
        sys.executable = os.path.abspath(own)
    snapshot = knowing_host(take_snapshot(), request.host_gpus)
    snapshot.system.glibc = _glibc()
    # The lent Python brings a glibc, so that it can load the driver says nothing for such an image.
    is_shown_to_load = not sys.executable.startswith(LENT) and snapshot.driver.cuda.value
    if snapshot.system.glibc.is_absent and not is_shown_to_load:
        return Answer(is_on_musl=True)
    if request.job == "verify":
        return Answer(verification=_verify(request, snapshot))
    if request.job == "environment":
        from ongpu._jobs.doctor import environment_fact

        snapshot.environment = environment_fact(request.python)
        if snapshot.environment.value is None and not (own or shutil.which("python")):
            snapshot.environment = unknown("the image has no Python on its PATH")
    return Answer(snapshot=snapshot)


def _verify(request: Request, snapshot: Snapshot) -> Verification:
    from ongpu._collect.interpreters import find_interpreter
    from ongpu._jobs.verify import verify
    from ongpu._prove.packages import named

    try:
        interpreter = find_interpreter(request.python)
    except InputError:
        if request.python is not None or named(request.frameworks):
            raise
        interpreter = None
    return verify(
        interpreter,
        request.frameworks,
        or_cpu=request.or_cpu,
        machine=Machine(name="the container", snapshot=snapshot, is_here=True),
        timeout=request.timeout,
        progress=silent,
    )


def _glibc() -> Fact[str]:
    """The image's, where this process has the host's."""
    for hit in loader.search("libc.so.6", os.environ)[:1]:
        if banner := re.search(rb"release version ([0-9]+\.[0-9]+)", Tree().read_bytes(hit["path"]) or b""):
            return present(banner[1].decode())
    return absent("the C library is musl") if Tree().glob("/lib/ld-musl-*") else unknown("no C library was found")
