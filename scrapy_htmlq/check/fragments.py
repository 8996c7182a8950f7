"""Where a link's fragment lands, as in Chromium."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote

from scrapy_htmlq.check.publication import Publication
from scrapy_htmlq.dom import LimitError, Node, resolve
from scrapy_htmlq.dom.parsing.parsers import parse_response
from scrapy_htmlq.dom.quirks import is_in_quirks_mode
from scrapy_htmlq.spiders.links.elements import refresh_of
from scrapy_htmlq.web.urls import HTTP

_READS_HASH = re.compile(r"\blocation\.hash\b")
_SVG_VIEW = re.compile(r"svgView\(|xywh=|t=")  # these name a part of a picture, and no element
# A script that begins: location.href = "/new/" + …, or location.replace("/new/" + …
_REDIRECT_SCRIPT = re.compile(
    r"""\s*(?:\w+\.)?location(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*["']([^"']+)["']"""
)


@dataclass(frozen=True, slots=True)
class Anchors:
    """What a page offers to the fragments of links."""

    names: frozenset[str]
    caseless_names: frozenset[str] = frozenset()
    """In quirks mode, `<a name>` matches in any letter case."""
    leads_to: str | None = None
    """Where the page sends its visitors, if it is a redirect page."""
    passes_on: bool = False
    """Whether it gives them their fragment to take along, which a refresh alone does not."""
    is_svg: bool = False

    @classmethod
    def of(cls, root: Node, publication: Publication | None = None) -> Self:
        if root.select_first("template"):  # neither its content nor a shadow root is the document
            ids = root.xpath("//*[not(ancestor::template or self::template[@shadowrootmode])]/@id")
            named = root.select("a[name]:not(svg a, template a)")
        else:
            ids, named = root.xpath("//@id"), root.select("a[name]:not(svg a)")
        names = [node.attr("name") or "" for node in named]
        caseless = map(str.casefold, names) if names and is_in_quirks_mode(root) else ()
        leads_to, passes_on = _redirect_of(root)
        if leads_to and publication:
            leads_to = publication.local(leads_to)
        return cls(frozenset([*ids, *names]), frozenset(caseless), leads_to, passes_on)

    @classmethod
    def of_svg(cls, body: bytes) -> Self | None:
        """None for a picture that is too large to read."""
        try:
            return cls(frozenset(parse_response(body, xhtml=True).xpath("//@id")), is_svg=True)
        except LimitError:
            return None

    def has(self, fragment: str) -> bool:
        """`fragment` is as the URL parser gives it, without a directive."""
        if fragment in self.names or (self.is_svg and _SVG_VIEW.match(fragment)):
            return True
        decoded = unquote(fragment)
        return decoded in self.names or not self.caseless_names.isdisjoint(
            (fragment.casefold(), decoded.casefold())
        )

    def to_json(self) -> list[str] | dict[str, Any]:
        """Most pages have nothing but names."""
        if not self.caseless_names and not self.leads_to and not self.is_svg:
            return list(self.names)
        rest = {"leads_to": self.leads_to, "passes_on": self.passes_on, "is_svg": self.is_svg}
        return {"names": list(self.names), "caseless": list(self.caseless_names), **rest}

    @classmethod
    def from_json(cls, data: list[str] | dict[str, Any]) -> Self:
        if isinstance(data, list):
            return cls(frozenset(data))
        names, caseless = frozenset(data["names"]), frozenset(data["caseless"])
        return cls(names, caseless, data["leads_to"], data["passes_on"], data.get("is_svg", False))


def element_named(fragment: str) -> str:
    """The part of a fragment that must name an element; "" if none has to."""
    name = fragment.partition(":~:")[0]  # a text fragment
    # "#!" and "#/" start routes that a script handles.
    return "" if name.startswith(("!", "/")) or unquote(name).lower() == "top" else name


def _redirect_of(root: Node) -> tuple[str | None, bool]:
    """Where a redirect page leads, and whether its script takes the fragment along."""
    reference = next(filter(None, map(refresh_of, root.select("meta[http-equiv]"))), None)
    scripts = [script.text() for script in root.select("script:not([src])")]
    scripts = list(filter(_READS_HASH.search, scripts))
    for redirect in filter(None, map(_REDIRECT_SCRIPT.match, scripts)):
        reference = reference or redirect[1]
    url = reference and resolve(reference, root.base_url())
    return (url, bool(scripts)) if url and url.startswith(HTTP) else (None, False)
