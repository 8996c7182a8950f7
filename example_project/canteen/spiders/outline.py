from urllib.parse import urljoin

import scrapy
from scrapy.exceptions import CloseSpider

from scrapy_htmlq import Html5Response


class OutlineSpider(scrapy.Spider):
    """Lists the title and headings of any site's pages: `scrapy crawl outline -a url=URL`."""

    name = "outline"
    url = None
    custom_settings = {"DEPTH_LIMIT": 1}  # the page and those it links to; -s DEPTH_LIMIT=0 for all

    async def start(self):
        if not self.url:
            self.logger.error("Say where to start: scrapy crawl outline -a url=URL")
            raise CloseSpider("no_url")
        yield scrapy.Request(self.url)

    def parse(self, response, site=None):
        if not isinstance(response, Html5Response):  # an image or a PDF, say
            return
        title = response.select_first("title")
        yield {
            "url": response.url,
            "title": words(title) if title else None,
            "headings": [words(heading) for heading in response.select("h1, h2")],
        }
        site = site or urljoin(response.url, "/")
        for link in response.select("a[href]"):
            url = link.url()
            if url and url.startswith(site):
                yield scrapy.Request(url, cb_kwargs={"site": site})


def words(node):
    return " ".join(node.text().split())
