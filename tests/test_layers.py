"""The rules of docs/architecture.md."""

import ast
from functools import cache
from graphlib import TopologicalSorter

import pytest

from tests.support.needs import ROOT

PACKAGE = "scrapy_htmlq"
MAY_IMPORT = {
    "dom": {"turbohtml"},
    "web": {"dom"},
    "scrapers": {"dom"},
    "induction": {"dom", "scrapers"},
    "plugin": {"dom", "web", "scrapy"},
    "spiders": {"dom", "web", "plugin", "scrapy"},
}


@cache
def trees():
    paths = [path.relative_to(ROOT) for path in (ROOT / PACKAGE).rglob("*.py")]
    names = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]
    return {
        name: ast.parse((ROOT / path).read_bytes()) for name, path in zip(names, paths, strict=True)
    }


def imports(module):
    """Those inside functions and for type checkers too."""
    for node in ast.walk(trees()[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in trees() else node.module


def layer_of(module):
    return module.removeprefix(f"{PACKAGE}.").partition(".")[0]


def test_there_are_no_import_circles():
    graph = {module: set(imports(module)) & trees().keys() for module in trees()}
    assert len([*TopologicalSorter(graph).static_order()]) == len(graph)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    forbidden = {*MAY_IMPORT, "cli", "scrapy", "turbohtml"} - MAY_IMPORT[layer] - {layer}
    modules = [module for module in trees() if layer_of(module) == layer]
    assert [(m, name) for m in modules for name in imports(m) if layer_of(name) in forbidden] == []


def test_each_class_says_what_it_is_for():
    classes = [
        (m, node)
        for m, tree in trees().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
    ]
    assert [
        f"{module}.{node.name}" for module, node in classes if not ast.get_docstring(node)
    ] == []
