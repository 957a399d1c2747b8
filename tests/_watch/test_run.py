"""What `run` sets up and how it judges, against the stand-in driver."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import msgspec
import pytest
from support.cli import ONGPU, ongpu
from support.standin import standin_env

from ongpu._model.lock import Lock
from ongpu._model.plan import Plan, Request
from ongpu._watch.elsewhere import foreseen_handover

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="`run` needs Linux")

THREE = [("GeForce GTX 1080", "6.1"), ("NVIDIA A100", "8.0"), ("NVIDIA H100", "9.0")]
OUT_OF_MEMORY = "echo 'CUDA out of memory. Tried to allocate 2.00 GiB' >&2"


def run(*args, env=None):
    """The report, with the job's own stdout as `out`."""
    result = ongpu("run", "--json", *args, env=standin_env() | (env or {}))
    out, _, last = result.out.rstrip("\n").rpartition("\n")
    report = json.loads(last)
    assert report["exit_code"] == result.code
    return report | {"out": out.strip(), "err": result.err, "causes": [one["cause"] for one in report["findings"]]}


def program(path, script):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{script}\n")
    Path(path).chmod(0o755)


def with_programs(*names, script="true"):
    for name in names:
        program(f"tools/{name}", script)
    return {"PATH": f"{Path('tools').absolute()}:{os.environ['PATH']}"}


