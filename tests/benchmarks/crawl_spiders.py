"""The spiders that `tests.benchmarks.crawl` runs, one to a process.

python -m tests.benchmarks.crawl_spiders stock|site URL [NAME=VALUE ...]
"""

import re
import sys

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from scrapy_htmlq.spiders import SiteSpider


def title_item(response):
    return {"url": response.url, "title": response.css("title::text").get()}


class Stock(CrawlSpider):
    name = "stock"

    def __init__(self, start_urls):
        own_site = re.escape(start_urls[0].rpartition("/")[0] + "/")
        self.rules = [Rule(LinkExtractor(allow=f"^{own_site}"), title_item, follow=True)]
        super().__init__(start_urls=start_urls)

    def parse_start_url(self, response):
        return title_item(response)


class Ours(SiteSpider):
    name = "site"

    def parse_page(self, response):
        return title_item(response)


if __name__ == "__main__":
    name, url, *given = sys.argv[1:]
    settings = {
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "FEEDS": {"items.jsonl": {"format": "jsonlines"}},
    }
    process = AsyncCrawlerProcess(settings | dict(pair.split("=", 1) for pair in given))
    process.crawl({"stock": Stock, "site": Ours}[name], start_urls=[url])
    process.start()
