"""What `container convert`, `new` and `check` report."""

from typing import ClassVar

from msgspec import Struct, field

from ongpu._model.finding import Finding
from ongpu._model.plan import Plan
from ongpu._model.target import Target


class Change(Struct, kw_only=True):
    line: int
    before: str
    after: str


class Conversion(Struct, kw_only=True):
    verbatim: ClassVar = ("text", "diff", "changes")

    file: str
    text: str
    diff: str
    changes: list[Change]
    findings: list[Finding]  # What could not be converted, and what is still wrong.
    written: bool = False
    backup: str | None = None
    output: str | None = None  # The other file that it was written to.


class Check(Struct, kw_only=True):
    subject: str
    fits: bool | None  # None when no fault was found, but something that matters could not be judged.
    judged: list[str]  # The images and frameworks that were.
    findings: list[Finding]
    targets: list[Target]


class NewFiles(Plan, kw_only=True):
    verbatim: ClassVar = ("files",)

    files: dict[str, str] = field(default_factory=dict)  # The text of each, by its name.
    written: list[str] = field(default_factory=list)
