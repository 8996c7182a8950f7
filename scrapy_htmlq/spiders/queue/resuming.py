"""What a run does about the runs before it."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Claim, Offer
from scrapy_htmlq.ledger.store.migration import migrate
from scrapy_htmlq.spiders.queue.frontier import Frontier

logger = logging.getLogger(__name__)

_JOBS_AT_ONCE = 1000


async def join(frontier: Frontier) -> list[str]:
    """Open the state, and return its sites."""
    await migrate(frontier.store)
    return (await _claim(frontier)).sites


async def reopen(frontier: Frontier, is_still_out: Callable[[Job], bool]) -> dict[str, Outcome]:
    """Queue what earlier runs could not finish, and say how the crawl stands.

    Returns the URLs, with their outcomes, that `start()` is to be let through again.
    """
    reopened: Counter[Outcome] = Counter()
    restarts: dict[str, Outcome] = {}
    async for entry in frontier.store.kept():
        job = entry.job
        if not entry.is_stored:
            frontier.write().erased.append(job.key)  # what yielded it is made again
        elif job.is_start and job.via and not frontier.standing.entries[Outcome.PAGE]:
            # The redirect itself may have been the outage, as one to a maintenance page is.
            restarts |= {hop.url: Outcome.REDIRECT for hop in job.via} | {job.url: entry.outcome}
        elif not is_still_out(job):
            # Workers that are restarted when a page kills them would never get past that page.
            if job.deaths and not frontier.standing.is_first:
                continue
            again = replace(job, barren_run=0, is_start=job.is_start and not job.via)
            frontier.offer(Offer(again, reopens=entry.outcome))
            reopened[entry.outcome] += 1
            if not reopened.total() % _JOBS_AT_ONCE:
                await frontier.flush()
    claim = await _claim(frontier)
    pages = claim.entries[Outcome.PAGE]
    if claim.unfinished:
        verb = "Joining" if frontier.shared else "Resuming"
        counts = ", ".join(f"{count:,} {outcome}" for outcome, count in reopened.items())
        counts = counts and f" (tried again: {counts})"
        logger.info("%s: %d pages done, %d to go%s", verb, pages, claim.unfinished, counts)
    elif claim.entries.total() and not (claim.others_are_starting or restarts):
        frontier.was_finished = True
        if not claim.entries[Outcome.CUT]:  # or else the closing lines say what to do
            logger.warning(
                "This crawl has finished already, with %d pages. To crawl them again, %s.",
                *(pages, frontier.how_to_restart),
            )
    return restarts


async def _claim(frontier: Frontier) -> Claim:
    if claim := await frontier.claim():
        return claim
    assert frontier.error is not None
    raise frontier.error
