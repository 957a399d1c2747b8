"""How a package's `conda.py` says what conda calls it."""

from msgspec import Struct


class CondaNames(Struct, frozen=True, kw_only=True):
    """`NAMES`: the packages of conda's channels that belong to it, by their normalised names."""

    wheels: dict[str, str] = {}  # The wheel that stands for each, where the name differs.
    gpu_parts: tuple[str, ...] = ()  # They choose or carry its GPU build, which the plan does in their place.
    python_prefix: str | None = None  # What starts so is a Python package, though its build string names no Python.
