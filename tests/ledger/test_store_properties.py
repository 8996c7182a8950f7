"""SQLite and Redis are given the same random work, and each is the other's oracle."""

import asyncio
import math
import os
import random
from dataclasses import replace

import pytest

from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Batch, Budget, Entry, Mark, Offer, SqliteStore, Wanted
from scrapy_htmlq.ledger.store.protocol import NEWS
from scrapy_htmlq.ledger.store.redis import RedisStore
from tests.support.redis import RedisServer

SEEDS = int(os.getenv("HTMLQ_TEST_SEEDS", "4"))
HOSTS = ["a", "b:81", "[::1]", "ü c"]
URLS = [f"http://{HOSTS[number % 4]}/{number}" for number in range(16)]
KEYS = [*URLS, *(f"call {url}" for url in URLS[:8])]
SHELVES = ["notes", NEWS]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("server"), appendonly="no") as server:
        yield server


class Work(random.Random):
    def some(self, values, most=3):
        return self.sample(values, self.randint(0, min(most, len(values))))

    def rarely(self, value, otherwise):
        return value if self.random() < 0.25 else otherwise

    def job(self, key):
        call = {"role": Role.CALLBACK, "request": {"n": self.random()}} if "call" in key else {}
        numbers = {"priority": self.randint(-1, 1), "depth": self.randrange(99)}
        return Job(key, key.removeprefix("call "), parent=self.choice(["", "p"]), **numbers, **call)

    def entry(self, job):
        outcome = self.choice([Outcome.PAGE, *Outcome])
        marks = self.rarely([Mark("signature", self.job(self.choice(KEYS)))], [])
        return Entry(job, outcome, self.choice(["", "why é"]), self.random() < 0.5, marks=marks)

    def offer(self, key):
        return Offer(
            self.job(key),
            variants=self.rarely(self.choice("vw"), ""),
            lifts_below=self.rarely(self.choice([0, 1, math.inf]), -math.inf),
            reopens=self.choice([None, *Outcome]),
            link=self.rarely(self.choice(URLS), "") if "call" in key else "",
            replaces_link=self.random() < 0.5,
        )

    def batch(self, settled, returned):
        links = {target: [(self.randint(1, 9), "text")] for target in self.some(URLS)}
        return Batch(
            holds={self.choice(HOSTS): 600} if self.random() < 0.005 else {},
            settled=list(map(self.entry, [*settled, *map(self.job, self.some(KEYS, 1))])),
            returned=[replace(job, priority=self.randint(-1, 1), depth=100) for job in returned],
            offers=list(map(self.offer, self.choices(KEYS, k=6))),
            hidden=self.some(KEYS, 1),
            noted=[self.entry(self.job(key)) for key in self.some(KEYS)],
            erased=self.some(KEYS, 8),
            unlinked=self.some(URLS, 1),
            links=dict.fromkeys(self.some(URLS, 1), links),
            redirects={source: self.choice(URLS) for source in self.some(URLS, 1)},
            records={
                (self.choice(SHELVES), key): self.rarely(None, str(self.random()))
                for key in self.some(URLS)
            },
        )

    def wanted(self, in_hand):
        """Of all hosts or none: whose turn it is may differ."""
        idle = [host for host in HOSTS if all(job.host != host for job in in_hand)]
        return Wanted(
            self.choice([0, len(HOSTS)]),
            self.randint(1, 2),
            skip=self.some(HOSTS),
            given_up=self.some(idle, 1),
            urgent={host: self.randint(-2, 1) for host in self.some(HOSTS)},
        )


def plain(job):
    return replace(job, id=None)


async def claimed(store, wanted):
    claim = await store.claim(wanted)
    jobs = sorted(map(plain, claim.jobs), key=lambda job: job.host)
    return jobs, claim.unfinished, claim.entries, claim.stranded, sorted(claim.news)


async def contents(store):
    return {
        "counts": await store.counts(),
        "seen": {key: line[1:4] for key, line in (await store.seen(KEYS)).items()},
        "lines": sorted([line for outcome in Outcome async for line in store.lines(outcome)]),
        "due": {job.key: plain(job) async for job in store.due_jobs()},
        "kept": {entry.job.key: entry async for entry in store.kept()},
    }


async def records_and_graph(store):
    return {
        "records": [await store.records(shelf, URLS) for shelf in SHELVES],
        "shelves": [sorted([value async for value in store.shelf(shelf)]) for shelf in SHELVES],
        "targets": sorted([target async for target in store.targets()]),
        "links": [await store.links_to(url) for url in URLS],
        "redirects": [await store.redirects_to(url) for url in URLS],
    }


async def one_run(work, stores):
    async def agreed(ask, *arguments):
        ours, theirs = [await ask(store, *arguments) for store in stores]
        assert ours == theirs
        return ours

    in_hand, due = [], {}
    for _ in range(25):
        outdated = [job for job in in_hand if job.key not in due]
        done = work.some([job for job in in_hand if job.key in due], 4)
        cut = work.randint(0, len(done))
        batch = work.batch([*outdated, *done[:cut]], done[cut:])
        await agreed(lambda store, batch: store.commit(batch), batch)
        in_hand = [job for job in in_hand if job not in outdated + done]
        in_hand = [job for job in in_hand if job.key not in batch.hidden]
        jobs, *_ = await agreed(claimed, work.wanted(in_hand))
        in_hand += [replace(job, id=1) for job in jobs]
        due = (await agreed(contents))["due"]
        budget = Budget(work.choice([3, 6, math.inf]), work.choice([1, 2, math.inf]))
        await agreed(lambda store, *asked: store.reserve(*asked), work.some(in_hand), budget)
    await agreed(records_and_graph)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_both_stores_give_the_same_answers(server, tmp_path, seed):
    async def three_runs():
        work = Work(seed)
        for _ in range(3):
            stores = SqliteStore(tmp_path), RedisStore(server.url, str(seed), lease=600, timeout=5)
            try:
                await one_run(work, stores)
            finally:
                for store in stores:
                    await store.close()

    asyncio.run(three_runs())
