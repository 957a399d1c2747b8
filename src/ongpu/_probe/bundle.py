"""This package as one script, for a machine that has only a Python: `ssh node python3 - < script`.

The script writes nothing to disk. Its modules, and the scripts that they hand to children, are served from memory.
"""

import base64
import json
import os
import pkgutil
import zlib
from typing import Dict, Sequence

# The entry that prints this machine's facts, redacted, as one line of JSON. The package is called ongpu_probe there.
PRINT_FACTS = """
from ongpu_probe.machine import probe_machine
from ongpu_probe.redact import redactor_for_this_machine
print(json.dumps(redactor_for_this_machine().clean(probe_machine(os.environ))))
"""


def bundle(entry: str = PRINT_FACTS, only: Sequence[str] = ()) -> str:
    """ASCII text that runs `entry` on Python 3.6 and later. With `only` some modules, a bundle can make one too."""
    sources = _sources_of(only) if only else _sources()
    packed = base64.b64encode(zlib.compress(json.dumps(sources).encode())).decode()
    return f"{sources['unbundle.py']}\ninstall({packed!r})\n{entry}"


def _sources_of(modules: Sequence[str]) -> Dict[str, str]:
    files = (f"{module}.py" for module in ("__init__", "unbundle", *modules))
    return {file: (pkgutil.get_data(__package__, file) or b"").decode() for file in files}


def _sources() -> Dict[str, str]:
    from .variables import BUNDLED_NAMES, package_variables

    package = os.path.dirname(__file__)
    sources = {BUNDLED_NAMES: package_variables()}
    for folder, _, names in sorted(os.walk(package)):
        for path in sorted(os.path.join(folder, name) for name in names if name.endswith(".py")):
            with open(path, encoding="utf-8") as file:
                sources[os.path.relpath(path, package).replace(os.sep, "/")] = file.read()
    return sources
