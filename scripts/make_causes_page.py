"""Write docs/causes.md from the causes' own files: `./dev python scripts/make_causes_page.py`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ongpu._diagnose.cause_pages import cause_pages
from ongpu._model.explanation import CausePage
from ongpu._render.findings import step_text

PAGE = Path(__file__).resolve().parent.parent / "docs" / "causes.md"
HEAD = """\
# Causes

Every verb uses these names, and `ongpu explain CAUSE` prints a cause's page. The fixes here are the general ones:
`doctor` and `explain` fit them to the machine or the log. `scripts/make_causes_page.py` writes this page.
"""


def page_text() -> str:
    lines = [HEAD]
    for area, pages in groupby(cause_pages(), key=lambda page: page.area):
        lines += [f"## {area.capitalize()}", "", *(line for page in pages for line in _section(page))]
    return "\n".join(lines)


def _section(page: CausePage) -> Iterator[str]:
    yield from [f"### {page.cause}", "", f"**{page.title}.**", page.explanation, ""]
    for step in page.fix:
        yield " ".join(["-", step.reason, *(f"`{text}`" for text in step_text(step))])
    yield ""


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
