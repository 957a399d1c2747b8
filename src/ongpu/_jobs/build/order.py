"""What `build` is told."""

from pathlib import Path

from msgspec import Struct

from ongpu._install.order import Order


class BuildOrder(Struct, kw_only=True):
    source: str
    up: Order  # Where it is to be installed, and for which machines. Its requirements are installed first.
    target_flags: list[str] = []  # Those that name the same machines to another command.
    memory: int | None = None
    cores: int | None = None
    jobs: int | None = None
    rebuild: bool = False
    test: Path | None = None
