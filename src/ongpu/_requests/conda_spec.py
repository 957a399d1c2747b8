"""One of conda's match specs, and its versions as pip writes them."""

import re
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ongpu._model.errors import InputError
from ongpu._requests.spec import plain_spaces, shown

_LENGTH_LIMIT = 1024


class CondaSpec(NamedTuple):
    name: str
    versions: str  # As MatchSpec writes them: "==1.2", "1.2.*" or ">=1,<2|3.*".
    build: str = ""


def parse_spec(text: str) -> CondaSpec:
    """Read a match spec, or a package's URL, as conda does."""
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    text = plain_spaces(text)
    if len(text) > _LENGTH_LIMIT:
        raise InputError(f"a package is over {_LENGTH_LIMIT} characters, the limit.", "Give each one its own line.")
    if file := re.search(r"/([\w.-]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)(?:#.*)?$", text):
        text = "=".join(file.groups())  # MatchSpec takes only the name from a URL.
    try:
        spec = MatchSpec(text)
    except (InvalidMatchSpecError, UnicodeError):
        advice = "Write it as in numpy=1.19, or move it under pip:."
        raise InputError(f"{shown(text)} is not a conda package.", advice) from None
    return CondaSpec(canonicalize_name(spec.name.normalized), spec.version or "", spec.build or "")


def pip_specifier(spec: CondaSpec, numbers: int | None = None) -> str | None:
    """The versions as pip writes them, or None if it cannot. A pin keeps at most so many `numbers`.

    pip has no "or", so of `a|b` the last is taken.
    """
    clauses = []
    for clause in spec.versions.rpartition("|")[2].split(","):
        if clause.startswith(("<", ">", "!", "~")):
            clauses.append(clause)
        elif release := clause.removeprefix("==").rstrip(".*"):
            parts = release.split(".")[:numbers]
            # An export gives builds, and leaves out a wheel's ending such as .post0.
            is_series = clause.endswith("*") or spec.build or numbers is not None
            clauses.append("==" + ".".join(parts) + (".*" if is_series and "".join(parts).isdigit() else ""))
    try:
        return str(SpecifierSet(",".join(clauses)))
    except InvalidSpecifier:
        return None
