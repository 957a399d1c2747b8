"""What an old release requires, read without running any of it, and in the spelling that today's tools accept."""

import re
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

from ongpu._install.index.client import download, open_wheel
from ongpu._install.index.listings import WheelLink
from ongpu._install.index.requirement_lines import lenient_requirement
from ongpu._model.errors import OngpuError
from ongpu._model.plan import Sources
from ongpu._probe.distributions import read_distributions

_TEXT_LIMIT = 4 << 20
_IN_WHEEL = r"[^/]+\.dist-info/METADATA"
_IN_SOURCE = r"[^/]+/(PKG-INFO|([^/]+/)?[^/]+\.egg-info/requires\.txt)"


def stated_needs(link: WheelLink, sources: Sources) -> list[Requirement]:
    """The needs that a file states. A source archive's are those on its author's Python, and may differ here."""
    with tempfile.TemporaryDirectory(prefix="ongpu-") as scratch:
        info = Path(scratch, "release.egg-info")
        info.mkdir()
        try:
            # The shallowest file is the release's own, and is written last.
            for name, text in sorted(_texts(link, sources, Path(scratch)), key=lambda pair: -len(pair[0])):
                (info / ("requires.txt" if name.endswith(".txt") else "PKG-INFO")).write_bytes(text)
        except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
            raise OngpuError(f"{link.filename} is damaged: {error}.", "Replace that file.") from None
        found = read_distributions([scratch])
    if not found:
        raise OngpuError(f"{link.filename} does not say what it needs.", "Ask for another version of it.")
    return [need for line in found[0]["requires"] if (need := lenient_requirement(line))]


def _texts(link: WheelLink, sources: Sources, scratch: Path) -> Iterator[tuple[str, bytes]]:
    if link.filename.endswith(".whl"):
        with open_wheel(link, sources) as wheel:
            yield from _zipped(wheel, _IN_WHEEL)
        return
    download(link, sources, file := scratch / "archive")
    if link.filename.endswith(".zip"):
        with zipfile.ZipFile(file) as zipped:
            yield from _zipped(zipped, _IN_SOURCE)
        return
    with tarfile.open(file) as archive:
        for member in archive:
            if member.isfile() and re.fullmatch(_IN_SOURCE, member.name) and (content := archive.extractfile(member)):
                yield member.name, content.read(_TEXT_LIMIT)


def _zipped(archive: zipfile.ZipFile, pattern: str) -> Iterator[tuple[str, bytes]]:
    for name in archive.namelist():
        if re.fullmatch(pattern, name):
            with archive.open(name) as member:
                yield name, member.read(_TEXT_LIMIT)
