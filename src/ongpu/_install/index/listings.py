"""The wheels and source archives on an index's page, in JSON (PEP 691) or HTML (PEP 503), or in a folder."""

from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import msgspec
from msgspec import Struct
from packaging.version import InvalidVersion, Version

from ongpu._install.index.urls import is_local, without_credentials

_SUFFIXES = (".whl", ".tar.gz", ".tar.bz2", ".tgz", ".zip")


class WheelLink(Struct, frozen=True, kw_only=True):
    filename: str
    url: str  # Holds no login.
    size: int | None = None
    uploaded: str | None = None  # An ISO time.
    yanked: bool = False
    requires_python: str | None = None
    sha256: str | None = None


class _ListedFile(Struct, rename="kebab"):
    filename: str
    url: str
    hashes: dict[str, str] = {}
    size: int | None = None
    upload_time: str | None = None
    yanked: bool | str | None = False
    requires_python: str | None = None


class _ProjectPage(Struct):
    files: list[_ListedFile]


def version_of(filename: str) -> Version | None:
    """The version in a file's name. None for what is not a wheel or a source archive."""
    stem = next((filename.removesuffix(suffix) for suffix in _SUFFIXES if filename.endswith(suffix)), "")
    try:
        return Version(stem.split("-")[1] if filename.endswith(".whl") else stem.rpartition("-")[2])
    except (InvalidVersion, IndexError):
        return None


def wheels_in_json(data: bytes, page: str) -> list[WheelLink]:
    """Read a JSON page. Raises ValueError or msgspec.DecodeError for anything but a listing."""
    return _links(msgspec.json.decode(data, type=_ProjectPage).files, page, page)


def wheels_in_html(text: str, page: str) -> list[WheelLink]:
    anchors = _Anchors()
    anchors.feed(text)
    return _links(anchors.files, page, urljoin(page, anchors.base))


def wheels_in_folder(folder: Path) -> list[WheelLink]:
    wheels = (path for path in sorted(folder.iterdir()) if path.name.endswith(_SUFFIXES) and path.is_file())
    return [WheelLink(filename=path.name, url=path.as_uri(), size=path.stat().st_size) for path in wheels]


def _links(files: list[_ListedFile], page: str, base: str) -> list[WheelLink]:
    links = []
    for file in files:
        if not file.filename.endswith(_SUFFIXES) or "/" in file.filename or "\\" in file.filename:
            continue
        url = without_credentials(urldefrag(urljoin(base, file.url)).url.replace(" ", "%20"))
        if is_local(url) and not is_local(page):  # A server has no business pointing at this machine's files.
            continue
        link = WheelLink(
            filename=file.filename,
            url=url,
            size=file.size,
            uploaded=file.upload_time,
            yanked=file.yanked not in (False, None),
            requires_python=file.requires_python or None,
            sha256=file.hashes.get("sha256"),
        )
        links.append(link)
    return links


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.base = ""
        self.files: list[_ListedFile] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        href = given.get("href") or ""
        if tag == "base":
            self.base = href
        elif tag == "a" and any(suffix in href for suffix in _SUFFIXES):
            parts = urlsplit(href)
            algorithm, _, digest = parts.fragment.partition("=")
            size = given.get("data-size") or ""
            file = _ListedFile(
                filename=unquote(parts.path.rpartition("/")[2]),
                url=href,
                hashes={algorithm: digest},
                size=int(size) if size.isdecimal() else None,
                upload_time=given.get("data-upload-time"),
                yanked="data-yanked" in given,
                requires_python=given.get("data-requires-python"),
            )
            self.files.append(file)
