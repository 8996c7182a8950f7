"""How much of what an element holds. Lengths are in characters."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter

from turbohtml import Element, Node

LABEL_LENGTH = 15  # a text up to this long is a label, and weighs nothing

_TEXT = attrgetter("text")


def around(elements: Iterable[Element]) -> set[Node]:
    """These elements and their ancestors."""
    found: set[Node] = set()
    for element in elements:
        node: Node | None = element
        while node is not None and node not in found:
            found.add(node)
            node = node.parent
    return found


def holds(element: Element, tags: Iterable[str]) -> bool:
    return next(element.iter_elements(tags), None) is not None


def weight(element: Element) -> int:
    """The length of an element's texts, without the labels."""
    return sum(filter(LABEL_LENGTH.__lt__, map(len, element.stripped_strings)))


def link_length(element: Element) -> int:
    links = element.select("a[href]")
    if element.tag == "a" and element.attr("href") is not None:
        links.append(element)
    return len("".join(map(str.strip, map(_TEXT, links))))
