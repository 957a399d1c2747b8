"""Tell a container file's name from an image's, and find the file."""

import os
import re
from pathlib import Path

from ongpu._model.errors import InputError

_USUAL_FILES = "compose.yaml compose.yml docker-compose.yaml docker-compose.yml Dockerfile Containerfile"
_FILE_NAME = r"(?i)^[./~]|^-$|dockerfile|containerfile|\.(?:ya?ml|def)$"


def names_image(subject: str) -> bool:
    return subject.endswith(".sif") or not (os.path.lexists(subject) or re.search(_FILE_NAME, subject))


def file_at(path: Path) -> Path:
    """The file itself, the usual one in a folder, or stdin for `-`."""
    if str(path) == "-":
        return Path("/dev/stdin")
    if not os.path.isdir(path):
        return path
    found = next((path / name for name in _USUAL_FILES.split() if (path / name).is_file()), None)
    if found is None:
        raise InputError(f"The folder {path} has no Compose file or Dockerfile.", "Name a file or an image.")
    return found
