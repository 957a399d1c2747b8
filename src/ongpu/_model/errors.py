"""Errors that reach the user. Each names its cause and the next step."""

from collections.abc import Sequence

from msgspec import Struct

from ongpu._model.finding import Finding
from ongpu._probe.secrets import redacted


class ErrorText(Struct):
    message: str
    next_step: str


class Failure(Struct, kw_only=True):
    """What any verb prints under --json when it has no result."""

    error: ErrorText
    findings: list[Finding]


class OngpuError(Exception):
    """The work failed."""

    __module__ = "ongpu"  # Tracebacks and pickles use the public name.
    exit_code = 1

    def __init__(self, message: str, next_step: str = "", findings: Sequence[Finding] = ()) -> None:
        self.message = redacted(message)
        self.next_step = redacted(next_step)
        super().__init__(self.message)
        self.findings = list(findings)

    def __str__(self) -> str:
        return f"{self.message} {self.next_step}".strip()


class InputError(OngpuError):
    """The call was wrong, or its input could not be read."""

    __module__ = "ongpu"
    exit_code = 2


class Unreachable(OngpuError):  # noqa: N818 - reads as what happened
    """An index or a download gave no answer. That says nothing about whether the request can be met."""
