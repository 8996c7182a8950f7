"""Lets Scrapy's own LinkExtractor read an Html5Response's tree, with the same result."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from scrapy.utils.response import get_base_url
from w3lib.html import HTML5_WHITESPACE

from scrapy_htmlq.plugin import internals
from scrapy_htmlq.plugin.link_search import links_in, passes_host_and_path, passes_patterns
from scrapy_htmlq.plugin.parsed import ParsedResponse
from scrapy_htmlq.plugin.selector import Selector
from scrapy_htmlq.plugin.stock_urls import StockUrls

if TYPE_CHECKING:
    from scrapy.http import TextResponse
    from scrapy.link import Link
    from scrapy.linkextractors.lxmlhtml import LxmlLinkExtractor

    from scrapy_htmlq.dom import Node

_NO_PAGES = ("javascript:", "mailto:", "tel:")


def links_from_tree(extractor: LxmlLinkExtractor, response: TextResponse) -> list[Link] | None:
    """What `extract_links` gives; None where only Scrapy's own code can tell."""
    if not isinstance(response, ParsedResponse) or not internals.reads_as_stock(extractor):
        return None
    whole = response.selector
    if not isinstance(whole, Selector) or whole._page is None or whole._page.is_handed_out():
        return None  # the lxml copy exists, and may have been edited
    found = [region for path in extractor.restrict_xpaths for region in whole.xpath(path)]
    regions = [region._node() for region in (found if extractor.restrict_xpaths else [whole])]
    urls = StockUrls(get_base_url(response), response.url, response.encoding)
    scanner = internals.scanner_of(extractor)
    # Most links are turned away, which is cheapest before their text is read.
    judges_early = internals.filters_as_stock(extractor) and not extractor.canonicalize

    def url_for(value: str) -> str | None:
        if scanner.strips:
            value = value.strip(HTML5_WHITESPACE)
        if scanner.process_value:
            url = urls.resolve_through(scanner.process_value, value)
        else:
            url = None if judges_early and value.startswith(_NO_PAGES) else urls.resolve(value)
        if url is None or not judges_early:
            return url
        is_wanted = passes_patterns(extractor, url) and passes_host_and_path(extractor, url)
        return url if is_wanted else None

    # Pages repeat their links. A `process_value` is asked each time, as it is on stock Scrapy.
    url_for_any = url_for if scanner.process_value else cache(url_for)

    def allowed_links(region: Node) -> list[Link]:
        links = scanner.deduplicate(links_in(scanner, region, url_for_any))
        if judges_early and not extractor.restrict_text:
            return links
        return internals.filter_links(extractor, links)

    return scanner.deduplicate([link for node in regions if node for link in allowed_links(node)])
