"""Imports point one way."""

import ast
from pathlib import Path

import pytest

import markov_fast

PACKAGE = Path(markov_fast.__file__).parent
LAYERS = [
    {"_core", "_files", "_sanitize", "_urls", "errors"},
    {"chain", "taxonomy"},
    {"archive"},
    {"analysis", "demo", "router"},
    {"agent", "report"},
    {"cli", "compat"},
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}


def imports(node, is_late=False):
    """Each part of the package that is imported, and whether that waits for a call."""
    names = []
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    yield from ((n.split(".")[1], is_late) for n in names if n.startswith("markov_fast."))
    for child in ast.iter_child_nodes(node):
        yield from imports(child, is_late or isinstance(node, ast.FunctionDef))


@pytest.mark.parametrize("part", sorted(RANK.keys() - {"_core"}))
def test_imports_point_one_way(part):
    files = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    upward = [
        (str(file.relative_to(PACKAGE)), target)
        for file in files
        for target, is_late in imports(ast.parse(file.read_text()))
        if target not in (part, "__version__")
        and RANK.get(target, len(LAYERS)) > min(RANK[part], len(LAYERS) - 2)
        and not (target == "report" and is_late)
    ]
    assert upward == []
