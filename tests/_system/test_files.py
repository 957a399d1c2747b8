"""Writing and removing files keeps what is the user's: owners, modes, mounts and the targets of links."""

import os
import struct
from pathlib import Path

import pytest
from support.owners import ALICE, BOB, STAFF, access, acting_as, give, needs_root, with_mounts

from ongpu._system.boundaries import remove_tree
from ongpu._system.files import make_folders, write_atomically

ACL = "system.posix_acl_access"
WRITE = "from ongpu._system.files import *; write_atomically(Path('{}'), b'n' * {})"


def acl_that_lets_read(user):
    entries = [(0x01, 6, -1), (0x02, 4, user), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


@needs_root
def test_root_keeps_a_files_owner_group_and_mode(file):
    write_atomically(give(file, ALICE, STAFF, 0o2750), b"new")
    assert (file.read_text(), access(file)) == ("new", (ALICE, STAFF, 0o2750))


@needs_root
def test_what_root_makes_in_a_users_folder_is_theirs(tmp_path):
    give(tmp_path, ALICE, STAFF, 0o755)
    make_folders(tmp_path / "a" / "b")
    write_atomically(tmp_path / "a" / "b" / "c", b"new")
    assert [access(path)[:2] for path in tmp_path.rglob("*")] == [(ALICE, STAFF)] * 3


@needs_root
def test_a_colleagues_file_stays_theirs_and_is_written_only_with_their_leave(tmp_path, file):
    give(tmp_path, ALICE, STAFF, 0o775)
    give(file, ALICE, STAFF, 0o664)
    with acting_as(BOB, STAFF):
        write_atomically(file, b"n")
    assert (file.read_text(), access(file)) == ("n", (ALICE, STAFF, 0o664))
    file.chmod(0o644)
    with acting_as(BOB, STAFF), pytest.raises(PermissionError):
        write_atomically(file, b"newer")
    assert (file.read_text(), os.listdir()) == ("n", ["file"])


def test_a_private_files_content_is_never_open_to_others(file, monkeypatch):
    file.chmod(0o600)
    modes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: modes.append(os.fstat(descriptor).st_mode & 0o777))
    write_atomically(file, b"secret")
    assert modes == [0o600]


def test_attributes_stay_and_the_folders_acl_is_not_gained(tmp_path, file):
    (plain := tmp_path / "plain").write_text("old")
    try:
        os.setxattr(file, ACL, acl_that_lets_read(ALICE))
        os.setxattr(file, "user.origin", b"mine")
        os.setxattr(tmp_path, "system.posix_acl_default", acl_that_lets_read(BOB))
    except OSError:
        pytest.skip("no ACLs on this file system")
    write_atomically(file, b"new")
    write_atomically(plain, b"new")
    assert (os.getxattr(file, ACL), os.getxattr(file, "user.origin")) == (acl_that_lets_read(ALICE), b"mine")
    assert ACL not in os.listxattr(plain)


def test_a_mounted_file_is_written_through(file):
    with_mounts(f'touch seen; mount --bind file seen; "$PYTHON" -c "{WRITE.format("seen", 5)}"')
    assert (file.read_text(), sorted(os.listdir())) == ("nnnnn", ["file", "seen"])


@pytest.mark.parametrize("name", ["disk/file", "seen"])
def test_a_full_disk_leaves_the_old_content(name):
    said = with_mounts(
        "mkdir disk; mount -t tmpfs -o size=16k none disk; printf old > disk/file; touch seen;"
        f'mount --bind disk/file seen; "$PYTHON" -c "{WRITE.format(name, 100_000)}" || cp -r disk after'
    )
    assert "No space left" in said
    assert (Path("after/file").read_text(), os.listdir("after")) == ("old", ["file"])


def test_removal_stops_at_mounts_and_links():
    with_mounts(
        "mkdir -p data 'tree/a/my mount' tree/b; touch data/kept tree/b/gone; ln -s ../data tree/link; ln -s . here;"
        "mount --bind data 'tree/a/my mount';"
        '"$PYTHON" -c "from ongpu._system.boundaries import *; remove_tree(Path(\'here/tree\'))"'
    )
    assert (os.listdir("data"), os.listdir("tree")) == (["kept"], ["a"])


@needs_root
def test_removal_copes_with_read_only_folders(tmp_path):
    give(tmp_path, ALICE, ALICE, 0o755)
    with acting_as(ALICE):
        Path("tree/a").mkdir(parents=True)
        Path("tree/a/file").touch()
        Path("tree/a").chmod(0o500)
        remove_tree(Path("tree"))
    assert os.listdir() == []
