"""What the Redis store does beyond test_store.py: several workers, and a Redis in trouble."""

import asyncio
import os
import random
import traceback
from contextlib import nullcontext
from dataclasses import replace

import pytest

from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Batch, Budget, Offer, Room, StateError, Wanted
from scrapy_htmlq.ledger.store.protocol import FORMAT, NEWS
from scrapy_htmlq.ledger.store.redis import RedisStore
from tests.ledger.test_store import job, keys, offer, pages
from tests.support.redis import PASSWORD, LossyProxy, RedisServer

LEASE = 600


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def run(server):
    """Runs a coroutine function, and gives it a function that opens a worker's store."""
    stores = []

    def worker(url=server.url, name="test", lease=100 * LEASE, timeout=5, **options):
        stores.append(RedisStore(url, name, lease=lease, timeout=timeout, **options))
        stores[-1].is_starting = False
        return stores[-1]

    async def use(step):
        try:
            await step(worker)
        finally:
            for store in stores:
                await store.close()

    return lambda step: asyncio.run(use(step))


class SkippingClock:
    def __init__(self, on_sleep=lambda time: None):
        self.time, self.on_sleep = 0, on_sleep

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds
        self.on_sleep(self.time)


def let_pass(server, seconds):
    """Leases run on Redis's clock, so this moves their ends instead."""
    for key in server.client.keys("htmlq:*:workers"):
        for worker in server.client.zrange(key, 0, -1):
            server.client.zincrby(key, -seconds * 1e6, worker)


async def die(store, server):
    store._thread.stop()
    let_pass(server, LEASE * 1.1)


def test_a_blocked_worker_keeps_its_jobs_and_a_dead_one_loses_them(run, server):
    async def step(worker):
        slow, other = worker(lease=LEASE), worker()
        await slow.commit(Batch(offers=[offer("1")]))
        assert await keys(slow) == ["1"]
        for _ in range(4):
            let_pass(server, LEASE * 0.9)
            slow._session.keep_lease()  # as its thread does, whatever the event loop is doing
            assert await keys(other) == []
        await die(slow, server)
        assert await keys(other) == ["1"]

    run(step)


def test_a_death_counts_against_the_jobs_in_hand_and_leaving_does_not(run, server):
    async def step(worker):
        await worker().commit(Batch(offers=[offer(key) for key in "123"]))
        for count in (2, 1):
            doomed = worker(lease=LEASE)
            assert len(await keys(doomed, per_host=count)) == count
            await die(doomed, server)
        for _ in range(2):
            newcomer = worker()
            jobs = (await newcomer.claim(Wanted(9, 9))).jobs
            assert [(job.key, job.deaths) for job in jobs] == [("1", 2), ("2", 1), ("3", 0)]
            await newcomer.close()

    run(step)


def test_workers_share_news_and_a_budget_and_a_death_frees_its_room(run, server):
    async def step(worker):
        first, second = worker(lease=LEASE), worker()
        await first.commit(Batch(records={(NEWS, "key"): "1"}))
        assert [(await each.claim(Wanted())).news for each in (first, second)] == [[], ["1"]]
        assert await first.reserve([job("1")], Budget(1)) == [Room.GRANTED]
        assert await second.reserve([job("2")], Budget(1)) == [Room.NOT_YET]
        await die(first, server)
        await second.claim(Wanted())
        assert await second.reserve([job("2")], Budget(1)) == [Room.GRANTED]

    run(step)


def test_a_page_that_two_workers_did_counts_once(run, server):
    async def step(worker):
        first, second = worker(lease=LEASE), worker()
        await first.commit(Batch(offers=[offer("1")]))
        claims = [
            await first.claim(Wanted(9, 9)),
            await die(first, server) or await second.claim(Wanted(9, 9)),
        ]
        for store, claim in zip((first, second), claims, strict=True):
            await store.commit(Batch(settled=pages(claim.jobs)))
        claim = await second.claim(Wanted(9, 9))
        assert (claim.entries[Outcome.PAGE], claim.unfinished) == (1, 0)

    run(step)


