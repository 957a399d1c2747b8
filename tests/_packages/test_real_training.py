"""The real wheels of the packages that compute through PyTorch: `plan`, `up` and `doctor` agree on each."""

import pytest
from support.cli import ongpu

pytestmark = pytest.mark.heavy

RTX_5090 = ("--gpu", "RTX 5090", "--driver", "580")
AS_OF = ("--as-of", "2026-12-30", "--no-vendor-index")


def verdict_of(name, verdicts):
    return next((found["version"], found["verdict"]) for found in verdicts if found["name"] == name)


@pytest.mark.parametrize(
    ("specs", "name", "version", "cuda"),
    [
        (["torch", "bitsandbytes==0.49.1"], "bitsandbytes", "0.49.1", "13.0"),
        (["xformers"], "xformers", "0.0.35", "12.8"),
        (["unsloth"], "unsloth", "2026.10.9", "13.0"),
        (["whisperx"], "whisperx", "3.8.6", "12.8"),
    ],
)
def test_every_verb_agrees(specs, name, version, cuda):
    planned = ongpu("plan", *specs, *RTX_5090, *AS_OF, "--json")
    assert (planned.json["cuda"], verdict_of(name, planned.json["verdicts"])) == (cuda, (version, "gpu"))
    done = ongpu("up", *specs, *RTX_5090, *AS_OF, "--json", timeout=1800)
    assert (done.code, verdict_of(name, done.json["verdicts"])) == (0, (version, "gpu"))
    seen = ongpu("doctor", "--python", ".venv", *RTX_5090, "--json")
    assert (seen.code, verdict_of(name, seen.json["frameworks"])) == (0, (version, "gpu"))
