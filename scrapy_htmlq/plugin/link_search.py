"""What both link extractors do on the HTML5 tree: find the references, and judge their URLs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from urllib.parse import urlparse

from scrapy.link import Link
from scrapy.utils.misc import rel_has_nofollow

from scrapy_htmlq.dom.attributes import sift

if TYPE_CHECKING:
    from scrapy.linkextractors.lxmlhtml import LxmlLinkExtractor

    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.plugin.internals import LinkScanner

# From an attribute's value to its URL, or to None for one that is no link.
UrlFor = Callable[[str], str | None]

_PLAIN_NAME = re.compile(r"[a-z][a-z0-9-]*")
_HOST_AND_PATH = re.compile(r"(?:https?|ftp|file)://([^/?#]*)([^?#]*)")


def links_in(scanner: LinkScanner, region: Node, url_for: UrlFor) -> list[Link]:
    """A link for each value of the extractor's `attrs` on its `tags` that leads to a URL."""
    if len(scanner.attributes) == 1 and _are_plain(scanner.attributes) and _are_plain(scanner.tags):
        found = sift(region, scanner.tags, scanner.attributes[0], url_for)
    else:
        found = [
            (node, url)
            for node in _elements(scanner, region)
            for name, value in node.attrs().items()
            if scanner.takes_attribute(name) and (url := url_for(value)) is not None
        ]
    return [
        Link(url, node.text(), nofollow=rel_has_nofollow(node.attr("rel"))) for node, url in found
    ]


def _elements(scanner: LinkScanner, region: Node) -> list[Node]:
    css = ", ".join(scanner.tags) if _are_plain(scanner.tags) else "*"
    nodes = region.select(css)
    if region.matches(css):
        nodes.insert(0, region)
    return [node for node in nodes if scanner.takes_tag(node.tag())] if css == "*" else nodes


def _are_plain(names: list[str]) -> bool:
    return bool(names) and all(map(_PLAIN_NAME.fullmatch, names))


def passes_patterns(extractor: LxmlLinkExtractor, url: str, respelled: str = "") -> bool:
    """Whether `allow` and `deny` let a URL through, which may have a second spelling."""
    for pattern in extractor.deny_res:
        if pattern.search(url) or (respelled and pattern.search(respelled)):
            return False
    for pattern in extractor.allow_res:
        if pattern.search(url) or (respelled and pattern.search(respelled)):
            return True
    return not extractor.allow_res


def passes_host_and_path(extractor: LxmlLinkExtractor, url: str) -> bool:
    """Scrapy's rules for the scheme, the domains and the extension, without its URL parser."""
    parts = _HOST_AND_PATH.match(url)
    if parts is None:
        return False
    host = parts[1].lower()
    if extractor.allow_domains and not _is_within(host, extractor.allow_domains):
        return False
    if extractor.deny_domains and _is_within(host, extractor.deny_domains):
        return False
    path = urlparse(url).path if ";" in parts[2] else parts[2]
    return "." not in path or not path.lower().endswith(tuple(extractor.deny_extensions))


def _is_within(host: str, domains: Iterable[str]) -> bool:
    for domain in map(str.lower, domains):
        if host.endswith(domain) and (host == domain or host.endswith(f".{domain}")):
            return bool(host)
    return False
