"""The ways to give a container the GPU. Each returns a grant, or the reason why it does not work on that host."""

import re

from msgspec.structs import replace

from ongpu._containers.engines.engine import EngineHost
from ongpu._diagnose import cdi
from ongpu._model.container import Grant, Mount

# Every distribution's loader searches one of these by itself, so the image's LD_LIBRARY_PATH can stay as it is.
_LIBRARY_FOLDERS = ("/usr/lib", "/usr/lib64")
_SHARED_NODES = r"/dev/(nvidiactl|nvidia-uvm(-tools)?|dxg)"
_WSL_DRIVERS = "/usr/lib/wsl/drivers"


def selecting(gpus: list[str]) -> dict[str, str]:
    """For a container that gets every GPU, the variables that make CUDA list only these."""
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}


def by_hook(host: EngineHost) -> Grant:
    if host.is_wsl:  # It has one device node for all GPUs.
        return Grant(way="gpus", env=selecting(host.wanted))
    return Grant(way="gpus", gpus=host.wanted)


def by_runtime(host: EngineHost) -> Grant:
    hook = by_hook(host)
    env = {"NVIDIA_VISIBLE_DEVICES": ",".join(hook.gpus) or "all", "NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}
    return Grant(way="runtime", env=env | hook.env)


def by_cdi(host: EngineHost, engine: str) -> Grant | str:
    named, env = (["all"], selecting(host.wanted)) if host.is_wsl else (host.wanted or ["all"], {})
    if not host.is_described:
        spec = cdi.spec_in_use(engine, host.engines)
        if spec is None:
            return "; ".join(cdi.too_new(engine, host.engines)) or f"there is no spec for {cdi.KIND}"
        if faults := cdi.staleness(spec, host.snapshot) or cdi.clashes(spec, host.engines):
            return faults[0]
        named = [f"gpu{name}" if f"gpu{name}" in spec.devices else name for name in named]  # As early toolkits do.
        if absent := [name for name in named if name not in spec.devices and not name.startswith(("GPU-", "MIG-"))]:
            return f"{spec.path} has no device {absent[0]}"
    return Grant(way="cdi", devices=[f"{cdi.KIND}={name}" for name in named], env=env, unlabelled=host.engines.selinux)


def by_mounts(host: EngineHost) -> Grant | str:
    """The device nodes and the driver's own files, which is all that the toolkit adds for computing."""
    files = host.engines.driver_files
    if host.is_described:
        return "the driver's files on a described machine are not known"
    if host.is_jetson:
        return "a Jetson's driver has many more files than ongpu knows"
    if not files:
        return "no copy of the driver's libcuda.so.1 is known"
    if hidden := [path for path in files.values() if not path.startswith("/") or "<" in path]:
        return f"the snapshot hides where {hidden[0]} is"
    mounts = []
    for name, path in files.items():
        folders = _LIBRARY_FOLDERS if name.startswith("lib") else ("/usr/bin",)
        mounts += [Mount(source=path, target=f"{folder}/{name}") for folder in folders]
    if host.is_wsl:
        mounts.append(Mount(source=_WSL_DRIVERS, target=_WSL_DRIVERS))
    return replace(_nodes(host), mounts=mounts, unlabelled=host.engines.selinux)


def _nodes(host: EngineHost) -> Grant:
    """The device nodes of the wanted GPUs. nvidia-smi's number for a GPU need not be that of its node."""
    driver = host.snapshot.driver
    gpus = driver.nvml.value.devices if driver.nvml.value else []
    paths = [node.path for node in driver.device_nodes.value or ()]
    shared = [path for path in paths if re.fullmatch(_SHARED_NODES, path)]
    if any(gpu.mig_instances for gpu in gpus):
        shared.append("/dev/nvidia-caps")
    every = [path for path in paths if re.fullmatch(r"/dev/nvidia[0-9]+", path)]
    node_of = {str(gpu.index): f"/dev/nvidia{gpu.minor}" for gpu in gpus}
    own = [node_of.get(name, "") for name in host.wanted]
    if own and set(own) <= set(every):
        return Grant(way="mounts", devices=[*own, *shared])
    return Grant(way="mounts", devices=[*every, *shared], env=selecting(host.wanted))
