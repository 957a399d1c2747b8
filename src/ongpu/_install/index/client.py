"""List a project's wheels where uv would look for them, and read inside one without downloading it."""

import hashlib
import io
import os
import shutil
import time
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from ongpu._install.index.assignments import assignment_of
from ongpu._install.index.listings import WheelLink, wheels_in_folder, wheels_in_html, wheels_in_json
from ongpu._install.index.references import expanded
from ongpu._install.index.remote_file import RemoteFile
from ongpu._install.index.settings import Places, default_index, effective_settings
from ongpu._install.index.urls import is_local, is_missing, local_path, without_credentials
from ongpu._install.index.uv_config import with_named_login
from ongpu._install.index.web import RETRY_PAUSES, Client, Refused, unreachable
from ongpu._model.errors import OngpuError, Unreachable
from ongpu._model.plan import Assignment, Sources
from ongpu._system.text import decode, read_text

_LISTING_HEADERS = {
    "Accept": "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1",
    "Accept-Encoding": "gzip",
}
_PAGE_LIMIT_MB = 128
_PROBE_SECONDS = 5


def list_wheels(name: str, sources: Sources) -> list[WheelLink]:
    return [link for link in list_files(name, sources) if link.filename.endswith(".whl")]


def list_files(name: str, sources: Sources) -> list[WheelLink]:
    """Each file once, and none for an unknown project. Raises Unreachable rather than give a part of the answer."""
    project = canonicalize_name(name)
    places, client = _connect(sources)
    if (tie := assignment_of(project, sources)) and not sources.is_closed:
        url = _address(tie, sources)
        places = msgspec.structs.replace(places, index=url, extra_indexes=(), find_links=(url,) if tie.flat else ())
        places = msgspec.structs.replace(places, no_index=places.no_index or tie.flat)
    links = _from_indexes(project, places, client)
    for place in places.find_links:
        if is_local(place) or not places.offline:
            links += _listing(place, client, absent=(404, 410))
    # The copy that says when it was published serves `--as-of`.
    by_file: dict[str, WheelLink] = {}
    for link in sorted(links, key=lambda link: link.uploaded is None):
        split = link.filename.partition if link.filename.endswith(".whl") else link.filename.rpartition
        if canonicalize_name(split("-")[0]) == project:
            by_file.setdefault(link.filename, link)
    return list(by_file.values())


def open_wheel(link: WheelLink, sources: Sources) -> zipfile.ZipFile:
    """Only what is read is fetched, so reading may raise Unreachable too. Use one wheel from one thread."""
    try:
        if is_local(link.url):
            return zipfile.ZipFile(local_path(link.url))
        places, client = _connect(sources, link.url)
        if places.offline:
            raise Unreachable(f"{link.filename} is not on this machine.", "Drop --offline, or give --find-links.")
        return zipfile.ZipFile(io.BufferedReader(RemoteFile(client, link.url, link.size), 1 << 16))
    except zipfile.BadZipFile:
        raise OngpuError(f"{without_credentials(link.url)} is not a wheel.", "Replace the damaged file.") from None
    except OSError as error:
        raise unreachable(link.url, error) from None


def download(link: WheelLink, sources: Sources, target: Path) -> None:
    if is_local(link.url):
        shutil.copyfile(local_path(link.url), target)
        return
    places, client = _connect(sources, link.url)
    if places.offline:
        raise Unreachable(f"{link.filename} is not on this machine.", "Drop --offline, or give --find-links.")
    with client.get(link.url, {}) as response, target.open("wb") as file:
        while True:
            try:
                block = response.read(1 << 20)
            except (OSError, HTTPException):
                raise unreachable(link.url, "the download broke off") from None
            if not block:
                break
            file.write(block)
        if response.length:
            raise unreachable(link.url, "the download broke off")


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def local_copy(pattern: str, sources: Sources) -> Path | None:
    """A file of this name in a --find-links folder."""
    folders = (local_path(place) for place in effective_settings(sources)[0].find_links if is_local(place))
    return next((path for folder in folders for path in sorted(folder.glob(pattern))), None)


def reachable(url: str, sources: Sources) -> bool:
    """Whether this page can be had now. Ask for a project's page: many indexes serve nothing at their root."""
    if is_local(url):
        return not is_missing(url)
    places, client = _connect(sources, url)
    if places.offline:
        return False
    try:
        client.get(url, _LISTING_HEADERS, timeout=_PROBE_SECONDS).close()
    except Unreachable:
        return False
    return True


def _connect(sources: Sources, *urls: str) -> tuple[Places, Client]:
    places, connection = effective_settings(sources)
    known = (*urls, places.index or "", *places.extra_indexes, *places.find_links)
    assigned = [] if sources.is_closed else [_address(tie, sources) for tie in sources.assigned]
    return places, Client(connection, [*known, *assigned])


def _address(tie: Assignment, sources: Sources) -> str:
    return with_named_login(tie.index, expanded(tie.url, sources.secrets))


def _from_indexes(project: str, places: Places, client: Client) -> list[WheelLink]:
    links: list[WheelLink] = []
    for extra in () if places.no_index else (*places.extra_indexes, None):
        index = extra or places.index
        if places.offline and not (index and is_local(index)):
            continue
        if index and is_missing(index):
            raise unreachable(index, "no such folder")
        # An index kept in object storage answers 403 for a project that it lacks.
        absent = (403, 404, 410) if extra else (404, 410)
        links += _listing(f"{(index or default_index()).rstrip('/')}/{project}/", client, absent, is_index=True)
        if links and places.strategy in (None, "first-index"):
            break
    return links


def _listing(url: str, client: Client, absent: tuple[int, ...], is_index: bool = False) -> list[WheelLink]:
    try:
        if is_local(url):
            return _local_listing(url, is_index)
        data, kind, page = _download(url, client)
        return wheels_in_json(data, page) if "json" in kind else wheels_in_html(decode(data), page)
    except Refused as refusal:
        if refusal.status in absent:
            return []
        raise
    except (msgspec.DecodeError, ValueError, zlib.error):
        raise unreachable(url, "its answer is not a list of packages") from None
    except OSError as error:
        raise unreachable(url, error) from None


def _local_listing(url: str, is_index: bool) -> list[WheelLink]:
    path = local_path(url)
    page = path / "index.html" if is_index else path
    if page.is_file() and page.suffix != ".whl":
        return wheels_in_html(read_text(page, "an index's page", _PAGE_LIMIT_MB), page.as_uri())
    return wheels_in_folder(path) if os.path.isdir(path) else []


def _download(url: str, client: Client) -> tuple[bytes, str, str]:
    """A page's bytes, its type, and its URL after redirects."""
    limit = _PAGE_LIMIT_MB << 20
    pauses = list(RETRY_PAUSES)
    while True:
        with client.get(url, _LISTING_HEADERS) as response:
            try:
                data = response.read(limit + 1)
                if len(data) > limit or not response.length:
                    break
            except (OSError, HTTPException):
                pass
        if not pauses:
            raise unreachable(url, "the download broke off")
        time.sleep(pauses.pop(0))
    if response.headers.get("Content-Encoding") == "gzip":
        data = zlib.decompressobj(wbits=31).decompress(data, limit + 1)
    if len(data) > limit:
        raise unreachable(url, f"its page is over {_PAGE_LIMIT_MB} MB")
    return data, response.headers.get_content_type(), response.url
