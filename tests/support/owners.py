"""Other users, mounts and small disks, for tests of what happens to a user's files."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

ALICE, BOB, STAFF = 1234, 1235, 2345

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")


def access(path):
    status = os.lstat(path)
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


def give(path, user, group, mode):
    os.chown(path, user, group)
    os.chmod(path, mode)
    return path


@contextmanager
def acting_as(user, *groups):
    """Root takes another's rights. The folders above the test's are opened for the while."""
    closed = {}
    folder = os.getcwd()
    while (folder := os.path.dirname(folder)) != "/":
        if not os.stat(folder).st_mode & 0o001:
            closed[folder] = os.stat(folder).st_mode
            os.chmod(folder, closed[folder] | 0o011)
    before = os.getgroups()
    os.setgroups(groups)
    os.setresgid(user, user, 0)
    os.setresuid(user, user, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)
        os.setgroups(before)
        for folder, mode in closed.items():
            os.chmod(folder, mode)


def with_mounts(script):
    """Run a shell script in a private mount namespace. $PYTHON is this interpreter."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    try:
        subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", "."], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("no private mount namespace")
    variables = {**os.environ, "PYTHON": sys.executable}
    done = subprocess.run([*unshare, "sh", "-ec", script], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
