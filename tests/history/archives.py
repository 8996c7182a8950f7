"""Archives that are written and read without a crawl."""

import gzip
from contextlib import closing

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import MemoryStatsCollector

from scrapy_htmlq.history.keeper import Keeper
from scrapy_htmlq.history.replay import Replay
from scrapy_htmlq.ledger.outcome import Refusal

URL = "http://shop.test/"
HTML = {"Content-Type": "text/html"}


def crawler(**settings):
    made = Crawler(Spider, settings)
    made.stats = MemoryStatsCollector(made)
    return made


def page(body, status=200, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(URL, status=status, headers=HTML | named, body=body)


def write(folder, *exchanges):
    """Each is a request or a path, and its response. Gives the file."""
    before = set(folder.glob("*.warc.gz"))
    with closing(Keeper(crawler(), folder, None, is_pruned=False)) as keeper:
        for request, response in exchanges:
            keeper.keep(as_request(request), response)
    (file,) = set(folder.glob("*.warc.gz")) - before
    return file


def as_request(request):
    return Request(URL + request) if isinstance(request, str) else request


def replayed(source, *requests, rendered=False, **settings):
    """The response to each, or its Refusal."""

    def answer(request):
        try:
            return replay.answer(as_request(request), rendered=rendered)
        except Refusal as refusal:
            return refusal

    with closing(Replay(crawler(**settings), source)) as replay:
        return list(map(answer, requests))


def bodies(source, *requests, **settings):
    return [getattr(answer, "body", None) for answer in replayed(source, *requests, **settings)]


def text_of(folder):
    return b"".join(gzip.decompress(path.read_bytes()) for path in folder.rglob("*.warc.gz"))
