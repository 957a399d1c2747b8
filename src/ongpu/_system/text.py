"""Text files as people really save them."""

import codecs
from pathlib import Path

from ongpu._model.errors import InputError

_USUAL_SIZE = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(head: bytes) -> str:
    """The Unicode encoding that a file's first bytes suggest. UTF-16 with no mark is known by its zero bytes."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:4096:2], head[1:4096:2]
    if odd.count(0) * 2 > len(odd) and even.count(0) * 8 < len(even):
        return "utf-16-le"
    if even.count(0) * 2 > len(even) and odd.count(0) * 8 < len(odd):
        return "utf-16-be"
    return "utf-8"


def decode(data: bytes) -> str:
    """Any common encoding, with every kind of line end as a newline."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252" if encoding == "utf-8" else encoding, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")


def read_bytes(path: Path, what: str, limit_mb: int) -> bytes:
    """A file that the user named. `what` says what it should be, as in "a requirements file"."""
    try:
        with path.open("rb") as file:
            data = file.read(_USUAL_SIZE)  # A read first sets aside all that it asks for, which is slow.
            if len(data) == _USUAL_SIZE:
                data += file.read((limit_mb << 20) + 1 - _USUAL_SIZE)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", f"Give the path of {what}.") from None
    if len(data) > limit_mb << 20:
        raise InputError(f"{path} is over {limit_mb} MB, the limit for {what}.", "Check that it is the right file.")
    return data


def read_text(path: Path, what: str, limit_mb: int) -> str:
    text = decode(read_bytes(path, what, limit_mb))
    if "\0" in text:
        raise InputError(f"{path} is not text.", f"Give the path of {what}.")
    return text
