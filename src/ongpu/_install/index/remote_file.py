"""A file on a web server, read in any order without downloading all of it."""

import io
import re
import tempfile
import time
from http.client import HTTPException, HTTPResponse
from typing import IO, Any

from ongpu._install.index.web import RETRY_PAUSES, Client, unreachable
from ongpu._model.errors import OngpuError

_TAIL = 1 << 17  # Holds a zip's end record, and for most wheels the whole table of contents and the metadata.
_BLOCK = 1 << 20  # Reading past a gap of this size is cheaper than a new request.


class RemoteFile(io.RawIOBase):
    """Reads that follow one another share one response, which is resumed if it breaks off.

    A server that ignores ranges has its file copied to a temporary one.
    """

    def __init__(self, client: Client, url: str, size: int | None) -> None:
        self._client, self._url = client, url
        self._position = self._stream_position = 0
        self._stream: HTTPResponse | None = None
        self._copy: IO[bytes] | None = None
        self._tail = b""
        self._size = 0
        self._start(max((size or 0) - _TAIL, 0))
        if self._copy is None:
            self.seek(max(self._size - _TAIL, 0))
            self._tail = self.readall()
            self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._next(min(len(buffer), self._size - self._position)) if self._position < self._size else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._drop_stream()
        if self._copy is not None:
            self._copy.close()
        super().close()

    def _next(self, count: int) -> bytes:
        into_tail = self._position - (self._size - len(self._tail))
        if into_tail >= 0:
            return self._tail[into_tail : into_tail + count]
        pauses = list(RETRY_PAUSES)
        while True:
            try:
                return self._fetch(count)
            except (OSError, HTTPException) as error:
                self._drop_stream()
                if not pauses:
                    raise unreachable(self._url, error) from None
                time.sleep(pauses.pop(0))

    def _fetch(self, count: int) -> bytes:
        if self._copy is None and (self._stream is None or not 0 <= self._position - self._stream_position <= _BLOCK):
            self._start(self._position)
        if self._copy is not None:
            self._copy.seek(self._position)
            return self._copy.read(count)
        assert self._stream is not None
        self._stream_position += len(self._stream.read(self._position - self._stream_position))
        data = self._stream.read(count)
        if self._stream_position != self._position or not data:
            raise ConnectionError("the download broke off")
        self._stream_position += len(data)
        return data

    def _start(self, offset: int) -> None:
        self._drop_stream()
        response = self._client.get(self._url, {"Range": f"bytes={offset}-"})
        if response.status != 206:
            self._download(response)
            return
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", "").strip())
        if not span or int(span[1]) != offset:
            response.close()
            self._download(self._client.get(self._url, {}))
            return
        self._stream, self._stream_position, self._size = response, offset, int(span[2])

    def _download(self, response: HTTPResponse) -> None:
        with response:
            try:
                self._copy = tempfile.TemporaryFile()  # noqa: SIM115 - closed with this file
                while block := self._read_block(response):
                    self._copy.write(block)
            except OSError as error:
                raise OngpuError(
                    f"Cannot keep a download in {tempfile.gettempdir()}: {error.strerror}.",
                    "Free some space, or set TMPDIR.",
                ) from None
        self._size = self._copy.tell()

    def _read_block(self, response: HTTPResponse) -> bytes:
        try:
            block = response.read(_BLOCK)
        except (OSError, HTTPException) as error:
            raise unreachable(self._url, error) from None
        if not block and response.length:
            raise unreachable(self._url, "the download broke off")
        return block

    def _drop_stream(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None
