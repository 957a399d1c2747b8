"""How a Compose service is started: with the GPU, and with enough shared memory."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ongpu._containers.analysis.contents import ImageContents, found_at
from ongpu._containers.files.compose import YamlValue, service_settings
from ongpu._containers.files.dockerfile import BuildStage
from ongpu._containers.files.source import UNKNOWN, Word
from ongpu._model.finding import Finding, Severity
from ongpu._packages.images import image_rules

_ENOUGH_SHARED_MEMORY = 256 << 20
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_CAPABILITIES = {"gpu", "nvidia", "compute", "compat32", "graphics", "utility", "video", "display", "all", UNKNOWN}
NO_ACCESS = "container-no-gpu-access"
RESERVE = "Add the lines that `ongpu container args --for compose` prints to the service."


class Service(NamedTuple):
    name: str
    keys: YamlValue
    contents: ImageContents
    stage: BuildStage | None  # Set when its image is built.

    @property
    def asks_for_gpu(self) -> bool:
        """Whether it asks in any of the ways that engines have had, rightly spelled or not."""
        keys = self.keys
        swarm = keys.get("deploy", "resources", "reservations", "generic_resources").items
        names = [keys.get("runtime").text or "", *_sources(keys, "devices")]
        return bool(
            _requests(keys)
            or keys.get("gpus").text
            or any("nvidia" in name or name == UNKNOWN for name in names)
            or any("gpu" in (entry.get("discrete_resource_spec", "kind").text or "").lower() for entry in swarm)
        )

    def settings(self) -> dict[str, Word]:
        """The variables that its containers start with."""
        inherited = {}
        if self.stage:
            has_own_start = {"command", "entrypoint"} & self.keys.fields.keys()
            inherited = self.stage.settings if has_own_start else self.stage.job_settings
        return inherited | service_settings(self.keys)

    def start_findings(self, settings: Mapping[str, Word]) -> Iterator[Finding]:
        name, keys = self.name, self.keys
        here, is_plain = Word.given(name, keys.place), self.contents.image.kind == "plain"
        may_name_gpus = "NVIDIA_VISIBLE_DEVICES" in settings or "env_file" in keys.fields or not is_plain
        if not self.asks_for_gpu:
            why = "It starts without one, unless NVIDIA's runtime is the engine's default."
            yield found_at(here, NO_ACCESS, f"The service {name} reserves no GPU", why, fix=RESERVE)
        elif keys.get("runtime").text == "nvidia" and not (may_name_gpus or _requests(keys)):
            summary = f"The service {name} has NVIDIA's runtime, and names no GPU for it"
            fix = "Set NVIDIA_VISIBLE_DEVICES=all and NVIDIA_DRIVER_CAPABILITIES=compute,utility in its environment."
            yield found_at(here, NO_ACCESS, summary, fix=fix, confidence="likely")
        elif _has_only_nodes(keys):
            summary = f"The service {name} gets the GPU's device nodes, and not the driver's libraries"
            yield found_at(here, NO_ACCESS, summary, fix=RESERVE, confidence="likely")
        for request in _requests(keys):
            if fault := _request_fault(request, implies_gpu=request in keys.get("gpus").items):
                where = Word.given(name, request.place)
                yield found_at(where, NO_ACCESS, f"The GPU reservation of {name} {fault}", fix=RESERVE)
        size = _shared_memory(keys)
        if size is not None and size < _ENOUGH_SHARED_MEMORY:
            summary = f"The service {name} has {size >> 20} MiB of shared memory, too little for data loaders and NCCL"
            fix = "Add `shm_size: 8g` to the service."
            severity: Severity = "warning" if _may_use_loaders(self.contents) else "note"
            yield found_at(here, "container-shm-too-small", summary, fix=fix, severity=severity, confidence="likely")
        # A container's GPUs are numbered from 0, whichever they are on the host.
        visible, count = settings.get("CUDA_VISIBLE_DEVICES"), _gpu_count(keys)
        first = re.match(r"\w+=(\d{1,4})\b", visible.value) if visible else None
        if visible and first and count and count <= int(first[1]):
            summary = f"The service {name} asks for GPU {first[1]}, and gets {count}, numbered from 0"
            yield found_at(visible, "gpu-index-out-of-range", summary, fix="Remove this setting.")


def _requests(service: YamlValue) -> list[YamlValue]:
    return [*service.get("deploy", "resources", "reservations", "devices").items, *service.get("gpus").items]


def _sources(service: YamlValue, key: str) -> list[str]:
    """The host's side of its devices or volumes."""
    return [entry.text or entry.get("source").text or "" for entry in service.get(key).items]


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
    has_cdi = re.search(rf"nvidia\.com/|{UNKNOWN}", devices)
    return "/dev/nvidia" in devices and not (has_cdi or re.search(f"nvidia|cuda|/lib|{UNKNOWN}", volumes))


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


def _may_use_loaders(contents: ImageContents) -> bool:
    """Whether it may hold data loaders, which pass their batches through shared memory."""
    if contents.parts:
        return any(part.rules.needs_shared_memory for part in contents.parts)
    patterns = [rules.images_built_on_it for rules in image_rules().values() if rules.needs_shared_memory]
    is_named_so = any(re.search(pattern, contents.base.value) for pattern in patterns if pattern)
    return contents.image.kind != "unknown" or is_named_so
