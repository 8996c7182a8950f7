"""A private copy of a tree, on which selectors that test marks are run."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from turbohtml import Element, MutationObserver, Node

from scrapy_htmlq.dom.css.marks import NUMBER, SCOPE_NUMBER, put_mark

if TYPE_CHECKING:
    from scrapy_htmlq.dom.css.rewriting import Query


class MarkedCopy:
    """The copy that bears the marks. Each is worked out once, for the whole tree."""

    def __init__(self, root: Node) -> None:
        self._root = copy.deepcopy(root)
        originals = [root, *root.iter_elements()]
        copies = [self._root, *self._root.iter_elements()]
        self._copies = dict(zip(originals, copies, strict=True))
        self._originals = dict(zip(copies, originals, strict=True))
        self._marks: set[object] = set()
        self._changes = MutationObserver()
        self._changes.observe(root, child_list=True, attributes=True, subtree=True)

    def is_stale(self) -> bool:
        """Whether the tree has changed since the last call, as it does when a node is dropped."""
        return bool(self._changes.take_records())

    def __contains__(self, node: Node) -> bool:
        return node in self._copies

    def select(self, node: Node, query: Query) -> list[Node]:
        node, css = self._prepare(node, query)
        return [self._originals[found] for found in node.select(css)]

    def select_one(self, node: Node, query: Query) -> Node | None:
        node, css = self._prepare(node, query)
        found = node.select_one(css)
        return found and self._originals[found]

    def matches(self, node: Node, query: Query) -> bool:
        node, css = self._prepare(node, query)
        return node.matches(css)

    def closest(self, node: Node, query: Query) -> Node | None:
        node, css = self._prepare(node, query)
        found = node.closest(css)
        return found and self._originals[found]

    def _prepare(self, original: Node, query: Query) -> tuple[Node, str]:
        for mark in query.marks:
            if mark not in self._marks:
                put_mark(mark, self._root)
                self._marks.add(mark)
        node, css = self._copies[original], query.css
        if SCOPE_NUMBER in css:
            # The scope of a document is its first element.
            number = node.attr(NUMBER) if isinstance(node, Element) else None
            css = css.replace(SCOPE_NUMBER, number or "n0")
        return node, css
