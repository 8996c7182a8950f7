"""What both link extractors do on the HTML5 tree: find the references, and judge their URLs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlparse

from scrapy.link import Link
from scrapy.utils.misc import rel_has_nofollow

if TYPE_CHECKING:
    from scrapy.linkextractors.lxmlhtml import LxmlLinkExtractor

    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.plugin.internals import LinkScanner

_PLAIN_NAME = re.compile(r"[a-z][a-z0-9-]*")
_HOST_AND_PATH = re.compile(r"(?:https?|ftp|file)://([^/?#]*)([^?#]*)")


def references(scanner: LinkScanner, region: Node) -> Iterator[tuple[Node, str]]:
    """Each value of the extractor's `attrs` on its `tags`, with the element, in document order."""
    css = ", ".join(scanner.tags) if _are_plain(scanner.tags) else "*"
    nodes = region.select(css)
    if region.matches(css):
        nodes.insert(0, region)
    if css == "*":
        nodes = [node for node in nodes if scanner.takes_tag(node.tag())]
    if len(scanner.attributes) == 1 and _are_plain(scanner.attributes):
        [name] = scanner.attributes
        return ((node, value) for node in nodes if (value := node.attr(name)) is not None)
    return (
        (node, value)
        for node in nodes
        for name, value in node.attrs().items()
        if scanner.takes_attribute(name)
    )


def _are_plain(names: list[str]) -> bool:
    return bool(names) and all(map(_PLAIN_NAME.fullmatch, names))


def link_at(node: Node, url: str) -> Link:
    return Link(url, node.text(), nofollow=rel_has_nofollow(node.attr("rel")))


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
