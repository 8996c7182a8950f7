"""What every Store does. To test another, add its opener to OPENERS."""

import asyncio
import random
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import (
    Batch,
    Budget,
    Entry,
    Mark,
    Offer,
    Room,
    SqliteStore,
    StateError,
    Wanted,
)
from scrapy_htmlq.ledger.store.protocol import FORMAT, NEWS
from scrapy_htmlq.ledger.store.redis import RedisStore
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
    return Job(key, f"http://{host}/{key}", **fields)


def offer(key, host="a", priority=0, depth=0, **fields):
    return Offer(job(key, host, priority=priority, depth=depth), **fields)


def pages(jobs):
    return [Entry(job, Outcome.PAGE) for job in jobs]


async def ledger(store):
    """The outcome of each key, checked against the counts."""
    lines = [line for outcome in Outcome async for line in store.lines(outcome)]
    found = [(line.url, line.outcome) for line in lines]
    found += [(job.url, Outcome.DUE) async for job in store.due_jobs()]
    assert await store.counts() == Counter(outcome for _, outcome in found)
    assert +(await store.claim(Wanted())).entries == Counter(line.outcome for line in lines)
    return {url.rpartition("/")[2]: str(outcome) for url, outcome in found}


async def keys(store, hosts=9, per_host=99, **others):
    return [job.key for job in (await store.claim(Wanted(hosts, per_host, **others))).jobs]


def test_a_key_is_queued_once_ever(run):
    async def first(store):
        await store.commit(
            Batch(offers=[offer("1", depth=2), offer("1")], settled=pages([job("2")]))
        )
        (claimed,) = (await store.claim(Wanted(9, 9))).jobs
        assert (claimed.key, claimed.url, claimed.depth) == ("1", "http://a/1", 2)
        for _ in range(2):
            await store.commit(Batch(settled=pages([claimed]), offers=[offer("3")]))
        assert (await store.claim(Wanted())).unfinished == 1

    async def second(store):
        await store.commit(
            Batch(offers=[offer("1"), offer("2"), offer("4")], links={"p": {"5": []}})
        )
        assert await keys(store) == ["3", "4"]
        assert set(await store.seen(["1", "2", "4", "5"])) == {"1", "2", "4"}

    run(first, second)


def test_claimed_jobs_count_until_done_and_come_back_after_a_close(run):
    async def first(store):
        await store.commit(Batch(offers=[offer("1"), offer("2")]))
        claim = await store.claim(Wanted(9, 9))
        assert await keys(store) == []
        await store.commit(Batch(settled=pages(claim.jobs[:1])))

    async def second(store):
        claim = await store.claim(Wanted(9, 9))
        assert ([job.key for job in claim.jobs], claim.unfinished, claim.entries[Outcome.PAGE]) == (
            ["2"],
            1,
            1,
        )

    run(first, second)


def test_order_is_by_priority_then_age_and_hosts_take_turns(run):
    async def step(store):
        await store.commit(
            Batch(offers=[offer("1"), offer("2", priority=5), offer("3"), offer("4")])
        )
        assert await keys(store, per_host=2) == ["2", "1"]
        await store.commit(Batch(offers=[offer("5", "b"), offer("6", "b"), offer("7", "c")]))
        turns = [await keys(store, 1, 1, skip={"c"}) for _ in range(2)]
        assert sorted(turns) == [["3"], ["5"]]

    run(step)


def test_a_held_host_waits_alone(run):
    async def first(store):
        jobs = [offer("1"), offer("2", "b"), offer("3", "c")]
        await store.commit(Batch(offers=jobs, holds={"a": 1, "c": 600}))
        await store.commit(Batch(holds={"c": 0.01}))  # a hold is never shortened
        claim = await store.claim(Wanted(9, 9))
        assert [job.key for job in claim.jobs] == ["2"]
        assert 0 < claim.ask_again <= 1
        while not (freed := await keys(store)):
            await asyncio.sleep(0.02)
        assert freed == ["1"]

    async def second(store):
        assert sorted(await keys(store)) == ["1", "2"]

    run(first, second)


