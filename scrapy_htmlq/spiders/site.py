"""SiteSpider."""

from __future__ import annotations

import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from scrapy import Request, Spider, signals
from scrapy.exceptions import CloseSpider
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from scrapy_htmlq.dom import HtmlqError, LimitError
from scrapy_htmlq.dom.parsing.snapshot import nodes_of
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.download.failures import (
    REDIRECT_STATUSES,
    exception_text,
    failure_finding,
    response_finding,
)
from scrapy_htmlq.spiders.download.middleware import as_page
from scrapy_htmlq.spiders.findings import ERROR, LIMIT, UNLISTED, UNVERIFIED, Finding, Referrer
from scrapy_htmlq.spiders.links.extraction import PageLinks, page_links
from scrapy_htmlq.spiders.links.following import Follower
from scrapy_htmlq.spiders.links.scope import Scope
from scrapy_htmlq.spiders.links.urls import HTTP, host_of, http_url, key_of, without_password
from scrapy_htmlq.spiders.queue.frontier import Frontier, Visit
from scrapy_htmlq.spiders.queue.requests import PAGE, SITEMAP, Jobs
from scrapy_htmlq.spiders.queue.store import StateError, store_for
from scrapy_htmlq.spiders.rendering.options import RenderOptions, configure_rendering
from scrapy_htmlq.spiders.settings import Limits, configure

if TYPE_CHECKING:
    import re
    from collections.abc import Sequence

    from scrapy.crawler import Crawler
    from scrapy.http import HtmlResponse, Response

    from scrapy_htmlq.plugin.response import Html5Response
    from scrapy_htmlq.spiders.queue.scheduler import SiteScheduler
    from scrapy_htmlq.spiders.rendering.outcome import Outcome

    Patterns = str | re.Pattern[str] | Sequence[str | re.Pattern[str]]

logger = logging.getLogger(__name__)


