"""pip's settings, read in pip's own order of files, sections and variables."""

import os
import sys
from pathlib import Path

from ongpu._model.errors import InputError
from ongpu._system.text import read_text


def pip_settings() -> dict[str, str]:
    """What `pip install` would see, under names such as "index-url"."""
    files = [_sections(path) for path in _files() if os.path.isfile(path) and os.access(path, os.R_OK)]
    # A command's section outranks [global], whichever file each is in.
    layers = [file.get("global", {}) for file in files] + [file.get("install", {}) for file in files]
    layers.append({name[4:]: value for name, value in os.environ.items() if name.startswith("PIP_")})
    settings = {}
    for layer in layers:
        for name, value in layer.items():
            if value.strip():
                settings[name.lower().replace("_", "-").removeprefix("--")] = value.strip()
    return settings


def _files() -> list[Path]:
    """Where pip looks for settings, the weakest first."""
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    system, user = _folders()
    if os.path.exists(chosen):
        user = []
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX") or sys.prefix
    return [folder / name for folder in (*system, *user, Path(active))] + ([Path(chosen)] if chosen else [])


def _folders() -> tuple[list[Path], list[Path]]:
    """The system's folders of settings, and the user's."""
    home = Path(os.path.expanduser("~"))
    if sys.platform == "win32":
        system = Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "pip")
        return [system], [home / "pip", Path(os.environ.get("APPDATA", home), "pip")]
    user = [home / ".pip", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
    if sys.platform == "darwin":
        return [Path("/Library/Application Support/pip")], [*user, home / "Library/Application Support/pip"]
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    return [*(Path(folder, "pip") for folder in shared), Path("/etc")], user


def _sections(path: Path) -> dict[str, dict[str, str]]:
    import configparser

    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(path, "pip's settings", limit_mb=1))
    except configparser.Error as error:
        # The parser's own message quotes the line, which may hold a password.
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1, "")])[0][0]
        raise InputError(
            f"{path}, line {line}: this is not a pip setting.", "Write `name = value` lines under [global]."
        ) from None
    return {section.lower(): dict(parser.items(section)) for section in parser.sections()}
