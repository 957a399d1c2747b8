"""Many names of nodes in little room, as Slurm writes them: gpu[01-08,11]."""

import re
from collections.abc import Iterable
from itertools import groupby

_FEW, _MOST_PARTS = 5, 8


def in_order(name: str) -> tuple[list[str], str]:
    """A key by which n2 comes before n10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"([0-9]+)", name)], name


def folded(names: Iterable[str], most: int = _MOST_PARTS) -> str:
    """With no more than `most` names or ranges. A few are spelled out."""
    ordered = sorted(set(names), key=in_order)
    if len(ordered) <= _FEW:
        return ", ".join(ordered)
    runs = _runs(ordered)
    parts = []
    for ((stem, suffix), _), alike in groupby(runs[:most], key=lambda run: (run[0], run[1] == [""])):
        inner = ",".join("-".join(dict.fromkeys((numbers[0], numbers[-1]))) for _, numbers in alike)
        parts.append(f"{stem}[{inner}]{suffix}" if inner and not inner.isdecimal() else stem + inner + suffix)
    left = sum(len(numbers) for _, numbers in runs[most:])
    return ", ".join(parts) + (f" and {left} more" if left else "")


def _runs(names: Iterable[str]) -> list[tuple[tuple[str, str], list[str]]]:
    """What stands around a name's last number, with the numbers that follow one another there."""
    runs: list[tuple[tuple[str, str], list[str]]] = []
    successor = None
    for name in names:
        match = re.fullmatch(r"(.*[^0-9]|)([0-9]{1,9})([^0-9]*)", name)
        stem, number, suffix = match.groups() if match else ("", "", name)
        if name == successor:
            runs[-1][1].append(number)
        else:
            runs.append(((stem, suffix), [number]))
        successor = f"{stem}{int(number) + 1:0{len(number)}}{suffix}" if number else None
    return runs
