"""NVIDIA's kernel module: the one that runs, the ones on disk, and what blocks them."""

import os
import posixpath
import re
from typing import Any, Dict, Iterator, List, Optional, Tuple

from .child import run_child
from .facts import Json, Tree, absent, fields_of, number_of, present, unknown

DRIVER_VERSION = r"[0-9]{2,4}\.[0-9]{1,3}(?:\.[0-9]{1,3})?"
# Distributions rename the module: nvidia-current, nvidia_352_updates, nvidia-legacy-390xx.
_MODULE_FILE = r"/nvidia(?:[-_](?:current|open|legacy|tesla|updates|[0-9]+x*))*\.ko(?:\.[a-z]+)?(?=:)"
_SIGNATURE = b"~Module signature appended~\n"
_MODULE_LIMIT = 256 << 20
_MODPROBE_FOLDERS = ("/lib/modprobe.d", "/usr/lib/modprobe.d", "/run/modprobe.d", "/etc/modprobe.d")


def read_loaded(tree: Tree) -> Json:
    text = tree.read("/proc/modules")
    if text is None:
        return unknown("/proc/modules cannot be read")
    return present(sorted(name for name in (line.partition(" ")[0] for line in text.splitlines()) if _matters(name)))


def read_running(tree: Tree) -> Json:
    banner = (tree.read("/proc/driver/nvidia/version") or "").partition("\n")[0]
    version = re.search(rf"\s({DRIVER_VERSION})\s", f"{banner} {tree.read('/sys/module/nvidia/version')} ")
    if not version:
        if banner or tree.exists("/sys/module/nvidia") or not tree.exists("/proc/modules"):
            return unknown("the kernel does not show the module's version")
        return absent("no nvidia module is loaded")
    taint = tree.read("/sys/module/nvidia/taint")
    checks_signatures = taint is not None and tree.exists("/sys/module/module/parameters/sig_enforce")
    return present(
        {
            "version": version.group(1),
            "flavour": ("open" if "Open Kernel" in banner else "proprietary") if banner else None,
            "signed": "E" not in (taint or "") if checks_signatures else None,
        }
    )


def read_installed(tree: Tree, release: str, running: Json) -> Json:
    if not tree.exists(f"/lib/modules/{release}/modules.dep"):
        return unknown("the running kernel's modules are not visible here")
    path = _module_file(tree, release)
    if not path:
        return absent("the running kernel has no nvidia module on disk")
    if not tree.exists(path):
        return absent(f"{path} is listed but missing")
    if "value" in running and _unchanged_since_boot(tree, path):
        return running  # Which saves unpacking tens of megabytes.
    module = _describe_packed_by_modinfo(tree.path(path)) if path.endswith(".zst") else _describe(tree.path(path))
    return present(module) if module else unknown(f"the version of {path} cannot be read")


def read_other_kernels(tree: Tree, release: str) -> List[str]:
    return [name for name in tree.names("/lib/modules") or () if name != release and _module_file(tree, name)]


def read_blacklisted(tree: Tree) -> Json:
    # Of two files with one name, modprobe reads only the one in the later folder.
    files = {posixpath.basename(path): path for folder in _MODPROBE_FOLDERS for path in tree.glob(f"{folder}/*.conf")}
    blocked: Dict[str, str] = {}
    for name, source in _blocks(tree, [files[name] for name in sorted(files)]):
        module = name.replace("-", "_")
        if _matters(module):
            blocked.setdefault(module, source)
    return present(blocked)


def _blocks(tree: Tree, files: List[str]) -> Iterator[Tuple[str, str]]:
    for path in files:
        for line in tree.lines(path):
            words = line.partition("#")[0].split()
            if len(words) < 2:
                continue
            rule = (words[0], *(posixpath.basename(word) for word in words[2:]))
            if rule in (("blacklist",), ("alias", "off"), ("install", "false"), ("install", "true")):
                yield words[1], path
    for names in re.findall(r"(?:modprobe\.|module_)blacklist=(\S+)", tree.read("/proc/cmdline") or ""):
        yield from ((name, "/proc/cmdline") for name in names.split(","))


def _matters(module: str) -> bool:
    if module.startswith(("nvidiafb", "nvidia_wmi")):  # The kernel's own, which nearly every system blocks or loads.
        return False
    return module.startswith("nvidia") or module in ("nouveau", "bbswitch", "vfio_pci")


def _module_file(tree: Tree, release: str) -> Optional[str]:
    listing = tree.read(f"/lib/modules/{release}/modules.dep") or ""
    match = re.search(_MODULE_FILE, listing)
    if not match:
        return None
    return posixpath.join(f"/lib/modules/{release}", listing[listing.rfind("\n", 0, match.start()) + 1 : match.end()])


def _unchanged_since_boot(tree: Tree, path: str) -> bool:
    booted = number_of(tree.fields("/proc/stat", " ", 1 << 20).get("btime"))
    return booted is not None and os.stat(tree.path(path)).st_ctime < booted


def _describe(path: str) -> Optional[Json]:
    data = _unpacked(path)
    version = re.search(rf"version=(?<=\0version=)({DRIVER_VERSION})\0".encode(), data)
    if not version:
        return None
    flavour = "open" if b"license=Dual MIT/GPL\0" in data else "proprietary"
    return {"version": version.group(1).decode(), "flavour": flavour, "signed": data.endswith(_SIGNATURE)}


def _unpacked(path: str) -> bytes:
    try:
        import gzip
        import lzma
        import zlib
    except ImportError:  # Pythons are sometimes built without them.
        return b""
    try:
        openers: Dict[str, Any] = {".xz": lzma.LZMAFile, ".gz": gzip.GzipFile}
        with openers.get(os.path.splitext(path)[1], open)(path, "rb") as file:
            return bytes(file.read(_MODULE_LIMIT))
    except (OSError, EOFError, lzma.LZMAError, zlib.error):
        return b""


def _describe_packed_by_modinfo(path: str) -> Optional[Json]:
    fields = fields_of(run_child(["modinfo", path], 2, {"PATH": "/usr/sbin:/sbin:/usr/bin"}).stdout)
    if not re.fullmatch(DRIVER_VERSION, fields.get("version", "")):
        return None
    flavour = "open" if "GPL" in fields.get("license", "") else "proprietary"
    return {"version": fields["version"], "flavour": flavour, "signed": "sig_id" in fields or "signer" in fields}
