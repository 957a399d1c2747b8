"""What a framework meets as it runs, beside its libraries: compilers, settings and compile caches."""

import ast
import configparser
import contextlib
import glob
import itertools
import os
import re
import shutil
from typing import Any, Callable, Dict, Iterator, List, Mapping, Optional, Sequence, Tuple

from .binary import mapped, read_binary
from .cuda_libraries import is_cuda_library
from .elf import BinaryError
from .facts import Json, Tree
from .site_contents import read_text

_MOST_CACHED_MODULES = 100


def tool_version(path: str) -> Optional[str]:
    """The CUDA release in the banner of ptxas or nvcc, which is read and not run."""
    try:
        with mapped(path) as data:
            match = re.search(rb"Cuda compilation tools, release [0-9.]+, V([0-9.]+)", data)
            return match.group(1).decode() if match else None
    except BinaryError:
        return None


def read_wiring(paths: Sequence[str]) -> Json:
    """What `ongpu up` has Python do at start-up: {file, settings, wired}."""
    for site in paths:
        file = os.path.join(site, "_ongpu_startup.py")
        call = re.search(r"(?m)^start(\(.*\))$", read_text(file)) if os.path.exists(f"{site}/_ongpu.pth") else None
        if call:
            try:
                settings, wired = ast.literal_eval(call.group(1))
                return {"file": file, "settings": dict(settings), "wired": dict(wired)}
            except (SyntaxError, TypeError, ValueError):
                continue
    return {"file": "", "settings": {}, "wired": {}}


def has_c_compiler() -> bool:
    return bool(os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang"))


def has_python_headers(base_prefix: str, python: str) -> bool:
    minor = ".".join(python.split(".")[:2])
    return bool(glob.glob(f"{glob.escape(base_prefix)}/include/python{minor}*/Python.h"))


def read_setting(choice: Json, env: Mapping[str, str], wiring: Json) -> Optional[Json]:
    """The value in force. Raises configparser.Error for a file that the framework could not read either."""
    found = next(_values(choice, env, wiring), None)
    if found is None:
        return None
    value, origin, source = found
    is_path = choice["names_program"] and value != ""
    return {
        "name": choice["key"] or choice["variable"],
        "value": value,
        "origin": origin,
        "source": source,
        "section": choice["section"] if choice["key"] else None,
        "selects_cpu": bool(choice["cpu"] and re.fullmatch(choice["cpu"], value.strip())),
        "is_dangling": is_path and not os.path.exists(value) and not shutil.which(value, path=env.get("PATH")),
    }


def _values(choice: Json, env: Mapping[str, str], wiring: Json) -> Iterator[Tuple[str, str, str]]:
    variable, key = choice["variable"], choice["key"]
    text, origin, source = env.get(variable), "variable", variable
    if text is None:
        text, origin, source = wiring["settings"].get(variable), "up", wiring["file"]
    if not key:
        yield from [(text, origin, source)] if text else []
        return
    flag_name = key if choice["section"] == "global" else choice["section"] + "." + key
    flags = (flag.partition("=") for flag in reversed((text or "").split(",")))
    yield from ((value.strip("'\" "), origin, source) for name, _, value in flags if name.strip() == flag_name)
    named = env.get(choice["files_variable"]) or choice["file"]
    files = [os.path.expanduser(file) for file in named.split(os.pathsep)]
    for file in reversed(files):
        value = _in_ini(file, choice["section"], key)
        if value is not None:
            yield value, "file", file
    if choice["default"] is not None:
        yield choice["default"], "default", files[-1]


def _in_ini(file: str, section: str, key: str) -> Optional[str]:
    data = Tree().read_bytes(os.path.abspath(file), 1 << 20) or b""
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=(";",))
    parser.read_string(
        data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"), file
    )
    return parser.get(section, key, fallback=None)


def read_cache(folder: str, finds: Callable[[str], bool], lock: str = "") -> Dict[str, Any]:
    """`finds` tells whether the framework can load a library of some name. A large cache is only sampled."""
    names = Tree().names(folder) or []
    modules = itertools.islice(glob.iglob(glob.escape(folder) + "/*/*.so"), _MOST_CACHED_MODULES)
    stale = [sign for module in modules for sign in _stale_signs(module, finds)]
    locks = glob.glob(f"{glob.escape(folder)}/*/{lock}") if lock else []
    stale = [f"no process here holds {path}, for which the next build waits" for path in _unheld(locks)] + stale
    return {"path": folder, "entries": len(names), "writable": os.access(folder, os.W_OK), "stale": stale[:3]}


def _unheld(locks: List[str]) -> List[str]:
    """A running build keeps its lock open."""
    held = set()
    for descriptor in glob.iglob("/proc/[0-9]*/fd/*") if locks else ():
        with contextlib.suppress(OSError):
            held.add(os.readlink(descriptor))
    return [path for path in sorted(locks) if os.path.realpath(path) not in held]


def _stale_signs(module: str, finds: Callable[[str], bool]) -> List[str]:
    try:
        binary = read_binary(module, code=False)
    except BinaryError as error:
        return [f"{module} {error}"]
    folders = binary.get("rpath", []) + binary.get("runpath", [])
    wanted = (name for name in binary.get("needed", []) if is_cuda_library(name) and not name.startswith("libcuda.so"))
    gone = (
        name for name in wanted if not finds(name) and not any(os.path.exists(f"{folder}/{name}") for folder in folders)
    )
    return [f"{module} was built against {name}, which is gone" for name in gone]
