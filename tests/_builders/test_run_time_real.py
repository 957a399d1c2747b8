"""On a machine with no compiler, what `up` supplies builds the real packages' own code under plain `python`."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from support.cli import ONGPU
from support.standin import standin_env
from support.upping import can_mount

pytestmark = pytest.mark.heavy

H100 = ("--gpu", "h100", "--driver", "580")
PROGRAMS = ("sh", "which", "uname", "file")  # All that stays on PATH.
# Each builds for an H100 without one, and loads what it built.
BUILDS = {
    "triton": """
import os, sys
from triton.backends.nvidia.driver import CudaUtils
sys.setdlopenflags(os.RTLD_LAZY)  # The stand-in driver lacks most calls.
assert CudaUtils().load_binary
""",
    "flashinfer-python": """
from flashinfer.jit.quantization import gen_quantization_module
assert gen_quantization_module().build_and_load().packbits
""",
    "deepspeed": """
import deepspeed.ops, os
from torch.utils.cpp_extension import load
source = os.path.join(deepspeed.ops.__path__[0], "csrc")
files = [f"{source}/adam/fused_adam_frontend.cpp", f"{source}/adam/multi_tensor_adam.cu"]
options = {"extra_include_paths": [f"{source}/includes", f"{source}/adam"], "extra_ldflags": ["-lcublas", "-lcurand"]}
assert load("fused_adam", files, **options).multi_tensor_adam
""",
}


def without_compilers(*argv, **variables):
    """Run it with a bare PATH, in a mount namespace whose toolkits and system headers are empty."""
    hidden = [*Path("/usr/local").glob("cuda-*"), "/usr/include"]
    mounts = "".join(f"mount -t tmpfs none {shlex.quote(str(folder))} && " for folder in hidden)
    script = f'{mounts}PATH={shlex.quote(os.path.abspath("bare"))} exec "$@"'
    env = {name: value for name, value in os.environ.items() if name not in ("CC", "CXX", "CUDA_HOME", "CUDA_PATH")}
    argv = ["unshare", "-m", "sh", "-c", script, "sh", *argv]
    return subprocess.run(argv, env=env | variables, capture_output=True, text=True)


@pytest.mark.parametrize("name", BUILDS)
def test_the_supplied_compilers_build_the_packages_own_code(name, monkeypatch):
    if not can_mount():
        pytest.skip("cannot hide this machine's compilers")
    monkeypatch.setenv("ONGPU_DATA_DIR", os.path.abspath("data"))
    Path("bare").mkdir()
    for program in PROGRAMS:
        Path("bare", program).symlink_to(f"/usr/bin/{program}")
    specs = [name] if name == "triton" else ["torch", name]
    done = without_compilers(*ONGPU, "up", *specs, *H100, "--no-vendor-index", "--json")
    assert done.returncode == 0, done.stdout
    assert "gxx_linux-64=12" in json.loads(Path("ongpu.lock").read_text())["compilers"]["specs"]

    driver = standin_env(gpu="NVIDIA H100", capability="9.0")
    targets = {"TORCH_CUDA_ARCH_LIST": "9.0", "FLASHINFER_CUDA_ARCH_LIST": "9.0", "HOME": os.getcwd()}
    built = without_compilers(".venv/bin/python", "-c", BUILDS[name], **targets, **driver)
    assert built.returncode == 0, built.stdout + built.stderr
    diagnosis = json.loads(without_compilers(*ONGPU, "doctor", name, "--json", **driver).stdout)
    assert [finding["summary"] for finding in diagnosis["findings"] if finding["severity"] != "note"] == []
