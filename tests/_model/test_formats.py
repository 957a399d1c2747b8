"""What a release stored opens whole in every later one. A sample is never edited: a new version gets a new one."""

import json
import runpy
import venv

import msgspec
import pytest
from support.cli import ongpu
from support.places import ROOT, TESTS
from support.schemas import FOLDER, validator
from support.upping import site

from ongpu._collect.snapshot import load_snapshot
from ongpu._install.environment.lock_file import portable, read_lock
from ongpu._probe.run_time import read_wiring

FIXTURES = TESTS / "fixtures"
LOCKS = sorted(FIXTURES.glob("stored/lock-*.json"))
SNAPSHOTS = sorted(FIXTURES.glob("machines/*.json"))


def lost(stored, read, place=""):
    """The places where what was read differs from what was stored. It may have more keys."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [one for key in stored for one in lost(stored[key], read.get(key, ...), f"{place}/{key}")]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        return [one for at, item in enumerate(stored) for one in lost(item, read[at], f"{place}/{at}")]
    return [] if stored == read else [place]


def test_the_published_schemas_are_current_and_valid():
    texts = runpy.run_path(ROOT / "scripts/make_schemas.py")["schema_texts"]()
    assert {path.name: path.read_text() for path in FOLDER.iterdir()} == texts, "run scripts/make_schemas.py"
    for name in ("output", "snapshot", "lock"):
        validator(name).check_schema(validator(name).schema)


def test_a_schema_refuses_output_without_its_fixed_keys():
    printed = ongpu("plan", "jax", "--gpu", "h100", "--json").json
    assert not validator("output").is_valid({key: value for key, value in printed.items() if key != "fits"})


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.stem)
def test_a_stored_snapshot_opens_whole(path):
    stored = json.loads(path.read_text())
    validator("snapshot").validate(stored)
    stored.pop("schema", None)
    assert not lost(stored, json.loads(msgspec.json.encode(load_snapshot(path))))


@pytest.mark.parametrize("path", LOCKS, ids=lambda path: path.stem)
def test_a_stored_lock_opens_whole_and_exports(path):
    stored = json.loads(path.read_text())
    validator("lock").validate(stored)
    assert not lost(stored, portable(read_lock(path), path.parent))
    exported = ongpu("export", "--lock", path).out
    assert all(digest in exported for wheel in stored["wheels"] for digest in wheel.get("hashes", []))


def test_a_stored_environments_settings_are_read():
    venv.create(".venv", symlinks=True)
    (site() / "_ongpu.pth").write_text("import _ongpu_startup\n")
    (site() / "_ongpu_startup.py").write_text((FIXTURES / "stored/environment-1-startup.txt").read_text())
    wiring = read_wiring([str(site())])
    assert "device=cuda" in wiring["settings"]["THEANO_FLAGS"]
    assert wiring["wired"]["pygpu"]["aliases"]
