"""Items whose end tags are missing, so that each holds all the later ones, put side by side."""

from __future__ import annotations

from copy import deepcopy
from itertools import islice

from turbohtml import Document, Element

from scrapy_htmlq.dom.building import new_document
from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.tree import Tree


def unnested(node: Node, xpath: str, levels: int) -> Node:
    """A copy of a node in which a match ends where another starts, so many levels below it.

    If no match is nested so, it is the node itself.
    """
    items = _matches(node, xpath)
    if not any(_ancestor(item, levels) in items for item in items):
        return node
    copy = _copy(node)
    items = _matches(copy, xpath)
    for item in items:
        if (outer := _ancestor(item, levels)) and outer in items and outer != copy._raw:
            around = [item, *islice(item.ancestors, levels - 1)]
            outer.insert_after(item, *(later for it in around for later in it.next_siblings))
    copy._tree.copies.clear()
    return copy


def _matches(node: Node, xpath: str) -> dict[Element, None]:
    found = node.xpath(xpath)
    nodes = (
        (match._raw for match in found if isinstance(match, Node)) if type(found) is list else ()
    )
    return dict.fromkeys(raw for raw in nodes if isinstance(raw, Element))


def _ancestor(element: Element, levels: int) -> Element | None:
    ancestor = next(islice(element.ancestors, levels - 1, None), None)
    return ancestor if isinstance(ancestor, Element) else None


def _copy(node: Node) -> Node:
    raw, tree = deepcopy(node._raw), node._tree
    if isinstance(raw, Document):
        return Node(raw, Tree(raw, url=tree.url, encoding=tree.encoding))
    document = new_document([raw], quirks=False)
    return Node(document[0], Tree(document, url=node.base_url(), encoding=tree.encoding))
