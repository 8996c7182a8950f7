"""What a store holds once a sample of an old format is migrated."""

import asyncio
import json
import sqlite3
from collections import Counter
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import wraps
from itertools import count

import pytest

from scrapy_htmlq.ledger.job import Job, Role, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import (
    Batch,
    Entry,
    Offer,
    SqliteStore,
    StateError,
    Wanted,
    migration,
)
from scrapy_htmlq.ledger.store.journal import pages_of
from scrapy_htmlq.ledger.store.migration import migrate, open_for_reading
from scrapy_htmlq.ledger.store.redis import RedisStore
from scrapy_htmlq.ledger.store.sqlite_reader import SqliteReader
from scrapy_htmlq.ledger.tables import FINDINGS, SITES, SPIDER, STARTED, WAS_FORMAT_1
from tests.ledger.old_state import restore_folder, restore_redis
from tests.support.redis import RedisServer

ORIGIN, REMOTE = "http://old.test", "http://remote.test/"
COMMON = {
    **dict.fromkeys(["/home", "/leaf", "/1", "/2"], ("page",)),
    **dict.fromkeys(["/", "/moved"], ("redirect",)),
    **dict.fromkeys(["/gone", "http://[bad"], ("gone",)),
    "/doc.pdf": ("file",),
    "/broken": ("failed",),
    "/stop": ("cut",),
    REMOTE: ("excluded",),
}
CRAWL = COMMON | {"/raises": ("failed",), "/sitemap.xml": ("failed",), "/api": ("due",)}
LEDGERS = {
    "format-1": CRAWL,
    "format-2": {
        **CRAWL,
        **dict.fromkeys(["/price", "/data", "/lambda"], ("page",)),
        **dict.fromkeys(["/denied?utm_source=a", "/private"], ("excluded",)),
        "/stock": ("failed",),
    },
    "format-2-check": {
        **COMMON,
        **dict.fromkeys(["/raises", "/denied?utm_source=a"], ("page",)),
        "/private": ("excluded",),
        REMOTE: ("gone", "excluded"),  # its probe, and the link itself
    },
}


def in_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("server"), appendonly="no") as server:
        yield server


