"""Prices that a page shows as no longer valid."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from scrapy_htmlq.dom import Node

_TAGS = ("del", "s", "strike")
_CANDIDATES = ", ".join([*_TAGS, "[class]", "[id]", "[style]"])
_STRUCK = re.compile(r"(?i)strike(?!r)|line-?through|crossed")
_FORMER = re.compile(r"(?<![a-z])(?:[oO]ld|[wW]as)(?![a-z])|(?<=[a-z])(?:Old|Was)\b|(?i:oldprice)")
_PRICE = re.compile(r"(?i)price|amount|cost")
_LEVELS = 5
_LONGEST_PRICE_BOX = 150  # characters: the old and the new price, with their labels


def struck_parts(node: Node) -> list[Node]:
    """What is struck out inside an element."""
    return [part for part in node.select(_CANDIDATES) if _strikes(part)]


def not_struck(found: Iterable[tuple[Node | str, Node]], is_list: bool) -> Iterator[Node | str]:
    """Of matches with their elements, those that are not struck out.

    A single price is looked for only beside a struck one. Further on it is another product's.
    """
    box = None
    for match, element in found:
        if box and box not in _lineage(element, 2 * _LEVELS):
            return
        if not (striker := _striker(element)):
            yield match
        elif not is_list:
            boxes = (e for e in _lineage(striker, 3) if _is_short(e.text()))
            box = box or [striker, *boxes][-1]


def _striker(node: Node) -> Node | None:
    return next(filter(_strikes, _lineage(node, _LEVELS)), None)


def _strikes(node: Node) -> bool:
    names = f"{node.attr('class') or ''} {node.attr('id') or ''}"
    if node.tag() in _TAGS or _STRUCK.search(node.attr("style") or ""):
        return True
    if _STRUCK.search(names):
        return _is_short(node.text())
    # A whole card may be "old" too.
    return bool(_FORMER.search(names) and (_PRICE.search(names) or not node.children()))


def _is_short(text: str) -> bool:
    return len(" ".join(text.split())) <= _LONGEST_PRICE_BOX


def _lineage(node: Node | None, most: int) -> Iterator[Node]:
    for _ in range(most):
        if node is None or node.tag() in ("body", "#document"):
            return
        yield node
        node = node.parent()
