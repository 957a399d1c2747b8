import subprocess
import sys

import msgspec
import pytest
from support.snapshots import healthy

from ongpu._collect.machines import load_machines, read_driver_version
from ongpu._diagnose.machine import diagnose_machine
from ongpu._model.errors import InputError
from ongpu._model.target import Target


def saved(path):
    path.write_bytes(msgspec.json.encode(healthy()))
    return path


def findings(**target):
    (machine,) = load_machines(**target)
    return [(finding.cause, finding.severity) for finding in diagnose_machine(machine.snapshot)]


def test_each_gpu_gets_its_newest_driver_and_its_processor():
    targets = [Target.of(machine) for machine in load_machines(gpus=["K80", "GTX 1080", "GH200"])]
    assert [target.driver for target in targets[:2]] == ["470", "580"]
    assert int(targets[2].driver) > 580
    assert [target.arch for target in targets] == ["x86_64", "x86_64", "aarch64"]


def test_a_described_machine_is_judged_by_its_gpu_and_driver_alone():
    assert findings(gpus=["GTX 1080"]) == [("driver-assumed", "note")]
    assert findings(gpus=["GTX 1080"], driver="580") == []
    assert findings(gpus=["GTX 1080"], driver="581.57", os_name="wsl") == []
    assert findings(gpus=["GTX 1080"], driver="590") == [("driver-too-new", "error")]
    assert findings(gpus=["5090"], driver="550") == [("driver-too-old", "error")]


@pytest.mark.parametrize(
    ("typed", "version"),
    [("R580", "580"), (" 580.65.06", "580.65.06"), ("nvidia-driver-535-server", "535"), ("32.0.15.6094", "560.94")],
)
def test_driver_versions(typed, version):
    assert read_driver_version(typed) == version


@pytest.mark.parametrize(("typed", "said"), [("12.4", "CUDA version.*driver 550"), ("5800", "not a"), ("", "not a")])
def test_what_is_no_driver_version(typed, said):
    with pytest.raises(InputError, match=said):
        load_machines(gpus=["t4"], driver=typed)


def test_one_fact_of_a_snapshot_changes(tmp_path):
    file = saved(tmp_path / "node.json")
    before, after = (Target.of(load_machines([file], driver=driver)[0]) for driver in (None, "535"))
    assert after == msgspec.structs.replace(before, driver="535", driver_cuda=None)
    wsl = Target.of(load_machines([file], os_name="WSL")[0])
    assert (wsl.os, wsl.driver, wsl.glibc, wsl.gpus) == ("wsl", before.driver, before.glibc, before.gpus)


def test_a_folder_of_snapshots(tmp_path):
    with pytest.raises(InputError, match="has no"):
        load_machines([tmp_path])
    saved(tmp_path / "b.json"), saved(tmp_path / "a.JSON"), (tmp_path / "notes.txt").touch()
    assert [machine.name for machine in load_machines([tmp_path], ["t4"])] == ["a", "b", "Tesla T4"]


def test_this_machine_is_the_default():
    assert [machine.is_here for machine in load_machines() + load_machines(driver="111")] == [True, False]


def test_describing_a_machine_does_not_import_the_probe():
    code = "import sys, ongpu._collect.machines as m; m.load_machines(gpus=['t4'])\n"
    code += "print('ongpu._probe.machine' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
