"""Poetry's dependency table, in the standard's terms."""

import re
from pathlib import Path

from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ongpu._model.errors import InputError
from ongpu._requests.draft import Draft
from ongpu._requests.origin import Origin, all_of, requirement_text
from ongpu._requests.spec import shown


class _Dependency(Origin, kw_only=True):
    version: str = "*"
    extras: tuple[str, ...] = ()
    optional: bool = False
    develop: bool = False
    markers: str = ""
    python: str = ""
    platform: str = ""
    source: str = ""


class _Source(Struct):
    name: str
    url: str = ""
    priority: str = "primary"
    secondary: bool = False


class Poetry(Struct):
    dependencies: dict[str, str | _Dependency | list[_Dependency]] = {}
    source: list[_Source] = []

    def python(self) -> str:
        wanted = self.dependencies.get("python")
        return specifier(wanted) if isinstance(wanted, str) else ""

    def packages(self) -> dict[str, list[_Dependency]]:
        """The dependencies, less the optional ones, which belong to extras."""
        return {name: _variants(entry) for name, entry in self.dependencies.items() if name.lower() != "python"}


def require(name: str, variants: list[_Dependency], folder: Path, draft: Draft) -> None:
    for variant in variants:
        wanted = f"@ {variant.place()}" if variant.place() else specifier(variant.version)
        markers = _markers(variant)
        editable = variant.develop and bool(variant.path)
        draft.require(requirement_text(name, variant.extras, wanted, markers), [folder], editable=editable)


def add_sources(table: Poetry, folder: Path, draft: Draft) -> None:
    """Add the indexes by their priority, and tie each package that names one to it, whatever that priority."""
    later = []
    for source in table.source:
        if source.url and source.priority in ("primary", "default") and not source.secondary:
            draft.add_index(source.name, source.url, folder)
        elif source.url and source.priority != "explicit":
            later.append(source.url)
    urls = {"pypi": "", **{source.name.lower(): source.url for source in table.source}}
    for name, variants in table.packages().items():
        for variant in variants:
            if variant.source and variant.source.lower() not in urls:
                raise InputError(
                    f"{name} names the source {shown(variant.source)}, which the project does not declare.",
                    "Add it as [[tool.poetry.source]].",
                )
            if url := urls.get(variant.source.lower()):
                draft.assign(name, variant.source, url, folder, marker=all_of(_markers(variant)))
    draft.sources.extra_index_urls += filter(None, (draft.usable_place(url, [folder]) for url in later))


def _markers(variant: _Dependency) -> list[str]:
    platform = f"sys_platform == '{variant.platform}'" if variant.platform else ""
    return [variant.markers, _python_marker(variant.python), platform]


def specifier(constraint: str) -> str:
    """A constraint in the standard's terms. That has no "or", so of `a || b` the last is taken, by custom newest."""
    return ",".join(_clauses(constraint.rpartition("|")[2]))


def _variants(entry: str | _Dependency | list[_Dependency]) -> list[_Dependency]:
    if isinstance(entry, str):
        return [_Dependency(version=entry)]
    variants = entry if isinstance(entry, list) else [entry]
    return [variant for variant in variants if not variant.optional]


def _clauses(constraint: str) -> list[str]:
    terms = re.findall(r"([\^~<>!=]*) *([^\s,\^~<>=]+)", constraint)
    clauses = []
    try:
        for operator, version in terms:
            if version != "*":
                clauses += _standard(operator, version)
        SpecifierSet(",".join(clauses))
    except ValueError:
        raise InputError(
            f"{shown(constraint)} is not a version constraint.", "Write it as in ^2.1 or >=2.1,<3."
        ) from None
    return clauses


def _standard(operator: str, version: str) -> list[str]:
    if operator in ("", "="):
        return [f"=={re.sub(r'[.][xX]$', '.*', version)}"]
    if operator not in ("^", "~"):
        return [operator + version]
    lowest = Version(version.removesuffix(".*"))
    release = lowest.release
    # ^ holds the first part that is not zero, and ~ the minor.
    first_nonzero = next((at for at, part in enumerate(release) if part), len(release) - 1)
    held = first_nonzero if operator == "^" else min(1, len(release) - 1)
    return [f">={lowest.public}", "<" + ".".join(map(str, (*release[:held], release[held] + 1)))]


def _python_marker(constraint: str) -> str:
    def comparison(clause: str) -> str:
        version = clause.lstrip("<>=!~")
        variable = "python_full_version" if version.count(".") > 1 else "python_version"
        return f"{variable} {clause.removesuffix(version)} '{version}'"

    alternatives = (" and ".join(map(comparison, _clauses(part))) for part in constraint.split("|"))
    return " or ".join(filter(None, alternatives))
