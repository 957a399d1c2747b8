"""The head of the script that bundle.py makes: it lets the package be imported from memory."""

import sys

if __name__ == "__main__":  # A piped script has the working folder on its path, and a json.py may lie there.
    sys.path[:] = [folder for folder in sys.path if folder]

import base64
import importlib.machinery
import json
import os
import zlib
from types import ModuleType
from typing import Dict, Optional

PACKAGE = "ongpu_probe"


class MemoryImporter:
    def __init__(self, sources: Dict[str, str]) -> None:
        self._sources = {f"{PACKAGE}/{path}": source for path, source in sources.items()}

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[importlib.machinery.ModuleSpec]:
        stem = name.replace(".", "/")
        origin = next((file for file in (f"{stem}/__init__.py", f"{stem}.py") if file in self._sources), None)
        if origin is None:
            return None
        spec = importlib.machinery.ModuleSpec(name, self, origin=origin, is_package=origin.endswith("/__init__.py"))  # type: ignore[arg-type]
        spec.has_location = True  # pkgutil.get_data needs __file__.
        return spec

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        origin = str(module.__file__)
        exec(compile(self._sources[origin], origin, "exec"), module.__dict__)

    def get_data(self, path: str) -> bytes:
        return self._sources[path.replace(os.sep, "/")].encode()


def install(packed: str) -> None:
    sys.meta_path.insert(0, MemoryImporter(json.loads(zlib.decompress(base64.b64decode(packed)).decode())))
