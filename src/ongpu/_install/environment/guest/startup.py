"""Written by `ongpu up`, and run by _ongpu.pth whenever this environment's Python starts.

It gives variables their defaults, and loads NVIDIA's libraries as a framework that cannot find them is imported.
"""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any

SITE = os.path.dirname(os.path.abspath(__file__))


class BeforeImport(object):
    """A finder that finds nothing: it only learns what is about to be imported."""

    def __init__(self, wired):
        # type: (dict[str, Any]) -> None
        self.wired = wired

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> None
        wiring = self.wired.pop(name, None)
        if wiring:
            load(wiring["libraries"] + wiring.get("aliases", []))
            extend_path(wiring.get("programs", []))
            if wiring["compiler"]:
                point_at_compiler(os.path.join(SITE, wiring["compiler"]))

    find_module = find_spec  # Its name in Python 2.


def load(libraries):
    # type: (list[str]) -> None
    """The loader takes a library that is loaded already before it searches for one."""
    try:
        import ctypes
    except ImportError:
        return
    for library in libraries:
        try:
            ctypes.CDLL(os.path.join(SITE, library))
        except OSError:
            continue  # It was removed since. The framework will say so if it needs it.


def extend_path(folders):
    # type: (list[str]) -> None
    for folder in folders:
        os.environ["PATH"] = os.environ.get("PATH", os.defpath) + os.pathsep + folder


def point_at_compiler(folder):
    # type: (str) -> None
    if not os.path.isdir(folder):
        return
    extend_path([os.path.join(folder, "bin")])
    flags = os.environ.get("XLA_FLAGS", "").strip()
    # A value that is no flag names a file of flags.
    if "xla_gpu_cuda_data_dir" not in flags and flags[:1] in ("", "-") and "'" not in folder:
        os.environ["XLA_FLAGS"] = "{0} --xla_gpu_cuda_data_dir='{1}'".format(flags, folder).strip()


def start(settings, wired):
    # type: (dict[str, str], dict[str, Any]) -> None
    for name, value in settings.items():
        os.environ.setdefault(name, value.replace("{env}", sys.prefix))
    if wired:
        sys.meta_path.insert(0, BeforeImport(wired))
