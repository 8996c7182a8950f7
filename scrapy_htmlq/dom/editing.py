"""Changes to a document before it is printed. Only for a document that nobody else holds."""

from __future__ import annotations

import re

import turbohtml
from turbohtml import Element

from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.parsing.encoding import web_encoding
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.urls import SRCSET_CANDIDATE, resolve

_URL_ATTRIBUTES = {
    "action": "form",
    "cite": "blockquote del ins q",
    "data": "object",
    "formaction": "button input",
    "href": "a area link",
    "imagesrcset": "link",
    "poster": "video",
    "src": "audio embed frame iframe img input script source track video",
    "srcset": "img source",
}
_CHARSET = re.compile(r"""(charset\s*=\s*["']?)([^\s;"']+)""", re.IGNORECASE)
_INDENTED = turbohtml.Html(layout=turbohtml.Indent(2))


def remove(document: Node, selectors: list[str]) -> None:
    """Take out all that the selectors match, and join the texts around it."""
    for node in [node for css in selectors for node in document.select(css)]:
        node._raw.extract()
    for top in document._raw:
        if isinstance(top, Element):
            top.normalize()
    document._tree.copies.clear()


def place_streamed_parts(document: Node) -> None:
    """Move what React sent late to where its script would."""
    from scrapy_htmlq.dom.content import revealing

    revealing.place_streamed_parts(document._raw)
    document._tree.copies.clear()


def opened(document: Node, parts: list[Node]) -> list[Node]:
    """These elements with their `details`, tabs and the like open. Only to be read as text."""
    from scrapy_htmlq.dom.content import revealing

    elements = (part._raw for part in parts if isinstance(part._raw, Element))
    return [Node(raw, document._tree) for raw in revealing.opened(document._raw, elements)]


def detect_base(document: Node, address: str | None) -> str | None:
    """What a browser would resolve links from, had the page come from `address` if one is given."""
    tree = document._tree
    return Tree(tree.root, url=address or tree.url, encoding=tree.encoding).base_url()


def make_links_absolute(document: Node, base: str) -> None:
    """Rewrite the URLs in HTML's link and resource attributes. What is not a URL stays."""
    encoding = document._tree.encoding

    def absolute(reference: str) -> str:
        return resolve(reference, base, encoding) or reference

    for name, tags in _URL_ATTRIBUTES.items():
        for element in list(document._raw.iter_elements(tags.split())):
            value = element.attr(name)
            # An empty href is the page itself; an empty src or action is no URL.
            if value is None or not (value or name == "href"):
                continue
            if name.endswith("srcset"):
                value = SRCSET_CANDIDATE.sub(lambda found: absolute(found[1]) + found[2], value)
            else:
                value = absolute(value)
            element.attrs[name] = value
    document._tree.copies.clear()


def declare_utf_8(node: Node) -> None:
    """Make the `meta` elements inside a node true of markup that is written in UTF-8."""

    def label(old: str) -> str:
        return old if web_encoding(old) in ("UTF-8", None) else "utf-8"

    for meta in list(node._raw.iter_elements("meta")):
        if charset := meta.attr("charset"):
            meta.attrs["charset"] = label(charset)
        content = meta.attr("content")
        if content and (meta.attr("http-equiv") or "").lower() == "content-type":
            meta.attrs["content"] = _CHARSET.sub(lambda found: found[1] + label(found[2]), content)


def indented(node: Node) -> str:
    """Outer HTML with blocks on lines of their own. Inline and preformatted content stays."""
    return node._raw.serialize(_INDENTED)


def text_pieces(node: Node) -> list[str]:
    """The texts that `Node.text` joins."""
    return list(node._raw.strings) if node.kind() in ("document", "element") else [node.text()]
