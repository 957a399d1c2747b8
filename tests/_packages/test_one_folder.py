"""All that is special to a package lies in its folder: no other code names it, except in a sentence."""

import ast

import pytest
from support.places import ROOT

from ongpu._packages.registry import frameworks, parts

SOURCE = ROOT / "src/ongpu"
LAYERS = sorted(path.name for path in SOURCE.glob("_*") if path.is_dir() and path.name != "__pycache__")


def known_names():
    names = set(parts("__init__"))
    for framework in frameworks().values():
        names.update([framework.module, *framework.distributions, *framework.plugins, *framework.companions])
    return names | {name.replace("-", "_") for name in names}


def names_in(text):
    """The lines at which a string is a known package's name and nothing else, so that code can compare with it."""
    names = known_names()
    strings = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]
    return [(node.lineno, node.value) for node in strings if node.value in names]


def test_a_comparison_is_noticed():
    assert names_in('if name in ("jaxlib", "numpy"):\n    print("Install torch.")') == [(1, "jaxlib")]


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_names_a_package(layer):
    found = []
    for path in (SOURCE / layer).rglob("*.py"):
        if SOURCE / "_packages/known" not in path.parents:
            found += [f"{path.relative_to(SOURCE)}:{line} {name}" for line, name in names_in(path.read_text())]
    assert found == []


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_a_packages_folder(layer):
    paths = [path for path in (SOURCE / layer).rglob("*.py") if SOURCE / "_packages/known" not in path.parents]
    assert [path.name for path in paths if "_packages.known." in path.read_text()] == []