def test_news_reach_a_later_worker_once_and_not_their_author(run):
    async def first(store):
        await store.commit(Batch(records={(NEWS, key): key for key in "123"}))
        await store.commit(Batch(records={(NEWS, "1"): "4", (NEWS, "2"): None}))
        assert (await store.claim(Wanted())).news == []

    async def second(store):
        assert (await store.claim(Wanted())).news == ["3", "4"]
        assert (await store.claim(Wanted())).news == []

    run(first, second)


def test_only_new_jobs_count_as_variants(run):
    async def step(store):
        await store.commit(
            Batch(offers=[*(offer(key, variants="f") for key in "1213"), offer("4")])
        )
        assert [job.rank for job in (await store.claim(Wanted(9, 9))).jobs] == [1, 2, 3, 0]

    run(step)


def test_links_and_records_are_kept_once(run):
    text = "'; -- \0 \ud800 é"
    records = {("shelf", f"é {number}"): str(number) for number in range(1500)}
    batch = Batch(
        links={"p": {"t": [(1, text), (None, "")], "u": [(2, "b")]}, "q": {"t": [(3, "c")]}},
        redirects={"r": "t"},
        settled=[Entry(job("f"), Outcome.GONE, text)],
        records=records,
    )

    async def write(store):
        await store.commit(batch)

    async def read(store):
        assert await store.links_to("t") == {"p": [(1, text), (None, "")], "q": [(3, "c")]}
        assert await store.links_to("p") == {}
        assert await store.redirects_to("t") == ["r"]
        assert sorted([target async for target in store.targets()]) == ["t", "u"]
        assert sorted([value async for value in store.shelf("shelf")]) == sorted(records.values())
        assert [line.reason async for line in store.lines(Outcome.GONE)] == [text]
        assert await store.records("shelf", ["é 7", "other"]) == ["7", None]

    async def unlink(store):
        await store.commit(Batch(unlinked=["p"], links={"p": {"v": [(4, "d")]}}))
        assert await store.links_to("t") == {"q": [(3, "c")]}
        assert sorted([target async for target in store.targets()]) == ["t", "v"]

    run(write, write, read, unlink)


def test_random_work_hands_out_every_job_and_none_after_it_is_done(run):
    chance, added, done = random.Random(4), set(), set()

    async def work(store):
        for _ in range(30):
            claim = await store.claim(Wanted(chance.randint(0, 3), chance.randint(1, 5)))
            assert claim.unfinished == len(added - done)
            assert done.isdisjoint(job.key for job in claim.jobs)
            finished = [job for job in claim.jobs if chance.random() < 0.8]
            numbers = chance.sample(range(400), 5)
            await store.commit(
                Batch(
                    offers=[offer(str(n), "abcd"[n % 4]) for n in numbers], settled=pages(finished)
                )
            )
            added.update(map(str, numbers))
            done.update(job.key for job in finished)

    async def rest(store):
        assert set(await keys(store, per_host=400)) == added - done

    run(work, work, work, rest)


def test_every_key_has_one_outcome_and_a_claimed_job_counts_once(run):
    marks = [Mark("same body", job("7"))]

    async def first(store):
        noted = [Entry(job(key), Outcome.EXCLUDED, "Denied") for key in "45"]
        await store.commit(Batch(offers=[offer(key) for key in "123"], noted=noted))
        one, two, _ = (await store.claim(Wanted(9, 9))).jobs
        failed = Entry(two, Outcome.FAILED, "500", is_final=False, marks=marks)
        await store.commit(Batch(settled=[*pages([one]), failed], hidden=["1", "3"]))
        late = [Entry(one, Outcome.GONE)]
        await store.commit(Batch(settled=late, noted=[Entry(job("2"), Outcome.EXCLUDED)]))
        assert await ledger(store) == {"1": "page", "2": "failed", "4": "excluded", "5": "excluded"}

    async def second(store):
        (kept,) = [entry async for entry in store.kept()]
        assert kept == Entry(job("2"), Outcome.FAILED, "500", is_final=False, marks=marks)
        offers = [offer(key, reopens=Outcome.FAILED) for key in "1223"]
        await store.commit(Batch(offers=[*offers, offer("4")], erased=["2", "5"]))
        assert await ledger(store) == {"1": "page", "2": "due", "4": "due"}
        assert not [entry async for entry in store.kept()]

    run(first, second)


