"""SiteSpider."""

from __future__ import annotations

import logging
import re
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from scrapy import Request, Spider, signals

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.ledger.findings import Finding, Referrer
from scrapy_htmlq.ledger.limits import Limits
from scrapy_htmlq.ledger.store import store_for
from scrapy_htmlq.plugin.response import Html5Response
from scrapy_htmlq.spiders.crawl import Crawl, Setup
from scrapy_htmlq.spiders.hooks import Hooks
from scrapy_htmlq.spiders.links.scope import TRACKING_PARAMS, Scope
from scrapy_htmlq.spiders.links.within import Within
from scrapy_htmlq.spiders.policy import Parts, Policy
from scrapy_htmlq.spiders.rendering.options import render_options
from scrapy_htmlq.spiders.requirements import require_scrapy
from scrapy_htmlq.spiders.settings import configure, configure_rendering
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
        return await self._htmlq_crawl.graph.referrers(http_url(url) or url)

    async def remote_links(self) -> AsyncIterator[str]:
        """The URLs on other sites that the pages so far link to."""
        crawl = self._htmlq_crawl
        async for url in crawl.graph.targets():
            is_url = url.startswith(HTTP) and "#" not in url and http_url(url)
            if is_url and not crawl.scope.is_local(host_of(url)):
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
                self._htmlq_crawl.intake.add_invalid(reference, "Not a valid http or https URL")

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if crawler.settings.frozen:  # `scrapy shell` borrows a spider for a running engine
            return spider
        if cls.parse is not SiteSpider.parse and cls.parse_page is SiteSpider.parse_page:
            logger.warning("%s has parse but no parse_page, which is what gets pages", cls.__name__)
        try:
            require_scrapy()
            spider._htmlq_setup = setup = spider._htmlq_configure(crawler.settings)
        except (HtmlqError, ValueError) as error:
            logger.error("%s", error)
            raise error.with_traceback(None) from None
        if folder := crawler.settings.get("JOBDIR"):
            # Scrapy cannot read its own file if it was killed between opening and writing it.
            state = Path(folder, "spider.state")
            if state.exists() and not state.stat().st_size:
                state.unlink()
        crawler.signals.connect(setup.store.close, signals.engine_stopped)
        return spider

    # Private names start with _htmlq_, so that none is the name of a subclass's own helper.
    _htmlq_setup: Setup

    @cached_property
    def _htmlq_crawl(self) -> Crawl:
        """Built with the engine, when a subclass has set all its attributes."""
        has_own_parse = type(self).parse is not SiteSpider.parse
        page_callbacks = (None, self.parse_page, *[self.parse] * (not has_own_parse))
        hooks = Hooks(
            self.parse_page, self.on_finding, self.prepare_request, page_callbacks, self.logger
        )
        return Crawl(
            *(self.crawler, self._htmlq_setup, hooks, self._htmlq_policy),
            scope=self._htmlq_scope(),
            starts=lambda: (self._htmlq_start_urls(), self.sitemap_urls),
        )

    def _htmlq_configure(self, settings: BaseSettings, *, is_guarded: bool = False) -> Setup:
        configure(settings)
        limits = Limits.from_settings(settings)
        self._htmlq_scope()  # a wrong pattern is to fail here, before anything is opened
        if rendering := render_options(self.render or settings.get("HTMLQ_RENDER"), settings):
            configure_rendering(settings, is_guarded=is_guarded)
        # Now, before any extension can touch the files of a crawl that is running already.
        return Setup(limits, store_for(settings, self.name), rendering)

    def _htmlq_policy(self, parts: Parts) -> Policy:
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
