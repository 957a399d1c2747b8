"""How a container could be given the GPU. Files and their modes are read, and no daemon is called."""

import os
import re
from typing import Dict, List, Mapping, Optional, Sequence

from .facts import Json, Tree, present
from .kernel_modules import DRIVER_VERSION
from .toolchain import Programs

_SYSTEM_SOCKET = "/var/run/docker.sock"
_HOOKS = ("nvidia-container-runtime-hook", "nvidia-container-toolkit")
_CDI_FOLDERS = ("/etc/cdi", "/var/run/cdi")
_HOOK_SETTINGS = "/nvidia-container-runtime/config.toml"
# What libcuda opens as it goes, and NVML. Some are asked for by the driver's release, and the rest by a short number.
_COMPANION = (
    r"lib(?:cudadebugger|nvidia-(?:ml|ptxjitcompiler|nvvm[0-9]*))\.so\.[0-9]|libdxcore\.so"
    r"|libnvidia-(?:fatbinaryloader|gpucomp|tileiras|pkcs11(?:-openssl3)?)\.so\.(?P<release>[0-9.]+)"
)
_MOST_NAMED = 5


def read_engines(programs: Programs, libcuda_copies: Sequence[Json] = ()) -> Json:
    tree, env = programs.tree, programs.env
    # Several distributions install podman for everyone, so it counts only once it has been used.
    storage = "/var/lib" if os.geteuid() == 0 else env.get("XDG_DATA_HOME") or f"{env.get('HOME')}/.local/share"
    has_storage = tree.exists(f"{storage}/containers/storage") or "CONTAINERS_STORAGE_CONF" in env
    docker, specs = _docker(programs), _cdi_specs(tree)
    return present(
        {
            "docker": docker,
            "uses_podman": bool(programs.find("podman")) and has_storage,
            "has_hook": bool(programs.among(_HOOKS)),
            **_hook_settings(tree, env, is_rootless=bool(docker and docker["kind"] == "rootless")),
            "cdi_specs": specs,
            "versions": _versions(programs) if specs else {},
            "selinux": tree.number("/sys/fs/selinux/enforce") == 1,
            "driver_files": _driver_files(programs, libcuda_copies),
        }
    )


def _versions(programs: Programs) -> Dict[str, str]:
    paths = {programs.find(name) or "": name for name in programs.among(("docker", "podman"))}
    versions = programs.versions(paths, r"version ([0-9]+(?:\.[0-9]+)+)")
    return {paths[path]: version for path, version in versions.items() if version}


def _hook_settings(tree: Tree, env: Mapping[str, str], is_rootless: bool) -> Json:
    own = env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config"
    text = (tree.read(own + _HOOK_SETTINGS) if is_rootless else None) or tree.read("/etc" + _HOOK_SETTINGS) or ""
    mode = re.search(r"(?m)^\s*mode\s*=\s*[\"']([a-z-]+)", text)
    no_cgroups = re.search(r"(?m)^\s*no-cgroups\s*=\s*true", text)
    return {"hook_mode": mode.group(1) if mode else "auto", "no_cgroups": bool(no_cgroups)}


def _driver_files(programs: Programs, libcuda_copies: Sequence[Json]) -> Dict[str, str]:
    """The driver's files that a container needs. They lie side by side, though links may lead to them."""
    tree = programs.tree
    libcuda = next((copy for copy in libcuda_copies if copy["kind"] in ("driver", "wsl") and not copy["damage"]), None)
    if libcuda is None:
        return {}
    files = {"libcuda.so.1": libcuda["path"], "libcuda.so": libcuda["path"]}
    for folder in dict.fromkeys(map(os.path.dirname, (libcuda["path"], tree.resolve(libcuda["path"])))):
        for name in tree.names(folder) or ():
            match = re.fullmatch(_COMPANION, name) if name.startswith(("libnv", "libcuda", "libdx")) else None
            if match and match.group("release") in (None, libcuda["version"]) and tree.exists(f"{folder}/{name}"):
                files.setdefault(name, f"{folder}/{name}")
    smi = programs.find("nvidia-smi")
    return {**files, "nvidia-smi": smi} if smi else files


