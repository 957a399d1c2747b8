"""`ongpu run` on a real GPU. A job whose framework or compiler is missing is skipped."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.cli import ONGPU, ongpu
from support.places import TESTS

JOBS = TESTS / "gpu_jobs"
COMPUTED, IDLE, WEAKER = (0, "launches"), (122, "launches"), (0, "contexts")

pytestmark = pytest.mark.gpu


def judged(*command):
    result = ongpu("run", "--json", "--", *command, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    report = json.loads(result.out.splitlines()[-1])
    assert report["job_exit_code"] == 0, result.err
    return result.code, report["usage"]["evidence"]


def built(folder, compiler, *arguments):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    subprocess.run([compiler, "-o", "job", *arguments], cwd=folder, check=True)
    return folder / "job"


@pytest.fixture(scope="module")
def cuda_c(tmp_path_factory):
    return built(tmp_path_factory.mktemp("cuda"), "nvcc", "-arch=native", JOBS / "launch.cu")


@pytest.fixture(scope="module")
def haskell(tmp_path_factory):
    return built(tmp_path_factory.mktemp("haskell"), "ghc", "-outputdir", ".", JOBS / "Driver.hs", "-lcuda")


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("torch_on_cpu", IDLE),
        ("torch_available", IDLE),
        ("torch_allocated", IDLE),
        ("torch_two_kernels", COMPUTED),
        ("torch_products", COMPUTED),
        ("torch_forked_worker", COMPUTED),
        ("torch_forked_idler", IDLE),
        ("torch_profiled_from_start", WEAKER),
        ("torch_profiled_after_context", WEAKER),
        ("torch_profiled_after_launch", COMPUTED),
        ("torch_profiled_with_graphs", COMPUTED),
        ("jax_devices", IDLE),
        ("jax_sum", COMPUTED),
        ("jax_profiled_from_start", WEAKER),
        ("cupy_sum", COMPUTED),
        ("cupy_recorded", COMPUTED),
    ],
)
def test_framework_jobs(job, expected):
    if not find_spec(framework := job.split("_")[0]):
        pytest.skip(f"needs {framework}")
    assert judged(sys.executable, JOBS / "frameworks.py", job) == expected


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
def test_a_checkpoint_that_is_being_written_in_the_background_is_finished():
    argv = [*ONGPU, "run", "--json", sys.executable, JOBS / "frameworks.py", "torch_saving_in_background"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        code = process.wait(100)
        Path("go").touch()
        out, err = process.communicate(timeout=100)
    report = json.loads(out)
    assert (code, report["verdict"], report["left_behind"]) == (0, "gpu", 1), err
    assert err.endswith("checkpoint saved\n")
    assert Path("checkpoint.pt").read_bytes() == Path("staged.pt").read_bytes()


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
@pytest.mark.parametrize(("job", "code"), [("torch_two_kernels", 0), ("torch_allocated", 122)])
def test_within_judges_work_that_was_left_running(job, code):
    command = ["sh", "-c", 'nohup "$@" &', "sh", sys.executable, JOBS / "frameworks.py", job]
    assert ongpu("run", "--within", "100", *command).code == code


@pytest.mark.parametrize(
    "how", ["kernel", "extended", "cooperative", "graph", "race", "latecomers", "waiting", "beside_capture"]
)
def test_cuda_c_that_launches(cuda_c, how):
    assert judged(cuda_c, how) == COMPUTED


@pytest.mark.parametrize("how", ["copies", "captured", "failed"])
def test_cuda_c_that_runs_no_kernel(cuda_c, how):
    assert judged(cuda_c, how) == IDLE


@pytest.mark.parametrize("taken_away", ["ONGPU_CUPTI", "CUDA_INJECTION64_PATH"])
def test_the_fallback_passes_a_context(cuda_c, taken_away):
    assert judged("env", "-u", taken_away, cuda_c, "kernel") == WEAKER


@pytest.mark.parametrize(("how", "expected"), [("launch", COMPUTED), ("hold", IDLE)])
def test_haskell(haskell, how, expected):
    assert judged(haskell, how) == expected
