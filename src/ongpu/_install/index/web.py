"""HTTP with the user's certificates, proxy and logins. urllib3 is slow to import, so that waits for a request."""

import base64
import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import IO, TYPE_CHECKING, TypeVar
from urllib.parse import urljoin, urlsplit

from ongpu import __version__
from ongpu._install.index.certificates import tls_context
from ongpu._install.index.settings import Connection
from ongpu._install.index.urls import credentials_in, origin_of, without_credentials
from ongpu._model.errors import Unreachable
from ongpu._probe.secrets import redacted_quote
from ongpu._system.progress import progress_bar

if TYPE_CHECKING:
    import urllib3

log = logging.getLogger(__name__)
T = TypeVar("T")

BLOCK = 1 << 20
_RETRY_PAUSES = (0.2, 1.0)
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_TIMEOUT = 30
_MOST_REDIRECTS = 10
_KEPT_CONNECTIONS = 8
_CHECK_NETWORK = "Check the network, and the index and proxy settings of uv or pip."


class FetchError(Unreachable):
    """A URL could not be read. A transient fault is worth another try."""

    def __init__(self, url: str, reason: object, *, is_transient: bool = False) -> None:
        words = without_credentials(str(getattr(reason, "strerror", None) or reason))
        super().__init__(f"Cannot reach {_shown(url)}: {words}.", _CHECK_NETWORK)
        self.is_transient = is_transient


class StatusError(Unreachable):
    """The server answered, but not with what was asked for."""

    def __init__(self, url: str, status: int) -> None:
        login = "Give the login in the index's URL or in ~/.netrc."
        super().__init__(f"{_shown(url)} answered HTTP {status}.", login if status in (401, 403) else _CHECK_NETWORK)
        self.status = status
        self.is_transient = status in _TRANSIENT_STATUSES


def with_retries(fetch: Callable[[], T]) -> T:
    """Repeat a fetch after a transient fault. urllib3's own retries would not cover a body that breaks off."""
    for pause in _RETRY_PAUSES:
        try:
            return fetch()
        except (FetchError, StatusError) as error:
            if not error.is_transient:
                raise
            log.info("Trying again in %s s. %s", pause, error.message)
        time.sleep(pause)
    return fetch()


class Response:
    """An answer whose body is still to be read. Close it."""

    def __init__(self, url: str, raw: "urllib3.BaseHTTPResponse") -> None:
        self.url, self.status, self.headers = url, raw.status, raw.headers
        self._raw = raw

    def read(self, count: int) -> bytes:
        from urllib3.exceptions import HTTPError

        try:
            return self._raw.read(count, decode_content=self._raw.decode_content)
        except HTTPError:
            raise FetchError(self.url, "the download broke off", is_transient=True) from None

    def save(self, file: IO[bytes], name: str) -> None:
        with progress_bar(f"Downloading {name}", self._raw.length_remaining, in_bytes=True) as bar:
            while block := self.read(BLOCK):
                file.write(block)
                bar.advance(len(block))

    def close(self) -> None:
        self._raw.close()
        self._raw.release_conn()