def _docker(programs: Programs) -> Optional[Json]:
    """The Docker daemon, or None unless the client leads to a socket on this machine."""
    tree, client = programs.tree, programs.find("docker")
    if not client or "podman" in (tree.read(client, 512) or ""):
        return None
    endpoint = _endpoint(tree, programs.env)
    socket = endpoint[len("unix://") :]
    if not endpoint.startswith("unix://") or "podman" in socket or not tree.exists(socket):
        return None
    gid = os.stat(tree.path(socket)).st_gid
    group, members = tree.group(gid)
    user = programs.env.get("USER") or programs.env.get("LOGNAME")
    rootless = f"{programs.env.get('XDG_RUNTIME_DIR')}/docker.sock"
    return {
        "kind": _kind(tree, client, socket),
        "socket": socket,
        "accessible": os.access(tree.path(socket), os.R_OK | os.W_OK),
        "group": group,
        "is_member": bool(user) and user in members,
        "is_member_now": gid in (os.getegid(), *os.getgroups()),
        "rootless_socket": rootless if rootless != socket and tree.exists(rootless) else None,
    }


def _endpoint(tree: Tree, env: Mapping[str, str]) -> str:
    """As the client chooses it: DOCKER_HOST, then the context, then the system's socket."""
    if env.get("DOCKER_HOST"):
        return env["DOCKER_HOST"]
    folder = env.get("DOCKER_CONFIG") or f"{env.get('HOME')}/.docker"
    context = env.get("DOCKER_CONTEXT") or _setting(tree, f"{folder}/config.json", "currentContext")
    if context in ("", "default"):
        return f"unix://{_SYSTEM_SOCKET}"
    files = (f"{folder}/contexts/meta/{name}/meta.json" for name in tree.names(f"{folder}/contexts/meta") or ())
    return next((_setting(tree, file, "Host") for file in files if _setting(tree, file, "Name") == context), "")


def _setting(tree: Tree, path: str, key: str) -> str:
    match = re.search(rf'"{key}"\s*:\s*"([^"]*)"', tree.read(path) or "")
    return match.group(1) if match else ""


def _kind(tree: Tree, client: str, socket: str) -> str:
    if "/.docker/desktop/" in socket or "docker-desktop" in tree.resolve(client):
        return "desktop"
    if socket.startswith("/run/user/"):
        return "rootless"
    return "snap" if client.startswith(("/snap/", "/var/lib/snapd/")) else "system"


def _cdi_specs(tree: Tree) -> List[Json]:
    """NVIDIA's CDI specifications, in JSON or YAML."""
    paths = (f"{folder}/{name}" for folder in _CDI_FOLDERS for name in tree.names(folder) or ())
    texts = ((path, tree.read(path) or "") for path in paths if path.endswith((".json", ".yaml")))
    return [_cdi_spec(tree, path, text) for path, text in texts if "nvidia.com/gpu" in _values(text, "kind")]


def _cdi_spec(tree: Tree, path: str, text: str) -> Json:
    # NVIDIA's own nodes come and go with the driver's use. Those in /dev/dri can change their numbers at boot.
    named = dict.fromkeys(_values(text, "hostPath") + _values(text, "path"))
    files = [file for file in named if re.match("/(?!dev/)|/dev/dri/", file)]
    driver = re.search(rf"/libcuda\.so\.({DRIVER_VERSION})$", "\n".join(files), re.MULTILINE)
    return {
        "path": path,
        "version": "".join(_values(text, "cdiVersion")[:1]).lstrip("v"),
        "driver": driver.group(1) if driver else None,
        "devices": [name for name in _values(text, "name") if not name.startswith(("GPU-", "MIG-"))],
        "missing": [file for file in files if not tree.exists(file)][:_MOST_NAMED],
    }


def _values(text: str, key: str) -> List[str]:
    """A key's distinct values, at any depth. The standard library reads no YAML, and these files are plain."""
    pattern = rf"""(?<![\w.-]){key}["']?\s*:\s*(?:"([^"\n]*)"|'([^'\n]*)'|([^\r\n#,{{}}]+))"""
    return list(dict.fromkeys("".join(groups).strip() for groups in re.findall(pattern, text)))
