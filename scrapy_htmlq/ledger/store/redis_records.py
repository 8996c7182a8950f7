"""Batches and jobs as the Lua scripts take and give them.

Text goes as JSON within JSON, which Lua stores without reading.
"""

from __future__ import annotations

import json
import math
from typing import Any
from urllib.parse import quote

from scrapy_htmlq.ledger.job import Job, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.protocol import Batch, Entry, Line, Offer, to_json

_WITHOUT_ENTRY = {"queued": Outcome.DUE, "held": Outcome.DUE, "hidden": Outcome.EXCLUDED}


class Digested(str):
    """Stands for a key of which only this digest is known."""


def name_of(key: str) -> str:
    return key if isinstance(key, Digested) else digest(key)


def payload(batch: Batch, additions: list[dict[str, Any]]) -> dict[str, Any]:
    """What commit.lua takes."""
    return {
        "holds": {word(host): round(seconds * 1e6) for host, seconds in batch.holds.items()},
        "additions": additions,
        "settled": [_entry(entry, "seen") for entry in batch.settled],
        "returned": list(map(_job, batch.returned)),
        "offers": list(map(_offer, batch.offers)),
        "hidden": list(map(name_of, batch.hidden)),
        "noted": [_entry(entry, "noted") for entry in batch.noted],
        "erased": list(map(digest, batch.erased)),
        "unlinked": list(map(digest, batch.unlinked)),
        "links": [
            (to_json(page), [(digest(t), to_json(t), to_json(at)) for t, at in links.items()])
            for page, links in batch.links.items()
            if links
        ],
        "redirects": [(digest(to), to_json(source)) for source, to in batch.redirects.items()],
        "records": [
            (shelf, name_of(key), value or "") for (shelf, key), value in batch.records.items()
        ],
    }


def job_of(row: bytes) -> Job:
    """From "HOST PRIORITY RANK DIGEST TICKET DEATHS RECORD"."""
    host, priority, rank, name, _, deaths, record = row.decode().split(" ", 6)
    for short, long in _abbreviations(host):
        record = record.replace(short, long)
    key, url, data = json.loads(record)
    numbers = {"priority": int(priority), "rank": int(rank), "deaths": int(deaths)}
    return Job.from_data(url if key is None else key, url, data, id=name, **numbers)


def line_of(name: str, row: bytes) -> tuple[Line, bool]:
    """From a value of the hash `requests`; and whether its key is seen."""
    state, _, rest = row.decode().split(" ", 2)
    if state in _WITHOUT_ENTRY:
        return Line("", _WITHOUT_ENTRY[state], digest=name), True
    kind, _, record = rest.partition(" ")
    url, reason, parent = json.loads(record)
    return Line(url, Outcome(state), reason, name, parent), kind == "seen"


def word(host: str) -> str:
    """As part of a key that a shell can pass on."""
    return quote(host, safe=":", errors="surrogatepass")


def _entry(entry: Entry, kind: str) -> dict[str, Any]:
    job = entry.job
    record = to_json([job.url, entry.reason, job.parent])
    return {
        "digest": name_of(job.key),
        "is_claimed": job.id is not None,
        "row": f"{entry.outcome} {word(job.host)} {kind} {record}",
        "kept": entry.to_kept() or False,
    }


def _job(job: Job) -> dict[str, Any]:
    host = word(job.host)
    record = to_json([None if job.key == job.url else job.key, job.url, job.data()])
    for short, long in _abbreviations(host):
        record = record.replace(long, short)
    return {
        "digest": digest(job.key),
        "host": host,
        "priority": str(int(job.priority)),
        "rank": job.rank,
        "deaths": job.deaths,
        "record": record,
    }


def _abbreviations(host: str) -> list[tuple[str, str]]:
    """For what nearly every queued job repeats. JSON has no control characters of its own."""
    return [("\x01", f"://{host}/"), ("\x02", '"call":{"headers":{"Referer":"')]


def _offer(offer: Offer) -> dict[str, Any]:
    optional = {
        "variants": offer.variants and digest(offer.variants),
        "lifts_below": offer.lifts_below > -math.inf and str(offer.lifts_below),
        "reopens": offer.reopens,
        "link": offer.link and digest(offer.link),
        "replaces_link": offer.replaces_link,
    }
    return _job(offer.job) | {name: value for name, value in optional.items() if value}
