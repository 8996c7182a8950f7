"""The downloader middleware that holds a failure back until it is known whose it is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from scrapy_htmlq.ledger.limits import may_retry
from scrapy_htmlq.ledger.outcome import GONE_STATUSES
from scrapy_htmlq.spiders.crawl import crawl_of
from scrapy_htmlq.spiders.download.caching import cache_as_own
from scrapy_htmlq.spiders.download.health import Symptom, Verdict
from scrapy_htmlq.spiders.download.symptoms import diversion, symptom_of, symptom_of_error
from scrapy_htmlq.web.urls import host_of, http_url

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response

    from scrapy_htmlq.spiders.queue.visit import Visit


class JudgingMiddleware:
    """It comes before Scrapy's redirects and retries, so only a page's own failure uses a try."""

    def __init__(self, crawler: Crawler) -> None:
        crawl = crawl_of(crawler)
        self._visits, self._queues, self._recovery = crawl.visits, crawl.queues, crawl.recovery
        self._crawler, self._may_retry = crawler, may_retry(crawler.settings)
        self._retried = set(map(int, crawler.settings.getlist("RETRY_HTTP_CODES")))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        if "cached" not in response.flags and not await self._is_own_answer(request, response):
            return request
        cache_as_own(self._crawler, request, response)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        visit, symptom = self._judged_visit(request), symptom_of_error(exception)
        return request if visit and symptom and not await self._is_own(visit, symptom) else None

    async def _is_own_answer(self, request: Request, response: Response) -> bool:
        symptom = symptom_of(request, response)
        if (visit := self._judged_visit(request)) is None:
            if symptom and symptom.is_refusal and (url := http_url(request.url)):
                self._recovery.pause(host_of(url), 1 if symptom.wait is None else symptom.wait)
            return True
        place = diversion(request, response) if symptom and response.status < 400 else ""
        # The way in may lead anywhere.
        if symptom is None or (place and (visit.step or visit.job.is_start)):
            self._recovery.answered(visit)
            return True
        if not await self._is_own(visit, symptom, place):
            return False
        if self._needs_second_look(visit, request, response.status):
            visit.result.verdict = Verdict.LATER
        return visit.result.verdict is Verdict.OWN

    def _needs_second_look(self, visit: Visit, request: Request, status: int) -> bool:
        """An outage can end before the witness is asked, and Scrapy retries only some statuses."""
        is_expected = status in request.meta.get("handle_httpstatus_list", ())
        is_unretried = status >= 400 and status not in (*GONE_STATUSES, *self._retried)
        if not is_unretried or is_expected or request.method != "GET" or not self._may_retry:
            return False
        is_first, visit.tries.has_second_look = not visit.tries.has_second_look, True
        return is_first

    def _judged_visit(self, request: Request) -> Visit | None:
        visit = self._visits.of(request)
        if visit is None or visit.sent is not request or request.meta.get("dont_retry"):
            return None
        return None if visit.step and visit.step.is_log_in_again else visit

    async def _is_own(self, visit: Visit, symptom: Symptom, place: str = "") -> bool:
        self._queues.downloaded(visit)  # so that the next request can clear the doubt
        verdict = await self._recovery.judge(visit, symptom, place)
        if verdict is not Verdict.OWN:
            visit.result.verdict, visit.result.symptom = verdict, symptom
        return verdict is Verdict.OWN
