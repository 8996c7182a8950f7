from scrapy_htmlq.spiders import SiteSpider


class WholeSiteSpider(SiteSpider):
    """Lists every page of a site, and what is broken: `scrapy crawl site -a start_urls=URL`.

    With `-s JOBDIR=state -o pages.jsonl`, the same command resumes a crawl that was stopped.
    """

    name = "site"

    def parse_page(self, response):
        title = response.select_first("title")
        yield {"url": response.url, "title": title.text().strip() if title else None}

    def on_finding(self, finding):
        super().on_finding(finding)  # logs it
        yield finding.to_dict()
