"""Scrapy's LinkExtractor, on the HTML5 tree and by the URL standard."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from scrapy.link import Link
from scrapy.linkextractors.lxmlhtml import LxmlLinkExtractor
from scrapy.utils.misc import rel_has_nofollow
from scrapy.utils.url import url_is_from_any_domain
from w3lib.html import HTML5_WHITESPACE
from w3lib.url import safe_url_string

from scrapy_htmlq.dom import Node
from scrapy_htmlq.dom.urls import resolve
from scrapy_htmlq.plugin.response import Html5Response
from scrapy_htmlq.plugin.selector import Selector

if TYPE_CHECKING:
    from scrapy.http import TextResponse

_SCHEMES = ("http://", "https://", "ftp://", "file://")
# As urlparse() ends it: at a query, a fragment, or the last segment's parameters.
_PATH = re.compile(r"[a-z]+://[^/]*((?:[^?#]*/)?[^?#;]*)")
# What browsers leave in a URL and Scrapy escapes.
_SPELLED_TWO_WAYS = re.compile(r"[\[\]|{}^`\\]")
_SIGNATURE = inspect.signature(LxmlLinkExtractor.__init__)
_PLAIN_NAME = re.compile(r"[a-z][a-z0-9-]*")


class LinkExtractor(LxmlLinkExtractor):
    """Takes the stock extractor's arguments, and gives the URLs that a browser would open."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._endings = tuple(self.deny_extensions)
        # Scrapy keeps the names as partial(matches, allowed, denied).
        scan: Any = self.link_extractor
        tags, denied_tags = scan.scan_tag.args
        attributes, denied_attributes = scan.scan_attr.args
        given = _SIGNATURE.bind(self, *args, **kwargs).arguments
        self._has_process_value = callable(given.get("process_value"))
        self._css = "*"
        self._only_attribute = None
        if tags - denied_tags and all(map(_PLAIN_NAME.fullmatch, tags)):
            self._css = ", ".join(tags - denied_tags)
        if len(attributes) == 1 and attributes.isdisjoint({"*", *denied_attributes}):
            self._only_attribute = min(attributes)

    def extract_links(self, response: TextResponse) -> list[Link]:
        selector = response.selector if isinstance(response, Html5Response) else Selector(response)
        root = selector._node()
        if root is None:  # XML
            return super().extract_links(response)
        regions = [root]
        if self.restrict_xpaths:
            found = (region for path in self.restrict_xpaths for region in selector.xpath(path))
            regions = [node for region in found if (node := region._node())]
        base, encoding = root.base_url(), response.encoding
        links = [
            Link(url, node.text(), nofollow=rel_has_nofollow(node.attr("rel")))
            for region in regions
            for node, value in self._references(region)
            if (url := self._url(value, base, encoding))
        ]
        return self._process_links(links)

    def _references(self, region: Node) -> Iterator[tuple[Node, str]]:
        scan = self.link_extractor
        nodes = region.select(self._css)
        if region.matches(self._css):
            nodes.insert(0, region)
        if self._css == "*":
            nodes = [node for node in nodes if scan.scan_tag(node.tag())]
        if name := self._only_attribute:
            return ((node, value) for node in nodes if (value := node.attr(name)) is not None)
        return (
            (node, value)
            for node in nodes
            for name, value in node.attrs().items()
            if scan.scan_attr(name)
        )

    def _url(self, value: str, base: str | None, encoding: str) -> str | None:
        scan = self.link_extractor
        if not scan.strip:
            value = value.lstrip(HTML5_WHITESPACE).replace(" ", "%20")
        if self._has_process_value:
            written = _as_scrapy_joins(value, base)
            processed = None if written is None else scan.process_attr(written)
            if processed is None:
                return None
            value = value if processed == written else processed
        return resolve(value, base, encoding)

    def _link_allowed(self, link: Link) -> bool:
        """Scrapy's rule, but parsing the URL only where a domain is asked for."""
        url = link.url
        path = _PATH.match(url)
        if path is None or not url.startswith(_SCHEMES) or path[1].lower().endswith(self._endings):
            return False
        if self.restrict_text and not any(text.search(link.text) for text in self.restrict_text):
            return False
        if self.allow_domains and not url_is_from_any_domain(url, self.allow_domains):
            return False
        if self.deny_domains and url_is_from_any_domain(url, self.deny_domains):
            return False
        if not self.allow_res and not self.deny_res:
            return True
        spellings = [url]
        if _SPELLED_TWO_WAYS.search(url):  # a pattern may have been written for either
            with suppress(ValueError):
                spellings.append(safe_url_string(url))
        if any(pattern.search(text) for pattern in self.deny_res for text in spellings):
            return False
        allowing = (pattern.search(text) for pattern in self.allow_res for text in spellings)
        return not self.allow_res or any(allowing)


def _as_scrapy_joins(value: str, base: str | None) -> str | None:
    """What `process_value` is used to: a script in an attribute keeps its quotes and spaces."""
    try:
        return urljoin(base or "", value.strip(HTML5_WHITESPACE))
    except ValueError:
        return None
