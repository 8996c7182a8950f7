"""From crawl state of formats 1 and 2 to today's.

The old requests, findings and sites are read, and committed as any batch is. They are left as they
were until one last step drops them all, so a migration that is killed is simply made again. The
journal and the link graph have not changed, and stay where they are.
"""

from __future__ import annotations

import json
import logging
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast
from urllib.parse import unquote

from scrapy_htmlq.ledger.findings import MARKUP, REDIRECT, UNVERIFIED, Finding
from scrapy_htmlq.ledger.job import Job, Role, digest, host_in
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.store.protocol import FORMAT, Batch, Entry, Offer, StateReader, Store
from scrapy_htmlq.ledger.store.redis_records import Digested
from scrapy_htmlq.ledger.store.sqlite import SqliteStore
from scrapy_htmlq.ledger.store.sqlite_journal import JOURNAL_TABLES
from scrapy_htmlq.ledger.store.sqlite_reader import SqliteReader
from scrapy_htmlq.ledger.tables import FINDINGS, SITES, STARTED, WAS_FORMAT_1
from scrapy_htmlq.web.urls import HTTP, http_url, key_of, names_file

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.store.redis import RedisStore

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 1000
_REMOTE = "On another site"  # the reason of a job that was parked until its host became a site
# In format 1, a job to try again was parked as "round N KEY", and queued as "round N KEY again".
_ROUND = re.compile(r"((?:round \d+ )+)(.*?)(?: again)*")
_ROLES = {"": Role.PAGE, "sitemap ": Role.SITEMAP, "probe ": Role.PROBE}

Record = dict[str, Any]
Row = TypeVar("Row")


class _Done(NamedTuple):
    """An entry of an old ledger."""

    entry: Entry
    findings: list[Record]
    is_seen: bool = True


async def migrate(store: Store) -> None:
    """Bring a crawl's state to today's format. This comes before any other use of a store."""
    if old := await _old_state(store):
        logger.info("Converting the crawl state from format %d to %d", old.format, FORMAT)
        if isinstance(old, _OldRedis):
            old.store.is_migrating = True
        await _copy(old, store)
        await old.finish()


async def open_for_reading(state: StateReader) -> StateReader:
    """The state itself, or in place of an old one a temporary copy. Close what is returned.

    The copy has the requests, findings and sites, but neither links nor notes.
    """
    result = state
    try:
        if old := await _old_state(state):
            result = copy = SqliteStore(None)
            await _copy(old, copy)
            if await _old_state(state):
                await state.close()
            else:  # a worker has migrated it meanwhile, and dropped what was being read
                result = state
                await copy.close()
    except BaseException:
        for each in {state, result}:
            await each.close()
        raise
    return result


async def _old_state(store: StateReader) -> _Old | None:
    if isinstance(store, SqliteReader):
        return await _OldSqlite.of(store)
    return await _OldRedis.of(cast("RedisStore", store))


async def _copy(old: _Old, new: Store) -> None:
    async for jobs in _chunks(old.due_jobs()):
        await new.commit(Batch(offers=list(map(Offer, jobs))))
    async for rows in _chunks(old.ledger() if old.format > 1 else _ledger_of_format_1(old)):
        await _copy_entries(old, new, rows)
    async for jobs in _chunks(old.parked()):
        remote = [job for job in jobs if not _ROUND.fullmatch(job.key)]
        noted = [Entry(job, Outcome.EXCLUDED, _REMOTE, is_final=False) for job in remote]
        await new.commit(Batch(noted=noted))
    async for findings in _chunks(old.findings()):
        await _copy_findings(new, [r for r in findings if old.format > 1 or _is_remark(r)])
    async for hosts in _chunks(old.sites()):
        sites = [host for host in hosts if not host.startswith("round ")]
        await new.commit(Batch(records={SITES.place(site): SITES.encode(site) for site in sites}))
    facts = {STARTED: (await new.counts())[Outcome.PAGE] > 0, WAS_FORMAT_1: old.format == 1}
    tables = [table for table, is_true in facts.items() if is_true]
    await new.commit(Batch(records={table.place(""): table.encode(True) for table in tables}))


async def _copy_entries(old: _Old, new: Store, rows: list[_Done]) -> None:
    """The first entry for a key holds, and a key that is due gets none."""
    batch, met = Batch(), set(await new.seen([row.entry.job.key for row in rows]))
    for entry, findings, is_seen in rows:
        is_excluded = entry.outcome is Outcome.EXCLUDED and entry.is_final
        is_parked = is_excluded and is_seen and entry.reason == _REMOTE
        if entry.job.key in met or is_parked:
            continue
        met.add(entry.job.key)
        if is_excluded and (link := await _link_behind(old.store, entry.job)):
            entry = replace(entry, job=link, is_final=False)
        (batch.settled if is_seen else batch.noted).append(entry)
        if findings:
            batch.records[FINDINGS.place(entry.job.key)] = _encoded(findings)
    await new.commit(batch)


