"""The settings that keep `uv sync` in a uv project from undoing a choice."""

import json
from pathlib import Path

from ongpu._install.index.urls import without_credentials
from ongpu._model.errors import InputError
from ongpu._model.lock import Lock
from ongpu._system.text import parse_toml, read_text


def uv_settings(lock: Lock, folder: Path) -> list[str]:
    """The lines of TOML to add; none outside a uv project, or where it has them already."""
    files = (parent / "pyproject.toml" for parent in (folder, *folder.parents))
    project = next(filter(Path.is_file, files), None)
    if project is None or not lock.plan.packages:
        return []
    try:
        document = parse_toml(read_text(project, "a pyproject.toml", 16), project)
    except InputError:
        return []
    tools, groups = document.get("tool", {}), document.get("dependency-groups", {})
    if not project.with_name("uv.lock").exists() and "uv" not in tools:
        return []
    chosen = {package.name for package in lock.plan.packages}
    wheels = [wheel for wheel in lock.wheels if wheel.name in chosen or wheel.name.startswith("nvidia-")]
    pins = [wheel.requirement for wheel in wheels]
    if groups.get("gpu") == pins:
        return []
    lines = ["[dependency-groups]", "gpu = [", *(f"    {json.dumps(pin)}," for pin in pins), "]", "", "[tool.uv]"]
    has_dev = "dev" in groups or "dev-dependencies" in tools.get("uv", {})
    lines.append(f"default-groups = {json.dumps(['dev', 'gpu'] if has_dev else ['gpu'])}")
    where = f"sys_platform == 'linux' and python_version == '{lock.python}'"
    lines.append(f"environments = [{json.dumps(where)}]")
    if lock.plan.excludes:
        lines.append(f"exclude-dependencies = {json.dumps(lock.plan.excludes)}")
    indexes = {wheel.name: without_credentials(wheel.index) for wheel in wheels if wheel.index}
    names = {url: "vendor-" + url.rstrip("/").rpartition("/")[2] for url in indexes.values()}
    if indexes:
        lines += ["", "[tool.uv.sources]", *(f'{name} = {{ index = "{names[url]}" }}' for name, url in indexes.items())]
    for url, name in names.items():
        lines += ["", "[[tool.uv.index]]", f'name = "{name}"', f"url = {json.dumps(url)}", "explicit = true"]
    return lines
