"""The rules of docs/architecture.md."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from os.path import commonprefix

import pytest

from tests.support.needs import ROOT

PACKAGE = "scrapy_htmlq"
# Each row may import those below it.
HOUSE = [
    {"cli"},
    {"check"},
    {"spiders"},
    {"crawl"},
    {"history"},
    {"feeds", "download"},
    {"ledger"},
    {"plugin"},
    {"scrapy"},
    {"web"},
]
MAY_IMPORT = {
    **{name: {"dom"}.union(*HOUSE[row + 1 :]) for row, names in enumerate(HOUSE) for name in names},
    "dom": {"turbohtml"},
    "scrapers": {"dom"},
    "induction": {"dom", "scrapers"},
}
MAY_IMPORT["cli"] |= {"induction", "scrapers"}
del MAY_IMPORT["scrapy"]
# It gives public names, such as CheckSpider, from wherever they stand, and only when they are used.
FACADE = f"{PACKAGE}.spiders"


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


@pytest.mark.parametrize("layer", sorted(MAY_IMPORT))
def test_imports_run_one_way(layer):
    forbidden = {*MAY_IMPORT, "cli", "scrapy", "turbohtml"} - MAY_IMPORT[layer] - {layer}
    modules = [module for module in trees() if layer_of(module) == layer and module != FACADE]
    assert [(m, name) for m in modules for name in imports(m) if layer_of(name) in forbidden] == []


def folders_of(module):
    parts = module.split(".")
    return parts if (ROOT / "/".join(parts)).is_dir() else parts[:-1]


def test_no_two_folders_outside_dom_import_each_other():
    """At any depth, and not by way of a third. A folder's own subfolders are part of it."""
    graph = defaultdict(set)
    for module in trees().keys() - {FACADE}:
        for other in set(imports(module)) & trees().keys():
            here, there = folders_of(module), folders_of(other)
            shared = len(commonprefix([here, there]))  # noqa: RUF071
            if shared < min(len(here), len(there)) and "dom" not in here[:shared]:
                graph[*here[: shared + 1]].add((*there[: shared + 1],))
    assert (PACKAGE, "ledger") in graph[PACKAGE, "crawl"]
    assert len([*TopologicalSorter(graph).static_order()]) >= len(graph)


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