async def _copy_findings(new: Store, records: list[Record]) -> None:
    """Those of final entries. One that says why a link is excluded must go when that is judged."""
    batch = Batch()
    for record in records:
        text = _encoded([record])
        key = f"earlier {digest(text)}"
        if record["kind"] == UNVERIFIED:
            lines = await new.seen(_link_keys(record["url"]))
            key = next((k for k, line in lines.items() if line.reason == record["message"]), key)
        batch.records[FINDINGS.place(key)] = text
    await new.commit(batch)


async def _link_behind(graph: StateReader, done: Job) -> Job | None:
    """The job of a link, from its key and URL. Other requests cannot be told from those."""
    for prefix, role in _ROLES.items():
        target = done.key.removeprefix(prefix)
        if done.key.startswith(prefix) and target.startswith(HTTP):
            pages = await graph.links_to(target)
            source = min(pages, key=lambda page: (host_in(page) != done.host, page), default="")
            return Job(done.key, done.url, role, depth=1, source=source)
    return None


def _link_keys(url: str) -> list[str]:
    """The keys that a link to a URL can have, also if its query was ignored."""
    targets = dict.fromkeys([key_of(url), key_of(url).partition("?")[0]])
    return [prefix + target for target in targets for prefix in _ROLES]


def _encoded(records: list[Record]) -> str:
    return FINDINGS.encode(list(map(Finding.from_dict, records)))


def _from_kept(text: str | bytes, is_seen: bool) -> _Done:
    record = json.loads(text)
    job = Job.from_data(*record["job"], **record["numbers"])
    outcome, reason, findings, is_stored = record["entry"]
    entry = Entry(job, Outcome(outcome), reason, is_final=False, is_stored=is_stored)
    return _Done(entry, findings, is_seen)


async def _chunks(rows: AsyncIterator[Row]) -> AsyncIterator[list[Row]]:
    chunk = []
    async for row in rows:
        chunk.append(row)
        if len(chunk) == _ROWS_AT_ONCE:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


# Format 1 knew only "done". Its outcomes are worked out from its links, redirects and findings.


async def _ledger_of_format_1(old: _Old) -> AsyncIterator[_Done]:
    rounds = [int(site.split()[1]) async for site in old.sites() if site.startswith("round ")]
    current = max(rounds, default=0)
    findings: dict[str, list[Record]] = defaultdict(list)
    async for record in old.findings():
        # One of an earlier round was tried again by a later run.
        if not _is_remark(record) and record.pop("round", current) >= current:
            findings[key_of(record["url"])].append(record)

    parked = set()
    async for job in old.parked():
        parked.add(key_of(job.url))
        if postponed := _ROUND.fullmatch(job.key):
            records = findings.pop(key_of(job.url), [])
            reason = records[-1]["message"] if records else ""
            failed = Entry(replace(job, key=postponed[2]), Outcome.FAILED, reason, is_final=False)
            yield _Done(failed, records)

    retried = {key_of(job.url) async for job in old.due_jobs() if _ROUND.fullmatch(job.key)}
    is_check = await old.note("check") is not None
    async for url, has_links in _known_urls(old, sorted(findings)):
        prefixes = [prefix for prefix in _ROLES if prefix or url not in parked]
        seen = await old.seen([prefix + url for prefix in prefixes])
        records = findings.pop(url, [])
        if seen and url not in retried:
            job = Job(seen[0], url, _ROLES[seen[0].removesuffix(url)], depth=1)
            entry = await _entry_of(old, job, records, has_links=has_links, is_check=is_check)
            yield _Done(entry, records)
        elif records:  # of a bad URL, or of a request whose record went when it was done
            yield _Done(_entry_without_job(url, records[-1]), records)


def _is_remark(record: Record) -> bool:
    """Whether a finding of format 1 is final, and leaves its URL's outcome as it is."""
    return record["kind"] in (MARKUP, REDIRECT) and "round" not in record


async def _known_urls(old: _Old, with_findings: list[str]) -> AsyncIterator[tuple[str, bool]]:
    """Each at least once. The first time says truly whether it has links."""

    async def named() -> AsyncIterator[str]:
        async for target in old.store.targets():
            if target.startswith(HTTP) and "#" not in target:
                yield target
        async for page in old.pages():
            yield key_of(page)
        for url in with_findings:
            yield url

    async for page in old.pages():
        yield key_of(page), True
    async for url in named():
        chain = [url, *await old.store.redirects_to(url)]  # nothing links to a start URL
        for hop in chain:
            yield hop, False
            if (onward := await old.note(f"redirect {hop}")) and key_of(onward[1]) not in chain:
                chain.append(key_of(onward[1]))


