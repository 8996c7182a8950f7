"""The frontier, the wait for start() and the shared delay, without a crawl or a real clock."""

import asyncio
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.settings import Settings
from scrapy_htmlq.download.shared_delay import wait_for_turn
from scrapy_htmlq.spiders.queue.frontier import Frontier
from scrapy_htmlq.spiders.queue.opening import Opening
from scrapy_htmlq.spiders.queue.supply import Supply

from scrapy_htmlq.download.health import Hosts
from scrapy_htmlq.download.host_queues import HostQueues
from scrapy_htmlq.ledger.limits import Limits
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import SqliteStore, StateError
from scrapy_htmlq.ledger.store.protocol import Turn
from scrapy_htmlq.ledger.visit import Visit
from tests.spiders.test_store import job, ledger, offer


@pytest.fixture
def frontier(tmp_path):
    store = SqliteStore(tmp_path)
    yield Frontier(store)
    asyncio.run(store.close())


async def claimed(frontier, key):
    frontier.offer(offer(key))
    (found,) = (await frontier.claim(1, 1)).jobs
    return Visit(found)


@pytest.mark.parametrize("outcome", [Outcome.PAGE, Outcome.FAILED])
def test_a_page_is_settled_with_the_last_request_that_only_it_can_yield(frontier, outcome):
    async def step():
        page = await claimed(frontier, "page")
        child = frontier.in_memory["child"] = Visit(job("child"), parent=page)
        page.open_parts += 1
        page.end(Outcome.PAGE)
        frontier.finish(page)
        await frontier.flush()
        assert await ledger(frontier.store) == {"page": "due"}
        child.end(outcome)
        frontier.finish(child)
        await frontier.flush()
        assert await ledger(frontier.store) == {"page": "page", "child": outcome}
        kept = {entry.job.key async for entry in frontier.store.kept()}
        assert kept == (set() if outcome is Outcome.PAGE else {"page", "child"})

    asyncio.run(step())


def test_nothing_is_written_after_an_error_or_for_an_interrupted_page(frontier):
    async def step():
        interrupted, late = await claimed(frontier, "1"), await claimed(frontier, "2")
        interrupted.result.is_interrupted = True
        for visit in (interrupted, late):
            visit.end(Outcome.PAGE)
            frontier.finish(visit)
            await frontier.flush()
            frontier.fail(StateError("full"))
        assert await frontier.claim() is None
        assert await ledger(frontier.store) == {"1": "due", "2": "due"}

    asyncio.run(step())


def test_a_resumed_queue_waits_for_start_and_its_steps_but_not_for_ever(frontier):
    clock = SimpleNamespace(time=0)
    silent, endless = (Opening(frontier, lambda: clock.time) for _ in "12")
    for opening in (silent, endless):
        opening.begin(has_queue=True)
    request = Request("http://a/login", print)
    step = Visit(job("login"), request, step=endless.step_for(request, None, is_start=True))
    endless.note_request()
    endless.add(step)
    clock.time = 59
    assert (silent.is_awaited(), endless.is_awaited()) == (True, True)
    endless.note_handled(step)
    assert not endless.is_awaited()
    clock.time = 61
    assert not silent.is_awaited()


class Stocked:
    """A Supply over a real store, whose engine is a list of timers."""

    def __init__(self, frontier):
        self.time, self.timers, self.tasks, self.closed = 0, [], [], []
        self.hosts = Hosts(Limits(), lambda: self.time, lambda: False)
        self.queues = HostQueues(self.hosts, lambda _: ("slot", 99), lambda: self.time)
        self.recovery = SimpleNamespace(given_up={}, recall_witness=lambda *_: asyncio.sleep(0))
        engine = SimpleNamespace(
            call_later=lambda _, seconds, ring: self.timers.append((seconds, ring)),
            spawn=self.tasks.append,
            is_closing=lambda: False,
            close=self.closed.append,
            wake=lambda: None,
        )
        self.supply = Supply(
            *(engine, Settings({"CONCURRENT_REQUESTS": 1}), frontier, self.queues, self),
            intake=SimpleNamespace(learn_sites=list),
            opening=SimpleNamespace(is_awaited=lambda: False),
            heritage=SimpleNamespace(pass_to=lambda _: asyncio.sleep(0)),
            recovery=self.recovery,
        )
        self.supply.is_open = True

    def __len__(self):
        return 0

    def begin(self, visit, refusal):
        self.queues.push(visit)

    async def round(self):
        """What may then be sent."""
        self.supply.run_soon()
        self.timers.pop()[1]()
        await self.tasks.pop()
        return [*iter(lambda: self.queues.pop(lambda visit: visit.job.key), None)]


def test_a_paused_host_is_not_stocked_further_and_is_looked_at_when_its_pause_ends(frontier):
    async def step():
        stocked = Stocked(frontier)
        stocked.hosts["a"].pause(7)
        for number in range(6):
            frontier.offer(offer(f"a{number}"))
            frontier.offer(offer(f"b{number}", "b"))
        assert await stocked.round() == []  # the first claim goes to the paused host
        assert await stocked.round() == ["b0", "b1", "b2", "b3"]
        assert await stocked.round() == ["b4", "b5"]
        assert stocked.timers[-1][0] == stocked.time + 7
        stocked.time = 7
        assert await stocked.round() == ["a0", "a1", "a2", "a3"]

    asyncio.run(step())


def test_a_host_that_is_given_up_is_no_work_but_an_error_is(frontier):
    async def step():
        stocked = Stocked(frontier)
        frontier.offer(offer("1"))
        stocked.recovery.given_up["a"] = "503"
        assert (await stocked.round(), stocked.supply.has_work()) == ([], False)
        frontier.fail(StateError("full"))
        await stocked.round()
        assert (stocked.closed, stocked.supply.has_work()) == (["htmlq_error"], True)

    asyncio.run(step())


def test_a_turn_is_waited_for_and_asked_for_again_if_it_has_gone_stale():
    clock = SimpleNamespace(time=0)
    # A hold, a pause, a turn that a busy event loop delivers late, and a fresh one.
    turns = [Turn(5, 0, 0), Turn(0, 1, 5), Turn(0, 0, 5.5), Turn(0, 0, 6), Turn(9, 9, 9)]

    async def turn(*_):
        return turns.pop(0)

    async def pause(seconds):
        clock.time += seconds

    store = SimpleNamespace(turn=turn)
    asyncio.run(wait_for_turn(store, "a", "a", lambda: 1, lambda: clock.time, pause))
    assert (clock.time, len(turns)) == (6, 1)
