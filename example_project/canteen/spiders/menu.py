import scrapy

from canteen.items import Line
from scrapy_htmlq.scrapers import each, record, text, texts, within

line = record(Line, name=text("td.mensatype"), meals=texts("td.menu-title"))
menu = within("#canteen_day_1", each("tr.mensatype_rows", line))


class CanteenSpider(scrapy.Spider):
    """Reads today's menu. If the page changes, a ScrapeError says which field is missing."""

    name = "canteen"
    url = "http://127.0.0.1:8000/"  # python -m http.server -b 127.0.0.1 -d site

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield from response.follow_all(css="a.menu", callback=self.parse_menu)

    def parse_menu(self, response):
        yield from menu(response)