class WebClient:
    """Sends a login that stands in one of `known_urls` to that URL's server, and to no other."""

    def __init__(self, connection: Connection, known_urls: Iterable[str]) -> None:
        self._connection = connection
        self._known_urls = list(known_urls)

    def get(self, url: str, headers: Mapping[str, str], *, timeout: float | None = None) -> Response:
        """Follow redirects here, since each server has its own login, proxy and trust."""
        from urllib3.exceptions import HTTPError

        place = url
        try:
            for _ in range(_MOST_REDIRECTS):
                place = without_credentials(place)
                raw = self._request(place, headers, timeout or self._connection.timeout or _TIMEOUT)
                response = Response(place, raw)
                if raw.status < 300:
                    return response
                response.close()
                location = raw.get_redirect_location()
                if not location:
                    raise StatusError(url, raw.status)
                place = urljoin(place, location)
        except (HTTPError, ValueError) as error:
            raise _failure(url, error) from None
        raise FetchError(url, f"it redirects over {_MOST_REDIRECTS} times")

    def _request(self, url: str, headers: Mapping[str, str], timeout: float) -> "urllib3.BaseHTTPResponse":
        sent = {"User-Agent": f"ongpu/{__version__}", **headers}
        if login := self._login_in_known_urls(url) or _login_in_netrc(url):
            sent["Authorization"] = _basic(login)
        connection = self._connection
        proxy = _proxy_for(url, connection)
        log.debug("GET %s%s", _shown(url), " through the proxy" if proxy else "")
        pools = _pools(connection.certificates, connection.client_certificate, proxy, not _is_exempt(url, connection))
        return pools.request(
            "GET",
            url,
            headers=sent,
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content="Accept-Encoding" in headers,  # Some servers call every .tar.gz gzip-encoded.
        )

    def _login_in_known_urls(self, url: str) -> tuple[str, str] | None:
        """Choose the nearest, since one server may hold several indexes, each with its own login."""
        same_server = [known for known in self._known_urls if credentials_in(known)]
        same_server = [known for known in same_server if origin_of(known) == origin_of(url)]
        if above := [known for known in same_server if url.startswith(without_credentials(known))]:
            return credentials_in(max(above, key=len))
        return credentials_in(same_server[0]) if same_server else None


@cache
def _pools(trusted: tuple[str, ...], identity: str | None, proxy: str | None, verify: bool) -> "urllib3.PoolManager":
    import urllib3

    context = tls_context(trusted, identity, verify=verify)
    if not verify:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    if not proxy:
        return urllib3.PoolManager(maxsize=_KEPT_CONNECTIONS, ssl_context=context)
    login = credentials_in(proxy)
    return urllib3.ProxyManager(
        without_credentials(proxy),
        proxy_headers={"Proxy-Authorization": _basic(login)} if login else None,
        proxy_ssl_context=context,
        maxsize=_KEPT_CONNECTIONS,
        ssl_context=context,
    )


def _proxy_for(url: str, connection: Connection) -> str | None:
    parts = urlsplit(url)
    proxy = connection.https_proxy if parts.scheme == "https" else connection.http_proxy
    if not proxy:
        return None
    for entry in connection.no_proxy.lower().replace(",", " ").split():
        domain = entry.lstrip("*.")
        if not domain or any(f".{host}".endswith(f".{domain}") for host in (parts.hostname, parts.netloc)):
            return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_exempt(url: str, connection: Connection) -> bool:
    """Whether the user named this host in `trusted-host` or `allow-insecure-host`."""
    parts = urlsplit(url)
    names = ("*", parts.hostname, f"{parts.hostname}:{parts.port or 443}")
    return any(host.lower().removeprefix("https://").rstrip("/") in names for host in connection.insecure_hosts)


def _login_in_netrc(url: str) -> tuple[str, str] | None:
    import netrc

    try:
        logins = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc"))
    except (OSError, UnicodeDecodeError, netrc.NetrcParseError):
        return None
    entry = logins.authenticators(urlsplit(url).hostname or "")
    return (entry[0], entry[2] or "") if entry else None


def _basic(login: tuple[str, str]) -> str:
    return "Basic " + base64.b64encode(":".join(login).encode()).decode()


def _failure(url: str, error: BaseException) -> Unreachable:
    """Word the error of the system that urllib3 has wrapped."""
    import ssl

    from urllib3.exceptions import HTTPError, ProxySchemeUnknown

    while isinstance(error, HTTPError):
        wrapped = [cause for cause in (*error.args, error.__cause__) if isinstance(cause, Exception)]
        if not wrapped:
            break
        error = wrapped[0]
    if isinstance(error, ssl.SSLCertVerificationError):
        return Unreachable(
            f"The certificate of {_shown(url)} is not trusted: {error.verify_message}.",
            "Name your organisation's certificates in SSL_CERT_FILE or in pip's `cert` setting.",
        )
    if isinstance(error, ProxySchemeUnknown):
        return FetchError(url, "the proxy is not an http(s) one")
    if isinstance(error, ValueError):
        return FetchError(url, "the URL is malformed")
    return FetchError(url, error, is_transient=not isinstance(error, TimeoutError))


def _shown(url: str) -> str:
    """The URL without its login, and without its query, which may hold a signature."""
    return redacted_quote(url).partition("?")[0]
