"""Unpack an archive that came from anywhere, so that nothing is written outside one folder."""

import lzma
import os
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Literal, NamedTuple

from ongpu._model.errors import InputError, OngpuError

_MOST_BYTES = 16 << 30
_MOST_GROWTH = 50  # Times the archive's size. Libraries pack to about a third.
_ALWAYS_ALLOWED_BYTES = 256 << 20
_LONGEST_LINK = 4096
_FIRST_TIME = 400_000_000  # A wheel cannot hold a file from before 1980.


class Content(NamedTuple):
    """What an archive is expected to hold."""

    origin: str  # Where to get it.
    most_members: int
    left_out: tuple[str, ...] = ()  # Endings.


CUDNN = Content("NVIDIA, logged in with a browser", 10_000, (".a",))
SOURCE_CODE = Content("the project", 500_000)


class _Member(NamedTuple):
    name: str
    kind: Literal["file", "folder", "symlink", "hardlink", "special"]
    size: int
    target: str
    open: Callable[[], IO[bytes] | None]
    mode: int
    time: float | None = None


class _UnsafeError(Exception):
    """Completes a sentence that starts with the archive's name."""


def unpack(archive: Path, folder: Path, content: Content = CUDNN) -> None:
    """Into an empty folder, which the caller discards on failure."""
    again = f"Download it again from {content.origin}."
    try:
        room = min(_MOST_BYTES, max(_ALWAYS_ALLOWED_BYTES, _MOST_GROWTH * archive.stat().st_size))
        _write(_members(archive, again), folder.resolve(), room, content)
    except _UnsafeError as error:
        raise InputError(f"{archive} {error}, so it is not used.", again) from None
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError) as error:
        raise InputError(f"{archive} is cut short or damaged: {error}.", again) from None
    except OSError as error:
        if error.errno is None:  # From a decompressor.
            raise InputError(f"{archive} is cut short or damaged: {error}.", again) from None
        raise OngpuError(f"Cannot unpack {archive}: {error.strerror}.", "Check the file and the free space.") from None


def _members(archive: Path, again: str) -> Iterator[_Member]:
    """The kind is told by content: NVIDIA's site has served tar files under other endings."""
    with archive.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"PK"):
        return _zip_members(archive)
    if head.startswith((b"\x1f\x8b", b"\xfd7zXZ", b"BZh")) or head[257:262] == b"ustar":
        return _tar_members(archive)
    if head.startswith((b"!<arch>", b"\xed\xab\xee\xdb")):
        raise InputError(
            f"{archive} is a system package.", "Unpack it with `dpkg -x` or `rpm2cpio`, and give that folder."
        )
    if head.lstrip().startswith(b"<"):
        raise InputError(f"{archive} is a web page, not an archive.", again)
    raise InputError(f"{archive} is not a .tgz, .tar.xz or .zip archive.", "Give one of those, or a folder.")


def _tar_members(archive: Path) -> Iterator[_Member]:
    with tarfile.open(archive) as tar:
        for info in tar:
            opener = partial(tar.extractfile, info)
            member = _Member(info.name, "special", info.size, info.linkname, opener, info.mode, info.mtime)
            if info.isreg() or info.isdir():
                yield member._replace(kind="file" if info.isreg() else "folder")
            elif info.issym() or info.islnk():
                yield member._replace(kind="symlink" if info.issym() else "hardlink")
            else:
                yield member
        if tar.fileobj:
            tar.fileobj.read(1 << 20)  # The checksum is compared only at the end of the stream.


def _zip_members(archive: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            name, mode = info.filename.replace("\\", "/"), info.external_attr >> 16
            member, kind = (
                _Member(name, "file", info.file_size, "", partial(zipped.open, info), mode),
                stat.S_IFMT(mode),
            )
            if kind == stat.S_IFLNK:
                with zipped.open(info) as link:
                    yield member._replace(kind="symlink", target=os.fsdecode(link.read(_LONGEST_LINK)))
            elif member.name.endswith("/"):
                yield member._replace(kind="folder")
            else:
                yield member if kind in (0, stat.S_IFREG) else member._replace(kind="special")


def _write(members: Iterator[_Member], folder: Path, room: int, content: Content) -> None:
    """Symbolic links are made last, so that no file is written through one."""
    links, total = {}, 0
    for count, member in enumerate(members, start=1):
        path = _inside(folder, member.name)
        total += member.size
        if count > content.most_members:
            raise _UnsafeError(f"holds over {content.most_members} files, the limit")
        if total > room:
            raise _UnsafeError(f"unpacks to over {room >> 20} MB, the limit for an archive of its size")
        if member.kind == "special":
            raise _UnsafeError(f"holds {member.name!r}, which is a device or a pipe")
        if member.kind == "symlink":
            links[path] = member.target
        elif member.kind != "folder" and path.suffix not in content.left_out:
            _write_file(member, path, folder)
    _write_links(links, folder)


def _inside(folder: Path, name: str) -> Path:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\0" in name:
        raise _UnsafeError(f"holds the path {name!r}, which leaves its folder")
    return folder / path


def _write_file(member: _Member, path: Path, folder: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if member.kind == "hardlink":
        os.link(_inside(folder, member.target), path)
    elif source := member.open():
        with source, path.open("xb") as copy:
            shutil.copyfileobj(source, copy, 1 << 20)
        if member.mode & stat.S_IXUSR:
            path.chmod(path.stat().st_mode | 0o111)
        if member.time and _FIRST_TIME < member.time < time.time():  # make goes by which file is newer.
            os.utime(path, (member.time, member.time))


def _write_links(links: dict[Path, str], folder: Path) -> None:
    for path, target in links.items():
        if not links.keys().isdisjoint(path.parents) or os.path.lexists(path) or not target or "\0" in target:
            raise _UnsafeError(
                f"holds the link {str(path.relative_to(folder))!r}, which conflicts with its other files"
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
    for path, target in links.items():  # Only now does a chain of links show where it ends.
        if os.path.isabs(target) or not Path(os.path.realpath(path)).is_relative_to(folder):
            raise _UnsafeError(f"holds a link to {target!r}, which leaves its folder")
