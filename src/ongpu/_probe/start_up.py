"""Play a framework's start-up through the loader model, and describe the libraries that it ends up with.

A load is {target, need, caller, first, then, found_by}. `target` is a path or a library's name, and `caller` the file
that opens it. `first` and `then` are folders that the framework searches by itself, before and after the loader does.
"""

import os
import re
from typing import Dict, List, Mapping, Optional, Sequence, Tuple

from .elf import BinaryError
from .facts import Json
from .libcuda import describe_copy
from .loader import Link, Process
from .loader_host import LoaderHost
from .site_contents import SiteContents, read_text

_NEEDS = ("import", "gpu", "some")
# libcudnn is a shell that opens these as they are first used.
_CUDNN_PARTS = {
    "8": {"gpu": "ops_infer cnn_infer", "some": "ops_train cnn_train adv_infer adv_train"},
    "9": {"gpu": "graph ops cnn engines_precompiled engines_runtime_compiled heuristic", "some": "adv"},
}


class StartUp:
    """`usual_folders` are searched for a library that is missing. Raises BinaryError if `executable` is unreadable."""

    def __init__(
        self,
        executable: str,
        env: Mapping[str, str],
        host: LoaderHost,
        contents: SiteContents,
        usual_folders: Sequence[str],
    ) -> None:
        self._process = Process(env, executable, host, others_once=True)
        self._host, self._contents, self._usual_folders = host, contents, usual_folders
        self._seen: Dict[str, Link] = {}

    def play(self, loads: Sequence[Json]) -> List[Tuple[Link, str]]:
        """Each need that no earlier load had, with what depends on it."""
        met: List[Tuple[Link, str]] = []
        for load in loads:
            new = [link for link in self._run(load) if self._is_news(link)]
            met += [(link, load["need"]) for link in new]
            for link in new:
                met += self.play(_cudnn_parts(link, load))
        return met

    def finds(self, name: str) -> bool:
        return bool(self._process.search(name))

    def would_find(self, load: Json) -> bool:
        """Whether a load of a library by its name would succeed. Nothing is loaded."""
        self._search_as(load)
        return bool(self._process.search(load["target"], self._caller(load)))

    def _run(self, load: Json) -> List[Link]:
        self._search_as(load)
        return self._process.dlopen(load["target"], self._caller(load))

    def _search_as(self, load: Json) -> None:
        """To preload a library by its path, or to do so when the loader fails, is in effect to add folders."""
        self._process.folders_before = [(folder, load["found_by"]) for folder in load.get("first", ())]
        self._process.folders_after = [(folder, load["found_by"]) for folder in load.get("then", ())]

    def _caller(self, load: Json) -> Optional[str]:
        caller = load.get("caller")
        return caller if caller and self._process.has_loaded(caller) else None

    def _is_news(self, link: Link) -> bool:
        first = self._seen.setdefault(os.path.basename(link["name"]), link)
        # A package may keep a library of the same name in a folder for each GPU.
        is_namesake = "/" in link["name"] and "/" in first["name"] and link["name"] != first["name"]
        return first is link or is_namesake or bool(link["missing_versions"])

    def describe(self, link: Link, need: str) -> Json:
        name, path = os.path.basename(link["name"]), link["path"]
        library = dict(link, name=name, need=need, needed_by=os.path.normpath(link["needed_by"]))
        library["others"] = [dict(hit, **self.identify(hit["path"])) for hit in link["others"]]
        if path:
            library.update(self.identify(path))
            if name.startswith("libcuda.so") and not link["damage"]:
                library["is_stub"] = describe_copy(path, os.path.realpath(path))["kind"] == "stub"
        elif "/" in link["name"]:
            library.update(path=os.path.normpath(link["name"]), damage="is gone, though it was installed")
        if not path or link["damage"]:
            library.update(self._off_the_path(name))
        return library

    def identify(self, path: str) -> Json:
        """The path in its plain form, with its owner and version."""
        plain = os.path.normpath(path)
        path = plain if os.path.exists(plain) and os.path.samefile(plain, path) else path
        owner = self._contents.owner(path)
        is_nvidias = owner and owner["name"].startswith("nvidia-")
        version = owner["version"] if owner and is_nvidias else _version_of(path)
        return {"path": path, "version": version, "distribution": owner and owner["name"]}

    def _off_the_path(self, name: str) -> Json:
        stem = name.partition(".so")[0] + ".so"
        same: Dict[str, Json] = {}
        other: Dict[str, Json] = {}
        for path in (path for folder in self._usual_folders for path in self._host.starting_with(folder, stem)):
            candidate = self._host.candidate(path)
            if candidate and candidate.binary:
                is_same = name in (os.path.basename(path), candidate.binary["soname"])
                copies, real = same if is_same else other, os.path.realpath(path)
                if real not in copies or os.path.basename(path) == name:
                    copies[real] = dict(self.identify(path), found_by="disk")
        return {"elsewhere": list(same.values()), "other_versions": [other[real] for real in other if real not in same]}


def start_up(
    executable: str, env: Mapping[str, str], host: LoaderHost, contents: SiteContents, usual_folders: Sequence[str]
) -> Tuple[StartUp, Optional[str]]:
    """With why the interpreter's own search path had to be left out, if it had."""
    try:
        return StartUp(executable, env, host, contents, usual_folders), None
    except BinaryError as error:
        return StartUp("", env, host, contents, usual_folders), f"{executable} {error}"


def _cudnn_parts(link: Link, load: Json) -> List[Json]:
    stem, _, major = os.path.basename(link["name"]).partition(".so.")
    if stem != "libcudnn" or not link["path"] or link["damage"]:
        return []
    return [
        {
            "target": f"libcudnn_{part}.so.{major}",
            "caller": link["path"],
            "need": max(need, load["need"], key=_NEEDS.index),
        }
        for need, parts in _CUDNN_PARTS.get(major, {}).items()
        for part in parts.split()
    ]


def _version_of(path: str) -> Optional[str]:
    """From the name behind the links. cuDNN's header fills in for a copy that has only its major there."""
    real = os.path.realpath(path)
    named = re.search(r"\.so\.([0-9]+(?:\.[0-9]+)*)$", real)
    if named and "." not in named.group(1) and os.path.basename(real).startswith("libcudnn"):
        header = read_text(os.path.join(os.path.dirname(os.path.dirname(real)), "include", "cudnn_version.h"))
        numbers = re.findall(r"#define CUDNN_(?:MAJOR|MINOR|PATCHLEVEL) +([0-9]+)", header)
        if numbers[:1] == [named.group(1)]:
            return ".".join(numbers)
    return named.group(1) if named else None
