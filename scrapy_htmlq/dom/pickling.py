"""A tree as plain data, so that a Node can travel in a pickled item or request.

Stored pickles hold these records, so their layout names nothing of the engine.
"""

from __future__ import annotations

from typing import Any, cast

from turbohtml import (
    CData,
    Comment,
    Doctype,
    Document,
    Element,
    Node,
    ProcessingInstruction,
    Text,
)

from scrapy_htmlq.dom.building import new_doctype, new_document, new_element

# (the place of the parent among the records, kind, details), in document order.
Record = tuple[int, str, tuple[Any, ...]]

_NAMESPACES = {
    "html": "http://www.w3.org/1999/xhtml",
    "svg": "http://www.w3.org/2000/svg",
    "math": "http://www.w3.org/1998/Math/MathML",
}
_MAKERS: dict[str, Any] = {
    "element": new_element,
    "text": Text,
    "comment": Comment,
    "instruction": ProcessingInstruction,
    "doctype": new_doctype,
}


def to_records(nodes: list[Node]) -> list[Record]:
    """Describe a root and all its descendants."""
    places: dict[Node | None, int] = {node: place for place, node in enumerate(nodes)}
    return [(places.get(node.parent, -1), *_describe(node)) for node in nodes]


def from_records(records: list[Record]) -> list[Node]:
    """The root and all its descendants, made anew."""
    _, kind, details = records[0]
    if kind == "document":  # a document takes its children only when it is made
        top = [_MAKERS[kind](*details) for parent, kind, details in records if parent == 0]
        root = new_document(top, quirks=records[0][2][0])
    else:
        root = _MAKERS[kind](*details)
    nodes: list[Node] = [root]
    made = iter(list(root))
    for parent, kind, details in records[1:]:
        node = next(made, None) if parent == 0 else None
        if node is None:
            node = _MAKERS[kind](*details)
            cast(Element, nodes[parent]).append(node)
        nodes.append(node)
    return nodes


def _describe(node: Node) -> tuple[str, tuple[Any, ...]]:
    if isinstance(node, Element):
        attributes = {name: node.attr(name) for name in node.attrs}
        return "element", (node.tag, attributes, _NAMESPACES[node.namespace.value])
    if isinstance(node, Text | CData):
        return "text", (node.data,)
    if isinstance(node, ProcessingInstruction):
        return "instruction", (node.target, node.data)
    if isinstance(node, Doctype):
        return "doctype", (node.name, node.public_id, node.system_id)
    if isinstance(node, Document):
        # Only the engine's own pickle tells whether a document is in quirks mode.
        _, quirks, _ = cast(Any, node.__reduce__())[1][0][0]
        return "document", (bool(quirks),)
    return "comment", (cast(Comment, node).data,)
