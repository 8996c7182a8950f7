"""A page past our parser's limits still answers as it does on stock Scrapy."""

import pytest
import scrapy
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor as StockExtractor
from scrapy.loader import ItemLoader
from scrapy.statscollectors import MemoryStatsCollector

from scrapy_htmlq import Html5Middleware, LinkExtractor, Selector

URL = "http://shop.example/a/"
PAGE = "<a href=b>Tea</a><form><input name=q value=1></form>" + "<div>" * 10_001


@pytest.mark.filterwarnings("ignore:FormRequest.from_response")
@pytest.mark.parametrize("compare", [False, True])
def test_everything_that_stands_on_selectors_works(compare):
    crawler = Crawler(scrapy.Spider, {"HTMLQ_COMPARE": compare})
    crawler.stats = MemoryStatsCollector(crawler)
    stock = HtmlResponse(URL, body=PAGE, encoding="utf-8")
    response = Html5Middleware(crawler).process_response(scrapy.Request(URL), stock)
    assert response.css("a::text").getall() == ["Tea"]
    assert response.selector.response is response
    assert ItemLoader(response=response).get_css("a::text") == ["Tea"]
    links = [*LinkExtractor().extract_links(response), *StockExtractor().extract_links(response)]
    links += [*response.follow_all(css="a"), response.follow(response.css("a")[0])]
    assert [link.url for link in links] == [f"{URL}b"] * 4
    assert scrapy.FormRequest.from_response(response).url == f"{URL}?q=1"
    assert crawler.stats.get_value("htmlq/refused_pages") == 1


def test_a_selector_made_by_hand(caplog):
    for selector in Selector(text=PAGE), Selector(HtmlResponse(URL, body=PAGE.encode())):
        assert selector.xpath("//a/@href").get() == "b"
    assert caplog.text.count("stock Scrapy's tree") == 2
