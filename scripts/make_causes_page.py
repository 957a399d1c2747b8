"""Write docs/causes.md from the causes' own files: `./dev python scripts/make_causes_page.py`."""

from itertools import groupby
from pathlib import Path

from ongpu._diagnose.cause_pages import cause_pages

PAGE = Path(__file__).resolve().parent.parent / "docs" / "causes.md"
HEAD = """\
<!-- Written by scripts/make_causes_page.py. -->
# Causes

Every verb uses these names. `ongpu explain NAME` prints what a cause means, how it shows in a log, and its general fix.
"""


def page_text() -> str:
    lines = [HEAD]
    for area, pages in groupby(cause_pages(), key=lambda page: page.area):
        lines += [f"## {area.capitalize()}", ""]
        lines += [f"- `{page.cause}`: {page.title}." for page in pages]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
