"""A step means the same to `doctor --fix`, to `build` and to the shell that it is pasted into."""

import subprocess
from pathlib import Path

import pytest

from ongpu._builders.runner import StepFailed, StepRunner
from ongpu._model.errors import OngpuError
from ongpu._model.plan import Sources
from ongpu._model.step import Step
from ongpu._repair.steps import take
from ongpu._system.progress import silent


def as_a_fix(step):
    take(step, silent)


def in_a_build(step, **options):
    StepRunner(Path("build.log"), Sources(), silent, dry_run=False).run(step, **options)


def pasted(step):
    subprocess.run(["sh", "-c", step.command], check=True)


@pytest.mark.parametrize("way", [as_a_fix, in_a_build, pasted])
def test_a_step_runs_in_its_folder_with_its_variables(way, monkeypatch):
    for name in ("GONE", "KEPT", "CHANGED"):
        monkeypatch.setenv(name, "old")
    Path("a folder").mkdir()
    argv = ["sh", "-c", 'echo "${GONE-unset} $KEPT $CHANGED" > seen']
    way(Step(reason="", argv=argv, cwd="a folder", env={"CHANGED": "new"}, unset=["GONE"]))
    assert Path("a folder/seen").read_text() == "unset old new\n"


def test_a_step_that_hangs_is_ended(monkeypatch):
    step = Step(reason="Wait.", argv=["sleep", "600"])
    with pytest.raises(StepFailed, match="did not end in time"):
        in_a_build(step, limit=0.1)
    monkeypatch.setattr("ongpu._repair.steps.STEP_LIMIT", 0.1)
    with pytest.raises(OngpuError, match="did not end in time"):
        as_a_fix(step)
