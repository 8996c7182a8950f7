"""What `follow` and `follow_all` take."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

import parsel
from scrapy.link import Link

from scrapy_htmlq.dom.urls import resolve
from scrapy_htmlq.plugin.joining import base_of
from scrapy_htmlq.plugin.selector import Selector

if TYPE_CHECKING:
    from twisted.python.failure import Failure

    from scrapy_htmlq.plugin.parsed import ParsedResponse

logger = logging.getLogger(__name__)

_LINK_TAGS = ("a", "link")
# Any scheme with a host, since a project may have download handlers of its own.
_REQUESTABLE = re.compile(r"about:|data:|file:///|(?!javascript:)[^:]+://[^/?#]")


class RequestOptions(TypedDict, total=False):
    """Their keyword arguments, for type checkers."""

    method: str
    headers: Mapping[Any, Any] | Iterable[tuple[str | bytes, Any]] | None
    body: bytes | str | None
    cookies: Mapping[Any, Any] | list[Any] | None
    meta: dict[str, Any] | None
    encoding: str | None
    priority: int
    dont_filter: bool
    errback: Callable[[Failure], Any] | None
    cb_kwargs: dict[str, Any] | None
    flags: list[str] | None


def href_of(link: object) -> str | None:
    """The reference in a selector, read without the lxml copy that Scrapy's way would build."""
    if not isinstance(link, parsel.Selector):
        return None
    if isinstance(link, Selector) and (node := link._node()):
        return link.attrib.get("href") if node.tag() in _LINK_TAGS else None
    if isinstance(link.root, str):
        return link.root
    return link.attrib.get("href") if getattr(link.root, "tag", None) in _LINK_TAGS else None


def followable(response: ParsedResponse, links: Iterable[Any]) -> Iterator[Any]:
    """Leave out `mailto:`, `javascript:` and broken links, which would raise and end the rest."""
    if not isinstance(links, Iterable):
        raise TypeError("'urls' argument must be an iterable")
    if isinstance(links, parsel.SelectorList):
        links = [href for href in map(href_of, links) if href is not None]
    return (link for link in links if _can_request(response, link))


def _can_request(response: ParsedResponse, link: Any) -> bool:
    reference = link.url if isinstance(link, Link) else href_of(link) or link
    if not isinstance(reference, str):
        return True  # the caller's mistake, which Scrapy names
    url = resolve(reference, base_of(response)) or ""
    if _REQUESTABLE.match(url):
        return True
    logger.debug("Not following %r on %s: it cannot be requested", reference, response.url)
    return False
