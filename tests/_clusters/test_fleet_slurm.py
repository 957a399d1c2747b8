"""`fleet check --slurm` on a real Slurm of three nodes."""

from pathlib import Path

import pytest
from support.cli import ONGPU, ongpu
from support.clusters import NODES, Slurm, statuses
from support.standin import copying_env

pytestmark = pytest.mark.system

PAIR = [("Tesla T4", "7.5")] * 2
# Stands in for a node's Python, once that has been chosen.
PYTHON = '#!/bin/sh\ncase "$*" in *ctypes*) exit;; esac\n{}\n'


@pytest.fixture(scope="module")
def cluster():
    with Slurm() as cluster:
        cluster.boot()
        yield cluster


@pytest.fixture
def slurm(cluster):
    cluster.wait_until_idle()
    for name in NODES:
        cluster.set_node(name, copying_env(gpus=PAIR))
    return cluster


def give_python(slurm, node, script):
    Path(node).mkdir()
    Path(node, "python3").write_text(PYTHON.format(script))
    Path(node, "python3").chmod(0o755)
    slurm.set_node(node, {"PATH": f"{Path(node).absolute()}:/usr/bin:/bin"})


def test_each_node_is_diagnosed_and_its_snapshot_gives_the_same(slurm):
    slurm.set_node("n2", copying_env(gpus=PAIR, driver="535.104.05"))
    slurm.set_node("n3", copying_env(gpus=PAIR, cuda_error=803))
    result = slurm.check("--slurm", "--save", "saved", "--json")
    assert (result.code, statuses(result)) == (1, {"n1": "ok", "n2": "different", "n3": "fault"})
    assert result.causes == ["driver-version-mismatch"]
    assert "no GPU there: cpu1" in result.err
    assert ongpu("fleet", "report", "saved", "--json").json == result.json


def test_the_proof_finds_a_gpu_that_miscounts_and_a_narrow_link(slurm):
    slurm.set_node("n2", copying_env(gpus=PAIR, ADDING_SKIPS_ON=1))
    slurm.set_node("n3", copying_env(gpus=PAIR, link_width=4))
    result = slurm.check("--slurm", "--prove", "--json")
    first, second, _ = result.json["nodes"]
    assert statuses(result) == {"n1": "ok", "n2": "fault", "n3": "warning"}
    assert [group["causes"] for group in result.json["groups"]] == [["proof-failed"], ["pcie-link-slow"], []]
    assert [[proof["ok"] for proof in one["proofs"]] for one in (first, second)] == [[True, True], [True, False]]
    assert [one["to_device"] for one in first["bandwidth"]] == pytest.approx([3e9, 3e9], rel=0.01)


def test_a_gpu_that_was_not_allotted_is_no_fault_and_one_that_was_and_is_gone_is(slurm):
    slurm.set_node("n2", copying_env(gpus=PAIR[:1]))
    assert statuses(slurm.check("--slurm", "--partition", "pair", "--json")) == {"n1": "ok", "n2": "fault"}
    part = slurm.check("--slurm", "--nodelist", "n[1,3]", "--gres", "gpu:1", "--prove", "--json")
    assert (part.code, [len(one["proofs"]) for one in part.json["nodes"]]) == (0, [1, 1])


def test_inside_a_job_its_own_nodes_are_checked(slurm):
    result = slurm.check("--slurm", "--json", within=["salloc", "--nodelist=n[2-3]", "--gres=gpu:2"])
    assert (result.code, statuses(result)) == (0, {"n2": "ok", "n3": "ok"})


def test_nodes_that_take_no_job_are_reported_as_that(slurm):
    slurm.run("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=fan | psu")
    for node, share in (("n1", "--gres=gpu:2"), ("n2", "--cpus-per-task=2")):
        slurm.serve("srun", "--job-name=other", f"--nodelist={node}", share, "sleep", "60")
    slurm.wait_for(lambda: slurm.run("squeue", "-h", "-o", "%T").out.split() == ["RUNNING"] * 2)
    result = slurm.check("--slurm", "--nodelist", "n[1-3],cpu1", "--timeout", "3", "--json")
    left = slurm.run("squeue", "-h", "-o", "%j").out.split()
    slurm.run("scancel", "--name=other")
    slurm.run("scontrol", "update", "NodeName=n3", "State=RESUME")
    assert statuses(result) == {"cpu1": "unreachable", "n1": "busy", "n2": "busy", "n3": "drained"}
    assert (result.code, left) == (1, ["other", "other"])
    assert result.json["nodes"][-1]["detail"] == "Slurm has it as drained: fan | psu"


def test_a_node_that_hangs_or_talks_junk_costs_the_others_nothing_and_leaves_no_job(slurm):
    give_python(slurm, "n2", "sleep 100")
    give_python(slurm, "n3", r"""printf 'ongpu-node {"facts": {"gpus": 7}}\n\377\033[2J'""")
    result = slurm.check("--slurm", "--timeout", "5", "--json")
    assert (result.code, statuses(result)) == (1, {"n1": "ok", "n2": "hanging", "n3": "junk"})
    slurm.wait_until_idle()


def test_an_interrupt_leaves_no_job(slurm):
    give_python(slurm, "n1", "sleep 100")
    interrupting = "until squeue -h -t running | grep -q ongpu; do sleep 0.1; done; kill -INT $$"
    process = slurm.start(
        "sh", "-c", f'({interrupting}) & exec "$@"', "sh", *ONGPU, "fleet", "check", "--slurm", "--nodelist", "n1"
    )
    assert process.wait(30) == 130
    slurm.wait_until_idle()


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["--nodelist", "n[3-5]"], 2, "Slurm has no node n4, n5."),
        (["--partition", "typo"], 2, "no node in the partition typo"),
        (["--gres", "gpu:9"], 1, "3 refused"),
        (["--", "--reservation=none"], 1, "reservation is invalid"),
    ],
)
def test_what_slurm_refuses_is_said_in_its_words(slurm, args, code, words):
    result = slurm.check("--slurm", *args)
    assert (result.code, words in result.out + result.err) == (code, True), result