class SiteSpider(Spider):
    """Crawls the sites of `start_urls`, and calls `parse_page` once for each HTML page."""

    allow: Patterns = ()
    """If set, only URLs in which one of these regular expressions is found are followed."""
    deny: Patterns = ()
    """URLs in which one of these regular expressions is found are not followed."""
    sitemap_urls: str | Sequence[str] = ()
    """Sitemaps, or robots.txt files that name some. They may be relative to the start URLs."""
    render: bool | Patterns = False
    """Whether pages run their scripts in Chromium first, or patterns for the URLs that do."""

    # Private names start with _htmlq_, so that none is the name of a subclass's own helper.
    # What CheckSpider does differently.
    _htmlq_is_thorough = False
    _htmlq_probes_remote_links = False
    _htmlq_concludes = False

    _htmlq_limits: Limits
    _htmlq_frontier: Frontier
    _htmlq_render_options: RenderOptions | None
    _htmlq_rendered: WeakKeyDictionary[Request, Outcome]
    _htmlq_start_browser: Callable[[], Awaitable[object]]

    def parse_page(self, response: Html5Response) -> Any:
        """Yield a page's items and requests. It may be asynchronous."""

    def parse(self, response: Any, **kwargs: Any) -> Any:
        """For `scrapy parse`, which calls this one."""
        return self.parse_page(response, **kwargs)

    def on_finding(self, finding: Finding) -> Any:
        """Log a finding. An override may yield items and requests, and may be asynchronous."""
        source = f" (linked from {finding.referrers[0].url})" if finding.referrers else ""
        text = f"{finding.kind}: {finding.url}: {finding.message}{source}"
        self.logger.warning("%s", text if text.isprintable() else repr(text)[1:-1])

    async def referrers(self, url: str) -> tuple[Referrer, ...]:
        """The links found so far that lead to a URL, directly or through redirects."""
        return await self._htmlq_frontier.referrers(http_url(url) or url)

    async def remote_links(self) -> AsyncIterator[str]:
        """The URLs on other sites that the pages so far link to."""
        await self._htmlq_frontier.flush()
        async for url in self._htmlq_frontier.store.targets():
            is_url = url.startswith(HTTP) and "#" not in url and http_url(url)
            if is_url and not self._htmlq_scope.is_local(host_of(url)):
                yield url

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if crawler.settings.frozen:  # `scrapy shell` borrows a spider for a running engine
            return spider
        if cls.parse is not SiteSpider.parse and cls.parse_page is SiteSpider.parse_page:
            logger.warning("%s has parse but no parse_page, which is what gets pages", cls.__name__)
        spider._htmlq_rendered = WeakKeyDictionary()
        try:
            configure(crawler.settings)
            spider._htmlq_limits = Limits.from_settings(crawler.settings)
            spider._htmlq_new_scope()  # a wrong pattern is to fail here, before anything is opened
            spider._htmlq_render_options = configure_rendering(
                spider.render or crawler.settings.get("HTMLQ_RENDER"),
                crawler.settings,
                is_guarded=spider._htmlq_is_thorough,
            )
            # Now, before any extension can touch the files of a crawl that is running already.
            spider._htmlq_frontier = Frontier(store_for(crawler.settings, spider.name))
        except (HtmlqError, ValueError) as error:
            logger.error("%s", error)
            raise error.with_traceback(None) from None
        if folder := crawler.settings.get("JOBDIR"):
            # Scrapy cannot read its own file if it was killed between opening and writing it.
            state = Path(folder, "spider.state")
            if state.exists() and not state.stat().st_size:
                state.unlink()
        crawler.signals.connect(spider._htmlq_frontier.store.close, signals.engine_stopped)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        if not self._htmlq_start_references() and not self.sitemap_urls:
            self.logger.error("Nothing to crawl: set start_urls, or pass -a start_urls=URL")
        for reference in self._htmlq_start_references():
            if url := http_url(reference):
                yield Request(url, meta={"allow_offsite": True, "verbatim_url": True})
            else:
                self._htmlq_jobs.add_refusal(
                    without_password(reference), "Not a valid http or https URL"
                )

    def _htmlq_page_callbacks(self) -> list[Any]:
        """The callbacks with which a request is one for a page."""
        return [None, self.parse_page, *[self.parse] * (type(self).parse is SiteSpider.parse)]

    def _htmlq_start_references(self) -> list[str]:
        references = getattr(self, "start_urls", None)
        if isinstance(references, str | None):  # `-a start_urls=URL` gives a string
            return (references or "").split()
        self.start_urls = list(references)  # a generator can be read once
        return self.start_urls

    def _htmlq_new_scope(self) -> Scope:
        return Scope(self.allow, self.deny, getattr(self, "allowed_domains", None))

    async def _htmlq_open(self, scheduler: SiteScheduler, known_sites: list[str]) -> None:
        self._htmlq_scheduler = scheduler
        self._htmlq_scope = self._htmlq_new_scope()
        self._htmlq_jobs = Jobs(self)
        self._htmlq_jobs.learn_sites(known_sites)
        self._htmlq_follower = Follower(self)
        starts = [
            url for url in map(self._htmlq_scope.add_start, self._htmlq_start_references()) if url
        ]
        for url in starts:
            self._htmlq_jobs.add_site(host_of(url))
        for reference in arg_to_iter(self.sitemap_urls):
            urls = {http_url(reference, base) for base in starts} or {http_url(reference)}
            for sitemap in urls:
                if sitemap:
                    if not starts:  # then the sitemaps say which the site is
                        self._htmlq_scope.add_start(reference)
                        self._htmlq_jobs.add_site(host_of(sitemap))
                    self._htmlq_jobs.add(sitemap, {"role": SITEMAP})
                else:
                    self._htmlq_jobs.add_refusal(
                        without_password(reference), "Not a valid sitemap URL"
                    )
        if self._htmlq_render_options:
            await self._htmlq_start_browser()  # without one, the crawl does not begin

    async def _parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        visit = self._htmlq_scheduler.visit_of(response.request) if response.request else None
        assert visit is not None
        try:
            async for output in self._htmlq_handle(visit, response, kwargs):
                yield output
        except StateError as error:
            self._htmlq_frontier.fail(error)

    async def _htmlq_handle(
        self, visit: Visit, response: Response, kwargs: dict[str, Any]
    ) -> AsyncIterator[Any]:
        role = visit.job.data.get("role", PAGE)
        finding = None
        if response.status in REDIRECT_STATUSES:
            finding = await self._htmlq_on_redirect(visit, response)
        elif role == SITEMAP:
            finding = self._htmlq_follower.sitemap(visit, response)
        elif role == PAGE and (page := as_page(response)):
            async for output in self._htmlq_on_page(visit, page, kwargs):
                yield output
        elif response.status >= 400:
            finding = response_finding(visit.job.url, response)
        if finding:
            async for output in self._htmlq_report(visit, finding):
                yield output

    async def _htmlq_on_redirect(self, visit: Visit, response: Response) -> Finding | None:
        return await self._htmlq_follower.redirect(visit, response)

    async def _htmlq_on_page(
        self, visit: Visit, response: HtmlResponse, kwargs: dict[str, Any]
    ) -> AsyncIterator[Any]:
        url, status = visit.job.url, response.status
        try:
            root = document(response)
        except LimitError as error:
            message = f"Not parsed: {str(error).removeprefix(f'{response.url}: ')}"
            async for output in self._htmlq_report(visit, Finding(LIMIT, url, status, message)):
                yield output
            return
        visit.is_page = True
        limit, thorough = self._htmlq_limits.links, self._htmlq_is_thorough
        rendered = self._htmlq_rendered.pop(response.request, None) if response.request else None
        # Read first, since parse_page may change the tree.
        if rendered is None:
            links = page_links(root, response.encoding, limit, thorough=thorough)
            findings = await self._htmlq_inspect(visit, response, links)
        else:
            links = rendered.links(root, limit, thorough=thorough)
            findings = await self._htmlq_inspect(visit, rendered.source_with(root), links)
            findings += filter(None, [rendered.failure])
        visit.marks = self._htmlq_jobs.traps.marks(visit.job, root, links)
        yielded, unwanted = set(), set()
        try:
            async for output in self._htmlq_scrape(response, rendered, kwargs):
                if isinstance(output, Request) and self._htmlq_jobs.is_plain_page(output):
                    yielded.add(key_of(http_url(output.url) or ""))
                yield output
        except (CloseSpider, StateError):
            raise
        except Exception as error:
            self._htmlq_log_exception(response)
            message = f"parse_page raised {exception_text(error)}"
            findings.append(Finding(ERROR, url, status, message))
        finally:
            content = response.body
            if rendered and not rendered.failure:
                content = nodes_of(rendered.snapshot).encode()  # the body has no shadow roots
                unwanted = rendered.report_missed(self._htmlq_jobs, links, thorough=thorough)
            self._htmlq_follower.links(visit, content, links, yielded, unwanted)
        for finding in findings:
            async for output in self._htmlq_report(visit, finding):
                yield output

    def _htmlq_scrape(
        self, response: HtmlResponse, rendered: Outcome | None, kwargs: dict[str, Any]
    ) -> AsyncIterator[Any]:
        if rendered and rendered.failure:  # items of its bare source would pass for the real ones
            return _outputs(tuple)
        self.crawler.stats.inc_value("htmlq/site/pages")
        return _outputs(self.parse_page, response, **kwargs)

    async def _htmlq_inspect(
        self, visit: Visit, response: HtmlResponse, links: PageLinks
    ) -> list[Finding]:
        """What is wrong with a page itself."""
        if not links.cut:
            return []
        message = f"Only its first {len(links.targets):,} links were read (HTMLQ_MAX_LINKS)"
        return [Finding(LIMIT, visit.job.url, response.status, message)]

    async def _htmlq_on_failure(self, failure: Failure) -> AsyncIterator[Any]:
        request: Request = failure.request  # type: ignore[attr-defined]
        visit = self._htmlq_scheduler.visit_of(request)
        assert visit is not None
        assert failure.value is not None
        finding = failure_finding(visit.job.url, failure.value, request, self.settings)
        if finding.kind == UNLISTED:
            return
        try:
            async for output in self._htmlq_handle_failure(visit, finding):
                yield output
        except StateError as error:
            self._htmlq_frontier.fail(error)

    async def _htmlq_handle_failure(self, visit: Visit, finding: Finding) -> AsyncIterator[Any]:
        # What robots.txt or a middleware holds back is no error, unless it is the whole crawl.
        data = visit.job.data
        if finding.kind != UNVERIFIED or finding.status or data.get("start") or "refusal" in data:
            async for output in self._htmlq_report(visit, finding):
                yield output

    async def _htmlq_report(self, visit: Visit, finding: Finding) -> AsyncIterator[Any]:
        self._htmlq_record(visit, finding)
        referrers = await self._htmlq_frontier.referrers(finding.url)
        async for output in self._htmlq_announce(replace(finding, referrers=referrers)):
            yield output

    def _htmlq_record(self, visit: Visit, finding: Finding) -> None:
        visit.findings.append(finding.to_dict())
        self.crawler.stats.inc_value(f"htmlq/site/findings/{finding.kind}")

    async def _htmlq_announce(self, finding: Finding) -> AsyncIterator[Any]:
        try:
            async for output in _outputs(self.on_finding, finding):
                yield output
        except (CloseSpider, StateError):
            raise
        except Exception:
            self.logger.exception("on_finding failed for %r", finding.url)

    def _htmlq_log_exception(self, response: Response) -> None:
        """As Scrapy does for any callback: the traceback, the stats, and the signal."""
        assert response.request is not None
        failure = Failure()  # type: ignore[no-untyped-call]
        self.crawler.engine.scraper.handle_spider_error(failure, response.request, response)


async def _outputs(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
    """What a callback gives, in whichever way Scrapy lets it."""
    result = method(*args, **kwargs)
    if inspect.iscoroutine(result):
        result = await result
    if inspect.isasyncgen(result):
        async for output in result:
            yield output
    else:
        for output in arg_to_iter(result):
            yield output
