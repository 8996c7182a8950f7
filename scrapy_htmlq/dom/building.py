"""Engine trees made and changed node by node."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import cast

import turbohtml
from turbohtml import Document, Element

# Pickle's constructor: the public ones set neither namespace nor quirks mode, and refuse odd names.
from turbohtml._html import _reconstruct

Lines = dict[turbohtml.Node, int]

_DOCUMENT, _ELEMENT, _DOCTYPE = 0, 1, 4
NAMESPACES: dict[str | None, int] = {
    "http://www.w3.org/1999/xhtml": 0,
    "http://www.w3.org/2000/svg": 1,
    "http://www.w3.org/1998/Math/MathML": 2,
}
_CONTEXTS = ("div", "svg svg", "math math")


def new_document(children: list[turbohtml.Node], *, quirks: bool) -> Document:
    return cast(Document, _reconstruct(_DOCUMENT, quirks, children))


def new_doctype(name: str | None, public_id: str | None, system_id: str | None) -> turbohtml.Node:
    return _reconstruct(_DOCTYPE, (name or "", public_id, system_id), [])


def new_element(name: str, attributes: Mapping[str, str], namespace: str | None) -> Element:
    space = NAMESPACES.get(namespace, 0)
    try:
        return cast(Element, _reconstruct(_ELEMENT, (name, attributes, space), []))
    except ValueError:
        return _parsed_element(name, attributes, space)


def take_out(node: turbohtml.Node) -> None:
    """Remove a node, and join the texts around it."""
    before, after = node.previous_sibling, node.next_sibling
    node.extract()
    if isinstance(before, turbohtml.Text) and isinstance(after, turbohtml.Text):
        before.data += after.data
        after.extract()


def _parsed_element(name: str, attributes: Mapping[str, str], space: int) -> Element:
    """An element with an attribute that only the parser can make, as in `<a ="x">`."""
    # The parser treats some plain names specially, and the setter refuses odd ones.
    written = "x" if name.isascii() and name.isalnum() else name
    markup = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    holder = turbohtml.parse_fragment(f"<{written}{markup}>", _CONTEXTS[space], positions=False)
    element = cast(Element, holder[0].extract())
    if written != name:
        element.tag = name
    return element
