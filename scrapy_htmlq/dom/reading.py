"""Visible text for scrapers and wrappers, which want each value on one line."""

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
