"""Find the compilers and other tools that a framework will use, as it searches for them."""

import os
import re
import shutil
from functools import partial

from ongpu._collect.installations.survey import USUAL_TOOLKITS, Survey
from ongpu._model.installation import Copy, Tool
from ongpu._packages.layout import ToolSearch
from ongpu._probe.run_time import tool_version

_USUAL_TOOLS = {
    "ptxas": "bin/ptxas",
    "nvcc": "bin/nvcc",
    "libdevice": "nvvm/libdevice/libdevice*.bc",
    "nvvm": "nvvm/lib64/libnvvm.so",
}


def find_tool(search: ToolSearch, survey: Survey, root: str, wired: str | None) -> Tool:
    """Search as the framework in `root` does. `wired` is the compiler's folder that `up` has it use."""
    tool = partial(Tool, name=search.name, need=search.need)
    if (program := survey.env.get(search.named_by)) is not None:
        return tool(path=shutil.which(program, path=survey.env.get("PATH")), found_by=search.named_by)
    usual = _USUAL_TOOLS.get(search.name)
    candidates = []  # Each path, with how it was found.
    if usual and wired:
        candidates += [(path, "`ongpu up`") for path in survey.find(f"{{root}}/{usual}", root=wired)]
    for place in search.places:
        variable = re.match(r"\{([A-Z_]+)\}", place)
        candidates += [(path, variable[1] if variable else "its own search") for path in survey.find(place, root=root)]
    for path, found_by in candidates:
        if os.path.isfile(path):
            return tool(path=path, found_by=found_by, version=_version(path, survey))
    toolkits = ("{site}/nvidia/*", *USUAL_TOOLKITS) if usual else ()
    copies = (path for toolkit in toolkits for path in survey.find(f"{toolkit}/{usual}", root=root))
    paths = {os.path.realpath(path): path for path in copies}
    elsewhere = [Copy(path=path, found_by="disk", version=_version(path, survey)) for path in paths.values()]
    return tool(elsewhere=elsewhere)


def _version(path: str, survey: Survey) -> str | None:
    if os.path.basename(path) in ("ptxas", "nvcc"):
        return survey.memo.recall("banner", path, lambda: tool_version(path))
    owner = survey.contents.owner(path)
    if owner:
        return str(owner["version"])
    ptxas = os.path.join(path.partition("/nvvm/")[0], "bin", "ptxas")  # Of the same toolkit.
    return _version(ptxas, survey) if os.path.isfile(ptxas) else None
