"""Write the catalog's GPU table from the PCI ID Project's list.

Usage: python scripts/make_gpu_table.py /usr/share/misc/pci.ids
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ongpu._catalog.architectures import chip_capabilities
from ongpu._catalog.gpu_names import VARIANT, read_name
from ongpu._catalog.tables import DATA
from ongpu._system.files import write_atomically

CREDIT = (
    "pci.ids {version}, by Martin Mares, Albert Pool and the volunteers of the PCI ID Project "
    "(https://pci-ids.ucw.cz/), under the 3-clause BSD licence"
)
NOT_A_GPU = r"(?i)audio|usb|nvswitch|bridge|root port|controller|tegra"
NOT_SOLD = (
    r"(?i)sample|fake|reserved|dev ?id|\bsku|usm|vgpu|generic|drive|stella|icecube|faber|skinny|provider|device"
    r"|^(?:g[kmh]\d{3}|[dnq]\d\d[a-z]|nb1|exk|gen3|pg\d|ac |ts4)|gv100 \w|titan ada|-core|-pg\d|gh3"
)
# Listed under a chip that is not theirs.
WRONG_CHIP = {"13ad", "13ae", "13be", "13bf", "130b"}
# Rare boards that took the name of a common card of another capability. They are known by id alone.
NAMESAKES = {"0fc5", "11c7", "1407"}
RENAMED = {"28b0": "RTX 2000 Ada Generation / RTX 2000E Ada Generation", "2941": "GB200", "2e12": "GB10 (DGX Spark)"}

# Names that pci.ids lacks: (name, capability, other spellings). Jetson capabilities are from NVIDIA's CUDA GPU lists.
OTHER_NAMES = [
    ("Tesla K40", "3.5", []),
    ("GB10 (DGX Spark)", "12.1", ["GB10", "DGX Spark", "Spark", "DGX Spark GB10"]),
    ("RTX Spark N1X", "12.1", ["RTX Spark", "N1X"]),
    ("GH200", "9.0", ["Grace Hopper", "GH200 Grace Hopper"]),
    ("Rubin (GR100)", "10.7", ["Rubin", "Vera Rubin"]),
    ("Jetson TK1", "3.2", ["Tegra K1"]),
    ("Jetson TX1", "5.3", ["Tegra X1"]),
    ("Jetson Nano", "5.3", []),
    ("Jetson TX2", "6.2", ["Jetson TX2 NX", "Jetson TX2i", "Tegra X2"]),
    ("Jetson AGX Xavier", "7.2", ["Jetson Xavier", "Jetson Xavier AGX"]),
    ("Jetson Xavier NX", "7.2", []),
    ("Jetson AGX Orin", "8.7", ["Jetson Orin", "Jetson Orin AGX", "Orin (nvgpu)"]),
    ("Jetson Orin NX", "8.7", []),
    ("Jetson Orin Nano", "8.7", ["Jetson Orin Nano Super"]),
    ("Jetson AGX Thor", "11.0", ["Jetson Thor", "Jetson T5000", "Jetson T4000", "Jetson T5000 (Thor)"]),
]


class Device(NamedTuple):
    id: str
    chip: str  # Empty for all but GPUs of a known capability.
    name: str


def nvidia_devices(pci_ids: str) -> Iterator[Device]:
    section = re.search(r"^10de .*\n((?:[\t#].*\n)*)", pci_ids, re.MULTILINE)
    for device, description in re.findall(r"^\t([0-9a-f]{4})  (.*)", section[1] if section else "", re.MULTILINE):
        if device in WRONG_CHIP:
            continue
        is_gpu = description[:5] in chip_capabilities() and not re.search(NOT_A_GPU, description)
        name = re.search(r"\[(.*)\]", description)
        listed = RENAMED.get(device, name[1].replace("Geforce", "GeForce") if name else "")
        yield Device(device, description[:5] if is_gpu else "", listed)


def id_ranges(devices: list[Device]) -> list[tuple[str, str, str]]:
    """NVIDIA gives each chip an aligned block of ids: 128 since Pascal, 32 at the least before it.

    A block counts only when all that is listed in it is one chip.
    """
    blocks: dict[tuple[int, int], set[str]] = defaultdict(set)
    for device in devices:
        number = int(device.id, 16)
        size = 128 if number >= 0x1B00 else 32
        blocks[number - number % size, size].add(device.chip)
    return [
        (f"{first:04x}", f"{first + size - 1:04x}", min(chips))
        for (first, size), chips in blocks.items()
        if len(chips) == 1 and "" not in chips
    ]


def card_names(listed: str) -> Iterator[str]:
    """Each card in an entry such as "GeForce GT 620M/630M", without its memory size or form."""
    laptop = " Laptop GPU" if re.search(r"Mobile|Laptop|^GeForce.*Max-Q", listed) else ""
    brand = ""
    for piece in listed.split("/"):
        plain = re.sub(rf"(?i)\b(?:{VARIANT}|mobile|laptop|maxq)\b", "", piece)
        plain = re.sub(r"^GT", "GeForce GT", " ".join(plain.split()).strip("- "))
        if not plain or re.search(NOT_SOLD, plain):
            continue
        own_brand = re.match(r"(?:[A-Za-z]+ )*", plain)
        if own_brand and own_brand[0]:
            brand = own_brand[0]
            yield plain + laptop
        else:
            yield brand + plain + laptop


def models(gpus: list[Device]) -> dict[str, list[object]]:
    spellings = [
        (name, name, chip_capabilities()[gpu.chip], gpu.chip)
        for gpu in gpus
        if gpu.id not in NAMESAKES and not re.search(r"(?i)usm|vgpu|reserved|\bsku", gpu.name)
        for name in card_names(gpu.name)
    ]
    spellings += [(one, name, capability, "") for name, capability, more in OTHER_NAMES for one in (name, *more)]
    table: dict[str, dict[tuple[str, str], object]] = defaultdict(dict)
    for spelling, name, capability, chip in spellings:
        parts = read_name(spelling)
        if parts.model:
            table[parts.model].setdefault((name, capability), (name, capability, chip, sorted(parts.traits)))
    return {model: list(rows.values()) for model, rows in sorted(table.items())}


def render(pci_ids: str) -> str:
    """One row a line, so that a refresh makes a readable diff."""
    devices = list(nvidia_devices(pci_ids))
    gpus = [device for device in devices if device.chip]
    version = re.search(r"Version: (\S+)", pci_ids)
    if not gpus or not version:
        raise SystemExit("That is not a pci.ids file: it has no version or no NVIDIA GPU.")
    ids = {
        gpu.id: (gpu.name if gpu.name and "Dev ID" not in gpu.name else f"NVIDIA {gpu.chip} [10de:{gpu.id}]", gpu.chip)
        for gpu in gpus
    }
    id_rows, model_rows = (
        ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
        for table in (ids, models(gpus))
    )
    range_rows = ",\n".join(map(json.dumps, id_ranges(devices)))
    return (
        f'{{"source": {json.dumps(CREDIT.format(version=version[1]))},\n'
        f'"ids": {{\n{id_rows}\n}},\n"ranges": [\n{range_rows}\n],\n"models": {{\n{model_rows}\n}}}}\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pci_ids", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=DATA / "gpus.json")
    args = parser.parse_args()
    write_atomically(args.output, render(args.pci_ids.read_text(encoding="utf-8")).encode())


if __name__ == "__main__":
    main()
