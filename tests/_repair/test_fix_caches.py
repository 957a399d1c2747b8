"""Setting a compile cache aside moves what the cache wrote, and nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import ongpu
from support.owners import ALICE, access, acting_as, give, needs_root, with_mounts
from support.projects import write

from ongpu._diagnose.steps import set_aside
from ongpu._model.errors import OngpuError
from ongpu._repair.steps import take

HEX, BASE32 = "3f" * 16, "K7" * 26
NINJA = "cflags = -DTORCH_EXTENSION_NAME=ops -O3\n"
CACHES = {
    "triton": [f"{HEX}/add.cubin", f"{HEX}/add.json", f"{BASE32}/__grp__mul.json", f"{BASE32}/mul.source"],
    "launchers": [f"{'a-' * 21}b/cuda_utils.so", f"{BASE32}/__triton_launcher.cpython-312-x86_64-linux-gnu.so"],
    "extensions": ["ops/build.ninja", "ops/.ninja_log", "ops/lock", "ops/add.cuda.o", "ops/ops_v1.so"],
    "torch_extensions": ["py311_cu126/ops/build.ninja", "py311_cu126/ops/ops.so", "py311_cu126/killed/lock"],
    "compiledir_Linux-2.7.18-64": ["__init__.py", "tmpa1_b/mod.cu", "tmpa1_b/key.pkl", "cuda_ndarray/cuda_ndarray.so"],
    "flashinfer": ["0.3.1/90a/cached_ops/norm/norm.so", "75_80/cached_ops/tmp/norm.lock"],
}
USERS = [
    "notes.json",
    "checkpoints/model.pt",
    "checkpoints/lock",
    "mine/mine.so",
    "mine/mine.cu",
    "project/build.ninja.txt",
    "ops/main.cpp",
    f"{'ab' * 16}/metrics.json",
    f"{HEX}/weights.pt",
]


def apply(step):
    return take(step, lambda line: None)


def paste(step):
    subprocess.run(["sh", "-c", f'ongpu() {{ "$0" -m ongpu "$@"; }}; {step.command}', sys.executable], check=True)


def filled(folder, names):
    return write(folder, dict.fromkeys(names, NINJA))


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize("name", CACHES)
def test_a_folder_that_is_only_a_cache_is_renamed(name):
    apply(set_aside("", str(filled(name, CACHES[name]))))
    assert os.listdir() == [f"{name}.ongpu-backup"]


@pytest.mark.parametrize("way", [apply, paste])
@pytest.mark.parametrize("name", CACHES)
def test_the_users_things_in_a_cache_stay(name, way):
    cache = filled(name, [*CACHES[name], *USERS])
    way(set_aside("", str(cache)))
    assert files_in(cache) == sorted([*USERS, *(f"cache.ongpu-backup/{file}" for file in CACHES[name])])


def test_no_earlier_cache_is_overwritten(monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    for number, way in enumerate([apply, paste, paste]):
        write("it's a $cache", {f"{HEX}/add.ptx": str(number)})
        way(set_aside("", "~/it's a $cache"))
    assert sorted(file.read_text() for file in Path().glob("*backup*/*/add.ptx")) == ["0", "1", "2"]


def test_a_folder_with_no_cache_stays():
    with pytest.raises(OngpuError, match="left alone"):
        apply(set_aside("", str(filled("home", USERS))))
    assert (os.listdir(), files_in("home")) == (["home"], sorted(USERS))


def test_a_linked_cache_stays_linked_and_no_link_in_it_is_followed():
    filled("scratch", [f"{HEX}/add.cubin"])
    Path("scratch", BASE32).symlink_to(filled("other", ["cuda_utils.so"]))
    Path("cache").symlink_to("scratch")
    apply(set_aside("", "cache"))
    assert sorted(os.listdir("cache")) == [BASE32, "cache.ongpu-backup"]
    assert os.listdir("other") == ["cuda_utils.so"]


def test_a_mounted_cache_is_set_aside_and_a_mount_in_it_is_not_entered():
    filled("volume", [f"{HEX}/add.cubin"])
    filled("other", ["cuda_utils.so"])
    with_mounts(
        f"mkdir cache volume/{BASE32}; mount --bind volume cache; mount --bind other cache/{BASE32};"
        '"$PYTHON" -m ongpu doctor --set-aside cache'
    )
    assert (files_in("volume"), files_in("other")) == ([f"cache.ongpu-backup/{HEX}/add.cubin"], ["cuda_utils.so"])


@needs_root
def test_a_cache_that_root_left_is_set_aside_by_its_user_and_the_reverse(tmp_path):
    give(tmp_path, ALICE, ALICE, 0o755)
    filled("cache", CACHES["triton"])
    with acting_as(ALICE):
        apply(set_aside("", "cache"))
        filled("cache", [*CACHES["triton"], *USERS])
    apply(set_aside("", "cache"))
    assert Path("cache.ongpu-backup").is_dir()
    assert {access(path)[0] for path in Path("cache").rglob("*")} == {ALICE}


def test_the_fix_for_a_log_is_as_careful(monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    cache = filled(".triton/cache", [*CACHES["triton"], *USERS])
    Path("log").write_text(f"ImportError: /home/a/.triton/cache/{HEX}/cuda_utils.so: file too short\n")
    (step,) = ongpu("explain", "log", "--json").json["findings"][0]["fix"]
    assert step["command"] == "ongpu doctor --set-aside ~/.triton/cache"
    assert ongpu("doctor", "--set-aside", cache).code == 0
    assert set(USERS) < set(files_in(cache))
