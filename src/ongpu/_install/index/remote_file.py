"""A file on a web server, read in any order without downloading all of it."""

import io
import re
import tempfile
from contextlib import ExitStack, closing
from typing import IO, Any

from ongpu._install.index.listings import WheelLink
from ongpu._install.index.web import BLOCK, FetchError, Response, WebClient, with_retries
from ongpu._model.errors import OngpuError

_TAIL = 1 << 17  # Holds a zip's end record, and for most wheels the whole table of contents and the metadata.


class RemoteFile(io.RawIOBase):
    """Reads that follow one another share one response, which is resumed if it breaks off.

    A server that ignores ranges has its file copied to a temporary one.
    """

    def __init__(self, client: WebClient, link: WheelLink) -> None:
        self._client, self._url, self._name = client, link.url, link.filename
        self._position = self._stream_position = 0
        self._stream: Response | None = None
        self._copy: IO[bytes] | None = None
        self._tail = b""
        self._size = 0
        with_retries(lambda: self._start(max((link.size or 0) - _TAIL, 0)))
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
        if self._position >= self._size:
            return 0
        data = self._next(min(len(buffer), self._size - self._position))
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
        return with_retries(lambda: self._fetch(count))

    def _fetch(self, count: int) -> bytes:
        gap = self._position - self._stream_position
        is_near = self._stream is not None and 0 <= gap <= BLOCK  # To read past it is cheaper than a new request.
        if self._copy is None and not is_near:
            self._start(self._position)
        if self._copy is not None:
            self._copy.seek(self._position)
            return self._copy.read(count)
        assert self._stream is not None
        try:
            self._stream_position += len(self._stream.read(self._position - self._stream_position))
            data = self._stream.read(count)
            if self._stream_position != self._position or not data:
                raise FetchError(self._url, "the download broke off", is_transient=True)
        except FetchError:
            self._drop_stream()
            raise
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

    def _download(self, response: Response) -> None:
        try:
            with closing(response), ExitStack() as on_failure:
                copy = on_failure.enter_context(tempfile.TemporaryFile())
                response.save(copy, self._name)
                on_failure.pop_all()
        except OSError as error:
            raise OngpuError(
                f"Cannot keep a download in {tempfile.gettempdir()}: {error.strerror}.",
                "Free some space, or set TMPDIR.",
            ) from None
        self._copy, self._size = copy, copy.tell()

    def _drop_stream(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None
