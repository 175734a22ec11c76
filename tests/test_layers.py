"""Imports point down the layers, families don't import each other, and files form no circles."""

import ast
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

PACKAGE = Path(__file__).parents[1] / "seqmine"
PLUGINS = sorted(path.parent for path in PACKAGE.parent.glob("plugins/*/seqmine_*/__init__.py"))
LAYERS = [
    {"errors"},
    {"runtime"},
    {"data"},
    {"io"},
    {"scanning"},
    {"plotting"},
    {"pages"},
    {"spells"},
    {"evidence"},
    {"distances"},
    {"mining"},
    {"targets"},
    {"effects"},
    {"history", "markov", "hmm", "journeys", "patterns", "subgroups", "typology"},
    {"workbench"},
    {"differences", "predict"},
    {"datasets"},
    {"studies"},
    {"testing"},
    {"cli"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


SEAM_USERS = ("methods", "partitions", "sequences")


def nodes(node):
    """All of a syntax tree that runs, so not what lies under `if TYPE_CHECKING`."""
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from nodes(child)


def imported(path, walk=ast.walk):
    """Walking its `nodes` leaves out the lazy names that a package or the seam only passes on."""
    passes_on = walk is nodes and path.name in ("__init__.py", "deferred.py")
    for node in walk(ast.parse(path.read_text("utf-8"))):
        if passes_on and getattr(node, "is_lazy", False):
            continue
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def circles(package):
    """The groups of a package's files that import each other, also inside functions."""
    files = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in sorted(package.rglob("*.py"))
    }
    edges = []
    for path in files.values():
        found = {
            name if name in files else name.rpartition(".")[0] for name in imported(path, nodes)
        }
        edges.append([name in found for name in files])
    n, labels = connected_components(np.array(edges), connection="strong")
    groups = [[name for name, own in zip(files, labels, strict=True) if own == i] for i in range(n)]
    return [group for group in groups if len(group) > 1]


@pytest.mark.parametrize("package", [PACKAGE, *PLUGINS], ids=lambda p: p.name)
def test_files_form_no_circles(package):
    assert list(circles(package)) == []


def test_a_circle_through_a_function_is_found_and_one_for_types_is_not(tmp_path):
    sources = {
        "a": "from p import b\nif TYPE_CHECKING:\n    from p.c import C",
        "b": "def f():\n    from p.a import g",
        "c": "import p.a",
    }
    (tmp_path / "p").mkdir()
    for name, source in sources.items():
        (tmp_path / "p" / f"{name}.py").write_text(source)
    assert circles(tmp_path / "p") == [["p.a", "p.b"]]


def test_only_the_data_model_uses_its_seam():
    users = {p for p in PACKAGE.rglob("*.py") if "seqmine.data.deferred" in imported(p)}
    assert users <= {PACKAGE / "data" / f"{name}.py" for name in SEAM_USERS}


@pytest.mark.parametrize("layer", sorted(set(LEVEL) - {"errors", "cli"}))
def test_a_layer_imports_only_those_below_it(layer):
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in (PACKAGE / layer).rglob("*.py")
        for name in imported(path, nodes if layer == "data" else ast.walk)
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
