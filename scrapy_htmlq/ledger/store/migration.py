"""From crawl state of format 1, which knew only "done", to a ledger.

The outcomes are worked out from the links, redirects and findings that it holds. Every step can be
made twice, so a migration that is killed is simply made again.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from scrapy_htmlq.ledger.findings import MARKUP, REDIRECT
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.store.protocol import (
    Batch,
    Entry,
    Format1,
    Line,
    StateReader,
    Store,
)
from scrapy_htmlq.spiders.links.scope import REMOTE
from scrapy_htmlq.web.urls import HTTP, host_of, http_url, key_of, names_file

WAS_FORMAT_1 = "was format 1"
"""The note that says so. Such a crawl has items in its feeds that are not in its journal."""

_ENTRIES_AT_ONCE = 1000
# A job that was to be tried again was parked as "round N KEY", and queued as "round N KEY again".
_ROUND = re.compile(r"((?:round \d+ )+)(.*?)(?: again)*")
_ROLES = {"": Role.PAGE, "sitemap ": Role.SITEMAP, "probe ": Role.PROBE}

Findings = list[dict[str, Any]]


async def migrate(store: Store) -> None:
    """Fill the ledger of a state that was of format 1. Any other is left as it is."""
    if (old := await store.format_1()) is None:
        return
    await old.prepare()
    batch = Batch(notes={WAS_FORMAT_1: True})
    async for entry in _entries(store, old):
        batch.settled.append(entry)
        if len(batch.settled) == _ENTRIES_AT_ONCE:
            await store.commit(batch)
            batch = Batch()
    await store.commit(batch)
    await old.discard()


async def ledger_of_format_1(store: StateReader) -> list[Line] | None:
    """The entries that `migrate` would write, without writing any. None for another format."""
    if (old := await store.format_1()) is None:
        return None
    keys, lines = {job.key async for job in store.due_jobs()}, []
    async for entry in _entries(store, old):
        if entry.job.key not in keys:
            keys.add(entry.job.key)
            lines.append(Line(entry.job.url, entry.outcome, entry.reason))
    return lines


async def _entries(store: StateReader, old: Format1) -> AsyncIterator[Entry]:
    """The first for each key holds, and the store takes none for a key that is due."""
    sites = await old.sites()
    current = max((int(site.split()[1]) for site in sites if site.startswith("round ")), default=0)
    findings: dict[str, Findings] = defaultdict(list)
    async for record in old.findings():
        if record.pop("round", current) >= current:  # or else a later run has tried it again
            findings[key_of(record["url"])].append(record)

    parked = set()
    async for job in old.parked():
        parked.add(key_of(job.url))
        if postponed := _ROUND.fullmatch(job.key):
            records = findings.pop(key_of(job.url), [])
            reason = records[-1]["message"] if records else ""
            job = replace(job, key=postponed[2], id=None)
            yield Entry(job, Outcome.FAILED, reason, records, is_final=False)
        elif not await store.seen([f"probe {job.key}"]):
            yield Entry(replace(job, id=None), Outcome.EXCLUDED, REMOTE)

    retried = {key_of(job.url) async for job in store.due_jobs() if _ROUND.fullmatch(job.key)}
    pages = {key_of(url) async for url in old.pages()}
    is_check = await store.note("check") is not None
    async for url in _known_urls(store, {*findings, *pages}):
        seen = await store.seen([prefix + url for prefix in _ROLES])
        roles = [prefix for prefix in _ROLES if prefix + url in seen]
        roles = [prefix for prefix in roles if prefix or url not in parked]
        records = findings.pop(url, [])
        if roles and url not in retried:
            job = Job(roles[0] + url, url, _ROLES[roles[0]], depth=1)
            has_links = url in pages and job.role is Role.PAGE
            yield await _entry_of_done(store, job, records, has_links=has_links, is_check=is_check)
        elif records:  # of a bad URL, or of a request whose record went when it was done
            kind, message, status = (records[-1][name] for name in ("kind", "message", "status"))
            refusal = Refusal(kind, message, status, None if http_url(url) else Outcome.GONE)
            job = Job(f"refusal {url}", url, refusal=refusal)
            if refusal.outcome is Outcome.CUT and http_url(url):  # a suspect link: never queued
                yield Entry(Job(url, url, depth=1), Outcome.CUT, message, records, is_final=False)
            else:
                yield Entry(job, refusal.outcome, message, records)


async def _known_urls(store: StateReader, others: set[str]) -> AsyncIterator[str]:
    async for target in store.targets():
        if target.startswith(HTTP) and "#" not in target:
            others.discard(target)
            async for url in _with_redirects(store, target):
                yield url
    for other in sorted(others):
        async for url in _with_redirects(store, other):
            yield url


async def _with_redirects(store: StateReader, url: str) -> AsyncIterator[str]:
    """A URL, the start URLs that redirect to it, and where it leads."""
    chain = [url, *await store.redirects_to(url)]
    for hop in chain:
        yield hop
        if (onward := await store.note(f"redirect {hop}")) and key_of(onward[1]) not in chain:
            chain.append(key_of(onward[1]))


async def _entry_of_done(
    store: StateReader, job: Job, records: Findings, *, has_links: bool, is_check: bool
) -> Entry:
    if problems := [record for record in records if record["kind"] not in (MARKUP, REDIRECT)]:
        problem = problems[-1]
        outcome = Outcome.of_problem(problem["kind"], problem["status"])
        sources = [page for page in await store.links_to(job.url) if host_of(page) == job.host]
        job.source = min(sources, default="")
        return Entry(job, outcome, problem["message"], records, is_final=outcome.is_final)
    if hop := await store.note(f"redirect {job.url}"):
        return Entry(job, Outcome.REDIRECT, f"{hop[0]} to {hop[1]}", records)
    if is_check:
        is_page = await store.note(f"anchors {job.url}") is not None
    else:  # nothing but its name tells a page without links from a file
        is_page = has_links or (job.role is Role.PAGE and not names_file(job.url))
    return Entry(job, Outcome.PAGE if is_page else Outcome.FILE, "", records)
