"""Turns of phrase that several messages share."""

from collections.abc import Iterable, Sequence


def first_few(names: Sequence[str], most: int) -> str:
    """A short list of names, as in "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence that follows another, with its leading space. Empty when nothing is near."""
    import difflib

    near = difflib.get_close_matches(typed[:80], known, n=1)
    return f" Did you mean {near[0]!r}?" if near else ""


def version_span(versions: Sequence[str]) -> str:
    """Versions that stand newest first, in few words."""
    return "".join(versions) if len(versions) < 2 else f"{versions[-1]} to {versions[0]}"


def with_version(name: str, version: str | None) -> str:
    return " ".join(filter(None, [name, version]))
