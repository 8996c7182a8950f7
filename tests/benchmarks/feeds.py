"""Feeds from the journal: python -m tests.benchmarks.feeds [kills] [cost] [memory] [resume]"""

import os
import resource
import sys
import tempfile
from collections import Counter
from importlib import import_module
from itertools import count
from pathlib import Path

from scrapy import signals

from scrapy_htmlq.spiders import SiteSpider
from tests.benchmarks.harness import read_pages
from tests.feeds.kills import kill_and_resume
from tests.feeds.reading import GZIP
from tests.support.crawl import crawl
from tests.support.needs import SHARED_DATA
from tests.support.site import Site
from tests.support.uploads import AWS_ENVIRONMENT

KILLS = 300
STATE = {"JOBDIR": "state"}
MORE_FEEDS = {"FEEDS": {"a.json": {}, "a.csv": {}, "a.jsonl.gz": {"format": "jsonl", **GZIP}}}


class Products(SiteSpider):
    """Pages 0 to `pages` - 1, whatever they link to, with `items` items each."""

    name = "products"
    dies_at_the_end = False
    deny = r"^(?!http://127\.0\.0\.1:\d+/\d+$)"

    def parse_page(self, response):
        title, number = response.css("title::text").get(), int(response.url.rpartition("/")[2])
        for item in range(int(self.items)):
            yield {"url": response.url, "n": item, "title": title, "tags": ["a", "b"], "price": 9.5}
        for child in range(10 * number + 1, min(10 * number + 11, int(self.pages))):
            yield response.follow(f"{response.url.rpartition('/')[0]}/{child}")

    async def start(self):
        self.crawler.signals.connect(self.note_usage, signals.feed_exporter_closed)
        self.crawler.signals.connect(self.idle, signals.spider_idle)
        async for request in super().start():
            yield request

    def idle(self):
        if self.dies_at_the_end:
            os._exit(0)

    def note_usage(self):
        usage = resource.getrusage(resource.RUSAGE_SELF)
        figures = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
        self.crawler.stats.set_value("usage", figures)


def measure(settings, folder, **arguments):
    """The CPU seconds, without those for importing Scrapy, and the peak megabytes of a crawl."""
    return crawl(Products, settings, folder=folder, timeout=3600, **arguments).stats["usage"]


def measure_afresh(settings, **arguments):
    with tempfile.TemporaryDirectory() as folder:
        return measure(settings, folder, **arguments)


def kills():
    os.environ.update(AWS_ENVIRONMENT)
    moments, wrong = Counter(), 0
    for seed in count(1):
        with tempfile.TemporaryDirectory() as folder:
            made, faults = kill_and_resume(Path(folder), seed, 8, with_s3=seed % 3 == 0)
        moments += made
        wrong += len(faults)
        print(f"crawl {seed}: {dict(moments)}, {wrong} wrong feeds", faults or "", flush=True)
        if moments.total() - moments["too late"] >= KILLS:
            return


def cost():
    real = read_pages(SHARED_DATA / "pages")
    sites = {"tiny pages": lambda _: "<title>A page</title>"}
    sites |= {"real pages": lambda handler: real[int(handler.path[1:]) % len(real)]} if real else {}
    for title, route in sites.items():
        for pages, items, feeds in (1000, 1, {}), (1000, 1, MORE_FEEDS), (300, 50, {}):
            best = {"without": float("inf"), "with": float("inf")}
            with Site(fallback=route) as site:
                arguments = {"start_urls": site.url("/0"), "pages": pages, "items": items}
                for name, settings in [("without", feeds), ("with", feeds | STATE)] * 3:
                    best[name] = min(best[name], measure_afresh(settings, **arguments)[0])
            print(
                f"{pages} {title}, {items} items each, {4 if feeds else 1} feeds:"
                f" {best['without']:.2f} s of CPU, with JOBDIR {best['with']:.2f} s"
                f" ({best['with'] / best['without'] - 1:+.0%})",
                flush=True,
            )


def memory():
    with Site(fallback="<title>A page</title>") as site:
        for pages in 1000, 10_000:
            arguments = {"start_urls": site.url("/0"), "pages": pages, "items": 100}
            seconds, peak = measure_afresh(STATE | MORE_FEEDS, **arguments)
            print(f"{pages * 100:,} items, 4 feeds: {peak:.0f} MB, {seconds:.0f} s", flush=True)


def resume():
    with Site(fallback="<title>A page</title>") as site, tempfile.TemporaryDirectory() as folder:
        arguments = {"start_urls": site.url("/0"), "pages": 1000, "items": 100}
        dying = {"folder": folder, "check": False, "timeout": 3600, "dies_at_the_end": "yes"}
        crawl(Products, STATE | MORE_FEEDS, **dying, **arguments)
        for title in "writes three feeds", "has nothing to write":
            seconds, _ = measure(STATE | MORE_FEEDS, folder, **arguments)
            print(f"A whole run on 100,000 journalled items that {title}: {seconds:.1f} s of CPU")


def main():
    parts = {part.__name__: part for part in (kills, cost, memory, resume)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    import_module("tests.benchmarks.feeds").main()  # a crawl finds its spider by the module's name
