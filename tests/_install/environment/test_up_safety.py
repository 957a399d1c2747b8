"""Nothing is lost: the previous environment works after any interruption, and a rerun completes."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.upping import can_mount, isolate, python, tool, up
from support.wheels import make_wheel, serve_index

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="up installs on Linux")


@pytest.fixture(autouse=True)
def _alone(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "uv-cache")
    tool("wheels", "1.0")
    tool("wheels", "2.0")


def script_says():
    return subprocess.run([".venv/bin/tool"], capture_output=True, text=True).stdout.strip()


def test_a_dropped_connection(monkeypatch):
    with serve_index("wheels") as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        up("tool==2.0", "--env", "other", "--lock", "next.lock", links=None, env={"UV_NO_CACHE": "1"})
        up("tool==1.0", links=None)
        index.drops = True
        for args in (["tool==2.0"], ["--locked", "--lock", "next.lock"]):
            dropped = up(*args, links=None)
            assert (dropped.code, script_says()) == (1, "1.0")
            assert "cannot be reached" in dropped.err
        index.drops = False
        assert up("tool==2.0", links=None).code == 0
    assert script_says() == "2.0"


def test_two_runs_at_once_both_count():
    make_wheel("wheels", "other")
    with ThreadPoolExecutor() as pool:
        assert [result.code for result in pool.map(up, ["tool", "other"])] == [0, 0]
    assert python("import other, tool; print('both')") == "both"
    assert '"other",\n      "tool"' in Path("ongpu.lock").read_text()


def test_a_full_disk():
    if not can_mount():
        pytest.skip("cannot mount a tmpfs")
    Path("small").mkdir()
    make_wheel("wheels", "big", files={"big/data": bytes(60 << 20)})
    script = """
        mount -t tmpfs -o size=30m tmpfs small
        up() { "$0" -m ongpu up --env small/env --gpu 8.6 --offline -f wheels "$1" >/dev/null; }
        up tool==1.0; up big; small/env/bin/tool
        cat /dev/zero >small/filler; truncate -s -20K small/filler
        up tool==2.0; small/env/bin/tool
        rm small/filler; up tool==2.0; small/env/bin/tool
    """
    done = subprocess.run(["unshare", "-m", "sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert done.stdout.split() == ["1.0", "1.0", "2.0"], done.stderr
    assert "Not enough disk space" in done.stderr
    assert "a fault of its own" not in done.stderr
