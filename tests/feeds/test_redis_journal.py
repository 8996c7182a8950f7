"""What two workers see of one journal."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Batch, Entry, Offer, Wanted
from scrapy_htmlq.ledger.store.journal import BLANK, Addition
from scrapy_htmlq.ledger.store.redis import RedisStore
from tests.support.redis import RedisServer


@pytest.fixture
def with_two_workers(tmp_path):
    async def run(test):
        async with AsyncExitStack() as stack:
            stores = [RedisStore(server.url, "crawl", lease=60, timeout=5) for _ in "ab"]
            for store in stores:
                stack.push_async_callback(store.close)
                await store.claim(Wanted())
            urls = "http://site.test/1", "http://site.test/2"
            await stores[0].commit(Batch(offers=[Offer(Job(url, url)) for url in urls]))
            await test(*stores)

    with RedisServer(tmp_path) as server:
        yield lambda test: asyncio.run(run(test))


async def add(store, item, job=None):
    """A worker's first item: of a job that it settles, or else provisional. Gives its position."""
    at = await store.journal.first_free()
    addition = Addition("key", job and job.id, [], at, [item], [], [] if job else [at])
    await store.commit(Batch(additions=[addition], settled=[Entry(job, Outcome.PAGE)] * bool(job)))
    return range(at, at + 1)


@pytest.mark.parametrize("is_stored", [True, False])
def test_of_two_workers_that_do_the_same_only_the_first_counts(with_two_workers, is_stored):
    async def test(a, b):
        job = (await a.claim(Wanted(1, 1))).jobs[0] if is_stored else None
        first, second = await add(a, "first", job), await add(b, "second", job)
        assert (await b.journal.read(first), await a.journal.read(second)) == (["first"], [BLANK])
        assert await a.journal.withdrawn() == [*second]

    with_two_workers(test)


@pytest.mark.parametrize("does_leave", [True, False])
def test_items_are_a_workers_own_until_it_leaves_or_no_job_is_left(with_two_workers, does_leave):
    async def test(a, b):
        job, other = (await a.claim(Wanted(1, 2))).jobs
        positions = await add(a, "item", job)
        assert await a.journal.extent(with_orphans=False) == [positions]
        assert await b.journal.extent(with_orphans=True) == []
        await (a.leave() if does_leave else a.commit(Batch(settled=[Entry(other, Outcome.PAGE)])))
        assert await b.journal.extent(with_orphans=True) == [positions]
        assert not any(await b.journal.extent(with_orphans=False))

    with_two_workers(test)


def test_one_worker_has_the_feed_lock_and_the_next_learns_what_it_wrote(with_two_workers):
    async def test(a, b):
        for notes in {"x": [1], "y": [2]}, {"x": None}:
            await a.journal.lock_feeds()
            for key, note in notes.items():
                await a.journal.note_file(key, note)
            assert await b.journal.lock_feeds() is None
            await a.journal.unlock_feeds()
            assert await b.journal.lock_feeds() == notes
            await b.journal.unlock_feeds()

    with_two_workers(test)
