"""Archives and rounds: python -m tests.benchmarks.rounds [archive] [crawls] [PRODUCTS ...]

The first two need the outside test data. A number runs two rounds on a shop of that size.
"""

import gzip
import random
import resource
import sys
import tempfile
import time
import zlib
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path

from scrapy import Request, Spider, signals
from scrapy.downloadermiddlewares.httpcache import HttpCacheMiddleware
from scrapy.http import HtmlResponse
from scrapy.utils.request import RequestFingerprinter

from scrapy_htmlq.history.keeper import Keeper
from scrapy_htmlq.history.replay import Replay
from scrapy_htmlq.history.rounds import Rounds
from tests.benchmarks.harness import report
from tests.history.archives import crawler
from tests.support.crawl import crawl
from tests.support.needs import shared_pages
from tests.support.site import Reply, Site

STARTED = time.process_time()  # in a crawl, before the add-on lists an archive
HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "max-age=0, private, must-revalidate",
    "Date": "Mon, 01 Jan 2024 00:00:00 GMT",
    "ETag": '"0123456789abcdef"',
    "Server": "nginx",
    "Vary": "Accept-Encoding",
}


def cache(is_zipped):
    def opened(folder):
        made = crawler(HTTPCACHE_ENABLED=True, HTTPCACHE_DIR=str(folder), HTTPCACHE_GZIP=is_zipped)
        made.spider, made.request_fingerprinter = Spider("pages"), RequestFingerprinter()
        made.spider.crawler = made
        middleware = HttpCacheMiddleware.from_crawler(made)
        middleware.spider_opened(made.spider)
        return middleware

    def write(folder, exchanges):
        middleware = opened(folder)
        for request, response in exchanges:
            middleware.process_request(request)
            middleware.process_response(request, response)

    def read(folder, requests):
        middleware = opened(folder)
        return sum(len(middleware.process_request(request).body) for request in requests)

    return write, read


def write_archive(folder, exchanges):
    with closing(Keeper(crawler(), folder, None, is_pruned=False)) as keeper:
        for request, response in exchanges:
            keeper.ask(request)
            keeper.keep(request, response)


def read_archive(folder, requests):
    """With the making of the index."""
    with closing(Replay(crawler(), folder)) as replay:
        return sum(len(replay.answer(request, rendered=False).body) for request in requests)


KEEPERS = {
    "HTTP cache": cache(False),
    "HTTP cache with HTTPCACHE_GZIP": cache(True),
    "archive": (write_archive, read_archive),
}


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def archive():
    pages = list(shared_pages().values())
    servings = {
        "plain": (pages, HEADERS),
        "with gzip": ([gzip.compress(p, 6) for p in pages], HEADERS | {"Content-Encoding": "gzip"}),
    }
    for title, (bodies, headers) in servings.items():
        urls = [f"https://news.example/{n}" for n in range(len(bodies))]
        runs = {name: [] for name in KEEPERS}
        for _ in range(5):
            for name, (write, read) in KEEPERS.items():
                exchanges = [
                    (Request(url), HtmlResponse(url, headers=headers, body=body))
                    for url, body in zip(urls, bodies, strict=True)
                ]
                with tempfile.TemporaryDirectory() as folder:
                    writing, _ = timed(write, Path(folder), exchanges)
                    reading, size = timed(read, Path(folder), list(map(Request, urls)))
                    assert size == sum(map(len, bodies))
                    runs[name].append((writing, reading, disk_use(Path(folder))))
        print(f"\n{len(urls)} pages, served {title}: CPU per page to write and to read; disk")
        for name, figures in runs.items():
            writing, reading, size = map(min, zip(*figures, strict=True))
            times = f"{writing * 1000 / len(urls):6.2f} ms{reading * 1000 / len(urls):6.2f} ms"
            print(f"  {name:<32}{times}{size / 1e6:6.1f} MB")


