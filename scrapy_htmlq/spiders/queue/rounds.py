"""Jobs that failed for now, and that the next run of the crawl tries again.

A store has no way to unsee a key. So such a job is done, and a copy of it is parked under a
made-up host, one for each round. The next run makes that host a site, which frees the copies.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.spiders.links.urls import host_of

if TYPE_CHECKING:
    from scrapy_htmlq.spiders.queue.store import Batch, Job, Store

_HOST = "round "


class Rounds:
    def __init__(self) -> None:
        self.current = 0

    def real_sites(self, sites: list[str]) -> list[str]:
        """Learn the round from the sites of a claim, and return the others."""
        for site in sites:
            if site.startswith(_HOST):
                self.current = max(self.current, int(site.removeprefix(_HOST)))
        return [site for site in sites if not site.startswith(_HOST)]

    async def next_site(self, store: Store) -> str | None:
        """What begins the next round, if a job waits for that."""
        return self._next if await store.note(self._next) else None

    def postpone(self, job: Job, findings: list[dict[str, Any]], batch: Batch) -> None:
        key = f"{self._next} {job.key}"
        batch.jobs.append(replace(job, key=key, host=self._next, parked=True, id=None, deaths=0))
        batch.notes[self._next] = True
        for record in findings:
            record["round"] = self.current

    def holds_good(self, record: dict[str, Any]) -> bool:
        """Whether a stored finding is still the last word. It loses its round by this."""
        return bool(record.pop("round", self.current) >= self.current)

    @property
    def _next(self) -> str:
        return f"{_HOST}{self.current + 1}"


def reopened(job: Job) -> Job | None:
    """A freed copy as a job of its own host; None for any other job."""
    if not job.host.startswith(_HOST):
        return None
    return replace(job, key=f"{job.key} again", host=host_of(job.url), parked=False, id=None)
