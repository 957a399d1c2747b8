"""HTTP with the user's certificates, proxy and logins."""

import base64
import netrc
import os
import ssl
import time
import urllib.request
from collections.abc import Iterable, Mapping
from functools import cache
from http.client import HTTPException, HTTPResponse, HTTPSConnection, InvalidURL
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from ongpu import __version__
from ongpu._install.index.certificates import system_bundles
from ongpu._install.index.settings import Connection
from ongpu._install.index.urls import credentials_in, origin_of, without_credentials
from ongpu._model.errors import InputError, Unreachable
from ongpu._probe.secrets import redacted_quote

RETRY_PAUSES = (0.2, 1.0)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_TIMEOUT = 30
_CHECK_NETWORK = "Check the network, and the index and proxy settings of uv or pip."


class Refused(Unreachable):
    """The server answered, but not with what was asked for."""

    def __init__(self, url: str, status: int) -> None:
        login = "Give the login in the index's URL or in ~/.netrc."
        super().__init__(f"{_shown(url)} answered HTTP {status}.", login if status in (401, 403) else _CHECK_NETWORK)
        self.status = status


class Client:
    def __init__(self, connection: Connection, known_urls: Iterable[str]) -> None:
        """A login in one of `known_urls` is sent to that URL's server, and to no other."""
        self._connection = connection
        self._logins = _Logins(known_urls)

    def get(self, url: str, headers: Mapping[str, str], *, timeout: float | None = None) -> HTTPResponse:
        pauses = list(RETRY_PAUSES)
        while True:
            try:
                return self._open(url, headers, timeout or self._connection.timeout or _TIMEOUT)
            except HTTPError as error:
                error.close()
                if not pauses or error.code not in _PASSING_STATUSES:
                    raise Refused(url, error.code) from None
            except (OSError, HTTPException, ValueError) as error:
                cause = error.reason if isinstance(error, URLError) else error
                if not pauses or isinstance(cause, ssl.SSLCertVerificationError | TimeoutError | InvalidURL):
                    raise unreachable(url, cause) from None
            time.sleep(pauses.pop(0))

    def _open(self, url: str, headers: Mapping[str, str], timeout: float) -> HTTPResponse:
        # Only these handlers, so that a listing or a redirect cannot lead to ftp: or file:.
        opener = urllib.request.OpenerDirector()
        for handler in (
            self._logins,
            _Proxies(self._connection),
            urllib.request.HTTPHandler(),
            _Https(self._connection),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.UnknownHandler(),
        ):
            opener.add_handler(handler)
        sent = {"User-Agent": f"ongpu/{__version__}", **headers}
        request = urllib.request.Request(without_credentials(url), headers=sent)
        response: HTTPResponse = opener.open(request, timeout=timeout)
        return response


def unreachable(url: str, cause: object) -> Unreachable:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Unreachable(
            f"The certificate of {_shown(url)} is not trusted: {cause.verify_message}.",
            "Name your organisation's certificates in SSL_CERT_FILE or in pip's `cert` setting.",
        )
    reason = "the URL is malformed" if isinstance(cause, InvalidURL | ValueError) else getattr(cause, "strerror", None)
    return Unreachable(f"Cannot reach {_shown(url)}: {without_credentials(str(reason or cause))}.", _CHECK_NETWORK)


def _shown(url: str) -> str:
    """A query may hold a signature."""
    return redacted_quote(url).partition("?")[0]


class _Logins(urllib.request.BaseHandler):
    def __init__(self, urls: Iterable[str]) -> None:
        self._urls = list(urls)

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if login := self._from_urls(request.full_url) or _from_netrc(request.full_url):
            # A redirect drops the header and comes through here again.
            request.add_unredirected_header(
                "Authorization", "Basic " + base64.b64encode(":".join(login).encode()).decode()
            )
        return request

    https_request = http_request

    def _from_urls(self, url: str) -> tuple[str, str] | None:
        """One server may hold several indexes, each with its own login."""
        same = [known for known in self._urls if credentials_in(known) and origin_of(known) == origin_of(url)]
        above = [known for known in same if url.startswith(without_credentials(known))]
        return credentials_in(max(above, key=len) if above else next(iter(same), ""))


def _from_netrc(url: str) -> tuple[str, str] | None:
    try:
        entry = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc")).authenticators(
            urlsplit(url).hostname or ""
        )
    except (OSError, UnicodeDecodeError, netrc.NetrcParseError):
        return None
    return (entry[0], entry[2] or "") if entry else None


class _Proxies(urllib.request.ProxyHandler):
    def __init__(self, connection: Connection) -> None:
        proxies = {"http": connection.http_proxy, "https": connection.https_proxy}
        super().__init__({scheme: proxy for scheme, proxy in proxies.items() if proxy})
        self._direct = [name.strip().lstrip("*.").lower() or "*" for name in connection.no_proxy.split(",") if name]

    def proxy_open(self, req: urllib.request.Request, proxy: str, type: str) -> object:
        host = urlsplit(req.full_url).hostname or ""
        if any(name in ("*", host) or host.endswith(f".{name}") for name in self._direct):
            return None
        return super().proxy_open(req, proxy, type)


class _Https(urllib.request.AbstractHTTPHandler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection

    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        parts = urlsplit(request.full_url)
        names = {"*", parts.hostname, f"{parts.hostname}:{parts.port or 443}"}
        exempt = {host.lower().removeprefix("https://").rstrip("/") for host in self._connection.insecure_hosts}
        context = _context(self._connection, verify=names.isdisjoint(exempt))
        return self.do_open(HTTPSConnection, request, context=context)

    https_request = urllib.request.AbstractHTTPHandler.do_request_


@cache
def _context(connection: Connection, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    path = connection.client_certificate
    try:
        if path:
            context.load_cert_chain(path, password="")
        for path in dict.fromkeys((*system_bundles(), *connection.certificates)):
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path, None)))
    except OSError as error:
        raise InputError(f"Cannot use the certificates in {path}: {error.strerror}.", "Give a PEM file.") from None
    if not verify:  # The user named this host in `trusted-host` or `allow-insecure-host`.
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
