"""One crawl with every kind of feed, killed again and again, and what its feeds hold then."""

import asyncio
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack

import scrapy
from scrapy.exporters import PprintItemExporter

from scrapy_htmlq.spiders import SiteSpider
from tests.feeds.reading import GZIP, PLUGINS, numbers_in
from tests.feeds.runs import by_scrapy
from tests.spiders.faults import links, wait_until
from tests.support.crawl import crawl, running_crawl
from tests.support.site import Site
from tests.support.uploads import Bucket, ftp_server

PAGES, ITEMS_A_PAGE = 150, 3
ALL = list(range(PAGES * ITEMS_A_PAGE))
EARLIER = [-2, -1]
LAST_EXPORT = "Completing the feeds"


class First(scrapy.Item):
    n = scrapy.Field(serializer=lambda node: int(node.text()))
    time = scrapy.Field()


class Numbers(SiteSpider):
    """Some pages fail half way, until the spider is mended."""

    name = "numbers"
    is_mended = False

    def parse_page(self, response):
        node = response.select_first("p")
        first = int(node.text())
        yield First(n=node)
        if first % 51 == 0 and not self.is_mended:
            raise ValueError("not mended")
        yield from ({"n": first + step} for step in range(1, ITEMS_A_PAGE))


class SlowStamps:
    async def process_item(self, item):
        await asyncio.sleep(random.random() * 0.05)
        item["time"] = time.time()
        return item


def numbered_page(handler):
    number = int(handler.path[1:])
    children = range(3 * number + 1, min(3 * number + 4, PAGES))
    return f"<p>{number * ITEMS_A_PAGE}</p>" + links(*(f"/{child}" for child in children))


def feeds_of(ftp, run, with_s3):
    """By the name of their folder."""
    return {
        **{f"{f}/a.{f}": {} for f in "jsonl json csv xml pickle marshal pprint".split()},
        **{f"keep-{f}/a.{f}": {} for f in "jsonl json csv xml".split()},
        **{f"over-{f}/a.{f}": {"overwrite": True} for f in ("jsonl", "json")},
        "gzip/a.jsonl.gz": {"format": "jsonl", **GZIP},
        "bz2/a.csv.bz2": {"format": "csv", "postprocessing": [f"{PLUGINS}.Bz2Plugin"]},
        "batches/%(batch_id)d.jsonl": {"batch_item_count": 40, "overwrite": True},
        "timed-batches/%(batch_time)s.xml": {"batch_item_count": 70},
        "timed/%(time)s.json": {},
        "fields/a.csv": {"fields": ["n"]},
        "filtered/a.jsonl": {"item_classes": [First]},
        f"renamed/{run}.jsonl": {},
        f"{ftp}/whole/a.json": {},
        f"{ftp}/batches/%(batch_time)s.jsonl": {"batch_item_count": 200},
        f"{ftp}/keep/a.jsonl": {"overwrite": False},
        **({"s3://bucket/%(time)s.csv": {}} if with_s3 else {}),
    }


def kill_and_resume(folder, seed, most_kills, *, with_s3=False):
    """The moments at which the crawl was killed, and the feeds that are not right."""
    chance, moments = random.Random(seed), Counter()
    earlier = [*(f"keep-{f}/a.{f}" for f in "jsonl json csv xml".split()), "ftp/keep/a.jsonl"]
    earlier += ["over-jsonl/a.jsonl", "over-json/a.json", "batches/1.jsonl", "batches/2.jsonl"]
    by_scrapy({folder / name: {} for name in earlier}, [{"n": n, "time": 0} for n in EARLIER])
    with ExitStack() as stack:
        site = stack.enter_context(Site(fallback=numbered_page))
        ftp = stack.enter_context(ftp_server(folder / "ftp"))
        settings = {
            "JOBDIR": "state",
            "ITEM_PIPELINES": {SlowStamps: 1},
            "FEED_EXPORTERS": {"pprint": PprintItemExporter},
            **(stack.enter_context(Bucket(folder / "s3")).settings if with_s3 else {}),
        }
        for run in range(most_kills):
            settings["FEEDS"] = feeds_of(ftp, run, with_s3)
            arguments = {"start_urls": site.url("/0"), "is_mended": "yes" * (run > most_kills / 2)}
            with running_crawl(Numbers, settings, folder=folder, **arguments) as running:
                moments[_kill(running, site, chance, is_late=run >= most_kills / 2)] += 1
        settings["FEEDS"] = feeds_of(ftp, most_kills, with_s3)
        crawl(Numbers, settings, folder=folder, start_urls=site.url("/0"), is_mended="yes")
    return moments, _faults(folder)


def _kill(running, site, chance, *, is_late):
    process, requests = running.process, len(site.visits) + chance.randint(1, 60)

    def until(condition):
        wait_until(lambda: process.poll() is not None or condition(), 120)

    if is_late and chance.random() < 0.7:  # as one of the feeds is being written for the last time
        until(lambda: LAST_EXPORT in running.log)
        stored = running.log.count("Stored ") + chance.randint(0, 12)
        until(lambda: running.log.count("Stored ") >= stored)
    elif chance.random() < 0.15:
        until(lambda: "Spider opened" in running.log)
    else:
        until(lambda: len(site.visits) >= requests or LAST_EXPORT in running.log)
    time.sleep(chance.random() * 0.02)
    process.kill()
    if process.wait() != -signal.SIGKILL or "Spider closed" in running.log:
        assert "Cannot write" not in running.log, running.log
        return "too late"
    return "final export" if LAST_EXPORT in running.log else "crawl"


def _faults(folder):
    faults = {}
    feeds = [path for path in [*folder.iterdir(), *(folder / "ftp").iterdir()] if path.is_dir()]
    for feed in set(feeds) - {folder / "state", folder / "ftp"}:
        wanted = ALL[::ITEMS_A_PAGE] if feed.name == "filtered" else ALL
        wanted = Counter(EARLIER * feed.name.startswith("keep") + wanted)
        found = Counter(numbers_in(*feed.iterdir()))
        if found != wanted:
            faults[str(feed)] = {"lost": [*(wanted - found)], "twice": [*(found - wanted)]}
    assert len(feeds) > len(feeds_of("", 0, with_s3=False))
    return faults
