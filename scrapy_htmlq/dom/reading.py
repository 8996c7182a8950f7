"""What scrapers and wrappers need of a page as its reader sees it."""

from __future__ import annotations

from collections.abc import Collection

from turbohtml import Element

from scrapy_htmlq.dom.content import layout, text
from scrapy_htmlq.dom.node import Node


def one_line(node: Node, *, spaced: bool = False, without: Collection[Node] = ()) -> str:
    """`node.visible_text()` with one space for any run of whitespace.

    With `spaced`, each tag counts as a space too. So does each element in `without`.
    """
    return text.one_line(node._raw, spaced, {part._raw for part in without} if without else ())


def shows_content(node: Node) -> bool:
    """Whether what is inside an element can be part of its parent's visible text."""
    raw = node._raw
    return type(raw) is Element and layout.shows_content(raw)


def cell_grid(table: Node) -> list[list[Node | None]]:
    """The cell that covers each place of `table.rows()`."""
    from scrapy_htmlq.dom.content.tables import grid_of

    tree = table._tree
    return [
        [Node(cell, tree) if cell else None for cell in row] for row in grid_of(table._raw).rows
    ]
