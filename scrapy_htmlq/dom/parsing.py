"""From markup to a tree."""

from __future__ import annotations

import turbohtml

from scrapy_htmlq.dom.encoding import codec_name, decode
from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.tree import Tree

PARSERS = ("html5", "html5lib")


def parse(
    source: str | bytes,
    *,
    url: str | None = None,
    encoding: str | None = None,
    parser: str = "html5",
) -> Node:
    """Parse a page as a browser does and return its root."""
    if isinstance(source, str):
        codec = codec_name(encoding or "utf-8")
    else:
        source, codec = decode(source, encoding)
    document = turbohtml.parse(source, allow_declarative_shadow_roots=False)
    for template in document.select("template"):
        for child in template.children:
            if isinstance(child, turbohtml.DocumentFragment):
                child.unwrap()
    return Node(document, Tree(document, url=url, encoding=codec))


def parse_fragment(source: str, context: str) -> Node:
    """Parse markup as the content of a `context` element and return that element."""
    element = turbohtml.parse_fragment(source, context)
    return Node(element, Tree(element))


def parse_response(
    text: str,
    *,
    url: str | None = None,
    encoding: str | None = None,
    parser: str = "html5",
    xhtml: bool = False,
) -> Node:
    """Parse the text of a response."""
    return parse(text, url=url, encoding=encoding, parser=parser)
