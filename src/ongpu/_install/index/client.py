"""List a project's wheels where uv would look for them, and read inside one without downloading it."""

import io
import logging
import os
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from ongpu._install.index.assignments import assignment_of
from ongpu._install.index.listings import WheelLink, wheels_in_folder, wheels_in_html, wheels_in_json
from ongpu._install.index.references import expanded
from ongpu._install.index.remote_file import RemoteFile
from ongpu._install.index.settings import Places, default_index, effective_settings
from ongpu._install.index.urls import is_local, is_missing, local_path, without_credentials
from ongpu._install.index.uv_config import UvIndex
from ongpu._install.index.web import BLOCK, FetchError, StatusError, WebClient, with_retries
from ongpu._model.errors import OngpuError, Unreachable
from ongpu._model.plan import Assignment, Sources
from ongpu._system.text import decode, read_text

log = logging.getLogger(__name__)

_LISTING_HEADERS = {
    "Accept": "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1",
    "Accept-Encoding": "gzip",
}
_PAGE_LIMIT_MB = 128
_PROBE_SECONDS = 5


def list_wheels(name: str, sources: Sources) -> list[WheelLink]:
    return [link for link in list_files(name, sources) if link.filename.endswith(".whl")]


def list_files(name: str, sources: Sources) -> list[WheelLink]:
    """A project's files, each once. Raises Unreachable rather than give a part of the answer."""
    project = canonicalize_name(name)
    places, client = _connect(sources)
    if (assignment := assignment_of(project, sources)) and not sources.is_closed:
        url = _address(assignment, sources)
        places.index, places.extra_indexes = url, []
        places.find_links = [url] if assignment.flat else []
        places.no_index |= assignment.flat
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
    log.debug("%d files of %s are listed.", len(by_file), project)
    return list(by_file.values())


def open_wheel(link: WheelLink, sources: Sources) -> zipfile.ZipFile:
    """Open a wheel, for one thread. Only what is read is fetched, so reading may raise Unreachable too."""
    try:
        if is_local(link.url):
            return zipfile.ZipFile(local_path(link.url))
        return zipfile.ZipFile(io.BufferedReader(RemoteFile(_client_for(link, sources), link), 1 << 16))
    except zipfile.BadZipFile:
        raise OngpuError(f"{without_credentials(link.url)} is not a wheel.", "Replace the damaged file.") from None
    except OSError as error:
        raise FetchError(link.url, error) from None


def download(link: WheelLink, sources: Sources, target: Path) -> None:
    if is_local(link.url):
        shutil.copyfile(local_path(link.url), target)
        return
    client = _client_for(link, sources)

    def fetch() -> None:
        with closing(client.get(link.url, {})) as response, target.open("wb") as file:
            response.save(file, link.filename)

    with_retries(fetch)


def local_copy(pattern: str, sources: Sources) -> Path | None:
    """A file of this name in a --find-links folder."""
    places, _ = effective_settings(sources)
    for place in filter(is_local, places.find_links):
        if found := sorted(local_path(place).glob(pattern)):
            return found[0]
    return None


def reachable(url: str, sources: Sources) -> bool:
    """Whether this page can be had now. Ask for a project's page: many indexes serve nothing at their root."""
    if is_local(url):
        return not is_missing(url)
    places, client = _connect(sources, url)
    if places.offline:
        return False
    try:
        with_retries(lambda: client.get(url, _LISTING_HEADERS, timeout=_PROBE_SECONDS)).close()
    except Unreachable:
        return False
    return True


def _client_for(link: WheelLink, sources: Sources) -> WebClient:
    places, client = _connect(sources, link.url)
    if places.offline:
        raise Unreachable(f"{link.filename} is not on this machine.", "Drop --offline, or give --find-links.")
    return client


def _connect(sources: Sources, *urls: str) -> tuple[Places, WebClient]:
    places, connection = effective_settings(sources)
    known = (*urls, places.index or "", *places.extra_indexes, *places.find_links)
    assigned = [] if sources.is_closed else [_address(assignment, sources) for assignment in sources.assigned]
    return places, WebClient(connection, [*known, *assigned])


def _address(assignment: Assignment, sources: Sources) -> str:
    return UvIndex(expanded(assignment.url, sources.secrets), assignment.index).address()


def _from_indexes(project: str, places: Places, client: WebClient) -> list[WheelLink]:
    links: list[WheelLink] = []
    for extra in () if places.no_index else (*places.extra_indexes, None):
        index = extra or places.index
        if places.offline and not (index and is_local(index)):
            continue
        if index and is_missing(index):
            raise FetchError(index, "no such folder")
        # An index kept in object storage answers 403 for a project that it lacks.
        absent = (403, 404, 410) if extra else (404, 410)
        links += _listing(f"{(index or default_index()).rstrip('/')}/{project}/", client, absent, is_index=True)
        if links and places.strategy in (None, "first-index"):
            break
    return links


def _listing(url: str, client: WebClient, absent: tuple[int, ...], is_index: bool = False) -> list[WheelLink]:
    try:
        if is_local(url):
            return _local_listing(url, is_index)
        return with_retries(lambda: _remote_listing(url, client))
    except StatusError as refusal:
        if refusal.status in absent:
            return []
        raise
    except (msgspec.DecodeError, ValueError):
        raise FetchError(url, "its answer is not a list of packages") from None
    except OSError as error:
        raise FetchError(url, error) from None


def _local_listing(url: str, is_index: bool) -> list[WheelLink]:
    path = local_path(url)
    page = path / "index.html" if is_index else path
    if page.is_file() and page.suffix != ".whl":
        return wheels_in_html(read_text(page, "an index's page", _PAGE_LIMIT_MB), page.as_uri())
    return wheels_in_folder(path) if os.path.isdir(path) else []


def _remote_listing(url: str, client: WebClient) -> list[WheelLink]:
    data = bytearray()
    with closing(client.get(url, _LISTING_HEADERS)) as response:
        while block := response.read(BLOCK):
            data += block
            if len(data) > _PAGE_LIMIT_MB << 20:
                raise FetchError(url, f"its page is over {_PAGE_LIMIT_MB} MB")
    if "json" in response.headers.get("Content-Type", "").lower():
        return wheels_in_json(bytes(data), response.url)
    return wheels_in_html(decode(bytes(data)), response.url)
