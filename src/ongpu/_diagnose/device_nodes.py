"""Whether a node under /dev is the device that its name promises."""

from ongpu._model.snapshot import DeviceNode

_MEMORY_DEVICES = 1  # The major number of /dev/null and /dev/zero.


def node_fault(node: DeviceNode) -> str | None:
    if node.major is None:
        return f"{node.path} is not a device"
    if node.major == _MEMORY_DEVICES:
        remark = ", which is /dev/null" if node.minor == 3 else ""
        return f"{node.path} is device {node.major}:{node.minor}{remark}"
    if node.expected_major not in (None, node.major):
        return f"{node.path} has the major number {node.major}, and the driver's is {node.expected_major}"
    return None
