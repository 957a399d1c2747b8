"""Gather the signs of each cause from its own file and from the packages' folders, ready to be matched."""

import re
from functools import cache

from msgspec.structs import replace

from ongpu._diagnose.cause import Cause, causes
from ongpu._diagnose.logs import messages
from ongpu._packages.registry import frameworks, parts
from ongpu._packages.signs import Sign, any_of


@cache
def signs_by_cause() -> dict[str, list[Sign]]:
    """Every sign, with the shared messages in its patterns written out."""
    return {name: [_written_out(sign) for sign in _signs_of(cause)] for name, cause in causes().items()}


@cache
def mentions() -> dict[str, str]:
    """The pattern that shows each framework in a log, the most telling first."""
    found = {name: module.MENTION for name, module in parts("signs").items() if hasattr(module, "MENTION")}
    return {name: found[name].pattern for name in sorted(found, key=lambda name: found[name].rank)}


def _signs_of(cause: Cause) -> list[Sign]:
    signs = list(cause.signs)
    positions = {sign.name: position for position, sign in enumerate(signs)}
    for module in parts("signs").values():
        for addition in getattr(module, "SIGNS", {}).get(cause.name, ()):
            if isinstance(addition, Sign):
                signs.append(addition)
            else:
                position = positions[addition.sign]
                signs[position] = replace(signs[position], pattern=any_of(signs[position].pattern, addition.pattern))
    return signs


def _written_out(sign: Sign) -> Sign:
    return replace(
        sign,
        pattern=_expanded(sign.pattern),
        needs=sign.needs and _expanded(sign.needs),
        unless=sign.unless and _expanded(sign.unless),
    )


def _expanded(pattern: str) -> str:
    return re.sub(r"<([A-Z][A-Z_]+)>", lambda reference: _message(reference[1]), pattern)


@cache
def _message(name: str) -> str:
    wordings = [getattr(messages, name)]
    wordings += [getattr(module, "MESSAGES", {}).get(name, "") for module in parts("signs").values()]
    if name == "PACKAGE":
        wordings += [package.replace("-", "[-_]") for package in parts("__init__")]
    elif name == "FRAMEWORK":
        wordings += [framework.module for framework in frameworks().values() if framework.builds]
    return _expanded(any_of(*wordings))