def test_no_usable_gpu_refuses_before_the_job():
    report = run("touch", "ran", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (report["exit_code"], report["verdict"], report["causes"]) == (122, "refused", ["gpu-hidden"])
    assert not Path("ran").exists()


def test_a_missing_command_comes_before_the_driver():
    assert run("no-such-program", env=standin_env(trace="asked"))["exit_code"] == 127
    assert not Path("asked").exists()


def test_success_on_the_cpu_fails():
    report = run("true")
    assert (report["exit_code"], report["job_exit_code"], report["causes"]) == (122, 0, ["device-not-selected"])


def test_allow_cpu_only_warns():
    report = run("--allow-cpu", "--within", "0.05", "sleep", "0.4", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (report["exit_code"], report["causes"]) == (0, ["gpu-hidden"])
    assert "has not reached the GPU" in report["err"]


def test_cpu_hides_the_gpus_and_asks_nothing():
    report = run("--cpu", "sh", "-c", 'echo "[${CUDA_VISIBLE_DEVICES-unset}]"', env=standin_env(trace="asked"))
    assert (report["exit_code"], report["out"], report["err"]) == (0, "[]", "")
    assert not Path("asked").exists()


def test_a_variable_set_inside_the_job_is_found():
    report = run("env", "CUDA_VISIBLE_DEVICES=-1", sys.executable, "-c", "import time; time.sleep(0.5)")
    assert (report["exit_code"], report["causes"][0]) == (122, "gpu-hidden")


def test_a_failure_keeps_its_code_and_gets_its_cause_from_a_long_output():
    report = run("sh", "-c", f"seq 300000 >&2; {OUT_OF_MEMORY}; exit 3")
    assert (report["exit_code"], report["causes"]) == (3, ["gpu-out-of-memory"])
    assert run("sh", "-c", "echo 'KeyError: 1' >&2; exit 4")["causes"] == []


def test_a_log_file_is_read_back():
    with open("log", "w") as log:
        argv = [*ONGPU, "run", "sh", "-c", f"{OUT_OF_MEMORY}; exit 3"]
        subprocess.run(argv, stdout=log, stderr=log, env=os.environ | standin_env())
    assert "gpu-out-of-memory" in Path("log").read_text()


def test_within_ends_a_tree_that_ignores_term():
    report = run("--within", "0.3", "sh", "-c", "trap '' TERM; setsid sleep 100 & echo $!; wait")
    assert (report["exit_code"], report["verdict"]) == (122, "stopped")
    assert not os.path.exists(f"/proc/{report['out']}")


def test_devices_are_nvidia_smis_numbers():
    show = "echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER"
    env = standin_env(gpus=THREE) | {"CUDA_VISIBLE_DEVICES": "1"}
    assert run("--devices", "2, 0", "sh", "-c", show, env=env)["out"] == "2,0 PCI_BUS_ID"


@pytest.mark.parametrize(
    ("devices", "env", "words"),
    [
        ("0,3", {}, "2 (NVIDIA H100)"),
        ("7", {}, "no usable GPU 7"),
        ("GPU-ffff", {}, "no usable GPU GPU-ffff"),
        ("all", {}, "not a list of GPUs"),
        ("0", {"SLURM_JOB_ID": "1", "CUDA_VISIBLE_DEVICES": "1,2"}, "these: 1, 2."),
        ("0", {"SLURM_JOB_ID": "1", "CUDA_VISIBLE_DEVICES": "GPU-a2"}, "these: 2."),
    ],
)
def test_devices_that_are_not_there_or_not_ours_are_refused(devices, env, words):
    result = ongpu("run", "--devices", devices, "true", env=standin_env(gpus=THREE) | env)
    assert result.code == 2
    assert words in result.err


def test_the_locks_environment_and_settings_are_used():
    venv.create("train")
    venv.create(".venv")
    plan = Plan(fits=True, settings={"TF_USE_CUDNN": "0", "KERAS_BACKEND": "jax"})
    lock = Lock(format="ongpu-lock", version=1, env="train", python="3.12", request=Request(), plan=plan, wheels=[])
    Path("ongpu.lock").write_bytes(msgspec.json.encode(lock))
    show = ["sh", "-c", 'echo "$PATH|$VIRTUAL_ENV|$TF_USE_CUDNN|$KERAS_BACKEND"']
    root, other, path = Path("train").absolute(), Path(".venv").absolute(), os.environ["PATH"]
    assert run("--cpu", *show, env={"KERAS_BACKEND": "torch"})["out"] == f"{root}/bin:{path}|{root}|0|torch"
    assert run("--cpu", "--env", ".venv", *show)["out"] == f"{other}/bin:{path}|{other}||"
    assert run("--cpu", "--python", ".venv/bin/python", *show)["out"] == f"{other}/bin:{path}|{other}||"


def test_a_conda_environment_gets_its_variables_and_scripts():
    program("conda/etc/conda/activate.d/a.sh", 'echo noise; export FROM_SCRIPT="$CONDA_PREFIX/x"')
    Path("conda/conda-meta").mkdir()
    Path("conda/conda-meta/state").write_text('{"env_vars": {"FROM_STATE": "1"}}')
    report = run("--cpu", "--env", "conda", "sh", "-c", "echo $FROM_SCRIPT $FROM_STATE")
    assert report["out"] == f"{Path('conda').absolute()}/x 1"


@pytest.mark.skipif(not shutil.which("gcc"), reason="no gcc")
def test_the_environments_libraries_fill_gaps_and_shadow_nothing():
    def gcc(source, *flags):
        subprocess.run(["gcc", "-x", "c", "-", *flags], input=source.encode(), check=True)

    venv.create(".venv")
    wheel = next(Path(".venv").glob("lib/python*/site-packages")) / "nvidia/made_up/lib"
    for folder, answer in ((wheel, 11), (Path("own"), 22)):
        folder.mkdir(parents=True)
        gcc(f"int answer() {{ return {answer}; }}", "-shared", "-fPIC", "-o", folder / "libmadeup.so")
    main = "int answer(); int main() { return answer(); }"
    gcc(main, "-Lown", "-lmadeup", "-o", "lacking")
    gcc(main, "-Lown", "-lmadeup", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/own", "-o", "whole")
    assert [run("--cpu", name)["exit_code"] for name in ("./lacking", "./whole")] == [11, 22]


def test_optirun_holds_the_card():
    env = with_programs("optirun", script='HELD=yes exec "$@"')
    assert run("sh", "-c", "echo $HELD", env=env)["out"] == "yes"
    assert run("--cpu", "sh", "-c", "echo $HELD", env=env)["out"] == ""


def test_a_card_that_bbswitch_has_off_is_left_to_optirun():
    """In a private mount namespace, where a file can stand in /proc/acpi."""
    switch = 'mount -t tmpfs none /proc/acpi && echo "0000:01:00.0 OFF" > /proc/acpi/bbswitch && exec "$@"'
    inside = ["unshare", "-rm", "sh", "-c", switch, "sh"]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("no private mount namespace")
    argv, env = [*inside, *ONGPU, "run", "touch", "ran"], os.environ | standin_env()
    assert b"gpu-powered-off" in subprocess.run(argv, env=env, capture_output=True).stderr
    assert not Path("ran").exists()
    done = subprocess.run(argv, env=env | with_programs("optirun", script='exec "$@"'), capture_output=True)
    assert Path("ran").exists()
    assert b"device-not-selected" in done.stderr


@pytest.mark.parametrize(
    ("command", "through"),
    [
        (["sudo", "-u", "nobody-here", "docker", "--context", "x", "run", "image"], "docker run"),
        (["env", "A=1", "podman", "compose", "up"], "podman up"),
        (["bash", "-ec", "cd x && A=1 srun python train.py"], "srun"),
        (["./submit.sh"], "sbatch"),
        (["stack", "--docker", "exec", "main"], "stack --docker"),
        (["mpirun", "--host=one:2,two:2", "main"], "mpirun"),
        (["curl", "https://example.invalid/v1"], "the server behind curl"),
        (["ollama", "run", "model"], "the server behind ollama"),
        (["ollama", "serve"], None),
        (["mpirun", "-H", "localhost:2", "main"], None),
        (["docker", "ps"], None),
        (["echo", "docker", "run"], None),
        (["sh", "-c", "command -v srun; true # srun x"], None),
        (["sh", "-c", "curl -O https://example.invalid/data; true"], None),
    ],
)
def test_handovers_are_foreseen(command, through):
    env = with_programs("sudo", "docker", "podman", "srun", "sbatch", "stack", "mpirun", "curl", "ollama")
    program("submit.sh", "for rate in 1 2; do\n  sbatch \\\n job.sh\ndone")
    handover = foreseen_handover(command, env)
    assert (handover and handover.through) == through


def test_work_elsewhere_is_neither_refused_nor_stopped_nor_failed():
    env = with_programs("srun", script="sleep 0.3") | {"CUDA_VISIBLE_DEVICES": ""}
    report = run("--within", "0.1", "sh", "-c", "srun train", env=env)
    assert (report["exit_code"], report["verdict"]) == (0, "unobserved")
    assert "srun ongpu run" in report["err"]


def test_a_handover_is_seen_in_the_tree():
    launcher = "import subprocess; subprocess.run(['docker', 'run', 'image'])"
    report = run(sys.executable, "-c", launcher, env=with_programs("docker", script="sleep 0.5"))
    assert (report["exit_code"], report["reason"]) == (0, "docker run")


def test_a_message_on_the_side_does_not_excuse_a_job():
    job = f"{sys.executable} -c 'import ctypes, time; ctypes.CDLL(\"libcuda.so.1\"); time.sleep(0.4)'"
    assert run("sh", "-c", f"{job}; ssh host touch done", env=with_programs("ssh"))["exit_code"] == 122


@pytest.mark.parametrize(("library", "verdict"), [("libcuda.so.1", "unobserved"), ("libm.so.6", "cpu")])
def test_a_client_is_excused_only_by_a_server_with_the_driver(library, verdict):
    serve = f"""import ctypes, select, socket, time; ctypes.CDLL({library!r})
server = socket.create_server(("127.0.0.1", 0)); print(server.getsockname()[1], flush=True)
select.select([server], [], []); time.sleep(0.3); server.accept()[0].recv(1)"""
    with subprocess.Popen(
        [sys.executable, "-c", serve], stdout=subprocess.PIPE, env=os.environ | standin_env()
    ) as server:
        try:
            port = int(server.stdout.readline())
            client = f"import socket, time; held = socket.create_connection(('127.0.0.1', {port})); time.sleep(1.5)"
            assert run(sys.executable, "-c", client)["verdict"] == verdict
        finally:
            server.kill()
