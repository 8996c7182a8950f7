"""Link extraction, from a page's bytes to its links."""

from scrapy.linkextractors import LinkExtractor as StockLinkExtractor

from scrapy_htmlq import LinkExtractor
from tests.benchmarks.harness import our_response, race, report, stock_response


def run(pages, workloads):
    stock, ours = StockLinkExtractor(), LinkExtractor()
    contenders = {
        "stock Scrapy": lambda body: stock.extract_links(stock_response(body)),
        "scrapy_htmlq.LinkExtractor": lambda body: ours.extract_links(our_response(body)),
        "stock extractor with the add-on": lambda body: stock.extract_links(our_response(body)),
    }
    report("Link extraction with parsing, CPU a page", race(contenders, pages), "stock Scrapy")
