"""A tree as XML: one walk, written as a string, an lxml tree or SAX events."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, Literal

import turbohtml
from turbohtml import CData, Comment, Document, Element, Namespace, ProcessingInstruction, Text

from scrapy_htmlq.dom.xml import names as xml_names
from scrapy_htmlq.dom.xml.names import Name, attribute_name, element_name, fit_comment, fit_text

_URIS = {
    Namespace.HTML: xml_names.XHTML,
    Namespace.SVG: xml_names.SVG,
    Namespace.MATHML: xml_names.MATHML,
}

# lxml's API takes quadratic time to set one element's attributes; its parser does not.
_MANY_ATTRIBUTES = 200

# ("start", Name, [(Name, value)]), ("end", Name, None), ("text" or "comment", str, None)
Event = tuple[Literal["start", "end", "text", "comment"], Any, Any]


def to_xml(node: turbohtml.Node, namespaces: bool) -> str:
    return _written(*_read(node, namespaces))


def to_etree(node: turbohtml.Node, namespaces: bool) -> Any:
    """Built node by node, since lxml's parser refuses a deep tree."""
    from lxml import etree

    declared, events = _read(node, namespaces)
    root: Any = None
    open_elements: list[Any] = []
    before, after = [], []  # the comments around the root
    last: Any = None  # the node that a text would follow; None at the start of an element
    for kind, subject, attributes in events:
        if kind == "start":
            if root is None or len(attributes) > _MANY_ATTRIBUTES:
                markup = _written(declared, [(kind, subject, attributes), ("end", subject, None)])
                element = etree.fromstring(markup, etree.XMLParser(huge_tree=True))
                if root is None:
                    root = element
                else:
                    open_elements[-1].append(element)
            else:
                named = {name.expanded: value for name, value in attributes}
                element = etree.SubElement(open_elements[-1], subject.expanded, named)
            open_elements.append(element)
            last = None
        elif kind == "end":
            last = open_elements.pop()
        elif kind == "text" and last is None:
            open_elements[-1].text = (open_elements[-1].text or "") + subject
        elif kind == "text":
            last.tail = (last.tail or "") + subject
        elif open_elements:
            open_elements[-1].append(last := etree.Comment(subject))
        elif root is None:
            before.append(subject)
        else:
            after.append(subject)
    for comment in before:
        root.addprevious(etree.Comment(comment))
    for comment in reversed(after):
        root.addnext(etree.Comment(comment))
    return root


def to_sax(node: turbohtml.Node, handler: Any, namespaces: bool) -> None:
    from xml.sax.xmlreader import AttributesImpl, AttributesNSImpl

    declared, events = _read(node, namespaces)
    on_comment = getattr(handler, "comment", None)  # a LexicalHandler's
    handler.startDocument()
    for prefix, uri in declared.items():
        handler.startPrefixMapping(prefix, uri)
    for kind, subject, attributes in events:
        if kind == "text":
            handler.characters(subject)
        elif kind == "comment":
            if on_comment:
                on_comment(subject)
        elif kind == "end" and namespaces:
            handler.endElementNS(subject[:2], subject.written)
        elif kind == "end":
            handler.endElement(subject.written)
        elif namespaces:
            values = {name[:2]: value for name, value in attributes}
            written = {name[:2]: name.written for name, _ in attributes}
            handler.startElementNS(subject[:2], subject.written, AttributesNSImpl(values, written))
        else:
            values = {name.written: value for name, value in attributes}
            handler.startElement(subject.written, AttributesImpl(values))
    for prefix in reversed(declared):
        handler.endPrefixMapping(prefix)
    handler.endDocument()


def _read(node: turbohtml.Node, namespaces: bool) -> tuple[dict[str | None, str], Iterator[Event]]:
    """The namespaces to declare on the root, by prefix, and the events."""
    if not isinstance(node, Document | Element):  # XML needs a root element
        node = Element("span", children=[deepcopy(node)])
    declared = _declarations(node) if namespaces else {}
    tops = iter(node) if isinstance(node, Document) else iter([node])
    return declared, _events(tops, declared.get(None))


def _declarations(node: turbohtml.Node) -> dict[str | None, str]:
    used: dict[str, None] = {}
    for element in node.iter_elements(include_self=True):
        space = element.namespace
        used[_URIS[space]] = None
        if space is not Namespace.HTML and not xml_names.XLINK_ATTRIBUTES.isdisjoint(element.attrs):
            used[xml_names.XLINK] = None
    default, *others = used
    return {None: default} | {xml_names.PREFIXES[uri]: uri for uri in others}


def _events(children: Iterator[turbohtml.Node], default: str | None) -> Iterator[Event]:
    """Without a default namespace, all names are plain."""
    namespaces = default is not None
    open_elements: list[tuple[Name, Iterator[turbohtml.Node]]] = []
    while True:
        node = next(children, None)
        if type(node) is Element:
            uri = _URIS[node.namespace]
            name = element_name(node.tag, uri if namespaces else None, default)
            attributes = [
                (mapped, fit_text(value if type(value) is str else node.attr(key) or ""))
                for key, value in node.attrs.copy().items()
                if (mapped := attribute_name(key, uri != xml_names.XHTML, namespaces))
            ]
            yield "start", name, attributes
            open_elements.append((name, children))
            children = iter(node)
        elif isinstance(node, Text | CData):
            yield "text", fit_text(node.data), None
        elif isinstance(node, Comment):
            yield "comment", fit_comment(node.data), None
        elif isinstance(node, ProcessingInstruction):  # an XML tool might obey it
            yield "comment", fit_comment(f"?{node.target} {node.data}?"), None
        elif node is None:
            if not open_elements:
                return
            name, children = open_elements.pop()
            yield "end", name, None


def _written(declared: dict[str | None, str], events: Iterable[Event]) -> str:
    declarations = "".join(
        f' xmlns:{prefix}="{uri}"' if prefix else f' xmlns="{uri}"'
        for prefix, uri in declared.items()
    )
    parts: list[str] = []
    previous = None
    for kind, subject, attributes in events:
        if kind == "start":
            written = "".join([f' {name.written}="{_quoted(value)}"' for name, value in attributes])
            parts += (f"<{subject.written}{declarations}{written}", ">")
            declarations = ""
        elif kind == "text":
            parts.append(_escaped(subject))
        elif kind == "comment":
            parts.append(f"<!--{subject}-->")
        elif previous == "start":
            parts[-1] = "/>"
        else:
            parts.append(f"</{subject.written}>")
        previous = kind
    return "".join(parts)


def _escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("\r", "&#13;")


def _quoted(value: str) -> str:
    return _escaped(value).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")
