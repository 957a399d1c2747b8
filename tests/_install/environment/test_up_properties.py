"""Whatever a user keeps in an environment, all outside the distributions that `up` changes is the same afterwards."""

import os
import random
import shutil
import sys
from pathlib import Path

import pytest
from support.upping import can_mount, edit, editable, isolate, python, site, state_of, tool, up, up_with_mounts, uv
from support.wheels import make_wheel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="up installs on Linux")
NAMES = ("one", "two", "three", "four")


def publish(name, version):
    files = {f"{name}/{path}": f"# {version}\n" for path in ("a.py", "sub/b.py", f"v{version}.py", "libx.so.txt")}
    files |= {f"{name}/__init__.py": f"__version__ = '{version}'\n", f"space/{name}.py": version}
    if name == "one":
        files["one/libone.so"] = version  # So that the stage is sometimes made of folders, and sometimes of links.
    make_wheel("wheels", name, version, files=files)


def fill(chance, changed):
    """Returns the mounts, and the texts of the edits in the distributions that will change."""
    mounts, edits = {}, set()
    folders = [site(), site() / "space", *(site() / name / part for name in NAMES for part in ("", "sub"))]
    for number in range(14):
        place, name = chance.choice(folders) / f"users{number}", chance.choice(NAMES)
        outside = Path(f"outside/{number}").absolute()
        (outside / ".git").mkdir(parents=True)
        (outside / ".git/HEAD").write_text("mine")
        kind = chance.choice(["file", "folder", "link", "dangling", "mount", "edit", "edit", "mode", "owner"])
        if kind == "file":
            place.write_text("mine")
        elif kind == "folder":
            shutil.copytree(outside, place)
        elif kind in ("link", "dangling"):
            place.symlink_to(outside if kind == "link" else "nowhere")
        elif kind == "mount" and can_mount():
            place.mkdir()
            mounts[outside] = place
        elif kind == "edit":
            edit(site() / name / chance.choice(["a.py", "sub/b.py"]), "#" * chance.choice([1, 4, 30]))
        elif kind == "mode":
            place.parent.chmod(chance.choice([0o700, 0o2775]))
        elif kind == "owner" and os.geteuid() == 0:
            os.chown(place.parent, 4000 + number, 5000)
    for path in (site() / name / part for name in changed for part in ("a.py", "sub/b.py")):
        edits |= {path.read_text()} - {"# 1\n"}
    return mounts, edits


@pytest.mark.parametrize("seed", range(6))
def test_all_else_is_the_same(seed, monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path / "uv-cache")
    chance = random.Random(seed)
    for name in NAMES:
        publish(name, "1")
    make_wheel("wheels", "mine", "1")
    make_wheel("wheels", "new", requires=["mine"])
    up(*NAMES)
    uv("pip", "install", "-p", ".venv", tool("private", "1"))
    editable("source", "mine", "2.dev0")
    changed = chance.sample(NAMES, 2)
    mounts, edits = fill(chance, changed)
    for name in changed:
        publish(name, "2")
    before = state_of(".venv", "outside", "source")

    specs = ["new", *(f"{name}==2" for name in changed)]
    result = up_with_mounts(mounts, *specs) if mounts else up(*specs)

    assert sorted(result.json["changes"]["install"]) == sorted(["new", *changed]), result.err
    after = state_of(".venv", "outside", "source")
    parts = ("a.py", "sub/b.py", "v1.py", "v2.py", "__init__.py", "libx.so.txt", "libone.so")
    replaced = {
        f"{site()}/{path}" for name in changed for path in (f"space/{name}.py", *(f"{name}/{p}" for p in parts))
    }
    new = (f"{site()}/new", *(f"{site()}/{name}-" for name in changed))
    for path in {*before, *after}:
        if path in replaced and path in before and path in after:
            assert after[path][1:] == before[path][1:], path
        elif path not in replaced and not path.startswith(new):
            assert after.get(path) == before.get(path), path
    assert {path.read_text() for folder in result.json["copies"] for path in Path(folder).rglob("*.py")} == edits
    assert python(f"import {', '.join(changed)}; print({changed[0]}.__version__, {changed[1]}.__version__)") == "2 2"
