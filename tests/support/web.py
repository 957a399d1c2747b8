"""A web server on loopback that can be told to misbehave, and surroundings with no pip or uv settings."""

import base64
import http.server
import os
import re
import threading
from contextlib import contextmanager, suppress


def forget_settings(monkeypatch, home):
    for name in list(os.environ):
        if re.match(r"(?i)PIP_|UV_|SSL_|NETRC|ONGPU_TORCH_INDEX|\w+_CA_BUNDLE|\w+_PROXY", name):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.seen.append((self.path, self.headers.get("Authorization")))
        server.proxy_logins.append(self.headers.get("Proxy-Authorization"))
        fault = server.faults.pop(0) if server.faults else None
        page = server.pages.get(self.path)
        wanted = server.login and "Basic " + base64.b64encode(server.login.encode()).decode()
        if isinstance(fault, int):
            self._send(fault)
        elif wanted and self.headers.get("Authorization") != wanted:
            self._send(401)
        elif isinstance(page, str):
            self._send(302, headers={"Location": page})
        elif page is None:
            self._send(404)
        else:
            self._send_page(page, cut=fault == "cut")

    def _send_page(self, page, cut):
        headers = {"Content-Type": "application/vnd.pypi.simple.v1+json" if page[:1] == b"{" else "text/html"}
        if page.startswith(b"\x1f\x8b"):
            headers["Content-Encoding"] = "gzip"
        span = self.server.ranges and re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if span:
            headers["Content-Range"] = f"bytes {span[1]}-{len(page) - 1}/{len(page)}"
            self.server.offsets.append(int(span[1]))
        self._send(206 if span else 200, page[int(span[1]) :] if span else page, headers, cut)

    def _send(self, status, body=b"", headers=None, cut=False):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body[: len(body) // 4] if cut else body)

    def do_HEAD(self):
        self._send(405)

    def log_message(self, *args):
        pass


def serve(tls=None):
    """`pages` maps a path to bytes, or to a URL to redirect to. `faults` holds the next statuses, or "cut"."""
    records = {"seen": [], "offsets": [], "proxy_logins": []}
    return running(_Handler, tls=tls, pages={}, faults=[], login=None, ranges=True, **records)


@contextmanager
def running(handler, path="", tls=None, **state):
    """A server on loopback, whose attributes are `url` and the `state`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        vars(server).update(state, url=f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}{path}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def publish(server, wheel, index="/simple"):
    page = f"{index}/{wheel.name.partition('-')[0].replace('_', '-')}/"
    server.pages[f"/files/{wheel.name}"] = wheel.read_bytes()
    server.pages[page] = server.pages.get(page, b"") + f'<a href="/files/{wheel.name}">{wheel.name}</a>'.encode()
