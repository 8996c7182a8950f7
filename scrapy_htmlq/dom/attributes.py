"""Reading one attribute of many elements, most of which the caller will turn away."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from turbohtml import Element

from scrapy_htmlq.dom.node import Node


def sift(
    region: Node, tags: Iterable[str], name: str, keep: Callable[[str], str | None]
) -> list[tuple[Node, str]]:
    """The region and its descendants of those tags, each with what `keep` makes of its attribute.

    An element is left out if it has no such attribute, or `keep` gives None.
    """
    raw, tree = region._raw, region._tree
    # The engine has an index for one tag, but not for a list of them.
    css = ", ".join(tag for tag in tags if raw.matches(tag) or raw.select_one(tag))
    if not css:
        return []
    elements = raw.select(css)
    if isinstance(raw, Element) and raw.matches(css):
        elements.insert(0, raw)
    return [
        (Node(element, tree), kept)
        for element in elements
        if (value := element.attr(name)) is not None and (kept := keep(value)) is not None
    ]
