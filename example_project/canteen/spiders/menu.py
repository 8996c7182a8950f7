import scrapy

from canteen.items import Line


class CanteenSpider(scrapy.Spider):
    """Reads today's menu. It is plain Scrapy: only the tree under it differs."""

    name = "canteen"
    url = "http://127.0.0.1:8000/"  # python -m http.server -b 127.0.0.1 -d site

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield from response.follow_all(css="a.menu", callback=self.parse_menu)

    def parse_menu(self, response):
        for row in response.css("#canteen_day_1 tr.mensatype_rows"):
            yield Line(
                name=row.css("td.mensatype").xpath("normalize-space()").get(),
                meals=row.css("td.menu-title").xpath("normalize-space()").getall(),
            )