class InFolder:
    def __init__(self, name, folder):
        self.folder = restore_folder(name, folder)
        self.file = self.folder / "htmlq.sqlite3"

    def open(self, is_writing=True):
        return SqliteStore(self.folder) if is_writing else SqliteReader(self.folder)

    def raw(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


class InRedis:
    def __init__(self, name, folder, server):
        self.server, self.name = server, restore_redis(name, folder, server.client)
        self.crawl = f"htmlq:{self.name}:crawl"
        self.prefix = f"htmlq:{self.name}:{server.client.hget(self.crawl, 'id').decode()}:"

    def open(self, is_writing=True):
        return RedisStore(self.server.url, self.name, lease=60, timeout=5, is_writing=is_writing)

    def raw(self):
        return self.server.client.info()["rdb_changes_since_last_save"]


@pytest.fixture(params=["folder", "redis"])
def sample(request, tmp_path):
    def restore(name):
        (folder := tmp_path / str(next(numbers))).mkdir()
        return InRedis(name, folder, server) if server else InFolder(name, folder)

    numbers, server = count(), request.param == "redis" and request.getfixturevalue("server")
    return restore


@asynccontextmanager
async def migrated(old):
    store = old.open()
    try:
        await migrate(store)
        yield store
    finally:
        await store.close()


async def ledger(state):
    lines = [line[:2] for outcome in Outcome async for line in state.lines(outcome)]
    lines += [(job.url, Outcome.DUE) async for job in state.due_jobs()]
    assert await state.counts() == Counter(outcome for _, outcome in lines)
    return {url.removeprefix(ORIGIN): tuple(o for u, o in lines if u == url) for url, _ in lines}


async def record(store, table, key=""):
    shelf, key = table.place(key)
    return table.decode(*await store.records(shelf, [key]))


async def contents(store):
    return (
        await ledger(store),
        {entry.job.key: entry async for entry in store.kept()},
        [replace(job, id=None) async for job in store.due_jobs()],
        [sorted([v async for v in store.shelf(name)]) for name in ("notes", "news", "findings")],
    )


@pytest.mark.parametrize("name", LEDGERS)
@in_loop
async def test_reading_changes_nothing_and_migrating_gives_the_same_ledger(sample, name):
    old = sample(name)
    before = old.raw()
    copy = await open_for_reading(old.open(is_writing=False))
    assert await ledger(copy) == LEDGERS[name]
    await copy.close()
    assert old.raw() == before
    for _ in range(2):
        async with migrated(old) as store:
            assert await ledger(store) == LEDGERS[name]
            claim = await store.claim(Wanted())
            assert list(map(SITES.decode, claim.news)) == ["old.test"]
            assert claim.entries.total() + claim.unfinished == (await store.counts()).total()
            facts = [await record(store, table) for table in (STARTED, SPIDER, WAS_FORMAT_1)]
            assert facts == [True, None, name == "format-1" or None]
    current = old.open(is_writing=False)
    assert await open_for_reading(current) is current
    await current.close()


@pytest.mark.parametrize("name", ["format-1", "format-2"])
@in_loop
async def test_the_work_goes_on_where_it_stopped(sample, name):
    async with migrated(sample(name)) as store:
        kept = [entry async for entry in store.kept()]
        unfinished = {"failed", "cut", "excluded"}
        assert {entry.job.url.removeprefix(ORIGIN) for entry in kept} == {
            url for url, (outcome,) in LEDGERS[name].items() if outcome in unfinished
        }
        done = [Offer(Job(ORIGIN + path, ORIGIN + path)) for path in ("/home", "/gone", "/")]
        again = [Offer(entry.job, reopens=entry.outcome) for entry in kept]
        assert await store.commit(Batch(offers=[*done, *again])) == done
        jobs = {
            job.url.removeprefix(ORIGIN): job for job in (await store.claim(Wanted(9, 99))).jobs
        }
        assert (len(jobs), [entry async for entry in store.kept()]) == (len(kept) + 1, [])
        assert (jobs["/api"].role, jobs["/api"].depth) == (Role.CALLBACK, 3)
        assert jobs["/api"].request["class"] == "scrapy.http.request:Request"
        assert jobs["/sitemap.xml"].role is Role.SITEMAP
        assert {jobs[url].source for url in ("/broken", REMOTE)} == {f"{ORIGIN}/home"}
        (finding,) = await record(store, FINDINGS, f"{ORIGIN}/broken")
        assert finding.status == 500

        assert await store.links_to(f"{ORIGIN}/gone") == {f"{ORIGIN}/home": [(4, "to /gone")]}
        assert await store.redirects_to(f"{ORIGIN}/leaf") == [f"{ORIGIN}/moved"]
        notes = await store.records("notes", [f"redirect {ORIGIN}/moved"])
        assert notes == [f'[302,"{ORIGIN}/leaf"]']
        await store.commit(Batch(links={"new page": {"new target": [(1, "")]}}))
        assert await store.links_to("new target") == {"new page": [(1, "")]}
        assert await store.journal.provisional(["other"]) == {}


@in_loop
async def test_format_2_keeps_its_journal_and_the_keys_of_its_requests(sample):
    async with migrated(sample("format-2")) as store:
        journal = store.journal
        extent = await journal.extent(with_orphans=True)
        items = {at: text async for page in pages_of(journal, extent) for at, text in page.items()}
        (positions,) = (await journal.provisional([f"{ORIGIN}/raises"])).values()
        assert (len(items), f'"page":"{ORIGIN}/raises"' in items[positions[0]]) == (15, True)
        (file,) = (await journal.lock_feeds()).values()
        assert file["uri"].endswith("items.jsonl")

        call = f"<lambda> GET cae66941d9efbd404e4d88758ea67670 {ORIGIN}/lambda"
        seen = await store.seen([call, f"{ORIGIN}/data", REMOTE, f"{ORIGIN}/denied"])
        outcomes = {key: line.outcome for key, line in seen.items()}
        assert outcomes == {call: "page", f"{ORIGIN}/data": "excluded"}  # that link is hidden
        jobs = {entry.job.key: entry.job async for entry in store.kept()}
        for path in ("/denied", "/private"):
            assert jobs[ORIGIN + path].source == f"{ORIGIN}/leaf"
        (witness,) = await store.records("notes", ["witness old.test"])
        assert json.loads(witness)[0] == f"{ORIGIN}/home"


@in_loop
async def test_a_check_keeps_each_finding_once_and_a_retry_can_replace_its_own(sample):
    async with migrated(sample("format-2-check")) as store:
        findings = [f async for text in store.shelf("findings") for f in FINDINGS.decode(text)]
        assert len(set(findings)) == len(findings)
        assert {"markup", "redirect", "broken-link"} < {finding.kind for finding in findings}
        problems = {f.url for f in findings if f.kind not in ("markup", "redirect")}
        retried = {ORIGIN + path for path in ("/broken", "/stop", "/private")}
        assert problems == {*retried, f"{ORIGIN}/gone", "http://[bad", REMOTE}
        for url in retried:
            assert [finding.url for finding in await record(store, FINDINGS, url)] == [url]


class Killed(Exception):
    pass


def before_commit(store, number, act):
    async def commit(batch):
        if next(numbers) == number:
            await act()
        return await original(batch)

    numbers, original, store.commit = count(), store.commit, commit


@pytest.mark.parametrize("name", ["format-1", "format-2"])
@in_loop
async def test_a_migration_that_is_killed_anywhere_is_made_again(sample, name, monkeypatch):
    async def kill():
        raise Killed

    async with migrated(sample(name)) as store:
        whole = await contents(store)
    monkeypatch.setattr(migration, "_ROWS_AT_ONCE", 9)
    for number in count():
        old = sample(name)
        before_commit(store := old.open(), number, kill)
        try:
            await migrate(store)
            break
        except Killed:
            pass
        finally:
            await store.close()
        copy = await open_for_reading(old.open(is_writing=False))
        assert await ledger(copy) == LEDGERS[name]
        await copy.close()
        async with migrated(old) as store:
            assert await contents(store) == whole
    assert number > 5


@pytest.mark.parametrize("number", range(5))
@in_loop
async def test_a_slow_worker_undoes_nothing_that_a_fast_one_did_since(server, tmp_path, number):
    async def overtake():
        async with migrated(old) as fast:
            again = [Offer(entry.job, reopens=entry.outcome) async for entry in fast.kept()]
            await fast.commit(Batch(offers=again))
            jobs = (await fast.claim(Wanted(9, 99))).jobs
            gone = dict.fromkeys(FINDINGS.place(job.key) for job in jobs)
            await fast.commit(Batch(settled=[Entry(j, Outcome.PAGE) for j in jobs], records=gone))
            expected.append(await contents(fast))

    old, expected = InRedis("format-2", tmp_path, server), []
    before_commit(slow := old.open(), number, overtake)
    await migrate(slow)
    assert [await contents(slow)] == expected
    await slow.commit(Batch(offers=[Offer(Job("new", ORIGIN))]))
    assert [job.key for job in (await slow.claim(Wanted(9, 9))).jobs] == ["new"]
    await slow.close()


@pytest.mark.parametrize("name", ["format-1", "format-2"])
@in_loop
async def test_redis_waits_for_the_lease_of_an_earlier_release_and_keeps_no_old_key(
    server, tmp_path, name
):
    old, client = InRedis(name, tmp_path, server), server.client
    client.zadd(f"{old.prefix}workers", {"old-worker": 2**53})
    before = old.raw()
    with pytest.raises(StateError, match="An earlier release of scrapy_htmlq is working on"):
        async with migrated(old):
            pass
    assert old.raw() == before

    client.zadd(f"{old.prefix}workers", {"old-worker": 1})
    ((entry, _),) = client.xrange(f"{old.prefix}queue:0:old.test")
    client.hset(f"{old.prefix}deaths", entry + b" 0:old.test", 2)
    async with migrated(old) as store:
        assert [job.deaths for job in (await store.claim(Wanted(9, 9))).jobs] == [2]
    assert int(client.hget(old.crawl, "commits:old-worker")) < 0
    kinds = {key.decode().split(":")[3] for key in client.keys(f"{old.prefix}*")}
    assert kinds <= {
        *"requests totals host-totals kept-entries jobs levels turns records news-times".split(),
        *"families links sources targets redirects".split(),
        *"items item-lists provisional-items files file-times".split(),
    }


@in_loop
async def test_a_folder_that_an_earlier_release_holds_is_refused(tmp_path):
    old = InFolder("format-2", tmp_path)
    with closing(sqlite3.connect(old.folder / "htmlq.lock")) as holder:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        before = old.file.read_bytes()
        with pytest.raises(StateError, match="in use by another process"):
            old.open()
    assert old.file.read_bytes() == before


@in_loop
async def test_state_that_was_killed_between_formats_1_and_2_opens(sample):
    old = sample("format-1")
    if isinstance(old, InFolder):
        with closing(sqlite3.connect(old.file)) as database:
            database.executescript(
                "ALTER TABLE findings RENAME TO findings_1; PRAGMA user_version = 2"
            )
    else:
        client, parked = old.server.client, f"{old.prefix}parked:remote.test"
        client.rename(f"{old.prefix}findings", f"{old.prefix}findings-1")
        client.hset(old.crawl, mapping={"format": 2, "upgrading": 1})
        row = client.lindex(parked, 0).decode()
        client.lset(parked, 0, row.replace("[", f"{digest(REMOTE)} [", 1))
    for _ in range(2):
        async with migrated(old) as store:
            assert await ledger(store) == LEDGERS["format-1"]
