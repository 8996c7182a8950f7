"""The Node API."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import turbohtml

    from scrapy_htmlq.dom.tree import Tree


class Node:
    """A place in an HTML5 tree."""

    __slots__ = ("_raw", "_tree")

    def __init__(self, raw: turbohtml.Node, tree: Tree) -> None:
        self._raw = raw
        self._tree = tree

    def select(self, css: str) -> list[Node]:
        """The descendants that match, in document order."""
        return [Node(raw, self._tree) for raw in self._raw.select(css)]

    def select_first(self, css: str) -> Node | None:
        """The first descendant that matches."""
        raw = self._raw.select_one(css)
        return None if raw is None else Node(raw, self._tree)

    def text(self) -> str:
        """The text of all descendants, whitespace as written."""
        return self._raw.text

    def outer_html(self) -> str:
        """The node as markup."""
        return self._raw.html