def disk_use(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


class Titles(Spider):
    name = "titles"

    async def start(self):
        for n in range(int(self.count)):
            yield Request(f"{self.url}{n}")

    def parse(self, response):
        yield {"title": response.css("title::text").get()}


class Products(Spider):
    name = "products"

    async def start(self):
        yield Request(f"{self.url}list/0")

    def parse(self, response):
        yield from response.follow_all(css="a.product", callback=self.product)
        yield from response.follow_all(css="a[rel=next]")

    def product(self, response):
        name, price = response.css("h1::text, b::text").getall()
        yield {"url": response.url, "name": name, "price": float(price), "seen": time.time()}


class Meter:
    """The extension that adds CPU time and memory to the stats."""

    @classmethod
    def from_crawler(cls, crawler):
        end, stats = Rounds.end, crawler.stats

        async def timed_end(rounds, **options):
            before = time.process_time()
            await end(rounds, **options)
            stats.set_value("comparing", time.process_time() - before)

        def finish():
            stats.set_value("cpu", time.process_time() - STARTED)
            stats.set_value("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)

        Rounds.end = timed_end
        crawler.signals.connect(finish, signals.spider_closed, weak=False)
        return cls()


def metered(spider, settings, **options):
    module = import_module("tests.benchmarks.rounds")  # a crawl cannot find __main__
    settings = settings | {"EXTENSIONS": {module.Meter: 0}, "CONCURRENT_REQUESTS_PER_DOMAIN": 16}
    return crawl(getattr(module, spider), settings, timeout=None, **options).stats


def crawls():
    pages = list(shared_pages().values())
    count = 20 * len(pages)
    for title, headers in ("plain", {}), ("with gzip", {"Content-Encoding": "gzip"}):
        replies = [Reply(gzip.compress(p) if headers else p, headers=headers) for p in pages]
        site = Site(fallback=lambda handler, r=replies: r[int(handler.path[1:]) % len(r)])
        with site, tempfile.TemporaryDirectory() as folder:
            run = partial(metered, "Titles", folder=Path(folder), url=site.url(), count=count)
            cached = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": f"{folder}/cache"}
            run(cached | {"HTMLQ_ARCHIVE": "archive"})
            sources = {"HTTP cache": cached, "archive": {"HTMLQ_REPLAY": "archive"}}
            best = dict.fromkeys(sources, float("inf"))
            for _ in range(5):
                for name, settings in sources.items():
                    stats = run(settings)
                    assert stats["item_scraped_count"] == count == len(site.visits)
                    best[name] = min(best[name], stats["cpu"] * 1000 / count)
        report(f"A crawl for the titles, served {title}: CPU per page", best, "HTTP cache")


def rounds(size):
    """A listing shows 100 products with their prices. Every page has an ETag."""
    pick = random.Random(size)
    prices, sent = [10] * size, [0]
    text = " ".join("".join(pick.choices("abcdefghij", k=6)) for _ in range(700))

    def route(handler):
        handler.server.site.visits.clear()
        _, kind, number = handler.path.split("/")
        n = int(number)
        body = f"<h1>Product {n}</h1><b>{prices[n]}</b><p>{text}"
        if kind == "list":
            numbers = range(100 * n, min(100 * n + 100, size))
            body = "".join(f"<a class=product href=/item/{k}>{prices[k]}</a>" for k in numbers)
            body += f"<a rel=next href=/list/{n + 1}>more</a>" * (numbers.stop < size)
        tag = {"ETag": f'"{zlib.crc32(body.encode())}"'}
        if handler.headers["If-None-Match"] == tag["ETag"]:
            return Reply(status=304, headers=tag)
        sent[0] += len(body)
        return Reply(body, headers=tag)

    print(f"\n{size:,} products, of which 1% change")
    with Site(fallback=route) as site, tempfile.TemporaryDirectory() as folder:
        for name, kind, count in ("first", "new", size), ("second", "changed", size // 100):
            settings = {"JOBDIR": "state", "HTMLQ_ROUND": name, "HTMLQ_CHANGES": "changes.jsonl"}
            settings["HTMLQ_IGNORE_FIELDS"], sent[0] = "seen", 0
            stats = metered("Products", settings, folder=Path(folder), url=site.url())
            assert stats[f"htmlq/changes/{kind}"] == count
            print(
                f"  {name:<7} {sent[0] / 1e6:6.1f} MB of bodies, {stats['cpu']:.0f} s of CPU,"
                f" {stats['comparing'] / stats['cpu']:.1%} of it to compare,"
                f" {stats['peak']:.0f} MB at the peak,"
                f" {disk_use(Path(folder, 'state')) / 1e6:.0f} MB of state",
                flush=True,
            )
            for n in pick.sample(range(size), size // 100):
                prices[n] += 1


if __name__ == "__main__":
    for part in sys.argv[1:] or ["archive", "crawls", "10000", "100000"]:
        if part.isdecimal():
            rounds(int(part))
        else:
            {"archive": archive, "crawls": crawls}[part]()
