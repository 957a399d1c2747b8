"""Find the compilers and other tools that a framework will use, as it searches for them."""

import os
import re
import shutil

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
    """`root` holds the framework's package, and `wired` is the compiler's folder that `up` has it use."""
    if (program := survey.env.get(search.named_by)) is not None:
        runnable = shutil.which(program, path=survey.env.get("PATH"))
        return Tool(name=search.name, need=search.need, path=runnable, found_by=search.named_by)
    usual = _USUAL_TOOLS.get(search.name)
    up = survey.find(f"{{root}}/{usual}", root=wired) if usual and wired else []
    candidates = ((path, place) for place in search.places for path in survey.find(place, root=root))
    for path, place in (*((path, "`ongpu up`") for path in up), *candidates):
        if os.path.isfile(path):
            named = re.match(r"\{([A-Z_]+)\}", place)
            found_by = named[1] if named else place if path in up else "its own search"
            version = _version(path, survey)
            return Tool(name=search.name, need=search.need, path=path, found_by=found_by, version=version)
    toolkits = ("{site}/nvidia/*", *USUAL_TOOLKITS) if usual else ()
    paths = {os.path.realpath(path): path for one in toolkits for path in survey.find(f"{one}/{usual}", root=root)}
    elsewhere = [Copy(path=path, found_by="disk", version=_version(path, survey)) for path in paths.values()]
    return Tool(name=search.name, need=search.need, elsewhere=elsewhere)


def _version(path: str, survey: Survey) -> str | None:
    if os.path.basename(path) in ("ptxas", "nvcc"):
        return survey.memo.recall("banner", path, lambda: tool_version(path))
    owner = survey.contents.owner(path)
    if owner:
        return str(owner["version"])
    ptxas = os.path.join(path.partition("/nvvm/")[0], "bin", "ptxas")  # Of the same toolkit.
    return _version(ptxas, survey) if os.path.isfile(ptxas) else None
