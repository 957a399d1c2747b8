import os
import subprocess

import pytest

from ongpu._model.build import BuildOutcome
from ongpu._model.step import Step
from ongpu._render.build import script_lines
from ongpu._render.terminal import plain_text

SAY = ["sh", "-c", 'echo "${CC-none} ${CXX-none}"']


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "none none"), ({"cwd": "/"}, "none none"), ({"env": {"CXX": "g++ -w"}}, "none g++ -w")],
)
def test_a_step_loses_the_variables_that_it_unsets_and_the_next_has_them(settings, said, tmp_path):
    steps = [Step(reason="Without", argv=SAY, unset=["CC", "CXX"], **settings), Step(reason="With", argv=SAY)]
    outcome = BuildOutcome(dry_run=True, steps=steps, work=str(tmp_path), env=".venv", lock="ongpu.lock")
    env = os.environ | {"CC": "cc", "CXX": "c++"}
    output = subprocess.check_output(["sh", "-c", plain_text(script_lines(outcome))], env=env, text=True)
    assert output.splitlines() == [said, "cc c++"]
