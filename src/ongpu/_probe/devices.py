"""What the kernel driver shows of itself: its GPUs, device nodes and log, and the Fabric Manager beside it."""

import os
import re
import stat
from typing import Dict, Iterator, Optional

from .child import own_python, run_child
from .facts import Json, Tree, absent, fields_of, number_of, present, unknown

_GPUS = "/proc/driver/nvidia/gpus"
_PRINT_FILES = "import sys\nfor path in sys.argv[1:]: sys.stdout.buffer.write(open(path, 'rb').read(4096) + b'\\0')"
# A node's names in /proc/devices. Before driver 545, one entry called nvidia-frontend stood for the first three.
_REGISTERED_AS = {
    "nvidia": ("nvidia", "nvidia-frontend"),
    "nvidiactl": ("nvidiactl", "nvidia-frontend", "nvidia"),
    "nvidia-modeset": ("nvidia-modeset", "nvidia-frontend", "nvidia"),
    "nvidia-uvm-tools": ("nvidia-uvm",),
    "nvidia-nvswitchctl": ("nvidia-nvswitch",),
}
_OTHER_NODES = ("dxg", "nvmap")  # Those of WSL and of a Jetson.
_COMPLAINT = r"NVRM|^nvidia.*(?:fail|error|Unknown symbol|disagrees)|unsigned module|module with un\w+ (?:key|crypto)"
_ROUTINE = r"NVRM: loading|Serial Number|GPU at PCI|tainting kernel|Persistence mode|FBHUB Interrupt"
_LOG_LINES = 20


def read_proc_gpus(tree: Tree, timeout: float) -> Json:
    """The GPUs in /proc. A child reads them, because these files take the driver's lock, and so hang when it does."""
    addresses = tree.names(_GPUS)
    if not addresses:
        return absent(f"there is no {_GPUS}") if addresses is None else present([])
    files = [tree.path(f"{_GPUS}/{address}/information") for address in addresses]
    child = run_child([*own_python(os.environ), "-I", "-S", "-c", _PRINT_FILES, *files], timeout)
    if child.status != 0:
        return unknown(f"reading {_GPUS} {child.ending}")
    gpus = []
    for address, text in zip(addresses, child.stdout.split("\0")):  # noqa: B905 - Python 3.6 has no `strict`
        fields = fields_of(text)
        name = fields.get("Model", "")
        gpus.append(
            {
                "address": fields.get("Bus Location", address).lower(),  # Old drivers number the folders.
                "name": name if name.isprintable() else "",
                "minor": number_of(fields.get("Device Minor")),
            }
        )
    return present(gpus)


def read_device_nodes(tree: Tree) -> Json:
    names = tree.names("/dev")
    if names is None:
        return unknown("/dev cannot be listed")
    character_devices = (tree.read("/proc/devices") or "").partition("Block devices")[0]
    majors = {name: int(major) for major, name in re.findall(r"([0-9]+) (nvidia\S*)", character_devices)}
    nodes = (_node(tree, name, majors) for name in names if name.startswith("nvidia") or name in _OTHER_NODES)
    return present([node for node in nodes if node])


def read_fabric_manager(tree: Tree, in_container: bool) -> Json:
    pids = [name for name in tree.names("/proc") or () if name.isdecimal()]
    if any((tree.read(f"/proc/{pid}/comm", 32) or "").startswith("nv-fabricmanage") for pid in pids):
        return present(True)
    return unknown("the host's processes are not visible here") if in_container or "1" not in pids else present(False)


def read_kernel_log(tree: Tree) -> Json:
    complaint, routine = re.compile(_COMPLAINT), re.compile(_ROUTINE)
    try:
        lines = [line[:300] for line in _kernel_messages(tree) if complaint.search(line) and not routine.search(line)]
    except OSError as error:
        return unknown(f"/dev/kmsg: {error.strerror}")
    return present(list(dict.fromkeys(reversed(lines)))[:_LOG_LINES][::-1])


def _kernel_messages(tree: Tree) -> Iterator[str]:
    """The messages that might concern the driver. Each read gives one record: "priority,number,time,flags;text"."""
    descriptor = os.open(tree.path("/dev/kmsg"), os.O_RDONLY | os.O_NONBLOCK)
    try:
        for _ in range(100_000):
            try:
                records = os.read(descriptor, 1 << 16)
            except BrokenPipeError:  # That record was overwritten meanwhile.
                continue
            except BlockingIOError:
                return
            if not records:
                return
            if b"NVRM" in records or b"nvidia" in records or b"module" in records:
                yield from (line.partition(";")[2] for line in records.decode(errors="replace").splitlines())
    finally:
        os.close(descriptor)


def _node(tree: Tree, name: str, majors: Dict[str, int]) -> Optional[Json]:
    path = f"/dev/{name}"
    try:
        status = os.stat(tree.path(path))
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode) and "-caps" in name:
        return None
    kind = name.rstrip("0123456789")
    registered = [entry for entry in _REGISTERED_AS.get(kind, (kind,)) if entry in majors]
    is_device = stat.S_ISCHR(status.st_mode)
    return {
        "path": path,
        "major": os.major(status.st_rdev) if is_device else None,
        "minor": os.minor(status.st_rdev) if is_device else None,
        "expected_major": majors[registered[0]] if registered else None,
        "mode": f"{stat.S_IMODE(status.st_mode):04o}",
        "group": tree.group(status.st_gid)[0],
        "accessible": os.access(tree.path(path), os.R_OK | os.W_OK),  # This asks the device cgroup too.
    }
