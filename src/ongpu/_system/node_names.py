"""Many names of nodes in little room, as Slurm writes them: gpu[01-08,11]."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

_FEW, _MOST_PARTS = 5, 8


class _NameRange(NamedTuple):
    """What stands around a name's last number, with the numbers that follow one another there."""

    stem: str
    suffix: str
    numbers: list[str]

    def span(self) -> str:
        return f"{self.numbers[0]}-{self.numbers[-1]}" if len(self.numbers) > 1 else self.numbers[0]


def in_order(name: str) -> tuple[list[str], str]:
    """A key by which n2 comes before n10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"([0-9]+)", name)], name


def folded(names: Iterable[str], most: int = _MOST_PARTS) -> str:
    """The names as one line, with no more than `most` names or ranges. A few are spelled out."""
    ordered = sorted(set(names), key=in_order)
    if len(ordered) <= _FEW:
        return ", ".join(ordered)
    runs = _runs(ordered)
    parts = []
    for (stem, suffix, _), alike in groupby(runs[:most], key=lambda run: (run.stem, run.suffix, run.numbers == [""])):
        ranges = ",".join(run.span() for run in alike)
        needs_brackets = ranges and not ranges.isdecimal()
        parts.append(f"{stem}[{ranges}]{suffix}" if needs_brackets else stem + ranges + suffix)
    left = sum(len(run.numbers) for run in runs[most:])
    return ", ".join(parts) + (f" and {left} more" if left else "")


def _runs(names: Iterable[str]) -> list[_NameRange]:
    runs: list[_NameRange] = []
    successor = None
    for name in names:
        match = re.fullmatch(r"(.*[^0-9]|)([0-9]{1,9})([^0-9]*)", name)
        stem, number, suffix = match.groups() if match else ("", "", name)
        if name == successor:
            runs[-1].numbers.append(number)
        else:
            runs.append(_NameRange(stem, suffix, [number]))
        successor = f"{stem}{int(number) + 1:0{len(number)}}{suffix}" if number else None
    return runs
