import contextlib
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.places import ROOT

from ongpu._catalog.architectures import architecture_of
from ongpu._catalog.gpus import by_name, by_pci_id
from ongpu._catalog.tables import DATA
from ongpu._model.errors import InputError

NAMES = {
    "GeForce GTX 1080": ["GTX 1080", "1080", "geforcegtx1080", "NVIDIA Corporation GP104 [GeForce GTX 1080] (rev a1)"],
    "GeForce GTX 1080 Ti": ["gtx1080ti", "1080 Ti", " GTX  1080-TI ", "10de:1b06"],
    "GeForce RTX 4090": ["rtx 4090", "4090", "ASUS ROG Strix RTX™ 4090 OC 24GB", "2x RTX 4090"],
    "H100": ["h100", "NVIDIA H100 80GB HBM3", "H100 NVL", "nvidia_h100_pcie"],
    "A100": ["A100-SXM4-40GB", "Tesla A100", "NVIDIA A100-SXM4-40GB MIG 1g.5gb"],
    "Tesla T4": ["Tesla T4", "t4", "nvidia-tesla-t4"],
    "A10G": ["a10g"],
    "A10": ["NVIDIA A10-24Q"],
    "GeForce 610M": ["610M"],
    "GeForce GTX 970": ["970"],
    "GeForce RTX 3060 Laptop GPU": ["RTX 3060 Laptop GPU", "3060 mobile"],
    "GB10 (DGX Spark)": ["DGX Spark", "NVIDIA GB10"],
    "Jetson Orin Nano": ["orin nano"],
    "L40S": ["8xL40S"],
    "Jetson TX1": ["NVIDIA Tegra X1"],
    "RTX 6000 Ada": ["NVIDIA RTX 6000 Ada Generation", "rtx6000ada"],
    "Quadro 6000": ["Quadro 6000"],
    "Quadro GV100": ["Quadro GV100"],
    "TITAN X Pascal": ["TITAN X (Pascal)"],
}


@pytest.mark.parametrize(("typed", "name"), [(typed, name) for name, ways in NAMES.items() for typed in ways])
def test_names_as_people_type_them(typed, name):
    assert by_name(typed).name == name


@pytest.mark.parametrize(
    ("typed", "capability"),
    [("6.1", "6.1"), ("sm_61", "6.1"), ("sm_90a", "9.0"), ("120", "12.0"), ("GT 730 (GK208)", "3.5"), ("AD102", "8.9")],
)
def test_capabilities_and_chips(typed, capability):
    assert by_name(typed).capability == capability


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("GT 730", r"GF108\) is 2.1.*GK208\) is 3.5.*lspci"),
        ("GTX 860M", "is 3.0.*is 5.0"),
        ("RTX 6000", "Quadro RTX 6000 is 7.5; RTX 6000 Ada is 8.9; RTX PRO 6000 Blackwell is 12.0"),
        ("titan", "TITAN V is 7.0"),
        ("RTX 4095", "Did you mean GeForce RTX 4090"),
        ("GTX 4090", "Did you mean GeForce RTX 4090"),
        ("H100,A100", "once for each"),
        ("jetson", "Did you mean Jetson"),
        ("Ampere", "8.0, 8.6"),
        ("RX 7900 XTX", "AMD"),
        ("Arc A770", "Intel"),
        ("M2 Max", "Apple"),
        ("12.4", "not a CUDA version"),
        ("10de:ffff", "no GPU with the PCI id"),
        ("", "Give a name"),
        ("x" * 10_000, "at most"),
    ],
    ids=lambda text: text[:12],
)
def test_refusals_say_what_to_do(typed, said):
    with pytest.raises(InputError, match=said):
        by_name(typed)


@given(st.text(max_size=40) | st.from_regex(r"(rtx|gtx|sm_|ga10|titan|ti|[0-9]|\[|\.| )+", fullmatch=True))
def test_any_text_is_a_gpu_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert architecture_of(by_name(text).capability).source


def test_no_listed_name_gives_another_capability():
    for rows in json.loads((DATA / "gpus.json").read_text())["models"].values():
        for name, capability, chip, _ in rows:
            try:
                found = by_name(name)
            except InputError:
                found = by_name(f"{name} ({chip})")
            assert found.capability == capability, name


def test_pci_ids():
    assert (by_pci_id("1b80").name, by_pci_id("0x2B85").capability) == ("GeForce GTX 1080", "12.0")
    assert by_pci_id("26ff").capability == "8.9"  # Unlisted, in AD102's range.
    assert [by_pci_id(device) for device in ("22a3", "10f0", "ffff", "26a", "")] == [None] * 5


def test_arm_machines():
    assert {by_name(name).arch for name in ("GH200 480GB", "GB200", "GB10", "Jetson AGX Orin")} == {"aarch64"}
    assert {by_name(name).arch for name in ("H200", "B200", "9.0")} == {"x86_64"}


def test_the_script_reads_pci_ids(tmp_path):
    (tmp_path / "pci.ids").write_text(
        "#\tVersion: 2030.01.01\n10de  NVIDIA Corporation\n"
        "\t0de9  GF108M [GeForce GT 620M/630M]\n\t\t1043 0001  A board\n"
        "\t22a3  GH100 [H100 NVSwitch]\n\t2684  AD102 [GeForce RTX 4090]\n"
        "10df  Another\n\t1b80  GP104 [Not NVIDIA's]\n"
    )
    script = ROOT / "scripts" / "make_gpu_table.py"
    subprocess.run([sys.executable, script, "pci.ids", "-o", "table.json"], check=True)
    table = json.loads((tmp_path / "table.json").read_text())
    assert list(table["ids"]) == ["0de9", "2684"]
    assert table["models"]["630m"][0][:2] == ["GeForce GT 630M", "2.1"]
    assert ["2680", "26ff", "AD102"] in table["ranges"]
    assert "2030.01.01" in table["source"]