def test_lost_replies_lose_and_double_nothing(run, server):
    async def step(worker):
        store = worker(proxy.url)
        proxy.losing = b'"offers"'
        await store.commit(Batch(offers=[offer("1")], settled=pages([job("2")])))
        assert proxy.losing is None
        proxy.losing = b'"per_host"'
        claim = await store.claim(Wanted(9, 9))
        assert proxy.losing is None
        assert [(job.key, job.deaths) for job in claim.jobs] == [("1", 0)]
        assert (claim.entries[Outcome.PAGE], claim.unfinished) == (1, 1)

    with LossyProxy(server) as proxy:
        run(step)


def test_an_outage_longer_than_the_lease_takes_no_jobs_away(run, server):
    async def step(worker):
        first, second = worker(lease=LEASE * 2), worker(lease=LEASE * 2)
        await first.commit(
            Batch(offers=[offer("1")], records={("notes", str(n)): "1" for n in range(20)})
        )
        assert (await keys(first), await keys(second)) == (["1"], [])
        server.client.mset({str(number): "x" * 2000 for number in range(20)})
        let_pass(server, LEASE * 3)
        server.stop()
        claiming = asyncio.ensure_future(keys(second))
        while not second._session.outages:  # which a call that blocked the loop would not let end
            await asyncio.sleep(0.01)
        server.start(key_load_delay=30_000, loading_process_events_interval_bytes=1024)
        assert await claiming == []

    run(step)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("cuts", [(25,), (15, 30)])
def test_a_lost_tail_of_the_append_only_file_is_written_again(run, server, seed, cuts):
    chance, size = random.Random(seed), 150

    async def step(worker):
        workers, done = [worker(), worker()], set()
        await workers[0].claim(Wanted())
        floor = server.append_only_file.stat().st_size
        await workers[0].commit(Batch(offers=[offer("0")]))
        in_hand = {store: [] for store in workers}
        for turn in range(2000):
            store = chance.choice(workers)
            batch = Batch(settled=pages(in_hand[store]))
            for finished in in_hand[store]:
                done.add(number := int(finished.key))
                children = [n for n in (2 * number + 1, 2 * number + 2) if n < size]
                batch.offers += [offer(str(n), "ab"[n % 3 % 2], priority=n % 2) for n in children]
            await store.commit(batch)
            in_hand[store] = (await store.claim(Wanted(2, 2))).jobs
            if turn in cuts:
                server.stop()
                file = server.append_only_file
                os.truncate(file, chance.randint(floor, file.stat().st_size))
                server.start()
            if not any([(await each.claim(Wanted())).unfinished for each in workers * 2]):
                break
        claim = await store.claim(Wanted(9, 9))
        assert (done, claim.unfinished) == (set(range(size)), 0)
        assert claim.entries[Outcome.PAGE] == size or len(cuts) > 1

    try:
        run(step)
    except StateError as error:
        # At its second start, Redis applies half of the batch that the first cut went through.
        if len(cuts) == 1 or "has lost part of the crawl" not in str(error):
            raise


def test_a_state_older_than_the_journal_is_an_error(run, server):
    async def step(worker):
        clock = SkippingClock()
        store = worker(clock=clock)
        await store.claim(Wanted())
        size = server.append_only_file.stat().st_size
        for key in "12":
            clock.sleep(11)
            await store.commit(Batch(offers=[offer(key)]))
        server.stop()
        os.truncate(server.append_only_file, size)
        server.start()
        with pytest.raises(StateError, match="came back with an old state"):
            await store.claim(Wanted(9, 9))

    run(step)


@pytest.mark.parametrize(("away", "is_waited_out"), [(50, True), (70, False)])
def test_too_few_replicas_are_waited_for_like_an_outage(run, server, away, is_waited_out):
    def come_back(time):
        if time > away:
            server.client.config_set("min-replicas-to-write", 0)

    async def step(worker):
        store = worker(timeout=60, clock=SkippingClock(come_back))
        await store.claim(Wanted())
        server.client.config_set("min-replicas-to-write", 1)
        await store.commit(Batch(offers=[offer("1")]))
        assert await keys(store) == ["1"]

    with nullcontext() if is_waited_out else pytest.raises(StateError, match="60 s: NOREPLICAS"):
        run(step)


def test_an_emptied_redis_is_an_error_even_if_the_crawl_begins_anew(run, server):
    async def step(worker):
        writer, reader = worker(), worker()
        await writer.commit(Batch(offers=[offer("1")], records={("notes", "key"): "1"}))
        await reader.claim(Wanted())
        server.client.flushall()
        assert (await worker().claim(Wanted(9, 9))).unfinished == 0
        with pytest.raises(StateError, match="no longer holds the crawl 'test'"):
            await writer.claim(Wanted(9, 9))
        with pytest.raises(StateError, match="no longer holds"):
            await anext(reader.shelf("notes"))

    run(step)


