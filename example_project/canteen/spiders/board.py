from scrapy_htmlq.spiders import SiteSpider


class BoardSpider(SiteSpider):
    """Reads the queue board, whose rows and links a script makes. It needs Chromium."""

    name = "board"
    start_urls = ["http://127.0.0.1:8000/board/"]  # python -m http.server -b 127.0.0.1 -d site
    render = True

    def parse_page(self, response):
        floor = response.css("h1::text").get()
        for row in response.css("#queues > tr"):
            yield {
                "floor": floor,
                "counter": row.css("th::text").get(),
                "minutes": int(row.css("wait-time b::text").get()),  # in a shadow root
            }
