"""What every Store does. To test another, add its opener to OPENERS."""

import asyncio
import random
import sqlite3
from contextlib import closing, contextmanager

import pytest

from scrapy_htmlq.spiders.queue.store import Batch, Job, SqliteStore, StateError
from scrapy_htmlq.spiders.queue.store.redis import RedisStore
from tests.support.redis import RedisServer


@contextmanager
def sqlite(folder):
    """Gives a function that opens one and the same crawl, each time as a new worker."""
    yield lambda: SqliteStore(folder)


@contextmanager
def redis(folder):
    with RedisServer(folder) as server:
        yield lambda: RedisStore(server.url, "test", lease=30, timeout=5)


OPENERS = [sqlite, redis]


@pytest.fixture(params=OPENERS)
def run(request, tmp_path):
    """Runs coroutine functions in turn, each with a newly opened store of one crawl."""

    async def use(step, store):
        try:
            await step(store)
        finally:
            await store.close()

    with request.param(tmp_path) as open_store:
        yield lambda *steps: [asyncio.run(use(step, open_store())) for step in steps]


def job(key, host="a", **fields):
    return Job(key, f"http://{host}/{key}", host, **fields)


async def keys(store, hosts=9, per_host=99, skip=()):
    return [job.key for job in (await store.claim(hosts, per_host, skip)).jobs]


def test_a_key_is_queued_once_ever(run):
    async def first(store):
        await store.commit(Batch(jobs=[job("1", data={"depth": 2}), job("1")], seen=["2"]))
        (claimed,) = (await store.claim(9, 9)).jobs
        assert (claimed.key, claimed.url, claimed.data) == ("1", "http://a/1", {"depth": 2})
        for _ in range(2):
            await store.commit(Batch(done=[claimed], jobs=[job("3")]))
        assert (await store.claim(0, 0)).unfinished == 1

    async def second(store):
        await store.commit(Batch(jobs=[job("1"), job("2"), job("4")], links={"p": {"5": []}}))
        assert await keys(store) == ["3", "4"]
        assert await store.seen(["1", "2", "4", "5"]) == {"1", "2", "4"}

    run(first, second)


def test_claimed_jobs_count_until_done_and_come_back_after_a_close(run):
    async def first(store):
        await store.commit(Batch(jobs=[job("1"), job("2")]))
        claim = await store.claim(9, 9)
        assert await keys(store) == []
        await store.commit(Batch(done=claim.jobs[:1], pages=1))

    async def second(store):
        claim = await store.claim(9, 9)
        assert ([job.key for job in claim.jobs], claim.unfinished, claim.pages) == (["2"], 1, 1)

    run(first, second)


def test_order_is_by_priority_then_age_and_hosts_take_turns(run):
    async def step(store):
        await store.commit(Batch(jobs=[job("1"), job("2", priority=5), job("3"), job("4")]))
        assert await keys(store, per_host=2) == ["2", "1"]
        await store.commit(Batch(jobs=[job("5", "b"), job("6", "b"), job("7", "c")]))
        turns = [await keys(store, 1, 1, {"c"}) for _ in range(2)]
        assert sorted(turns) == [["3"], ["5"]]

    run(step)


def test_a_held_host_waits_alone(run):
    async def first(store):
        jobs = [job("1"), job("2", "b"), job("3", "c")]
        await store.commit(Batch(jobs=jobs, holds={"a": 0.3, "c": 600}))
        await store.commit(Batch(holds={"c": 0.01}))  # a hold is never shortened
        claim = await store.claim(9, 9)
        assert [job.key for job in claim.jobs] == ["2"]
        assert 0 < claim.ask_again <= 0.3
        await asyncio.sleep(0.31)
        assert await keys(store) == ["1"]

    async def second(store):
        assert sorted(await keys(store)) == ["1", "2"]

    run(first, second)


def test_parked_jobs_wait_for_their_host_to_become_a_site(run):
    async def first(store):
        await store.commit(Batch(jobs=[job("1", parked=True), job("2", "b", parked=True)]))
        claim = await store.claim(9, 9)
        assert (claim.jobs, claim.unfinished) == ([], 0)

    async def second(store):
        await store.commit(Batch(sites=["a"]))
        await store.commit(Batch(jobs=[job("3", parked=True)]))
        claim = await store.claim(9, 9)
        assert ([job.key for job in claim.jobs], claim.sites) == (["1", "3"], ["a"])
        assert (await store.claim(9, 9)).sites == []

    async def third(store):
        assert (await store.claim(0, 0)).sites == ["a"]

    run(first, second, third)


def test_a_family_counts_new_jobs_only(run):
    async def step(store):
        await store.commit(Batch(jobs=[*(job(key, family="f") for key in "1213"), job("4")]))
        assert [job.rank for job in (await store.claim(9, 9)).jobs] == [1, 2, 3, 0]

    run(step)


def test_links_findings_and_notes_are_kept_once(run):
    text = "'; -- \0 \ud800 é"
    batch = Batch(
        links={"p": {"t": [(1, text), (None, "")], "u": [(2, "b")]}, "q": {"t": [(3, "c")]}},
        redirects={"r": "t"},
        findings=[{"n": number, "text": text} for number in range(1500)],
        notes={"key": [1, text]},
    )

    async def write(store):
        await store.commit(batch)

    async def read(store):
        assert await store.links_to("t") == {"p": [(1, text), (None, "")], "q": [(3, "c")]}
        assert await store.links_to("p") == {}
        assert await store.redirects_to("t") == ["r"]
        assert sorted([target async for target in store.targets()]) == ["t", "u"]
        assert [finding async for finding in store.findings()] == batch.findings
        assert (await store.note("key"), await store.note("other")) == ([1, text], None)

    run(write, write, read)


def test_random_work_hands_out_every_job_and_none_after_it_is_done(run):
    chance, added, done = random.Random(4), set(), set()

    async def work(store):
        for _ in range(30):
            claim = await store.claim(chance.randint(0, 3), chance.randint(1, 5))
            assert claim.unfinished == len(added - done)
            assert done.isdisjoint(job.key for job in claim.jobs)
            finished = [job for job in claim.jobs if chance.random() < 0.8]
            numbers = chance.sample(range(400), 5)
            await store.commit(Batch([job(str(n), "abcd"[n % 4]) for n in numbers], finished))
            added.update(map(str, numbers))
            done.update(job.key for job in finished)

    async def rest(store):
        assert set(await keys(store, per_host=400)) == added - done

    run(work, work, work, rest)


def test_sqlite_refuses_a_newer_format_and_a_damaged_file(tmp_path):
    file = tmp_path / "htmlq.sqlite3"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")
    before = file.read_bytes()
    with pytest.raises(StateError, match=r"has format 2.*Upgrade"):
        SqliteStore(tmp_path)
    assert file.read_bytes() == before
    file.write_text("no database" * 100)
    with pytest.raises(StateError, match=r"Cannot use the crawl state.*not a database"):
        SqliteStore(tmp_path)
