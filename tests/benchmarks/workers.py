"""One, two and four workers against a slow server, and what a URL costs in Redis.

python -m tests.benchmarks.workers [speed] [cost]
"""

import random
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scrapy_htmlq.spiders import SiteSpider
from tests.support.crawl import running_crawl
from tests.support.redis import RedisServer
from tests.support.site import Site

SLOW_PAGES, ANSWER_SECONDS = 800, 0.5
COST_PAGES = 5000
CHILDREN = 10


class Titles(SiteSpider):
    name = "titles"

    def parse_page(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}


def path(number):
    return f"/catalogue/garden-tools/steel-watering-can-{number:08}.html"


def generated_site(size, links, pause, go, times):
    """Each page links to its children in a tree, and to random pages up to `links` in all."""

    def page(handler):
        go.wait()
        times.append(time.monotonic())
        time.sleep(pause)
        number = int(handler.path[-13:-5])
        targets = [*range(CHILDREN * number + 1, min(CHILDREN * (number + 1) + 1, size))]
        targets += random.Random(number).sample(range(size), max(0, links - len(targets)))
        anchors = (f'<a href="{path(n)}">Watering can {n:07}</a>\n' for n in targets)
        return f"<title>{number}</title>{''.join(anchors)}"

    return Site(fallback=page)


@contextmanager
def finished_crawl(workers, size, links, pause):
    """Gives Redis's client, and the seconds from the first request until all have stopped."""
    go, times = threading.Event(), []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(RedisServer(folder))
        site = stack.enter_context(generated_site(size, links, pause, go, times))
        client, settings = server.client, {"HTMLQ_FRONTIER": server.url}
        running = [
            stack.enter_context(running_crawl(Titles, settings, start_urls=site.url(path(0))))
            for _ in range(workers)
        ]

        def wait_for_workers(count):
            while sum(map(client.zcard, client.keys("htmlq:*:workers"))) != count:
                time.sleep(0.05)

        wait_for_workers(workers)
        client.config_resetstat()
        go.set()
        while len(times) < size and all(each.process.poll() is None for each in running):
            time.sleep(0.05)
        wait_for_workers(0)
        seconds = time.monotonic() - times[0]
        urls = [item["url"] for each in running for item in each.wait().items]
        assert len(urls) == len(set(urls)) == size
        yield client, seconds


def speed():
    print(f"{SLOW_PAGES} pages, each answered after {ANSWER_SECONDS} s")
    alone = None
    for workers in (1, 2, 4):
        with finished_crawl(workers, SLOW_PAGES, 30, ANSWER_SECONDS) as (_, seconds):
            alone = alone or seconds
            print(f"{workers} workers: {seconds:.1f} s, {alone / seconds:.2f} times as fast")


def bytes_of(client, pattern):
    return sum(client.memory_usage(key, samples=0) for key in client.scan_iter(pattern, 1000))


def cost():
    print(f"{COST_PAGES} pages, two workers; for each URL:")
    for links in (0, 30):
        with finished_crawl(2, COST_PAGES, links, 0) as (client, _):
            commands = client.info("commandstats")
            scripts = commands["cmdstat_evalsha"]
            inner = sum(each["calls"] for each in commands.values()) - scripts["calls"]
            print(
                f"{links or 1} links a page: {bytes_of(client, '*') / COST_PAGES:.0f} bytes"
                f" ({bytes_of(client, '*:requests') / COST_PAGES:.0f} for its outcome),"
                f" {scripts['calls'] / COST_PAGES:.1f} round trips,"
                f" {inner / COST_PAGES:.0f} commands, {scripts['usec'] / COST_PAGES:.0f} µs"
            )
    print(f"While it is queued: {queued_bytes():.0f} bytes more")


def queued_bytes():
    first_page = "".join(f'<a href="{path(number)}"></a>' for number in range(1, COST_PAGES))
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as server,
        Site({path(0): first_page}, fallback="") as site,
    ):
        settings = {"HTMLQ_FRONTIER": server.url, "CLOSESPIDER_PAGECOUNT": 1}
        with running_crawl(Titles, settings, start_urls=site.url(path(0))) as running:
            running.wait()
        client = server.client
        waiting = sum(map(client.llen, client.keys("*:jobs:*")))
        return bytes_of(client, "*:jobs:*") / waiting


if __name__ == "__main__":
    from tests.benchmarks import workers as module  # by which name the crawls find the spider

    for name in sys.argv[1:] or ["speed", "cost"]:
        {"speed": module.speed, "cost": module.cost}[name]()