async def _entry_of(
    old: _Old, job: Job, records: list[Record], *, has_links: bool, is_check: bool
) -> Entry:
    if problems := [record for record in records if record["kind"] not in (MARKUP, REDIRECT)]:
        outcome = Outcome.of_problem(problems[-1]["kind"], problems[-1]["status"])
        link = await _link_behind(old.store, job) or job
        return Entry(link, outcome, problems[-1]["message"], is_final=outcome.is_final)
    if hop := await old.note(f"redirect {job.url}"):
        return Entry(job, Outcome.REDIRECT, f"{hop[0]} to {hop[1]}")
    if is_check:
        is_page = await old.note(f"anchors {job.url}") is not None
    else:  # nothing but its name tells a page without links from a file
        is_page = job.role is Role.PAGE and (has_links or not names_file(job.url))
    return Entry(job, Outcome.PAGE if is_page else Outcome.FILE)


def _entry_without_job(url: str, record: Record) -> Entry:
    kind, message, status = record["kind"], record["message"], record["status"]
    refusal = Refusal(kind, message, status, None if http_url(url) else Outcome.GONE)
    if refusal.outcome is Outcome.CUT:  # a suspect link, which was never queued
        return Entry(Job(url, url, depth=1), Outcome.CUT, message, is_final=False)
    return Entry(Job(f"refusal {url}", url, refusal=refusal), refusal.outcome, message)


