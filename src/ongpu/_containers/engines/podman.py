"""podman. Its --gpus is never used: up to version 4 it is accepted and does nothing, and later it only means CDI."""

from msgspec.structs import replace

from ongpu._containers.engines import ways
from ongpu._containers.engines.engine import EngineHost, Offer, Ways
from ongpu._containers.engines.oci import OciRunner
from ongpu._model.container import Grant


class Podman(OciRunner):
    name = "podman"

    def offer(self, host: EngineHost) -> Offer:
        found: Ways = {"cdi": ways.by_cdi(host, "podman"), "mounts": ways.by_mounts(host)}
        if _needs_own_groups(host):
            grants = {way: grant for way, grant in found.items() if isinstance(grant, Grant)}
            found |= {way: replace(grant, groups=["keep-groups"]) for way, grant in grants.items()}
        return Offer(engine=f"podman {host.engines.versions.get('podman', '')}".strip(), ways=found)


def _needs_own_groups(host: EngineHost) -> bool:
    """A rootless container loses the user's groups, and some distributions open the GPU only to `video`."""
    nodes = host.snapshot.driver.device_nodes.value or ()
    return not host.snapshot.system.is_root and any(node.mode == "0660" for node in nodes)
