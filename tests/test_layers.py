"""Imports point down the layers only, and the families don't import each other."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "seqmine"
LAYERS = [
    {"errors"},
    {"runtime"},
    {"data"},
    {"plotting"},
    {"evidence"},
    {"mining"},
    {"markov", "hmm", "patterns", "subgroups"},
    {"workbench"},
    {"datasets"},
    {"studies"},
    {"testing"},
    {"cli"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", sorted(set(LEVEL) - {"errors", "cli"}))
def test_a_layer_imports_only_those_below_it(layer):
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in (PACKAGE / layer).rglob("*.py")
        for name in imported(path)
        if name.split(".")[0] == "seqmine"
        and (other := [*name.split("."), ""][1]) != layer
        and LEVEL.get(other, len(LAYERS)) >= LEVEL[layer]
    ]
    assert wrong == []


def is_public(name):
    """A name of seqmine, of its errors, or one that a package just below it lists in __all__."""
    match name.split("."):
        case ["seqmine", "errors", last]:
            return not last.startswith("_")
        case ["seqmine", last]:
            return last in import_module("seqmine").__all__
        case ["seqmine", package, last]:
            return last in getattr(import_module(f"seqmine.{package}"), "__all__", ())
        case ["seqmine", _, *_]:
            return False
    return True


def test_plugins_import_only_public_names():
    sources = list(PACKAGE.parent.glob("plugins/*/seqmine_*/**/*.py"))
    assert sources
    assert [
        (path, name) for path in sources for name in imported(path) if not is_public(name)
    ] == []
