"""Archives and rounds: python -m tests.benchmarks.rounds [archive] [rounds [PRODUCTS]]

`archive` needs the outside test data.
"""

import gzip
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.httpcache import HttpCacheMiddleware
from scrapy.http import HtmlResponse
from scrapy.utils.request import RequestFingerprinter

from scrapy_htmlq.history.keeper import Keeper
from scrapy_htmlq.history.replay import Replay
from tests.history.archives import crawler
from tests.support.needs import shared_pages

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


if __name__ == "__main__":
    parts = sys.argv[1:] or ["archive", "rounds"]
    if "archive" in parts:
        archive()
