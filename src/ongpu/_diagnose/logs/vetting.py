"""Check text from a log before it reaches a fix: only what has its field's form gets through."""

import re

from ongpu._diagnose.facts import Facts
from ongpu._model.versions import Capability
from ongpu._packages.registry import frameworks

_WORD = r"[A-Za-z0-9][\w.+-]{0,80}"
_PATH = rf"{_WORD}|(?!.*/\.\.(?:/|$))(?:~?/[\w.+@-]{{1,100}}){{1,30}}/?"
_VERSION = r"(?:[=<>!~]=|[<>])[\w.+*]{1,40}"
_FORMS = {
    "driver": r"[1-9][0-9]{2}(?:\.[0-9]{1,3}){0,2}",
    "kernel": _WORD,
    "container": _WORD,
    "framework": _WORD,
    "library": _PATH,
    "found_by": _WORD,
    "file": rf"{_PATH}|{_WORD}(?:/{_WORD}){{1,8}}",
    "group": _WORD,
    "state": r"\w[\w .,+=<>:-]{0,120}",
}
_LIST_FORMS = {
    "capabilities": r"[0-9]{1,2}\.[0-9]",
    "requirements": rf"{_WORD}(?:\[[\w,-]{{1,60}}\])?(?:{_VERSION}(?:,{_VERSION}){{0,3}})?",
    "unwanted": _WORD,
    "tools": _WORD,
    "folders": _PATH,
}


def with_groups(facts: Facts, groups: dict[str, str]) -> Facts:
    """The facts, with each group that is named like one and has its form."""
    changes: dict[str, object] = {name: text for name, text in groups.items() if _fits(_FORMS.get(name), text)}
    changes |= {name: (text,) for name, text in groups.items() if _fits(_LIST_FORMS.get(name), text)}
    if framework := groups.get("framework"):
        name = framework.lower()
        changes["framework"] = name if name in frameworks() else facts.framework
    if _fits(r"[0-9]{1,4}", groups.get("gpu_index", "")):
        changes["gpu_index"] = int(groups["gpu_index"])
    if _fits(r"(?i:sm_?|compute_)?[1-9][0-9]?\.?[0-9][af]?", groups.get("capability", "")):
        changes["capabilities"] = (str(Capability.parse(re.sub(r"[^0-9.]", "", groups["capability"]))),)
    return facts.about(**changes)


def vetted(facts: Facts, trusted: Facts) -> Facts:
    """What a reader made, less whatever has not the form of its field."""
    changes: dict[str, object] = {}
    for name, form in _FORMS.items():
        if (text := getattr(facts, name)) is not None and not _fits(form, text):
            changes[name] = getattr(trusted, name)
    for name, form in _LIST_FORMS.items():
        changes[name] = tuple(text for text in getattr(facts, name) if _fits(form, text))
    return facts.about(**changes)


def _fits(form: str | None, text: str) -> bool:
    return form is not None and re.fullmatch(form, text, re.ASCII) is not None
