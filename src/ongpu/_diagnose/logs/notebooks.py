"""What the cells of a Jupyter notebook printed. Their source may mention any error, so it is left out."""

import msgspec
from msgspec import Struct, field

_Text = str | list[str]


class _Data(Struct):
    plain: _Text = field(default="", name="text/plain")


class _Output(Struct):
    text: _Text = ""
    data: _Data = field(default_factory=_Data)
    traceback: list[str] = []
    ename: str = ""
    evalue: str = ""

    def printed(self) -> str:
        trace = "\n".join(self.traceback)
        error = f"{self.ename}: {self.evalue}" if self.ename and self.evalue not in trace else ""
        return "\n".join(filter(None, ["".join(self.text), "".join(self.data.plain), trace, error]))


class _Cell(Struct):
    outputs: list[_Output] = []


class _Notebook(Struct):
    cells: list[_Cell]


def cell_outputs(text: str) -> dict[int, str] | None:
    """What each cell printed, by its position from 1. None when the text is no notebook."""
    try:
        cells = msgspec.json.decode(text, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError):
        return None
    printed = ("\n".join(output.printed().removesuffix("\n") for output in cell.outputs) for cell in cells)
    return {number: text for number, text in enumerate(printed, 1) if text.strip()}
