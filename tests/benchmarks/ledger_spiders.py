"""The crawls that `tests.benchmarks.ledger` runs, one to a process.

python tests/benchmarks/ledger_spiders.py KIND URL [NAME=VALUE ...]

Each writes a row for each page into the working folder. Nothing of ours is imported here, so that
stock Scrapy stays stock, and the other crawlers can run in an environment of their own.
"""

import asyncio
import logging
import resource
import sys
from ipaddress import IPv4Address
from pathlib import Path

FEED = "items.jsonl"
AT_ONCE = 8  # Scrapy's default for one host
READINGS = 10


def path(number):
    """With the origin, 78 characters."""
    return f"/catalogue/garden-tools/steel-watering-can-{number:08}.html"


def address(number):
    return str(IPv4Address("127.0.1.1") + number)


def scrapy_crawl(kind, url, given):
    from scrapy import Request, Spider
    from scrapy.crawler import AsyncCrawlerProcess
    from scrapy.http import Response

    size = int(given.get("SIZE", 0))

    class Titles(Spider):
        name = "titles"

        async def start(self):
            yield Request(url, dont_filter=True)

        def parse(self, response):
            yield {"url": response.url, "title": response.css("title::text").get()}
            yield from response.follow_all(css="a")

    class Broad(Titles):
        async def start(self):
            for number in range(size):
                yield Request(url.replace("127.0.0.1", address(number)), dont_filter=True)

    class NoNetwork:
        def process_request(self, request):
            return Response(request.url, body=request.url.encode())

    class Long(Titles):
        """Half of its requests are start requests, and each of those yields one more."""

        done = 0
        custom_settings = {  # Scrapy's own middlewares would only add time
            "DOWNLOADER_MIDDLEWARES_BASE": {NoNetwork: 950},
            "SPIDER_MIDDLEWARES_BASE": {},
            "CONCURRENT_REQUESTS": 100,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 100,
        }

        async def start(self):
            self.crawler.engine.pause()  # so that all of them have to wait
            for number in range(size // 2):
                yield Request(url + path(number), dont_filter=True, cb_kwargs={"number": number})
            self.note_memory("the start requests are queued")
            self.crawler.engine.unpause()

        def parse(self, response, number=None):
            yield {"url": response.url}
            if number is not None:
                yield Request(url + path(size // 2 + number))
            self.done += 1
            if not self.done % (size // READINGS):
                self.note_memory(f"{self.done:,} are done")

        def note_memory(self, moment):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"  {peak:4.0f} MB when {moment}", file=sys.stderr, flush=True)

    settings = {
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "FEEDS": {FEED: {"format": "jsonlines"}},
    }
    process = AsyncCrawlerProcess(settings | given)
    process.crawl({"scrapy": Titles, "broad": Broad, "long": Long}[kind])
    process.start()


async def crawlee_crawl(url):
    """Its queue and its rows are files in ./storage."""
    from crawlee import ConcurrencySettings, service_locator
    from crawlee.configuration import Configuration
    from crawlee.crawlers import ParselCrawler

    service_locator.set_configuration(Configuration(purge_on_start=False, log_level="ERROR"))
    crawler = ParselCrawler(
        concurrency_settings=ConcurrencySettings(AT_ONCE, AT_ONCE, desired_concurrency=AT_ONCE),
    )

    @crawler.router.default_handler
    async def parse(context):
        title = context.selector.css("title::text").get()
        await context.push_data({"url": context.request.url, "title": title})
        await context.enqueue_links()

    await crawler.run([url])


def scrapling_crawl(url):
    """It keeps items in memory, so this one appends each to a file as it comes."""
    import json

    from scrapling.spiders import Spider

    class Titles(Spider):
        name = "titles"
        start_urls = (url,)
        concurrent_requests = AT_ONCE
        logging_level = logging.ERROR

        async def parse(self, response):
            yield {"url": response.url, "title": response.css("title::text").get()}
            for link in response.css("a::attr(href)").getall():
                yield response.follow(link)

        async def on_scraped_item(self, item):
            feed.write(json.dumps(item) + "\n")
            return item

    with Path(FEED).open("a", buffering=1) as feed:
        Titles(crawldir="state").start()


if __name__ == "__main__":
    kind, url, *pairs = sys.argv[1:]
    if kind == "crawlee":
        asyncio.run(crawlee_crawl(url))
    elif kind == "scrapling":
        scrapling_crawl(url)
    else:
        scrapy_crawl(kind, url, dict(pair.split("=", 1) for pair in pairs))
