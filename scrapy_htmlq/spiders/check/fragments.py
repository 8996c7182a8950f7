"""Where a link's fragment lands, as in Chromium."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote

from scrapy_htmlq.dom import Node, resolve
from scrapy_htmlq.dom.quirks import is_in_quirks_mode

_READS_HASH = re.compile(r"\blocation\.hash\b")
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

    @classmethod
    def of(cls, root: Node, refresh: str | None = None) -> Self:
        if root.select_first("template"):  # neither its content nor a shadow root is the document
            ids = root.xpath("//*[not(ancestor::template or self::template[@shadowrootmode])]/@id")
            named = root.select("a[name]:not(svg a, template a)")
        else:
            ids, named = root.xpath("//@id"), root.select("a[name]:not(svg a)")
        names = [node.attr("name") or "" for node in named]
        caseless = map(str.casefold, names) if names and is_in_quirks_mode(root) else ()
        passes_on = False
        for script in root.select("script:not([src])"):
            if _READS_HASH.search(code := script.text()):
                if not refresh and (redirect := _REDIRECT_SCRIPT.match(code)):
                    refresh = resolve(redirect[1], root.base_url())
                passes_on = passes_on or bool(refresh)
        return cls(frozenset([*ids, *names]), frozenset(caseless), refresh, passes_on)

    def has(self, fragment: str) -> bool:
        """`fragment` is as the URL parser gives it, without a directive."""
        if fragment in self.names:
            return True
        decoded = unquote(fragment)
        return decoded in self.names or not self.caseless_names.isdisjoint(
            (fragment.casefold(), decoded.casefold())
        )

    def to_json(self) -> list[Any]:
        return [sorted(self.names), sorted(self.caseless_names), self.leads_to, self.passes_on]

    @classmethod
    def from_json(cls, data: list[Any]) -> Self:
        return cls(frozenset(data[0]), frozenset(data[1]), data[2], data[3])


def element_named(fragment: str) -> str:
    """The part of a fragment that must name an element; "" if none has to."""
    name = fragment.partition(":~:")[0]  # a text fragment
    # "#!" and "#/" start routes that a script handles.
    return "" if name.startswith(("!", "/")) or unquote(name).lower() == "top" else name
