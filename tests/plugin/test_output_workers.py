import asyncio
from contextvars import ContextVar

import pytest

from scrapy_htmlq.plugin.output_workers import process_outputs

SET_BY_CALLBACK = ContextVar("set_by_callback", default=False)


@pytest.mark.parametrize("count", [0, 1, 3, 4, 50])
def test_outputs_start_in_order_and_run_up_to_the_limit_at_once(count):
    started, done, at_once, tasks = [], [], [0], set()

    def outputs():
        SET_BY_CALLBACK.set(True)
        yield from range(count)

    async def process(output, response):
        started.append((output, response, SET_BY_CALLBACK.get()))
        at_once.append(len(started) - len(done))
        tasks.update(asyncio.all_tasks())
        await asyncio.sleep(0)
        done.append(output)

    asyncio.run(process_outputs(outputs(), 4, process, "page"))
    assert started == [(output, "page", False) for output in range(count)]
    assert len(done) == count
    assert max(at_once) == min(count, 4)
    assert len(tasks) <= min(count, 4) + 1


def test_an_output_is_processed_while_the_callback_waits():
    async def crawl():
        processed = asyncio.Event()

        async def outputs():
            yield 1
            await processed.wait()

        async def process(_):
            processed.set()

        await asyncio.wait_for(process_outputs(outputs(), 100, process), 10)
        return processed.is_set()

    assert asyncio.run(crawl())
