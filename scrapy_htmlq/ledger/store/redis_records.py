"""Batches and jobs as the Lua scripts take and give them.

Text goes as JSON within JSON, which Lua stores without reading.
"""

from __future__ import annotations

import json
import math
from base64 import urlsafe_b64encode
from hashlib import blake2b
from typing import Any
from urllib.parse import quote

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.protocol import Batch, Entry, Offer
from scrapy_htmlq.ledger.store.records import dump_kept, to_json


def payload(batch: Batch, additions: list[dict[str, Any]]) -> dict[str, Any]:
    """What commit.lua takes."""
    return {
        "holds": {word(host): round(seconds * 1e6) for host, seconds in batch.holds.items()},
        "sites": list(map(word, batch.sites)),
        "additions": additions,
        "settled": [(*_claimed(entry.job), _entry(entry)) for entry in batch.settled],
        "dropped": list(map(_claimed, batch.dropped)),
        "offers": list(map(_offer, batch.offers)),
        "outranked": list(map(digest, batch.outranked)),
        "noted": [(digest(entry.job.key), _entry(entry)) for entry in batch.noted],
        "erased": list(map(digest, batch.erased)),
        "links": [
            (to_json(page), [(digest(t), to_json(t), to_json(at)) for t, at in links.items()])
            for page, links in batch.links.items()
            if links
        ],
        "redirects": [(digest(to), to_json(source)) for source, to in batch.redirects.items()],
        "notes": {digest(key): to_json(value) for key, value in batch.notes.items()},
    }


def queued_job(job_id: bytes, rank: bytes, record: bytes, deaths: bytes | int = 0) -> Job:
    priority = job_id.partition(b" ")[2].partition(b":")[0]
    job = stored_job(priority, rank, record)
    job.id, job.deaths = job_id.decode(), int(deaths)
    return job


def stored_job(priority: bytes, rank: bytes, record: bytes) -> Job:
    key, url, data = json.loads(record)
    key = url if key is None else key
    return Job.from_data(key, url, data, priority=int(priority), rank=int(rank))


def digest(text: str) -> str:
    """120 bits: no two URLs share one, and the text fits one of Redis's 24-byte blocks."""
    return urlsafe_b64encode(
        blake2b(text.encode(errors="surrogatepass"), digest_size=15).digest()
    ).decode()


def word(host: str) -> str:
    """As part of a key that a shell can pass on."""
    return quote(host, safe=":", errors="surrogatepass")


def _claimed(job: Job) -> tuple[str, int | str, int]:
    return digest(job.key), job.id or "", job.deaths


def _entry(entry: Entry) -> tuple[Any, ...]:
    line = to_json([entry.job.url, entry.reason])
    if not entry.is_final:
        return entry.outcome, line, dump_kept(entry), []
    findings = [(digest(record), record) for record in map(to_json, entry.findings)]
    return entry.outcome, line, "", findings


def _offer(offer: Offer) -> dict[str, Any]:
    job = offer.job
    excluded = Entry(job, Outcome.EXCLUDED, offer.parked_reason)
    optional = {
        "rank": job.rank,
        "family": offer.family and digest(offer.family),
        "lifts_below": offer.lifts_below > -math.inf and str(offer.lifts_below),
        "reopens": offer.reopens,
        "link": offer.link and digest(offer.link),
        "replaces_link": offer.replaces_link,
        "is_parked": offer.is_parked,
        "parked_entry": offer.parked_reason and _entry(excluded),
        "is_counted": offer.is_counted,
    }
    return {
        "digest": digest(job.key),
        "host": word(job.host),
        "priority": str(int(job.priority)),
        "record": to_json([None if job.key == job.url else job.key, job.url, job.data()]),
    } | {name: value for name, value in optional.items() if value}
