"""What a command leaves running goes on, with its output, until --within or a signal ends it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.cli import ONGPU
from support.standin import standin_env
from support.terminal import Terminal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="`run` needs Linux")

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
UNTIL_GO = "for i in $(seq 1200); do test -e go && break; sleep 0.05; done"
LINES = "".join(f"{number}\n" for number in range(1, 30001))  # More than a pipe holds.


@pytest.fixture(autouse=True)
def _writer(monkeypatch):
    """`sh writer` does its work once the file `go` is there."""
    Path("writer").write_text(f"{UNTIL_GO}; seq 30000 >&2; echo late; touch saved")
    Path("temporary").mkdir()
    for name, value in {**standin_env(), "TMPDIR": str(Path("temporary").absolute())}.items():
        monkeypatch.setenv(name, value)
    yield
    Path("go").touch()


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("options", "start"),
    [([], ""), ([], "setsid"), (["--json"], "nohup"), (["--cpu"], ""), (["--allow-cpu", "--within", "50"], "setsid")],
)
def test_it_goes_on_and_its_output_reaches_the_pipes(options, start):
    with subprocess.Popen([*ONGPU, "run", *options, "sh", "-c", f"{start} sh writer &"], **PIPES) as process:
        assert process.wait(40) == 0
        assert not Path("saved").exists()
        Path("go").touch()
        out, err = process.communicate(timeout=30)
    assert out.endswith("late\n")
    assert err.endswith(LINES)
    assert Path("saved").exists()


def test_its_output_reaches_a_file():
    with open("log", "w") as log:
        assert subprocess.run([*ONGPU, "run", "sh", "-c", "sh writer & exit 3"], stdout=log, stderr=log).returncode == 3
    Path("go").touch()
    assert eventually(Path("saved").exists)
    assert Path("log").read_text().endswith(LINES + "late\n")


@pytest.mark.parametrize("redirection", ["", ">/dev/null"])
def test_its_output_reaches_a_terminal(redirection):
    line = f"{shlex.join([*ONGPU, 'run', 'sh', '-c', 'sh writer &'])} {redirection}; echo back $?; read line"
    with Terminal(["sh", "-c", line]) as terminal:
        terminal.expect(b"back 0\r\n")
        Path("go").touch()
        assert terminal.expect(b"\n30000\r\n") == LINES.replace("\n", "\r\n").encode()
        assert eventually(Path("saved").exists)


def test_no_line_is_lost_from_work_that_never_pauses():
    script = "(i=0; until test -e go; do i=$((i + 1)); echo n$i >&2; done; echo $i > count) &"
    with subprocess.Popen(f"{shlex.join([*ONGPU, 'run', 'sh', '-c', script])}; touch go", shell=True, **PIPES) as shell:
        err = shell.communicate(timeout=60)[1]
    numbers = [int(line[1:]) for line in err.splitlines() if line[:1] == "n"]
    assert numbers == list(range(1, int(Path("count").read_text()) + 1))


def test_a_daemon_holds_no_pipe_and_keeps_the_hooks_folder_until_it_ends():
    script = "echo $ONGPU_WITNESS; setsid sh writer >/dev/null 2>&1 &"
    folder = Path(subprocess.run([*ONGPU, "run", "sh", "-c", script], **PIPES, timeout=40).stdout.strip())
    assert list(Path("temporary").absolute().glob("ongpu-run-*")) == [folder]
    Path("go").touch()
    assert eventually(lambda: not folder.exists())
    assert Path("saved").exists()


def test_a_plain_tool_excuses_nothing_and_is_left_alone():
    done = subprocess.run([*ONGPU, "run", "--json", "sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!"], **PIPES)
    pid, _, report = done.stdout.splitlines()
    assert is_running(pid)
    os.kill(int(pid), signal.SIGKILL)
    assert (done.returncode, json.loads(report)["left_behind"]) == (122, 1)


@pytest.mark.parametrize(
    ("number", "start", "survives"),
    [
        (signal.SIGTERM, "nohup", False),
        (signal.SIGINT, "setsid", False),
        (signal.SIGINT, "nohup", True),
        (signal.SIGHUP, "", False),
        (signal.SIGHUP, "nohup", True),
        (signal.SIGHUP, "setsid", True),
    ],
)
def test_a_signal_that_ends_the_command_ends_what_is_not_shielded_from_it(number, start, survives):
    script = f"{start} sh -c 'echo $$; exec sh writer' 2>/dev/null & exec sleep 60"
    argv = [*ONGPU, "run", "--cpu", "sh", "-c", script]
    with subprocess.Popen(argv, **PIPES, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as process:  # noqa: PLW1509
        pid = int(process.stdout.readline())
        process.send_signal(number)
        assert process.wait(30) == -number
        Path("go").touch()
        assert eventually(lambda: not is_running(pid))
    assert Path("saved").exists() == survives


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_work_that_saves_on_sigterm_gets_it_once_and_may_finish(send):
    Path("train").write_text(f"trap 'echo term' TERM; echo ready; {UNTIL_GO}; echo saved")
    argv = [*ONGPU, "run", "--cpu", "sh", "-c", "sh train; true"]
    with subprocess.Popen(argv, **PIPES, start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        time.sleep(0.3)
        send(process.pid, signal.SIGTERM)
        assert process.wait(30) == -signal.SIGTERM
        Path("go").touch()
        assert process.communicate(timeout=30)[0] == "term\nsaved\n"


def test_a_signal_ends_the_wait_for_a_verdict():
    argv = [*ONGPU, "run", "--within", "50", "sh", "-c", "sh writer & echo $$ $!"]
    with subprocess.Popen(argv, **PIPES) as process:
        command, writer = process.stdout.readline().split()
        assert eventually(lambda: not is_running(command))
        time.sleep(0.6)
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
        assert eventually(lambda: not is_running(writer))
    assert not Path("saved").exists()
