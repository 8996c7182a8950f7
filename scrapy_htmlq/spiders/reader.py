"""From a response, or a failure, to an outcome."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.download.failures import (
    failure_finding,
    response_finding,
)
from scrapy_htmlq.download.log_in import outputs_of
from scrapy_htmlq.ledger.findings import LIMIT, Finding
from scrapy_htmlq.ledger.job import Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.download.pages import as_page
from scrapy_htmlq.spiders.found import found
from scrapy_htmlq.spiders.links.extraction import PageLinks, page_links
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import HtmlResponse, Response

    from scrapy_htmlq.ledger.limits import Limits
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.links.following import Follower
    from scrapy_htmlq.spiders.links.redirects import Redirects
    from scrapy_htmlq.spiders.policy import Hooks, Policy


class Reader:
    """Gives a visit its outcome, its findings and its leads, and passes pages to `parse_page`."""

    def __init__(
        self,
        crawler: Crawler,
        hooks: Hooks,
        policy: Policy,
        limits: Limits,
        follower: Follower,
        redirects: Redirects,
    ) -> None:
        self._stats, self._settings = crawler.stats, crawler.settings
        self._hooks, self._policy, self._limits = hooks, policy, limits
        self._follower, self._redirects = follower, redirects

    async def read(
        self, visit: Visit, response: Response, arguments: dict[str, Any]
    ) -> AsyncIterator[Any]:
        job = visit.job
        if response.status in REDIRECT_STATUSES:
            problem = await self._redirects.follow(visit, response)
            self._policy.on_redirect(visit, response, problem)
        elif job.role is Role.PAGE and not self._redirects.arrive(visit, response):
            pass  # the download handler has followed it out of scope
        elif response.status < 300 and (links := await self._policy.glance(visit, response)):
            self._follower.links(visit, response, None, links, ())
        elif job.role is Role.PAGE and (page := as_page(response)):
            if await self._read_page(visit, page):
                self._stats.inc_value("htmlq/site/pages")
                async for output in outputs_of(self._hooks.parse_page(page, **arguments)):
                    yield output
        elif response.status >= 400:
            visit.fail(response_finding(job.url, response))
        elif job.role is Role.SITEMAP:
            self._follower.sitemap(visit, response)
            self._policy.on_sitemap(visit)
        else:
            kind = (response.headers.get("Content-Type") or b"").decode("latin-1")
            visit.end(Outcome.FILE, kind.partition(";")[0].strip()[:100])
            if job.role is Role.PAGE and self._follower.add_refresh(led := PageLinks(), response):
                self._follower.links(visit, response, None, led, ())

    def read_failure(self, visit: Visit, error: BaseException) -> None:
        job = visit.job
        finding = failure_finding(job.url, error, visit.sent, self._settings)
        outcome = Outcome.of_problem(finding.kind, finding.status)
        if isinstance(error, Refusal):
            outcome = error.outcome
        # What robots.txt or a middleware holds back is no error, unless it is the whole crawl.
        is_routine = outcome is Outcome.EXCLUDED and not (job.is_start or job.refusal)
        if visit.errback or (is_routine and not self._policy.is_thorough):
            visit.end(outcome, finding.message)
        elif reviewed := self._policy.review(visit, finding, error):
            visit.fail(reviewed, outcome)

    async def _read_page(self, visit: Visit, response: HtmlResponse) -> bool:
        """All but `parse_page`, which may change the tree. Says whether that gets the page."""
        url, status = visit.job.url, response.status
        try:
            root = document(response)
        except LimitError as error:
            message = f"Not parsed: {str(error).removeprefix(f'{response.url}: ')}"
            visit.fail(Finding(LIMIT, url, status, message))
            return False
        visit.end(Outcome.PAGE, "" if status < 300 else str(status))
        limit, thorough = self._limits.links, self._policy.is_thorough
        rendering = found(visit).rendering
        if rendering is None:
            links = page_links(root, response.encoding, limit, thorough=thorough)
        else:
            links = rendering.links(root, limit, thorough=thorough)
        self._follower.add_refresh(links, response)
        if links.cut:
            message = f"Only its first {len(links.targets):,} links were read (HTMLQ_MAX_LINKS)"
            visit.fail(Finding(LIMIT, url, status, message))
        inspected = rendering.source_with(root) if rendering else response
        links = await self._policy.inspect(visit, inspected, links)
        unwanted: set[str] = set()
        if rendering:
            linked = set(links.targets)
            self._follower.missed(missed := rendering.add_missed(links, thorough=thorough))
            unwanted = {finding.url for finding in missed} - linked
        self._follower.links(visit, response, root, links, unwanted)
        if rendering and rendering.failure:  # items of its bare source would pass for the real ones
            visit.fail(rendering.failure)
            return False
        if rendering and (lack := rendering.lack_of_data()):  # the data has a finding of its own
            visit.end(Outcome.FAILED, lack.message)
        return True
