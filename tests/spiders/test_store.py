"""What every Store does. To test another, add its opener to OPENERS."""

import asyncio
import random
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Batch, Entry, Offer, SqliteStore, StateError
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
    assert +(await store.claim(0, 0)).entries == Counter(line.outcome for line in lines)
    return {url.rpartition("/")[2]: str(outcome) for url, outcome in found}


async def keys(store, hosts=9, per_host=99, skip=()):
    return [job.key for job in (await store.claim(hosts, per_host, skip)).jobs]


def test_a_key_is_queued_once_ever(run):
    async def first(store):
        await store.commit(
            Batch(offers=[offer("1", depth=2), offer("1")], settled=pages([job("2")]))
        )
        (claimed,) = (await store.claim(9, 9)).jobs
        assert (claimed.key, claimed.url, claimed.depth) == ("1", "http://a/1", 2)
        for _ in range(2):
            await store.commit(Batch(settled=pages([claimed]), offers=[offer("3")]))
        assert (await store.claim(0, 0)).unfinished == 1

    async def second(store):
        await store.commit(
            Batch(offers=[offer("1"), offer("2"), offer("4")], links={"p": {"5": []}})
        )
        assert await keys(store) == ["3", "4"]
        assert await store.seen(["1", "2", "4", "5"]) == {"1", "2", "4"}

    run(first, second)


def test_claimed_jobs_count_until_done_and_come_back_after_a_close(run):
    async def first(store):
        await store.commit(Batch(offers=[offer("1"), offer("2")]))
        claim = await store.claim(9, 9)
        assert await keys(store) == []
        await store.commit(Batch(settled=pages(claim.jobs[:1])))

    async def second(store):
        claim = await store.claim(9, 9)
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
        turns = [await keys(store, 1, 1, {"c"}) for _ in range(2)]
        assert sorted(turns) == [["3"], ["5"]]

    run(step)


def test_a_held_host_waits_alone(run):
    async def first(store):
        jobs = [offer("1"), offer("2", "b"), offer("3", "c")]
        await store.commit(Batch(offers=jobs, holds={"a": 1, "c": 600}))
        await store.commit(Batch(holds={"c": 0.01}))  # a hold is never shortened
        claim = await store.claim(9, 9)
        assert [job.key for job in claim.jobs] == ["2"]
        assert 0 < claim.ask_again <= 1
        while not (freed := await keys(store)):
            await asyncio.sleep(0.02)
        assert freed == ["1"]

    async def second(store):
        assert sorted(await keys(store)) == ["1", "2"]

    run(first, second)


def test_parked_jobs_wait_for_their_host_to_become_a_site(run):
    async def first(store):
        await store.commit(
            Batch(offers=[offer("1", is_parked=True), offer("2", "b", is_parked=True)])
        )
        claim = await store.claim(9, 9)
        assert (claim.jobs, claim.unfinished) == ([], 0)

    async def second(store):
        await store.commit(Batch(sites=["a"]))
        await store.commit(Batch(offers=[offer("3", is_parked=True)]))
        claim = await store.claim(9, 9)
        assert ([job.key for job in claim.jobs], claim.sites) == (["1", "3"], ["a"])
        assert (await store.claim(9, 9)).sites == []

    async def third(store):
        assert (await store.claim(0, 0)).sites == ["a"]

    run(first, second, third)


def test_a_family_counts_new_jobs_only(run):
    async def step(store):
        await store.commit(Batch(offers=[*(offer(key, family="f") for key in "1213"), offer("4")]))
        assert [job.rank for job in (await store.claim(9, 9)).jobs] == [1, 2, 3, 0]

    run(step)


def test_links_findings_and_notes_are_kept_once(run):
    text = "'; -- \0 \ud800 é"
    findings = [{"n": number, "text": text} for number in range(1500)]
    batch = Batch(
        links={"p": {"t": [(1, text), (None, "")], "u": [(2, "b")]}, "q": {"t": [(3, "c")]}},
        redirects={"r": "t"},
        settled=[Entry(job("f"), Outcome.GONE, text, findings)],
        notes={"key": [1, text]},
    )

    async def write(store):
        await store.commit(batch)

    async def read(store):
        assert await store.links_to("t") == {"p": [(1, text), (None, "")], "q": [(3, "c")]}
        assert await store.links_to("p") == {}
        assert await store.redirects_to("t") == ["r"]
        assert sorted([target async for target in store.targets()]) == ["t", "u"]
        assert [finding async for finding in store.findings()] == findings
        assert [line.reason async for line in store.lines(Outcome.GONE)] == [text]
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


