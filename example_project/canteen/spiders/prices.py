import scrapy


class PricesSpider(scrapy.Spider):
    """Plain Scrapy, with nothing of scrapy_htmlq in it. docs/tutorial.md starts from here."""

    name = "prices"
    url = "http://127.0.0.1:8000/"  # python -m http.server -b 127.0.0.1 -d site

    async def start(self):
        yield scrapy.Request(self.url + "dishes/")

    def parse(self, response):
        yield from response.follow_all(css="li a", callback=self.parse_dish)

    def parse_dish(self, response):
        name = response.css("h1::text").get()
        price = response.css(".price::text").get()
        yield {"name": name, "price": price}
