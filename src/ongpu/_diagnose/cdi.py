"""Which of NVIDIA's CDI specs an engine uses, and what is wrong with it."""

import posixpath

from ongpu._model.snapshot import CdiSpec, Engines, Snapshot
from ongpu._model.versions import version_key

KIND = "nvidia.com/gpu"
# A version of the format, and the release before which an engine cannot read it or a later one. podman 4.3 was tried,
# and its 4.1, 4.2 and 5.1 are from public reports. Its 4.4 is only a lower bound, and Docker's 26.1 is unconfirmed.
_READ_FROM = {
    "podman": {"0.1": "4.1", "0.4": "4.2", "0.5": "4.3", "0.6": "4.4", "0.7": "5.1"},
    "docker": {"0.1": "25.0", "0.7": "26.1"},
}


def release_needed(spec: CdiSpec, engine: str, engines: Engines) -> str | None:
    """None if the installed release may read it."""
    installed, written = engines.versions.get(engine), version_key(spec.version) or (0, 1)
    needs = [release for form, release in _READ_FROM[engine].items() if version_key(form) <= written]
    return needs[-1] if installed and needs and version_key(installed) < version_key(needs[-1]) else None


def reads_usual(engine: str, engines: Engines) -> bool:
    """Whether it reads the oldest format that today's toolkit can be made to write."""
    return release_needed(CdiSpec(path="", version="0.5.0"), engine, engines) is None


def spec_in_use(engine: str, engines: Engines) -> CdiSpec | None:
    """An engine passes in silence over a spec that it cannot read."""
    return next((spec for spec in reversed(engines.cdi_specs) if not release_needed(spec, engine, engines)), None)


def too_new(engine: str, engines: Engines) -> list[str]:
    """Evidence that there are specs, and that the engine reads none."""
    if spec_in_use(engine, engines):
        return []
    return [
        f"{spec.path} has cdiVersion {spec.version}, which {engine} {engines.versions[engine]} cannot read"
        for spec in engines.cdi_specs
    ]


def staleness(spec: CdiSpec, snapshot: Snapshot) -> list[str]:
    """Evidence that it describes the machine as it once was."""
    if spec.missing:
        return [f"{spec.path} names {file}, which is gone" for file in spec.missing]
    running = snapshot.driver.version.value
    if spec.driver and running and snapshot.system.os == "linux" and version_key(spec.driver) != version_key(running):
        return [f"{spec.path} is for driver {spec.driver}, and {running} runs"]
    return []


def clashes(spec: CdiSpec, engines: Engines) -> list[str]:
    """Evidence that another spec in its folder names the same devices, which then count as unknown."""
    evidence = []
    for rival in engines.cdi_specs:
        is_beside = rival is not spec and posixpath.dirname(rival.path) == posixpath.dirname(spec.path)
        if is_beside and set(rival.devices) & set(spec.devices):
            evidence.append(f"{rival.path} and {spec.path} name the same devices")
    return evidence
