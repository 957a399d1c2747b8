"""Images, and what a container is given so that it has the GPU."""

from typing import Literal

from msgspec import Struct

from ongpu._model.finding import Finding

Way = Literal["gpus", "cdi", "runtime", "mounts", "nv"]
WAYS: dict[Way, str] = {
    "gpus": "--gpus",
    "cdi": "CDI",
    "runtime": "NVIDIA's runtime",
    "mounts": "plain mounts",
    "nv": "--nv",
}


class Image(Struct, kw_only=True):
    """A local image's configuration."""

    name: str  # As the user gave it.
    reference: str  # What starts exactly this image, and can pull no other.
    env: dict[str, str] = {}
    arch: str = ""  # As engines spell it: amd64.


class Mount(Struct, frozen=True, kw_only=True):
    source: str
    target: str
    read_only: bool = True


class Options(Struct, kw_only=True):
    """How a container is started, in no engine's words."""

    args: list[str] = []  # But for these, which the engine gets as they are.
    env: dict[str, str] = {}
    inherited: list[str] = []  # Variables that are passed on by name, which keeps secrets off the command line.
    mounts: list[Mount] = []
    workdir: str | None = None


class Grant(Struct, kw_only=True):
    """What gives a container the GPU, in no engine's words. An empty one gives nothing."""

    way: Way | None = None
    gpus: list[str] = []  # Those that the way itself selects. Empty for all.
    devices: list[str] = []  # Device nodes, or CDI's names.
    mounts: list[Mount] = []
    env: dict[str, str] = {}
    groups: list[str] = []
    unlabelled: bool = False  # SELinux would keep a labelled container from the devices.


class Arguments(Struct, kw_only=True):
    """What `container args` says."""

    engine: str  # With its version, and what stands behind it.
    way: Way | None
    args: list[str]
    text: str  # The same, to paste or substitute.
    passed_over: dict[Way, str] = {}  # The ways that would be better, and why they do not work here.
    findings: list[Finding] = []


class Launch(Struct, kw_only=True):
    """What `container run` starts, and whether it may."""

    image: str
    engine: str
    way: Way | None
    argv: list[str]
    verdict: Literal["arrived", "refused", "unchecked"]
    gpus: list[str] = []  # As CUDA lists them inside.
    findings: list[Finding] = []
    exit_code: int | None = None
