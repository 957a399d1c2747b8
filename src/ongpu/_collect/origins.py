"""Who installed a distribution and from where, by the files in its dist-info folder."""

import json
from typing import Any

from ongpu._model.environment import Distribution


def read_info(distribution: Distribution, name: str) -> bytes:
    with open(f"{distribution.site}/{distribution.info}/{name}", "rb", buffering=0) as file:
        return file.read()


def has_other_keeper(distribution: Distribution) -> bool:
    """Whether it came from conda or a system packager, which move and patch files without keeping a RECORD true."""
    if not distribution.info.endswith(".dist-info"):
        return True
    try:
        return read_info(distribution, "INSTALLER").strip() == b"conda"
    except OSError:
        return False


def origin(distribution: Distribution) -> str | None:
    """The URL that it was installed from, spelled as in a lock. None when it came from an index."""
    direct = _direct_url(distribution)
    try:
        url: str = direct["url"]
        if vcs := direct.get("vcs_info"):
            url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    except (KeyError, TypeError):
        return None
    return f"{url}#subdirectory={direct['subdirectory']}" if direct.get("subdirectory") else url


def is_editable(distribution: Distribution) -> bool:
    folder = _direct_url(distribution).get("dir_info")
    return isinstance(folder, dict) and bool(folder.get("editable"))


def _direct_url(distribution: Distribution) -> dict[str, Any]:
    try:
        direct = json.loads(read_info(distribution, "direct_url.json"))
    except (OSError, ValueError):
        return {}
    # conda's packages name the folder that they were built in.
    return direct if isinstance(direct, dict) and not has_other_keeper(distribution) else {}