class _OldSqlite:
    """The old tables of a file. Opening it for writing has put empty new ones beside them."""

    def __init__(self, store: SqliteReader, found: int, findings: str) -> None:
        self.store, self.format, self._findings = store, found, findings

    @classmethod
    async def of(cls, store: SqliteReader) -> _OldSqlite | None:
        [(found,)] = store.rows("PRAGMA user_version")
        if store.rows("SELECT 1 FROM sqlite_master WHERE name = 'findings_1'"):
            return cls(store, 1, "findings_1")  # its migration to format 2 was killed
        return cls(store, found, "findings") if found < FORMAT else None

    def due_jobs(self) -> AsyncIterator[Job]:
        return self._jobs("state < 2")

    def parked(self) -> AsyncIterator[Job]:
        return self._jobs("state = 2")

    async def ledger(self) -> AsyncIterator[_Done]:
        for key, url, outcome, reason, kept, is_seen in self.store.stream(
            "SELECT urls.url, coalesce(ledger.url, urls.url), outcome, reason, kept, seen"
            " FROM ledger JOIN urls USING (id) ORDER BY id"
        ):
            entry = Entry(Job(key, url), Outcome(outcome), json.loads(reason) if reason else "")
            yield _from_kept(kept, is_seen) if kept else _Done(entry, [], is_seen)

    async def findings(self) -> AsyncIterator[Record]:
        for (record,) in self.store.stream(f"SELECT record FROM {self._findings} ORDER BY id"):
            yield json.loads(record)

    async def sites(self) -> AsyncIterator[str]:
        for (host,) in self.store.stream("SELECT host FROM sites"):
            yield host

    async def pages(self) -> AsyncIterator[str]:
        for (url,) in self.store.stream(
            "SELECT url FROM urls WHERE id IN (SELECT page FROM links)"
        ):
            yield url

    async def seen(self, keys: list[str]) -> list[str]:
        query = "SELECT 1 FROM urls WHERE url = ? AND seen"
        return [key for key in keys if self.store.rows(query, key)]

    async def note(self, key: str) -> Any:
        rows = self.store.rows("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    async def finish(self) -> None:
        assert isinstance(self.store, SqliteStore)
        has_journal = self.store.rows("SELECT 1 FROM sqlite_master WHERE name = 'items'")
        dropped = "urls jobs ledger findings findings_1 sites notes totals".split()
        self.store.alter(f"""
            INSERT OR IGNORE INTO requests (key, state, is_seen, host)
                SELECT url, 'hidden', 1, '' FROM urls WHERE seen;
            INSERT OR IGNORE INTO records (shelf, key, value)
                SELECT 'notes', key, value FROM notes WHERE value != 'null';
            CREATE TABLE linked (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE);
            INSERT INTO linked SELECT id, url FROM urls
                WHERE id IN (SELECT page FROM links UNION SELECT target FROM links);
            {"".join(f"DROP TABLE IF EXISTS {table};" for table in dropped)}
            ALTER TABLE linked RENAME TO urls;
            {"" if has_journal else JOURNAL_TABLES}
            PRAGMA user_version = {FORMAT};
        """)

    async def _jobs(self, condition: str) -> AsyncIterator[Job]:
        for key, url, data, priority, rank in self.store.stream(
            "SELECT urls.url, jobs.url, data, priority, rank FROM jobs JOIN urls USING (id)"
            f" WHERE {condition} ORDER BY turn"
        ):
            yield Job.from_data(key, url, json.loads(data), priority=priority, rank=rank)


class _OldRedis:
    """The old keys of a crawl. `join.lua` has shut earlier releases out before any is changed.

    Workers that start together all make the same commits, until the first of them finishes.
    """

    def __init__(self, store: RedisStore, found: int, findings: str) -> None:
        self.store, self.format, self._findings = store, found, findings

    @classmethod
    async def of(cls, store: RedisStore) -> _OldRedis | None:
        fields = "format", "migrating", "upgrading"
        found, migrating, upgrading = await store.read("HMGET", None, *fields)
        if upgrading:  # its migration to format 2 was killed
            return cls(store, 1, "findings-1")
        found = int(migrating or found)
        return cls(store, found, "findings") if found < FORMAT else None

    async def due_jobs(self) -> AsyncIterator[Job]:
        read = self.store.read
        for queue in sorted(map(bytes.decode, await read("SMEMBERS", "queues"))):
            first = "-"
            while rows := await read(
                "XRANGE", f"queue:{queue}", first, "+", "COUNT", _ROWS_AT_ONCE
            ):
                ids = [f"{entry.decode()} {queue}" for entry, _ in rows]
                deaths = await self.store.fields("deaths", ids)
                for (_, (_, rank, _, record)), count in zip(rows, deaths, strict=True):
                    yield _redis_job(queue.partition(":")[0], rank, record, int(count or 0))
                first = f"({rows[-1][0].decode()}"

    async def parked(self) -> AsyncIterator[Job]:
        for key in await self.store.keys("parked:*"):
            async for row in self._list(key):
                priority, rank, _ = row.split(b" ", 2)  # since format 2, a digest follows
                yield _redis_job(priority, rank, row[row.index(b"[") :])

    async def ledger(self) -> AsyncIterator[_Done]:
        async for rows in _chunks(self.store.hash_items("ledger")):
            names = [name.decode() for name, _ in rows]
            kept = await self.store.fields("kept", names)
            seen = await self.store.read("SMISMEMBER", "seen", *names)
            for name, (_, row), whole, is_seen in zip(names, rows, kept, seen, strict=True):
                yield _from_kept(whole, is_seen) if whole else _redis_line(name, row, is_seen)

    async def findings(self) -> AsyncIterator[Record]:
        async for row in self._list(self._findings):
            yield json.loads(row)

    async def sites(self) -> AsyncIterator[str]:
        async for row in self._list("site-list"):
            yield unquote(row)

    async def pages(self) -> AsyncIterator[str]:
        async for _, row in self.store.hash_items("sources"):
            yield json.loads(row)

    async def seen(self, keys: list[str]) -> list[str]:
        answers = await self.store.read("SMISMEMBER", "seen", *map(digest, keys))
        return [key for key, is_seen in zip(keys, answers, strict=True) if is_seen]

    async def note(self, key: str) -> Any:
        return json.loads(await self.store.read("HGET", "notes", digest(key)) or "null")

    async def finish(self) -> None:
        store, cursor = self.store, None
        while cursor != b"0":
            cursor, found = await store.read(
                "SSCAN", "seen", int(cursor or 0), "COUNT", _ROWS_AT_ONCE
            )
            names = [Digested(name.decode()) for name in found]
            rows = zip(names, await store.fields("requests", names), strict=True)
            await store.commit(Batch(hidden=[name for name, row in rows if not row]))
        async for notes in _chunks(store.hash_items("notes")):
            batch = Batch()
            for name, value in notes:
                batch.records["notes", Digested(name.decode())] = value.decode()
            await store.commit(batch)
        await store.call("migrated", await store.keys("parked:*"))
        store.is_migrating = False

    async def _list(self, key: str) -> AsyncIterator[bytes]:
        async for rows in self.store.list_rows(key):
            for row in rows:
                yield row


def _redis_job(priority: str | bytes, rank: bytes, record: bytes, deaths: int = 0) -> Job:
    key, url, data = json.loads(record)
    numbers = {"priority": int(priority), "rank": int(rank), "deaths": deaths}
    return Job.from_data(url if key is None else key, url, data, **numbers)


def _redis_line(name: str, row: bytes, is_seen: bool) -> _Done:
    """A final entry. Of its key Redis has only the digest, by which a link's can be told."""
    outcome, _, record = row.partition(b" ")
    url, reason = json.loads(record)
    unknown = Digested(name) if is_seen else key_of(url)  # nothing depends on an unseen one's
    key = next((key for key in _link_keys(url) if digest(key) == name), unknown)
    return _Done(Entry(Job(key, url), Outcome(outcome.decode()), reason), [], is_seen)


_Old = _OldSqlite | _OldRedis
