"""Scrapy's LinkExtractor, on the HTML5 tree and by the URL standard."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from scrapy.linkextractors.lxmlhtml import LxmlLinkExtractor
from w3lib.html import HTML5_WHITESPACE
from w3lib.url import safe_url_string

from scrapy_htmlq.dom.urls import resolve
from scrapy_htmlq.plugin.internals import LinkScanner, filter_links, scanner_of
from scrapy_htmlq.plugin.link_search import links_in, passes_host_and_path, passes_patterns
from scrapy_htmlq.plugin.response import Html5Response
from scrapy_htmlq.plugin.selector import Selector

if TYPE_CHECKING:
    from scrapy.http import TextResponse
    from scrapy.link import Link

# What browsers leave in a URL and Scrapy escapes.
_SPELLED_TWO_WAYS = re.compile(r"[\[\]|{}^`\\]")


class LinkExtractor(LxmlLinkExtractor):
    """Takes the stock extractor's arguments, and gives the URLs that a browser would open."""

    def extract_links(self, response: TextResponse) -> list[Link]:
        selector = response.selector if isinstance(response, Html5Response) else Selector(response)
        root = selector._node()
        if root is None:  # XML
            return super().extract_links(response)
        regions = [root]
        if self.restrict_xpaths:
            found = (region for path in self.restrict_xpaths for region in selector.xpath(path))
            regions = [node for region in found if (node := region._node())]
        scanner = scanner_of(self)
        url_for = partial(_url, scanner, root.base_url(), response.encoding)
        links = [link for region in regions for link in links_in(scanner, region, url_for)]
        return filter_links(self, links)

    def _link_allowed(self, link: Link) -> bool:
        """Scrapy's rule, but a pattern may have been written for its spelling or the browser's."""
        if self.restrict_text and not any(text.search(link.text) for text in self.restrict_text):
            return False
        respelled = ""
        if (self.allow_res or self.deny_res) and _SPELLED_TWO_WAYS.search(link.url):
            with suppress(ValueError):
                respelled = safe_url_string(link.url)
        return passes_patterns(self, link.url, respelled) and passes_host_and_path(self, link.url)


def _url(scanner: LinkScanner, base: str | None, encoding: str, value: str) -> str | None:
    if not scanner.strips:
        value = value.lstrip(HTML5_WHITESPACE).replace(" ", "%20")
    if scanner.process_value:
        written = _as_scrapy_joins(value, base)
        processed = None if written is None else scanner.process_value(written)
        if processed is None:
            return None
        value = value if processed == written else processed
    return resolve(value, base, encoding)


def _as_scrapy_joins(value: str, base: str | None) -> str | None:
    """What `process_value` is used to: a script in an attribute keeps its quotes and spaces."""
    try:
        return urljoin(base or "", value.strip(HTML5_WHITESPACE))
    except ValueError:
        return None
