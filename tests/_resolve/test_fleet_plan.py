"""One stack for a fleet, and the nodes that hold it back."""

from support.cli import ongpu
from support.fleets import node, save

from ongpu._collect.machines import load_machines
from ongpu._jobs.plan import make_plan
from ongpu._model.plan import Request

V100 = node(model=("Tesla V100", "7.0"))
K80 = node(model=("Tesla K80", "3.7"), driver="470.82.01", cuda="11.4")
OLD_DRIVER = node(driver="535.104.05", cuda="12.2")


def plan(nodes, *specs):
    return make_plan(Request(requirements=list(specs)), load_machines([save("nodes", nodes)]))


def holders(plan):
    return [(row.framework, row.nodes, row.cause) for row in plan.held_back]


def test_those_that_hold_it_furthest_back_come_first_and_without_them_it_moves_on():
    usual = {"a": node(), "b": node(driver="580.65.06")}
    held = plan({**usual, "d": OLD_DRIVER, "k": K80}, "torch")
    assert holders(held) == [("torch", ["k"], "gpu-too-old"), ("torch", ["d"], "driver-too-old")]
    free = make_plan(Request(requirements=["torch"]), load_machines(["nodes/a.json", "nodes/b.json"]))
    assert (held.held_back[0].newest, held.held_back[0].wanted) == (held.packages[0].version, free.packages[0].version)
    assert free.held_back == []


def test_when_nothing_fits_the_few_that_stand_in_the_way_are_named():
    refused = plan({"a": node(), "b": node(model=("B200", "10.0")), "k": K80}, "torch")
    assert (refused.fits, holders(refused)) == (False, [("torch", ["k"], "gpu-too-old")])


def test_up_names_every_holder_and_says_a_shared_fault_once():
    nodes = {f"n{at}": OLD_DRIVER if at < 9 else V100 if at < 12 else node(error=803 * (at < 18)) for at in range(30)}
    save("nodes", nodes)
    args = ["up", "torch", "--machine", "nodes", "--dry-run"]
    text, record = ongpu(*args).out, ongpu(*args, "--json").json
    assert ("fits all 30 machines" in text, "    n[0-8]: torch " in text) == (True, True), text
    assert sorted(len(row["nodes"]) for row in record["held_back"]) == [3, 9]
    (warning,) = (one for one in record["findings"] if one["severity"] == "warning")
    assert warning["summary"].startswith("n[12-17]: ")