@pytest.mark.parametrize("key", ["requests", "totals", "turns", "levels:a", "jobs:0:a"])
def test_a_missing_key_is_an_error(run, server, key):
    async def step(worker):
        store = worker()
        await store.commit(Batch(offers=[offer("1")]))
        server.client.delete(*server.client.keys(f"htmlq:test:*:{key}"))
        with pytest.raises(StateError, match="has lost part of the crawl"):
            await store.claim(Wanted(9, 9))

    run(step)


def test_a_redis_that_evicts_is_refused_at_the_start_and_before_the_end(run, server):
    async def step(worker):
        early = worker()
        server.client.config_set("maxmemory", "50mb", "maxmemory-policy", "volatile-lru")
        await early.claim(Wanted(9, 9))
        server.client.config_set("maxmemory-policy", "allkeys-lru")
        for store in (early, worker()):
            with pytest.raises(StateError, match="Set its maxmemory-policy to noeviction"):
                await store.claim(Wanted(9, 9))

    run(step)


def test_a_full_redis_writes_no_half_batch_and_takes_jobs_back(run, server):
    async def step(worker):
        store = worker()
        await store.commit(Batch(offers=[offer("1")]))
        claim = await store.claim(Wanted(9, 9))
        server.client.config_set("maxmemory", 1)
        with pytest.raises(StateError, match="is full"):
            await store.commit(Batch(offers=[offer("2")], settled=pages(claim.jobs)))
        assert set(await store.seen(["1", "2"])) == {"1"}
        await store.close()
        server.client.config_set("maxmemory", 0)
        assert await keys(worker()) == ["1"]

    run(step)


def test_crawls_are_kept_apart_and_a_newer_format_is_left_alone(run, server):
    async def step(worker):
        for name in ("a", "a:b", "*"):
            store = worker(name=name)
            await store.commit(Batch(offers=[offer("1"), offer(name, "it's[::1]:80")]))
            assert sorted(await keys(store)) == sorted(["1", name])
            await store.close()
        server.client.delete(*server.client.keys("htmlq:a:*"))
        assert [len(await keys(worker(name=name))) for name in ("a", "a:b")] == [0, 2]
        server.client.hset("htmlq:%2A:crawl", "format", FORMAT + 1)
        before = server.append_only_file.stat().st_size
        with pytest.raises(StateError, match=rf"has format {FORMAT + 1}.*Upgrade"):
            await keys(worker(name="*"))
        assert server.append_only_file.stat().st_size == before

    run(step)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis://:{secret}x@{address}", "does not accept the user and password"),
        ("redis://{address}?password={secret}x", "does not accept the user and password"),
        ("redis://{address}", "does not accept the user and password"),
        ("redis://:{secret}@{address}/99", "DB index is out of range"),
        ("redis://:{secret}@{address}/zero", "must be a URL like"),
        ("redis://:{secret}@{address}?colour=red", "must be a URL like"),
        ("redis://:{secret}/x@{address}", "must be a URL like"),
        ("redis://user:{secret}#x@{address}", "must be a URL like"),
        ("http://:{secret}@{address}", "must be a URL like"),
        ("rediss://:{secret}@{address}", "did not answer for 0.2 s"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(run, server, caplog, url, message):
    url = url.format(secret=PASSWORD, address=f"127.0.0.1:{server.port}")
    caplog.set_level("DEBUG")
    with pytest.raises(StateError, match=message) as caught:
        run(lambda worker: keys(worker(url, timeout=0.2)))
    assert PASSWORD not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_a_queued_job_is_abbreviated_and_comes_back_the_same(run, server):
    request = {"headers": {"Referer": "https://shop.test/a"}, "meta": {"text": "\x01 \x02"}}
    queued = Job("key", "https://shop.test/b", Role.CALLBACK, request=request)

    async def step(worker):
        store = worker()
        await store.commit(Batch(offers=[Offer(queued)]))
        (row,) = server.client.lrange(*server.client.keys("*:jobs:*"), 0, -1)
        assert b"shop.test" not in row
        (claimed,) = (await store.claim(Wanted(1, 1))).jobs
        assert replace(claimed, id=None) == queued

    run(step)
