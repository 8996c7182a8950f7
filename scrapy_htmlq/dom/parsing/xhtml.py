"""Well-formed XHTML, read as XML into the same kind of tree as HTML."""

from __future__ import annotations

import re
from html.entities import html5
from xml.parsers import expat

import turbohtml

from scrapy_htmlq.dom.building import NAMESPACES, Lines, new_doctype, new_document, new_element
from scrapy_htmlq.dom.parsing.budget import Budget, check_depth

_ENTITY = re.compile(r"&(\w{1,32};)")
_MAX_EXPANSION = 10_000_000
_CHUNK = 2**20
# expat takes a tag's attributes in one step, which must stay short.
_CROWDED_TAG = re.compile(r"""<[^\s<>]++(?:\s++[^\s<>=]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')){9999}""")


class _NotXhtml(Exception):
    """The page is not XHTML after all, and has to be read as HTML."""


def parse_xhtml(text: str, budget: Budget) -> tuple[turbohtml.Document, Lines] | None:
    """The tree and its lines, or None for a page that should be read as HTML."""
    if len(text) > _CHUNK and _CROWDED_TAG.search(text):
        return None
    reader = _Reader(text, budget)
    try:
        return reader.read()
    except (expat.ExpatError, UnicodeError, _NotXhtml):
        return None
    finally:
        # Its handlers make a cycle, which would keep a dropped document alive.
        del reader.parser


class _Reader:
    """Builds a tree from the XML parser's events."""

    def __init__(self, text: str, budget: Budget) -> None:
        self._text = text
        self._budget = budget
        self._top: list[turbohtml.Node] = []
        self._open: list[turbohtml.Element] = []
        self._pieces: list[str] = []
        self._declared: dict[str, str] = {}
        self._lines: list[int] = []
        self._longest_entity = 0
        self.parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.namespace_prefixes = True
        parser.specified_attributes = True
        parser.buffer_text = True
        parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
        parser.StartDoctypeDeclHandler = self._doctype
        parser.EntityDeclHandler = self._check_entity
        parser.ExternalEntityRefHandler = self._external_entity
        parser.SkippedEntityHandler = parser.AttlistDeclHandler = self._give_up
        parser.StartNamespaceDeclHandler = self._namespace
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._pieces.append
        parser.CommentHandler = lambda data: self._add(turbohtml.Comment(data))

    def read(self) -> tuple[turbohtml.Document, Lines]:
        for start in range(0, len(self._text), _CHUNK):
            self.parser.Parse(self._text[start : start + _CHUNK], False)
            self._budget.check()
        self.parser.Parse("", True)
        document = new_document(self._top, quirks=False)
        return document, dict(zip(document.iter_elements(), self._lines, strict=True))

    def _doctype(self, name: str, system_id: str | None, public_id: str | None, _: int) -> None:
        self._top.append(new_doctype(name, public_id, system_id))

    def _check_entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        """Allow a page's own entities only if they are plain text that cannot grow far."""
        if is_parameter or value is None or "&" in value:
            raise _NotXhtml
        self._budget.step()
        if len(value) > self._longest_entity:
            self._longest_entity = len(value)
            self._budget.check()
            if len(value) * self._text.count("&") > _MAX_EXPANSION:
                raise _NotXhtml

    def _external_entity(self, context: str | None, *_: object) -> int:
        """Stand in for the doctype's DTD, which is never fetched, with HTML's named characters."""
        names = set()
        for match in _ENTITY.finditer(self._text):
            self._budget.step()
            names.add(match[1])
        dtd = self.parser.ExternalEntityParserCreate(context)
        dtd.EntityDeclHandler = None
        for name in names & html5.keys():
            value = "".join(f"&#38;#{ord(char)};" for char in html5[name])
            dtd.Parse(f'<!ENTITY {name[:-1]} "{value}">', False)
        return dtd.Parse("", True)

    def _give_up(self, *_: object) -> None:
        raise _NotXhtml

    def _namespace(self, prefix: str | None, uri: str | None) -> None:
        # expat repeats the URI in every name.
        if uri and len(uri) > 256:
            raise _NotXhtml
        self._declared[f"xmlns:{prefix}" if prefix else "xmlns"] = uri or ""

    def _start(self, expanded: str, attributes: dict[str, str]) -> None:
        check_depth(len(self._open))
        namespace, name, written = _split(expanded)
        named, self._declared = self._declared, {}
        named.update((_split(key)[2], value) for key, value in attributes.items())
        element = new_element(name if namespace in NAMESPACES else written, named, namespace)
        self._add(element)
        self._open.append(element)
        self._lines.append(self.parser.CurrentLineNumber)

    def _end(self, _: str) -> None:
        self._flush()
        self._open.pop()

    def _add(self, node: turbohtml.Node) -> None:
        self._budget.step()
        self._flush()
        (self._open[-1] if self._open else self._top).append(node)

    def _flush(self) -> None:
        if self._pieces:
            self._open[-1].append(turbohtml.Text("".join(self._pieces)))
            self._pieces.clear()


def _split(expanded: str) -> tuple[str | None, str, str]:
    """The namespace, the local name and the name as written."""
    match expanded.split(" "):
        case [namespace, name, prefix]:
            return namespace, name, f"{prefix}:{name}"
        case [namespace, name]:
            return namespace, name, name
        case _:
            return None, expanded, expanded
