"""What may go into Scrapy's HTTP cache. Whatever is read back from there is believed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy_htmlq.ledger.outcome import GONE_STATUSES
from scrapy_htmlq.plugin import internals
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response

    from scrapy_htmlq.ledger.visit import Visit

REFRESH = "htmlq_refresh"
"""The meta key of a request that passes the cache by, but whose answer is cached."""


def pass_cache_by(request: Request) -> None:
    if not request.meta.get("dont_cache"):
        request.meta["dont_cache"] = request.meta[REFRESH] = True


def let_cache_store(request: Request) -> None:
    """For a request that has come past the cache. Its answer replaces the one in there."""
    if request.meta.pop(REFRESH, False):
        del request.meta["dont_cache"]


def guard_cache(request: Request, response: Response, visit: Visit | None) -> None:
    """Keep out what a later request must not get in place of the real thing."""
    status = response.status
    is_part = not {"download_stopped", "dataloss"}.isdisjoint(response.flags)
    if is_part and status not in REDIRECT_STATUSES:
        internals.keep_out_of_cache(request)
    # With a stale copy at hand, the cache's policy may answer a failure with that.
    elif status >= 400 and not internals.has_stale_copy(request):
        is_own = visit is not None and (visit.job.is_second_look or not visit.failure)
        if not (is_own and status in GONE_STATUSES):
            internals.keep_out_of_cache(request)
