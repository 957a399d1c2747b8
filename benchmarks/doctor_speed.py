"""`ongpu doctor` beside the bare driver's start-up and the peers, and what each says of planted faults.

Run it on a machine with a GPU, with the interpreter that has the frameworks, and with env-doctor and cuda-doctor
importable. If ongpu has an environment of its own, as with `uv tool install`, name that one's Python in ONGPU_PYTHON.
`--faults` needs root, for `unshare -m`. A fault lives in one process's variables or in a private mount namespace,
so the machine stays as it is. `--keep DIR` saves every answer, to be read.

`--env DIR`, once for each, times a plain warm `doctor` on these environments instead, such as one with vLLM and one
with torch alone. With `--gpu NAME` too it needs no GPU, and counts processor time, which a real driver's start hides.
"""

import argparse
import glob
import importlib.util
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BARE_DRIVER = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"
# env-doctor fetches its tables as it is imported. It is told at once that there is no network, and uses its own copy.
ENV_DOCTOR = """
import requests, sys
def offline(*args, **kwargs): raise requests.ConnectionError()
requests.Session.request = offline
from env_doctor.cli import main
sys.argv[1:] = ["check"]
main()
"""
ONGPU_PYTHON = os.environ.get("ONGPU_PYTHON", sys.executable)
DOCTOR = [ONGPU_PYTHON, "-m", "ongpu", "doctor", "--python", sys.executable, "torch", "jax", "cupy"]
PEERS = {
    "env-doctor": [sys.executable, "-c", ENV_DOCTOR],
    "cuda-doctor": [sys.executable, "-c", "from cuda_doctor.cli import main; main()"],
    "collect_env": [sys.executable, "-m", "torch.utils.collect_env"],
}


def seconds(argv: list[str], **variables: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(argv, capture_output=True, text=True, env={**os.environ, **variables}, check=False)
    elapsed = time.perf_counter() - start
    if done.returncode:
        print(f"exit {done.returncode} from {argv[-1][:40]!r}: {done.stderr[-200:]}")
    time.sleep(0.3)  # A driver goes on closing after its process has answered.
    return elapsed


def time_all(scratch: Path, peer_rounds: int) -> None:
    warm = str(scratch / "warm")
    times: dict[str, list[float]] = {"doctor, first run": [seconds(DOCTOR, ONGPU_CACHE_DIR=warm)]}
    for turn in range(5):
        times.setdefault("bare driver", []).append(seconds([sys.executable, "-I", "-S", "-c", BARE_DRIVER]))
        times.setdefault("doctor, warm cache", []).append(seconds(DOCTOR, ONGPU_CACHE_DIR=warm))
        times.setdefault("doctor, empty cache", []).append(seconds(DOCTOR, ONGPU_CACHE_DIR=str(scratch / str(turn))))
        for name, argv in PEERS.items() if turn < peer_rounds else ():
            times.setdefault(name, []).append(seconds(argv))
    medians = {name: statistics.median(its_times) for name, its_times in times.items()}
    for name, median in medians.items():
        to_driver, to_doctor = median / medians["bare driver"], median / medians["doctor, warm cache"]
        each = " ".join(f"{one:.2f}" for one in times[name])
        print(f"{name:20} {median:6.2f} s {to_driver:6.1f}x the driver {to_doctor:6.1f}x warm doctor  ({each})")


def processor_seconds(argv: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(argv, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_environments(environments: list[str], gpu: str | None) -> None:
    commands = {} if gpu else {"bare driver": [sys.executable, "-I", "-S", "-c", BARE_DRIVER]}
    target = ["--gpu", gpu, "--driver", "580"] if gpu else []
    for environment in environments:
        commands[environment] = [ONGPU_PYTHON, "-m", "ongpu", "doctor", "--python", environment, *target]
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(10):
        for name, argv in commands.items():
            times[name].append(processor_seconds(argv) if gpu else seconds(argv))
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}  # The first round fills the cache.
    for name, median in medians.items():
        print(f"{median:6.2f} s {median / next(iter(medians.values())):5.1f}x  {name}")


def faults(scratch: Path) -> dict[str, str]:
    """The shell commands that plant each."""
    stubs, empty, nothing = scratch / "stubs", scratch / "empty", scratch / "nothing"
    stubs.mkdir()
    nothing.mkdir()
    empty.touch()
    (stubs / "libcuda.so.1").symlink_to("/usr/local/cuda/lib64/stubs/libcuda.so")
    mapped = subprocess.check_output([sys.executable, "-c", f"{BARE_DRIVER}; print(open('/proc/self/maps').read())"])
    libcuda = next(word for word in mapped.decode().split() if "/libcuda.so" in word)
    cudnn = importlib.util.find_spec("nvidia.cudnn")
    assert cudnn
    assert cudnn.submodule_search_locations
    nodes = ["/dev/nvidiactl", *glob.glob("/dev/nvidia[0-9]*")]
    return {
        "nothing": "true",
        "hidden": "export CUDA_VISIBLE_DEVICES=NO_DEVICE",
        "index": "export CUDA_VISIBLE_DEVICES=1",
        "stub": f"export LD_LIBRARY_PATH={stubs}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
        "empty-libcuda": f"mount --bind {empty} {shlex.quote(libcuda)}",
        "uvm": "mount --bind /dev/null /dev/nvidia-uvm",
        "nodes": " && ".join(f"mount --bind /dev/null {node}" for node in nodes),
        "jax-platforms": "export JAX_PLATFORMS=cpu",
        "cudnn": f"mount --bind {nothing} {shlex.quote(next(iter(cudnn.submodule_search_locations)))}/lib",
    }


def under(fault: str, argv: list[str]) -> subprocess.CompletedProcess[str]:
    planted = ["unshare", "-m", "--propagation", "private", "sh", "-c", f'{fault} && exec "$@"', "sh", *argv]
    return subprocess.run(planted, capture_output=True, text=True, timeout=60, check=False)


def try_faults(scratch: Path, peers: list[str]) -> dict[str, str]:
    answers = {}
    for name, fault in (planted := faults(scratch)).items():
        done = under(fault, [*DOCTOR, "--json"])
        answers[f"{name} ongpu"] = done.stdout + done.stderr
        findings = json.loads(done.stdout or "{}").get("findings", [])
        causes = [f"{one['cause']} ({one['severity']})" for one in findings]
        print(f"{name:14} ongpu exit {done.returncode}: {', '.join(causes)}")
    pairs = [(name, peer) for name in planted for peer in peers]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda pair: under(planted[pair[0]], PEERS[pair[1]]), pairs)
        for (name, peer), done in zip(pairs, results, strict=True):
            answers[f"{name} {peer}"] = done.stdout + done.stderr
            print(f"{name:14} {peer} exit {done.returncode}")
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", action="store_true")
    parser.add_argument("--peer-rounds", type=int, default=3, help="0 leaves the peers out.")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    parser.add_argument("--env", action="append", metavar="DIR")
    parser.add_argument("--gpu", metavar="NAME")
    options = parser.parse_args()
    if options.env:
        time_environments(options.env, options.gpu)
        return
    with tempfile.TemporaryDirectory() as folder:
        time_all(Path(folder), options.peer_rounds)
        if options.faults:
            answers = try_faults(Path(folder), list(PEERS) if options.peer_rounds else [])
            if options.keep:
                (options.keep / "answers.json").write_text(json.dumps(answers, indent=1))


if __name__ == "__main__":
    main()
