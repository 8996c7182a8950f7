"""What a spider can notice of its crawl is the same with the ledger as without."""

from scrapy import Request, Spider

from tests.support.crawl import crawl
from tests.support.site import Site

LEDGER = {"HTMLQ_LEDGER": True, "HTMLQ_MAX_OUTAGE": 0.2}


class CountsFailures(Spider):
    name = "counts-failures"

    async def start(self):
        yield Request(self.url, errback=self.count, dont_filter=True)

    def count(self, failure):
        self.crawler.stats.inc_value("errbacks")


def test_the_errback_of_a_start_url_that_was_waited_for_runs_once():
    with Site({"/": lambda handler: None}) as site:
        result = crawl(CountsFailures, LEDGER, url=site.url())
    assert result.stats["errbacks"] == 1
    assert result.stats["finish_reason"] == "htmlq_incomplete"


class Shouts:
    """A feed's plugin that closes the file that it was given, which Scrapy lets pass."""

    def __init__(self, file, feed_options):
        self.file = file

    def write(self, data):
        return self.file.write(data.upper())

    def close(self):
        self.file.close()


class Titles(Spider):
    name = "titles"

    async def start(self):
        yield Request(self.url)

    def parse(self, response):
        yield {"title": response.css("title::text").get()}


def test_a_plugin_of_a_feed_may_close_its_file(tmp_path):
    feeds = {"loud.csv": {"format": "csv", "postprocessing": [Shouts]}}
    with Site({"/": "<title>Cans</title>"}) as site:
        crawl(Titles, LEDGER | {"JOBDIR": "state", "FEEDS": feeds}, folder=tmp_path, url=site.url())
    assert (tmp_path / "loud.csv").read_bytes() == b"TITLE\r\nCANS\r\n"
