"""The GPU code that a library can be relied on for."""

from typing import Literal

from msgspec import Struct

Runs = Literal["native", "jit", "no"]


class Coverage(Struct, frozen=True):
    """The targets that nearly all of a library's kernels were compiled for."""

    sass: tuple[str, ...] = ()
    ptx: tuple[str, ...] = ()
    ptx_version: str | None = None

    @property
    def has_code(self) -> bool:
        return bool(self.sass or self.ptx)

    def __str__(self) -> str:
        if not self.has_code:
            return "no GPU code"
        sass = " ".join(f"sm_{target}" for target in self.sass) or "no SASS"
        ptx = " ".join(f"compute_{target}" for target in self.ptx)
        return f"{sass}, PTX {ptx}" if ptx else f"{sass}, no PTX"
