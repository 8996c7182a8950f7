"""A node-for-node `lxml.html` copy of a tree.

It is built through lxml's API, because parsing serialised HTML would apply lxml's rules again.
XML text would be faster, but loses control characters, odd attribute names, source lines and id().
"""

from __future__ import annotations

from contextlib import suppress
from copy import deepcopy
from functools import cache, cached_property
from html import escape
from operator import attrgetter
from typing import Any

import turbohtml
from lxml import etree, html
from turbohtml import CData, Doctype, Element, ProcessingInstruction, Text

from scrapy_htmlq.dom.parsel.forms import FormElement
from scrapy_htmlq.dom.surrogates import replace_surrogates
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.xpath.row_evaluation import ImpliedElements

_TEXT_CARRIER = "htmlq-text"
_ENGINE_LINE = attrgetter("source_line")
_MAX_LXML_LINE = 65_535


def _html_parser() -> Any:
    """A parser that gives `lxml.html` classes without calling into Python for each element."""

    lookup = etree.ElementNamespaceClassLookup(
        etree.ElementDefaultClassLookup(
            element=html.HtmlElement,
            comment=html.HtmlComment,
            pi=html.HtmlProcessingInstruction,
        )
    )
    classes = lookup.get_namespace(None)
    classes["form"] = FormElement
    for tag in ("input", "label", "select", "textarea"):
        classes[tag] = getattr(html, f"{tag.capitalize()}Element")
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    parser.set_element_class_lookup(lookup)
    return parser


_PARSER = _html_parser()


class LxmlCopy:
    """The copy, and the way between its nodes and the tree's. lxml has no nodes for text."""

    def __init__(self, tree: Tree) -> None:
        # Original and copy by turns. Most callers only want the root, so this is no dict yet.
        self._pairs: list[Any] = []
        self._source_line = tree.lines.get if tree.lines is not None else _ENGINE_LINE
        top = tree.root if isinstance(tree.root, Element) else tree.root.root
        assert top is not None
        self.root = self._copy_subtree(top)
        for node in reversed(list(top.previous_siblings)):
            if not isinstance(node, Doctype):
                self.root.addprevious(self._copy_leaf(node))
        for node in reversed(list(top.next_siblings)):
            self.root.addnext(self._copy_leaf(node))
        info = self.root.getroottree().docinfo
        info.clear()  # lxml's own doctype
        if url := tree.base_url():
            info.URL = replace_surrogates(url)
        self._implied = tree.implied_elements()

    @cached_property
    def implied(self) -> ImpliedElements:
        return ImpliedElements(map(self.copy_of, self._implied))

    @cached_property
    def _copies(self) -> dict[turbohtml.Node, Any]:
        return dict(zip(self._pairs[::2], self._pairs[1::2], strict=True))

    @cached_property
    def _originals(self) -> dict[Any, turbohtml.Node]:
        return dict(zip(self._pairs[1::2], self._pairs[::2], strict=True))

    def original_of(self, copy: Any) -> turbohtml.Node | None:
        return self._originals.get(copy)

    def copy_of(self, original: turbohtml.Node) -> Any:
        if original == self._pairs[0]:  # the root, which needs no dict
            return self.root
        if original not in self._copies:  # it was dropped before the copy was made
            top = [original, *original.ancestors][-1]
            known = len(self._pairs)
            copy = self._copy_subtree(top) if isinstance(top, Element) else self._copy_leaf(top)
            self.root.append(copy)  # so that "/" leads from it to this document
            self.root.remove(copy)
            originals, copies = self._pairs[known::2], self._pairs[known + 1 :: 2]
            self._copies.update(zip(originals, copies, strict=True))
            self._originals.update(zip(copies, originals, strict=True))
        return self._copies[original]

    def _copy_subtree(self, top: Element) -> Any:
        """Most of the cost of `.root` is in this loop, so it is kept flat."""
        pairs, sub_element, source_line = self._pairs, etree.SubElement, self._source_line
        set_attribute = etree._Element.set  # lxml.html's own is slower
        root = _element_apart(top)
        has_carriers = False
        pending = [(top, root)]
        while pending:
            original, parent = pair = pending.pop()
            pairs += pair
            line = source_line(original) or 0  # which lxml reads as None
            if line > _MAX_LXML_LINE:
                parent.sourceline = _MAX_LXML_LINE
                parent.__class__ = _with_own_line(parent.__class__)
            parent.sourceline = line
            last: Any = None
            for child in original:
                if type(child) is Element:
                    last = None
                    try:
                        last = sub_element(parent, child.tag)
                        for name in child.attrs:
                            if "{" in name:  # lxml would read a namespace into it
                                raise ValueError(name)
                            set_attribute(last, name, child.attr(name))
                    except ValueError:
                        if last is not None:
                            parent.remove(last)
                        parent.append(last := _element_apart(child))
                    pending.append((child, last))
                elif type(child) is Text or type(child) is CData:
                    try:
                        if last is None:
                            parent.text = child.data
                        else:
                            last.tail = child.data
                    except ValueError:
                        parent.append(last := _text_carrier(child.data))
                        has_carriers = True
                else:
                    parent.append(last := self._copy_leaf(child))
        if has_carriers:
            etree.strip_tags(root, _TEXT_CARRIER)
        return root

    def _copy_leaf(self, original: Any) -> Any:
        try:
            if isinstance(original, ProcessingInstruction):
                copy = html.HtmlProcessingInstruction(original.target, original.data)
            else:
                copy = html.HtmlComment("")
                copy.text = original.data  # the constructor refuses "--"
        except ValueError:
            copy = _parsed(original.html)
        self._pairs += original, copy
        return copy


@cache
def _with_own_line(cls: Any) -> Any:
    """A class whose `sourceline` is an ordinary attribute, which holds any number."""
    return type(cls.__name__, (cls,), {"sourceline": None})


# lxml's API refuses control characters and some names, which its HTML parser lets through.


def _parsed(markup: str) -> Any:
    source = replace_surrogates(f"<body><span>{markup}").encode()
    return etree.fromstring(source, _PARSER)[0][0][0]


def _escaped(text: str) -> str:
    return escape(text).replace("\r", "&#13;")


def _text_carrier(text: str) -> Any:
    return _parsed(f"<{_TEXT_CARRIER}>{_escaped(text)}")


def _element_apart(original: Element) -> Any:
    """A childless copy that is the root of a document of its own."""
    attributes = {name: original.attr(name) or "" for name in original.attrs}
    if not any("{" in name for name in attributes):
        with suppress(ValueError):
            return _PARSER.makeelement(original.tag, attributes)
    written = "".join(f' {name}="{_escaped(value)}"' for name, value in attributes.items())
    try:
        _PARSER.makeelement(original.tag)
    except ValueError:
        return deepcopy(_parsed(f"<{original.tag}{written}>"))
    element = _parsed(f"<span{written}>")
    element.tag = original.tag
    for name in attributes.keys() - element.keys():  # the parser lowered viewBox
        with suppress(ValueError):
            element.set(name, attributes[name])
            del element.attrib[name.lower()]
    return deepcopy(element)  # which also gets the class for its new name
