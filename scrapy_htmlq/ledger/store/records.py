"""The JSON in which both stores keep the ledger's entries."""

from __future__ import annotations

import json

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store.protocol import Entry

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def dump_kept(entry: Entry) -> str:
    """An entry that is not final, whole."""
    job = entry.job
    return to_json(
        {
            "job": [job.key, job.url, job.data()],
            "numbers": {"priority": job.priority, "rank": job.rank, "deaths": job.deaths},
            "entry": [entry.outcome, entry.reason, entry.findings, entry.is_stored],
        }
    )


def load_kept(text: str | bytes) -> Entry:
    record = json.loads(text)
    job = Job.from_data(*record["job"], **record["numbers"])
    outcome, reason, findings, is_stored = record["entry"]
    return Entry(job, Outcome(outcome), reason, findings, is_final=False, is_stored=is_stored)
