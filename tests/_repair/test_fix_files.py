"""What `doctor --fix` does to files, and how it runs commands."""

import configparser
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ongpu import __version__
from ongpu._diagnose.steps import set_keys
from ongpu._model.errors import OngpuError
from ongpu._model.repair import Remedy
from ongpu._model.step import Step
from ongpu._repair.ini import with_keys
from ongpu._repair.remedies import apply_remedies
from ongpu._repair.steps import take

BEFORE = "# café\n[global]\nfloatX=float32\nDevice : cpu ; for now\n\n[nvcc]\nflags = -a\n  -b\n\n; the end"
AFTER = (
    "# café\n[global]\nfloatX=float32\n; for now\nDevice : cuda\n\n[nvcc]\nflags = -a\n  -b\nfastmath = True\n\n"
    "; the end\n\n[gcc]\ncxxflags = -march=corei7\n"
)
KEYS = {"global": {"device": "cuda"}, "nvcc": {"fastmath": "True"}, "gcc": {"cxxflags": "-march=corei7"}}


def apply(step):
    return take(step, lambda line: None)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [
        ("utf-8", ""),
        ("utf-8", "\ufeff"),
        ("cp1252", ""),
        ("utf-16-le", "\ufeff"),
        ("utf-16-be", "\ufeff"),
    ],
)
def test_an_edit_keeps_the_rest_of_the_file(encoding, mark, newline):
    before, after = ((mark + text).replace("\n", newline).encode(encoding) for text in (BEFORE, AFTER))
    assert with_keys(before, KEYS) == after
    assert with_keys(after, KEYS) == after


_NAMES = st.sampled_from(["global", "gcc", "device"])
_KEYS = st.dictionaries(_NAMES, st.sampled_from(["a", "-b=c", "d:e"]), min_size=1)


@given(st.dictionaries(_NAMES, _KEYS), st.dictionaries(_NAMES, _KEYS), st.sampled_from(["", "  "]), st.booleans())
def test_python_reads_back_the_new_keys_and_the_others(old, new, indent, continued):
    more = f"\n# note\n{indent}   more" * continued
    text = "\n".join(
        f"{indent}[{section}]" + "".join(f"\n{indent}{key.upper()}={value}{more}" for key, value in keys.items())
        for section, keys in old.items()
    )
    expected, edited = configparser.RawConfigParser(), configparser.RawConfigParser()
    expected.read_string(text)
    expected.read_dict(new)
    edited.read_string(with_keys(text.encode(), new).decode())
    assert {name: dict(keys) for name, keys in edited.items()} == {name: dict(keys) for name, keys in expected.items()}


def test_no_backup_is_overwritten_and_a_link_stays_a_link():
    real, link = Path("real").absolute(), Path("rc").absolute()
    real.write_text("[global]\ndevice = cpu\n")
    real.chmod(0o600)
    link.symlink_to(real)
    for device in ("cuda0", "cuda1", "cuda1"):
        apply(set_keys("", str(link), {"global": {"device": device}}))
    backups = sorted(Path().glob("rc.*"))
    assert [file.read_text().split()[-1] for file in [*backups, real]] == ["cpu", "cuda0", "cuda1"]
    assert link.is_symlink()
    assert {file.stat().st_mode & 0o777 for file in [*backups, real]} == {0o600}


@pytest.mark.parametrize("content", [b"\x7fELF\0\0\0\1" + b"ab" * 50, b"#" * (2 << 20)], ids=["binary", "huge"])
def test_what_is_no_settings_file_is_left_alone(content):
    Path("rc").write_bytes(content)
    with pytest.raises(OngpuError, match="left alone"):
        apply(set_keys("", os.path.abspath("rc"), KEYS))
    assert (os.listdir(), Path("rc").read_bytes()) == (["rc"], content)


def test_ongpu_in_a_step_is_this_one(monkeypatch):
    for name in ("ongpu.py", "click.py", "runpy.py"):
        Path(name).write_text("raise SystemExit(9)")
    Path("ongpu").write_text("#!/bin/sh\nexit 9\n")
    Path("ongpu").chmod(0o755)
    monkeypatch.setenv("PATH", os.getcwd())
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if os.path.isabs(folder)])
    said = []
    take(Step(reason="", argv=["ongpu", "--version"]), said.append)
    assert said == [f"    ongpu {__version__}"]


def test_a_failed_step_stops_its_own_fix_only():
    fails, first, second = (Step(reason="", argv=argv) for argv in (["false"], ["touch", "a"], ["touch", "b"]))
    fixes = [[fails, first], [second], [second, fails, first]]
    results = apply_remedies([Remedy(cause="", summary="", steps=steps) for steps in fixes], lambda line: None)
    assert [result.state for result in results] == ["failed", "skipped", "done", "skipped"]
    assert os.listdir() == ["b"]


def test_a_failed_command_gives_its_last_words():
    with pytest.raises(OngpuError, match=r"status 1\. no room"):
        apply(Step(reason="", argv=[sys.executable, "-c", "raise SystemExit('no room')"]))
    with pytest.raises(OngpuError, match="Cannot start"):
        apply(Step(reason="", argv=["no-such-program"]))
