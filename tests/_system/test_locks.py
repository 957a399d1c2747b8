import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.owners import ALICE, STAFF, access, give, needs_root

from ongpu._system.locks import file_lock

START = "from pathlib import Path; from ongpu._system.locks import file_lock\n"
HOLD = START + "with file_lock(Path('a/b/turn'), print): print('held', flush=True); input()"
COUNT = f"""{START}
for _ in range(100):
    with file_lock(Path('a/b/turn'), lambda: None):
        Path('count').write_text(str(int(Path('count').read_text()) + 1))
"""


def test_a_waiter_is_told_once_and_gets_the_lock_of_a_killed_run():
    with subprocess.Popen([sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        told = []
        with file_lock(Path("a/b/turn"), lambda: told.append(holder.kill())):
            assert (len(told), holder.wait()) == (1, -9)
    assert not Path("a/b").exists()


def test_runs_take_turns_though_each_removes_the_file():
    Path("count").write_text("0")
    runs = [subprocess.Popen([sys.executable, "-c", COUNT]) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert Path("count").read_text() == "300"


@needs_root
def test_the_lock_and_its_folders_are_the_users_and_go_afterwards(tmp_path):
    give(tmp_path, ALICE, STAFF, 0o755)
    with file_lock(tmp_path / "a/b/turn", pytest.fail):
        assert [access(path)[:2] for path in tmp_path.rglob("*")] == [(ALICE, STAFF)] * 3
    assert os.listdir() == []
