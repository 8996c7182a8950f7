"""Finds the page that kills the process, among all that a dead worker held."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from scrapy_htmlq.ledger.findings import ERROR
from scrapy_htmlq.ledger.outcome import Refusal
from scrapy_htmlq.ledger.tables import Table

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.job import Job
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.ledger.visit import Visit

_BLAME: Table[int] = Table("blame", int)
"""By a job's key, how often a worker died while that was the one suspect in its hands."""
# The first death may be any page's doing, and the second an accident.
_MOST_DEATHS = 3


class Suspects:
    """Has the callbacks of suspects run one at a time, each after the store has been told.

    So a kill from outside counts against hardly any page, and a resumed crawl keeps its pace. Only
    for a job that has seen more deaths than that explains is the download watched too.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._lock = DeferredLock()
        self._watched: Visit | None = None

    async def is_blamed(self, job: Job) -> bool:
        """Whether a worker has died over it. Raises Refusal if it is known to be the cause."""
        blame = (job.deaths and await self._ledger.get(_BLAME, job.key)) or 0
        if blame >= _MOST_DEATHS - 1:
            self._ledger.put(_BLAME, job.key, _MOST_DEATHS - 2)  # the next run gives it one try
            raise Refusal(ERROR, f"Given up: it has killed the process {_MOST_DEATHS} times")
        return blame > 0

    def watches_download(self, visit: Visit) -> bool:
        return visit.job.deaths >= _MOST_DEATHS

    def watches_callback(self, visit: Visit) -> bool:
        return bool(_stored_job(visit).deaths) and visit is not self._watched

    async def watch(self, visit: Visit) -> None:
        await maybe_deferred_to_future(self._lock.acquire())
        self._watched, key = visit, _stored_job(visit).key
        await self._ledger.flush()
        self._ledger.put(_BLAME, key, (await self._ledger.get(_BLAME, key) or 0) + 1)
        await self._ledger.flush()

    def clear(self, visit: Visit) -> None:
        if visit is self._watched:
            self._watched = None
            self._ledger.put(_BLAME, _stored_job(visit).key, None)
            self._lock.release()


def _stored_job(visit: Visit) -> Job:
    return visit.unit.roots[0].job if visit.unit else visit.job
