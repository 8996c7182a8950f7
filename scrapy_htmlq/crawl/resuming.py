"""What a run does about the entries of the runs before it."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy_htmlq.download.recovery import WITNESSES
from scrapy_htmlq.ledger.job import Role, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Entry, Offer
from scrapy_htmlq.ledger.tables import FINDINGS

if TYPE_CHECKING:
    from scrapy_htmlq.crawl.client import Client
    from scrapy_htmlq.ledger.ledger import Ledger

logger = logging.getLogger(__name__)

_JOBS_AT_ONCE = 1000
# To judge these again is routine, and leaves a finished crawl finished.
_ROUTINE = (Outcome.EXCLUDED, Outcome.REDIRECT)


async def resume(ledger: Ledger, client: Client) -> bool:
    """Queue what earlier runs could not finish. Says whether they had finished the crawl."""
    before = ledger.standing
    reopened: Counter[Outcome] = Counter()
    parents = await _forget_unstored(ledger)
    async for entry in ledger.store.kept():
        must_repeat = digest(entry.job.key) in parents
        is_open = must_repeat or (not entry.is_final and await _is_wanted(ledger, client, entry))
        if is_open and entry.is_stored:
            await _reopen(ledger, entry, reopened)
    claim = await ledger.refresh()
    pages = claim.entries[Outcome.PAGE]
    is_news = any(outcome not in _ROUTINE for outcome in reopened) or bool(parents)
    if before.unfinished or is_news:
        verb = "Joining" if ledger.shared else "Resuming"
        counts = ", ".join(f"{count:,} {outcome}" for outcome, count in reopened.items())
        counts = counts and f" (tried again: {counts})"
        logger.info("%s: %d pages done, %d to go%s", verb, pages, claim.unfinished, counts)
        return False
    return bool(before.entries.total()) and not claim.others_are_starting


async def judge_again(ledger: Ledger, client: Client) -> None:
    """Queue what was excluded without a request, and no longer is."""
    reopened: Counter[Outcome] = Counter()
    async for entry in ledger.store.kept():
        if entry.outcome is Outcome.EXCLUDED and entry.is_stored and client.has_let_in(entry.job):
            await _reopen(ledger, entry, reopened)


async def _forget_unstored(ledger: Ledger) -> set[str]:
    """What yielded them is made again. Returns the names of their units."""
    parents = set()
    async for entry in ledger.store.kept():
        job = entry.job
        if not (entry.is_stored or entry.is_final):
            ledger.write().erased.append(job.key)
            ledger.put(FINDINGS, job.key, None)
            if job.request is not None or entry.outcome is not Outcome.EXCLUDED:
                parents.add(job.parent)
    return parents


async def _is_wanted(ledger: Ledger, client: Client, entry: Entry) -> bool:
    job, standing = entry.job, ledger.standing
    if entry.outcome is Outcome.REDIRECT:  # of a start URL, which may have led to an outage's page
        return not standing.unfinished or not standing.entries[Outcome.PAGE]
    if entry.outcome is Outcome.GONE and job.role is Role.CALLBACK:
        return not await ledger.get(WITNESSES, job.host)  # so nothing showed that its host was up
    # Workers that are restarted when a page kills them would never get past that page.
    if job.deaths and entry.outcome is Outcome.FAILED and not standing.is_first:
        return False
    return not client.is_still_out(job, entry.outcome)


async def _reopen(ledger: Ledger, entry: Entry, reopened: Counter[Outcome]) -> None:
    job = replace(entry.job, is_again=True, barren_run=0, looks=0, retries=0)
    if job.is_second_look:
        job.priority = 0
    if entry.outcome is not Outcome.REDIRECT:
        job.answer = ""
    ledger.offer(Offer(job, reopens=entry.outcome))
    reopened[entry.outcome] += 1
    if not reopened.total() % _JOBS_AT_ONCE:
        await ledger.flush()