def test_every_key_has_one_outcome_and_the_first_holds(run):
    async def first(store):
        noted = [Entry(job(key), Outcome.EXCLUDED, "Denied") for key in "45"]
        await store.commit(Batch(offers=[offer(key) for key in "123"], noted=noted))
        one, two, three = (await store.claim(9, 9)).jobs
        failed = Entry(two, Outcome.FAILED, "500", [{"n": 2}], is_final=False)
        await store.commit(Batch(settled=[*pages([one]), failed], dropped=[three]))
        late = [Entry(each, Outcome.GONE) for each in (one, job("1"))]
        await store.commit(Batch(settled=late, noted=[Entry(job("2"), Outcome.EXCLUDED)]))
        assert await ledger(store) == {"1": "page", "2": "failed", "4": "excluded", "5": "excluded"}

    async def second(store):
        (kept,) = [entry async for entry in store.kept()]
        assert (kept.job.key, kept.outcome, kept.findings) == ("2", Outcome.FAILED, [{"n": 2}])
        assert not [finding async for finding in store.findings()]
        offers = [offer(key, reopens=Outcome.FAILED) for key in "122"]
        await store.commit(Batch(offers=[*offers, offer("4")], erased=["1", "5"]))
        assert await ledger(store) == {"1": "page", "2": "due", "4": "due"}
        assert not [entry async for entry in store.kept()]

    run(first, second)


def test_a_parked_job_is_excluded_until_it_is_freed(run):
    async def step(store):
        parked = [offer("1", is_parked=True, parked_reason="Remote"), offer("2", is_parked=True)]
        await store.commit(Batch(offers=parked))
        assert await ledger(store) == {"1": "excluded"}
        await store.commit(Batch(sites=["a"]))
        assert await ledger(store) == {"1": "due", "2": "due"}

    run(step)


def test_a_request_replaces_a_waiting_link_and_is_made_anyway_otherwise(run):
    async def step(store):
        await store.commit(Batch(offers=[offer(key) for key in "123"]))
        assert await keys(store, per_host=1) == ["1"]
        richer = [offer(f"{key}+", link=key, replaces_link=True) for key in "124"]
        plain = [offer(f"{key}=", link=key, is_counted=True) for key in "35"]
        assert await store.commit(Batch(offers=[*richer, *plain, offer("4"), offer("5")])) == 1
        assert await keys(store) == ["3", "1+", "2+", "4+", "5="]
        assert (await store.claim(0, 0)).unfinished == 6

    run(step)


def test_a_higher_priority_lifts_only_a_job_that_waits(run):
    async def step(store):
        await store.commit(Batch(offers=[offer(key, priority=-int(key)) for key in "1234"]))
        assert await keys(store, per_host=1) == ["1"]
        lifts = [offer(key, priority=5, depth=7, lifts_below=-3) for key in "34"]
        await store.commit(Batch(offers=[*lifts, offer("1", priority=5, lifts_below=5)]))
        claim = await store.claim(9, 9)
        assert [(job.key, job.depth) for job in claim.jobs] == [("4", 7), ("2", 0), ("3", 0)]
        assert claim.unfinished == 4

    run(step)


def test_the_jobs_of_a_host_that_is_given_up_are_stranded(run):
    async def step(store):
        await store.commit(Batch(offers=[offer("1"), offer("2", priority=1), offer("3", "b")]))
        claim = await store.claim(9, 9, given_up=["a"])
        assert ([job.key for job in claim.jobs], claim.unfinished, claim.stranded) == (["3"], 3, 2)

    run(step)


def test_sqlite_refuses_a_newer_format_and_a_damaged_file(tmp_path):
    file = tmp_path / "htmlq.sqlite3"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 3")
    before = file.read_bytes()
    with pytest.raises(StateError, match=r"has format 3.*Upgrade"):
        SqliteStore(tmp_path)
    assert file.read_bytes() == before
    file.write_text("no database" * 100)
    with pytest.raises(StateError, match=r"Cannot use the crawl state.*not a database"):
        SqliteStore(tmp_path)