def test_work_without_a_stored_job_leaves_a_claimed_one_with_its_key_due(run):
    async def first(store):
        await store.commit(Batch(offers=[offer("1")]))
        assert await keys(store) == ["1"]
        await store.commit(Batch(settled=pages([job("1")])))

    async def second(store):
        assert await keys(store) == ["1"]

    run(first, second)


def test_a_job_that_is_queued_anew_comes_as_it_was_last_given(run):
    async def step(store):
        await store.commit(Batch(offers=[offer("1"), offer("2"), offer("3")]))
        await store.commit(Batch(hidden=["1"], erased=["1"]))
        await store.commit(Batch(offers=[offer("1", depth=5), offer("2", depth=6, lifts_below=1)]))
        jobs = (await store.claim(Wanted(9, 9))).jobs
        assert [(job.key, job.depth) for job in jobs] == [("3", 0), ("1", 5), ("2", 6)]

    run(step)


def test_a_budget_counts_pages_and_what_may_become_one(run):
    async def step(store):
        budget, jobs = Budget(3, 2), [job("1"), job("2"), job("3"), job("4", "b"), job("5", "c")]
        await store.claim(Wanted())
        for _ in range(2):  # to ask again takes no more room
            rooms = await store.reserve(jobs, budget)
            assert [room is Room.GRANTED for room in rooms] == [True, True, False, True, False]
        await store.commit(Batch(settled=pages(jobs[:2])))
        assert await store.reserve(jobs[2::2], budget) == [Room.HOST_IS_FULL, Room.NOT_YET]
        await store.commit(Batch(settled=[Entry(jobs[3], Outcome.GONE)]))
        assert await store.reserve(jobs[4:], budget) == [Room.GRANTED]
        await store.commit(Batch(settled=pages(jobs[4:])))
        assert await store.reserve([job("6", "d")], budget) == [Room.CRAWL_IS_FULL]

    run(step)


def test_a_request_hides_the_link_that_it_replaces(run):
    async def step(store):
        await store.commit(Batch(offers=[offer(key) for key in "123"]))
        assert await keys(store, per_host=1) == ["1"]
        richer = [offer(f"{key}+", link=key, replaces_link=True) for key in "124"]
        plain = [offer(f"{key}=", link=key) for key in "35"]
        dropped = await store.commit(Batch(offers=[*richer, *plain, offer("4"), offer("5")]))
        assert [each.job.key for each in dropped] == ["3=", "4", "5"]
        assert await keys(store) == ["3", "1+", "2+", "4+", "5="]
        assert (await store.claim(Wanted())).unfinished == 5

    run(step)


def test_a_higher_priority_lifts_only_a_job_that_waits(run):
    async def step(store):
        await store.commit(Batch(offers=[offer(key, priority=-int(key)) for key in "1234"]))
        assert await keys(store, per_host=1) == ["1"]
        lifts = [offer(key, priority=5, depth=7, lifts_below=-3) for key in "34"]
        await store.commit(Batch(offers=[*lifts, offer("1", priority=5, lifts_below=5)]))
        claim = await store.claim(Wanted(9, 9))
        assert [(job.key, job.depth) for job in claim.jobs] == [("4", 7), ("2", 0), ("3", 0)]
        assert claim.unfinished == 4

    run(step)


def test_the_jobs_of_a_host_that_is_given_up_are_stranded(run):
    async def step(store):
        await store.commit(Batch(offers=[offer("1"), offer("2", priority=1), offer("3", "b")]))
        claim = await store.claim(Wanted(9, 9, given_up=["a"]))
        assert ([job.key for job in claim.jobs], claim.unfinished, claim.stranded) == (["3"], 3, 2)

    run(step)


def test_sqlite_refuses_a_newer_format_and_a_damaged_file(tmp_path):
    file = tmp_path / "htmlq.sqlite3"
    with closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = file.read_bytes()
    with pytest.raises(StateError, match=rf"has format {FORMAT + 1}.*Upgrade"):
        SqliteStore(tmp_path)
    assert file.read_bytes() == before
    file.write_text("no database" * 100)
    with pytest.raises(StateError, match=r"Cannot use the crawl state.*not a database"):
        SqliteStore(tmp_path)
