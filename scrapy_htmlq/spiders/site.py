"""SiteSpider."""

from __future__ import annotations

import logging
import re
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request, Spider
from scrapy.spiders import CrawlSpider, SitemapSpider

from scrapy_htmlq.crawl.crawl import Crawl
from scrapy_htmlq.crawl.requirements import require_scrapy
from scrapy_htmlq.crawl.setup import in_one_sentence, install
from scrapy_htmlq.ledger.findings import Finding, Referrer
from scrapy_htmlq.plugin.response import Html5Response
from scrapy_htmlq.spiders.client import SiteClient, site_of
from scrapy_htmlq.spiders.links.scope import TRACKING_PARAMS, Scope
from scrapy_htmlq.spiders.links.within import Within
from scrapy_htmlq.spiders.policy import Hooks, Policy, PolicyParts
from scrapy_htmlq.spiders.rendering.options import RenderOptions, render_options
from scrapy_htmlq.spiders.settings import add_the_addon, configure, configure_rendering
from scrapy_htmlq.web.urls import HTTP, hides_password, host_of, http_url

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.settings import BaseSettings


logger = logging.getLogger(__name__)

Patterns = str | re.Pattern[str] | Sequence[str | re.Pattern[str]]


class SiteSpider(Spider):
    """Crawls the sites of `start_urls`, and calls `parse_page` once for each HTML page."""

    allow: Patterns = ()
    """If set, only URLs in which one of these regular expressions is found are followed."""
    deny: Patterns = ()
    """URLs in which one of these regular expressions is found are not followed."""
    within: str | Sequence[str] = ()
    """If set, only URLs under one of these paths are followed."""
    ignore_params: str | Sequence[str] = TRACKING_PARAMS
    """Query parameters that make no new page. A `*` in a name stands for any characters."""
    sitemap_urls: str | Sequence[str] = ()
    """Sitemaps, or robots.txt files that name some. They may be relative to the start URLs."""
    render: bool | Patterns = False
    """Whether pages run their scripts in Chromium first, or patterns for the URLs that do."""

    def parse_page(self, response: Html5Response) -> Any:
        """Yield a page's items and requests. It may be asynchronous."""

    def parse(self, response: Any, **kwargs: Any) -> Any:
        """For `scrapy parse`, which calls this one."""
        return self.parse_page(response, **kwargs)

    def prepare_request(self, request: Request) -> Request | None:
        """Return a link's request, changed or not, when its turn comes; or None to drop it."""
        return request

    def on_finding(self, finding: Finding) -> Any:
        """Log a finding. An override may yield items and requests, and may be asynchronous."""
        source = f" (linked from {finding.referrers[0].url})" if finding.referrers else ""
        text = f"{finding.kind}: {finding.url}: {finding.message}{source}"
        self.logger.warning("%s", text if text.isprintable() else repr(text)[1:-1])

    async def referrers(self, url: str) -> tuple[Referrer, ...]:
        """The links found so far that lead to a URL, directly or through redirects."""
        return await site_of(self.crawler).graph.referrers(http_url(url) or url)

    async def remote_links(self) -> AsyncIterator[str]:
        """The URLs on other sites that the pages so far link to."""
        site = site_of(self.crawler)
        async for url in site.graph.targets():
            is_url = url.startswith(HTTP) and "#" not in url and http_url(url)
            if is_url and not site.scope.is_local(host_of(url)):
                yield url

    async def start(self) -> AsyncIterator[Any]:
        if not self._htmlq_start_urls() and not self.sitemap_urls:
            self.logger.error(
                "Nothing to crawl: set start_urls, pass -a start_urls=URL, or write start()"
            )
        for reference in self._htmlq_start_urls():
            if (url := http_url(reference)) and not hides_password(reference):
                yield Request(url, meta={"allow_offsite": True, "verbatim_url": True})
            else:
                site_of(self.crawler).admission.add_invalid(
                    reference, "Not a valid http or https URL"
                )

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        add_the_addon(settings)  # now, for `scrapy shell`, which builds no spider before its engine

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if crawler.settings.frozen:  # `scrapy shell` borrows a spider for a running engine
            return spider
        with in_one_sentence():
            require_scrapy()
            _refuse_mixing(cls)
            spider._htmlq_configure(crawler.settings)
            install(crawler, spider.name, spider._htmlq_client)
        if cls.parse is not SiteSpider.parse and cls.parse_page is SiteSpider.parse_page:
            logger.warning("%s has parse but no parse_page, which is what gets pages", cls.__name__)
        return spider

    # Private names start with _htmlq_, so that none is the name of a subclass's own helper.

    _htmlq_rendering: RenderOptions | None

    def _htmlq_client(self, crawl: Crawl) -> SiteClient:
        """Built with the engine, when a subclass has set all its attributes."""
        has_own_parse = type(self).parse is not SiteSpider.parse
        hooks = Hooks(
            self.parse_page,
            self.on_finding,
            self.prepare_request,
            page_callbacks=(None, self.parse_page, *[self.parse] * (not has_own_parse)),
            starts=lambda: (self._htmlq_start_urls(), self.sitemap_urls),
            logger=self.logger,
        )
        scope = self._htmlq_scope()
        return SiteClient(crawl, hooks, self._htmlq_policy, scope, self._htmlq_rendering)

    def _htmlq_configure(self, settings: BaseSettings, *, is_guarded: bool = False) -> None:
        configure(settings)
        self._htmlq_scope()  # a wrong pattern is to fail here, before anything is opened
        render = self.render or settings.get("HTMLQ_RENDER")
        self._htmlq_rendering = render_options(render, settings)
        if self._htmlq_rendering:
            configure_rendering(settings, is_guarded=is_guarded)

    def _htmlq_policy(self, parts: PolicyParts) -> Policy:
        return Policy()

    def _htmlq_scope(self) -> Scope:
        domains = getattr(self, "allowed_domains", None)
        scope = Scope(self.allow, self.deny, domains, self.ignore_params)
        scope.within = Within(self.within)
        return scope

    def _htmlq_start_urls(self) -> list[str]:
        references = getattr(self, "start_urls", None)
        if isinstance(references, str | None):  # `-a start_urls=URL` gives a string
            return (references or "").split()
        self.start_urls = list(references)  # a generator can be read once
        return self.start_urls


def _refuse_mixing(cls: type) -> None:
    for other in (CrawlSpider, SitemapSpider):
        if issubclass(cls, other):
            raise ValueError(
                f"{cls.__name__} cannot be both a SiteSpider and a {other.__name__}: make it a"
                f" {other.__name__} alone, and set HTMLQ_LEDGER to give it the ledger."
            )
