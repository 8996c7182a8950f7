"""The delay that workers keep together, on a clock of its own."""

import asyncio
from types import SimpleNamespace

from scrapy_htmlq.crawl.shared_delay import wait_for_turn
from scrapy_htmlq.ledger.store.protocol import Turn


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
