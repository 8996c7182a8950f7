"""Elements by their names alone."""

from __future__ import annotations

from collections.abc import Sequence

from scrapy_htmlq.dom.node import Node


def elements_named(root: Node, names: Sequence[str]) -> list[tuple[str, Node]]:
    """Each with its name in its own case. For many names, this is faster than a selector list."""
    tree = root._tree
    return [(raw.tag, Node(raw, tree)) for raw in root._raw.iter_elements(names)]
