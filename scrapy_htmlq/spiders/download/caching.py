"""What may go into Scrapy's HTTP cache. Whatever is read back from there is believed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy.downloadermiddlewares.httpcache import HttpCacheMiddleware

from scrapy_htmlq.ledger.outcome import GONE_STATUSES
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.spiders.download.symptoms import symptom_of
from scrapy_htmlq.spiders.queue.requests import REFRESH
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response

_IN_DOUBT = "htmlq_cache_later"


class CacheGuard:
    """Keeps out of the HTTP cache what a later request must not get in place of the real thing."""

    def process_request(self, request: Request) -> None:
        """A request that was turned away has passed the cache by. Its answer replaces that one."""
        request.meta.pop(_IN_DOUBT, None)
        if request.meta.pop(REFRESH, False):
            del request.meta["dont_cache"]

    def process_response(self, request: Request, response: Response) -> Response:
        if "cached" in response.flags:
            return response
        is_part = not {"download_stopped", "dataloss"}.isdisjoint(response.flags)
        if is_part and response.status not in REDIRECT_STATUSES:
            internals.keep_out_of_cache(request)
        # With a stale copy at hand, the cache's policy may answer a failure with that.
        elif symptom_of(request, response) and not internals.has_stale_copy(request):
            internals.keep_out_of_cache(request)
            request.meta[_IN_DOUBT] = response.status < 400 or response.status in GONE_STATUSES
        return response


def cache_as_own(crawler: Crawler, request: Request, response: Response) -> None:
    """Cache a redirect or a 404, now that it is known to be no outage's and no lost session's."""
    if request.meta.pop(_IN_DOUBT, False):
        cache = crawler.get_downloader_middleware(HttpCacheMiddleware)
        if cache:
            cache.process_response(request, response)
