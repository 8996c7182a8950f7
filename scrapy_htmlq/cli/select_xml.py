"""`select` on feeds, sitemaps and other XML, where HTML's rules would empty each `<link>`."""

from __future__ import annotations

import re
from copy import deepcopy
from html.entities import html5
from typing import Any

import cssselect
from lxml import etree

from scrapy_htmlq.cli.output import CommandError
from scrapy_htmlq.dom import resolve

_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*>")
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#)([\w.-]+;)?", re.DOTALL)
_DEFAULT_NAMESPACE = re.compile(r"\{[^}]*\}")
_REGULAR_EXPRESSIONS = {"re": "http://exslt.org/regular-expressions"}


class XmlElement:
    """An element of an XML document, with the methods of Node that `select` prints from."""

    def __init__(self, element: Any) -> None:
        self._element = element

    def tag(self) -> str:
        name = self._element.tag
        return self._as_written(name) if isinstance(name, str) else ""  # a comment has none

    def attrs(self) -> dict[str, str]:
        return {self._as_written(name): value for name, value in self._element.items()}

    def attr(self, name: str) -> str | None:
        return self.attrs().get(name)

    def text_pieces(self) -> list[str]:
        return list(self._element.itertext()) if self.tag() else [self._element.text or ""]

    def text(self) -> str:
        return "".join(self.text_pieces())

    def visible_text(self) -> str:
        return " ".join(self.text().split())

    def source_line(self) -> int | None:
        line: int | None = self._element.sourceline
        return line

    def markup(self, is_indented: bool) -> str:
        element = self._element
        if is_indented and self.tag():
            etree.indent(element := deepcopy(element))
        markup: str = etree.tostring(element, encoding="unicode", with_tail=False)
        return markup

    def _as_written(self, name: str) -> str:
        if not name.startswith("{"):
            return name
        uri, _, local = name[1:].rpartition("}")
        prefixes = (prefix for prefix, known in self._element.nsmap.items() if known == uri)
        return f"{next(filter(None, prefixes), 'xml')}:{local}"


class XmlDocument:
    """Names are as written: in their case, with their prefix, and in no default namespace."""

    def __init__(self, text: str, url: str | None) -> None:
        """Raises CommandError if the text is not XML."""
        self.url = url
        self._root = _parse(_DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text))
        self._prefixes = dict(_REGULAR_EXPRESSIONS)
        for element in self._root.iter(etree.Element):
            if element.prefix is None:
                element.tag = _DEFAULT_NAMESPACE.sub("", element.tag)
            self._prefixes |= {prefix: uri for prefix, uri in element.nsmap.items() if prefix}

    def select(self, css: str) -> list[XmlElement]:
        return [XmlElement(element) for element in self._evaluate(_as_xpath(css))]

    def xpath(self, expression: str) -> Any:
        found = self._evaluate(expression)
        if not isinstance(found, list):
            return found
        return [
            XmlElement(item) if etree.iselement(item) else item[1] if type(item) is tuple else item
            for item in found
        ]

    def remove(self, selectors: list[str]) -> None:
        for element in [found for css in selectors for found in self._evaluate(_as_xpath(css))]:
            element.clear(keep_tail=True)
            element.tag = "{removed}part"
        etree.strip_elements(self._root, "{removed}part", with_tail=False)

    def make_links_absolute(self, base: str) -> None:
        for link in self._evaluate("//@href | //@src"):
            link.getparent().set(link.attrname, resolve(str(link), base) or link)

    def _evaluate(self, expression: str) -> Any:
        try:
            return self._root.getroottree().xpath(expression, namespaces=self._prefixes)
        except (etree.XPathError, ValueError, re.error) as error:
            raise CommandError(f"XPath error: {error} in {expression}") from error


def _as_xpath(css: str) -> str:
    try:
        return cssselect.GenericTranslator().css_to_xpath(css, prefix="//")
    except cssselect.SelectorError as error:
        raise CommandError(f"the selector {css!r} cannot be used on XML: {error}") from error


def _parse(text: str) -> Any:
    parser = etree.XMLParser(resolve_entities="internal", huge_tree=True)
    try:
        return etree.fromstring(text, parser)
    except etree.XMLSyntaxError as error:
        # Feeds use HTML's entities and bare ampersands. And `select` prints elements in a row.
        mended = _AMPERSAND.sub(_mend, text)
        for attempt in (mended, f"<root>{mended}</root>"):
            try:
                return etree.fromstring(attempt, parser)
            except etree.XMLSyntaxError:
                continue
        raise CommandError(f"not well-formed XML: {error.msg}") from error


def _mend(found: re.Match[str]) -> str:
    if found[0].startswith("<"):
        return found[0]
    if characters := html5.get(found[1] or ""):
        return "".join(f"&#{ord(character)};" for character in characters)
    return f"&amp;{found[1] or ''}"
