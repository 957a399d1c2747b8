"""How a Compose service is started: with the GPU, and with enough shared memory."""

import re
from collections.abc import Iterator, Mapping

from ongpu._containers.analysis.contents import found_at
from ongpu._containers.files.compose import YamlValue
from ongpu._containers.files.source import UNKNOWN, Word
from ongpu._model.finding import Finding

_ENOUGH_SHARED_MEMORY = 256 << 20
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_CAPABILITIES = {"gpu", "nvidia", "compute", "compat32", "graphics", "utility", "video", "display", "all", UNKNOWN}
NO_ACCESS = "container-no-gpu-access"
RESERVE = "Add the lines that `ongpu container args --for compose` prints to the service."


def _requests(service: YamlValue) -> list[YamlValue]:
    return [*service.get("deploy", "resources", "reservations", "devices").items, *service.get("gpus").items]


def _sources(service: YamlValue, key: str) -> list[str]:
    """The host's side of its devices or volumes."""
    return [entry.text or entry.get("source").text or "" for entry in service.get(key).items]


def asks_for_gpu(service: YamlValue) -> bool:
    """Whether it asks in any of the ways that engines have had, rightly spelled or not."""
    devices = _sources(service, "devices")
    swarm = service.get("deploy", "resources", "reservations", "generic_resources").items
    runtime = service.get("runtime").text or ""
    return bool(
        _requests(service)
        or service.get("gpus").text
        or any("nvidia" in name or name == UNKNOWN for name in (runtime, *devices))
        or any("gpu" in (entry.get("discrete_resource_spec", "kind").text or "").lower() for entry in swarm)
    )


def service_findings(name: str, service: YamlValue, *, names_gpus: bool, uses_loaders: bool) -> Iterator[Finding]:
    """Judge how it is started. With `names_gpus`, the image or the service may set NVIDIA_VISIBLE_DEVICES."""
    here = Word.given(name, service.place)
    if not asks_for_gpu(service):
        why = "It starts without one, unless NVIDIA's runtime is the engine's default."
        yield found_at(here, NO_ACCESS, f"The service {name} reserves no GPU", why, fix=RESERVE)
    elif service.get("runtime").text == "nvidia" and not (names_gpus or _requests(service)):
        summary = f"The service {name} has NVIDIA's runtime, and names no GPU for it"
        fix = "Set NVIDIA_VISIBLE_DEVICES=all and NVIDIA_DRIVER_CAPABILITIES=compute,utility in its environment."
        yield found_at(here, NO_ACCESS, summary, fix=fix, confidence="likely")
    elif _has_only_nodes(service):
        summary = f"The service {name} gets the GPU's device nodes, and not the driver's libraries"
        yield found_at(here, NO_ACCESS, summary, fix=RESERVE, confidence="likely")
    for request in _requests(service):
        if fault := _request_fault(request, implies_gpu=request in service.get("gpus").items):
            where = Word.given(name, request.place)
            yield found_at(where, NO_ACCESS, f"The GPU reservation of {name} {fault}", fix=RESERVE)
    size = _shared_memory(service)
    if size is not None and size < _ENOUGH_SHARED_MEMORY:
        yield found_at(
            here,
            "container-shm-too-small",
            f"The service {name} has {size >> 20} MiB of shared memory, too little for data loaders and NCCL",
            fix="Add `shm_size: 8g` to the service.",
            severity="warning" if uses_loaders else "note",
            confidence="likely",
        )


def numbering_findings(name: str, service: YamlValue, settings: Mapping[str, Word]) -> Iterator[Finding]:
    """A GPU number that it lacks: a container's GPUs are numbered from 0, whichever they are on the host."""
    setting = settings.get("CUDA_VISIBLE_DEVICES")
    first = re.match(r"\w+=(\d{1,4})\b", setting.value) if setting else None
    count = _gpu_count(service)
    if setting and first and count and count <= int(first[1]):
        summary = f"The service {name} asks for GPU {first[1]}, and gets {count}, numbered from 0"
        yield found_at(setting, "gpu-index-out-of-range", summary, fix="Remove this setting.")


def _gpu_count(service: YamlValue) -> int | None:
    """How many GPUs it reserves. None where the file does not tell."""
    if service.get("privileged").text:
        return None
    total = 0
    for request in _requests(service):
        ids = [entry.text or "" for entry in request.get("device_ids").items]
        count = request.get("count").text or str(len(ids))
        if not re.fullmatch(r"[1-9]\d{0,3}", count) or re.search(f"all|,|{UNKNOWN}", " ".join(ids)):
            return None
        total += int(count)
    return total


def _has_only_nodes(service: YamlValue) -> bool:
    if _requests(service) or {"gpus", "runtime", "volumes_from"} & service.fields.keys():
        return False
    devices, volumes = " ".join(_sources(service, "devices")), " ".join(_sources(service, "volumes"))
    may_bring_driver = re.search(rf"nvidia\.com/|{UNKNOWN}", devices) or re.search(
        f"nvidia|cuda|/lib|{UNKNOWN}", volumes
    )
    return "/dev/nvidia" in devices and not may_bring_driver


def _request_fault(request: YamlValue, *, implies_gpu: bool) -> str | None:
    capabilities = {entry.text for entry in request.get("capabilities").items} | ({"gpu"} if implies_gpu else set())
    if (driver := request.get("driver").text or "nvidia") not in ("nvidia", "cdi") and UNKNOWN not in driver:
        return "names another `driver` than nvidia"
    if not capabilities:
        return "lacks `capabilities: [gpu]`, without which Compose refuses it"
    if driver == "nvidia" and not capabilities <= _CAPABILITIES:
        return "has `capabilities` that NVIDIA's driver does not know: write [gpu]"
    if request.get("count").text and request.get("device_ids").items:
        return "has both `count` and `device_ids`, which Compose refuses"
    if request.get("count").text == "0":
        return "is for no GPU: its `count` is 0"
    if capabilities & {"utility", "video", "graphics", "display"} and not capabilities & {"compute", "all", UNKNOWN}:
        return "names the driver's capabilities, and leaves out `compute`"
    return None


def _shared_memory(service: YamlValue) -> int | None:
    """Its shared memory in bytes. None when that is another's, or is not known."""
    mounts = [*service.get("volumes").items, *service.get("tmpfs").items, service.get("tmpfs")]
    is_mounted = any("/dev/shm" in (entry.text or entry.get("target").text or "") for entry in mounts)
    if is_mounted or service.get("ipc").text not in (None, "private", "shareable"):
        return None
    size = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([kmgt]?)i?b?", (service.get("shm_size").text or "64m").lower())
    return int(float(size[1]) * _UNITS[size[2]]) if size else None
