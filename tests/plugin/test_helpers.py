"""Scrapy's helpers and other libraries see the HTML5 tree."""

import extruct
import html_text
import pytest
import scrapy
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader
from scrapy.spiders import CrawlSpider, Rule

from scrapy_htmlq import Html5Response
from tests.support.crawl import crawl
from tests.support.site import Reply, Site

ROWS = "<table><tr><td><a href=/tea>Tea</a></table><a href=/elsewhere>More</a>"
XHTML = """<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="a.js"/></head>
<body><table><tbody><tr><td><a href="/rows">Next</a></td></tr></tbody></table></body></html>"""


class RulesSpider(CrawlSpider):
    name = "rules"
    rules = [Rule(LinkExtractor(restrict_css="tbody > tr"), callback="load", follow=True)]

    def __init__(self, url):
        super().__init__()
        self.start_urls = [url]

    def load(self, response):
        loader = ItemLoader({}, response=response)
        loader.add_css("cells", "tbody td ::text")
        yield loader.load_item()


def test_a_crawl_spider_with_the_stock_extractor_and_a_loader():
    routes = {
        "/": ROWS,
        "/tea": Reply(XHTML, content_type="application/xhtml+xml"),
        "/rows": "<tr><td>7</td><td>8</td></tr>",
    }
    with Site(routes) as site:
        assert crawl(RulesSpider, url=site.url()).items == [
            {"cells": ["Next"]},
            {"cells": ["7", "8"]},
        ]
    assert site.paths == ["/", "/tea", "/rows"]


def test_a_loader_follows_its_response():
    ours = Html5Response("http://a.example/", body=ROWS.encode())
    stock = HtmlResponse("http://a.example/", body=ROWS.encode())
    assert ItemLoader(response=ours).selector is ours.selector
    assert type(ItemLoader(response=stock).selector) is scrapy.Selector
    assert ItemLoader(response=stock).get_css("tbody") == []


@pytest.mark.parametrize("edit", [lambda a: a.drop(), lambda a: a.root.drop_tree()])
def test_a_loader_finds_what_the_callback_has_dropped_as_on_stock(edit):
    response = Html5Response("http://a.example/", body=ROWS.encode())
    edit(response.css("a")[0])
    assert ItemLoader(response=response).get_css("tbody a::text") == ["Tea"]
    assert ItemLoader(response=response).selector is ItemLoader(response=response).selector
    assert response.css("a::text").getall() == ["More"]


def test_extruct_and_html_text():
    body = b"""<div itemscope itemtype=https://schema.org/Product></body></html>
        <h1 itemprop=name>Kettle</h1><a itemprop=url href=kettle>Buy</a></div>
        <script type=application/ld+json>{"price": 9}</script>"""
    response = Html5Response("http://a.example/shop/", body=body)
    root = response.selector.root
    data = extruct.extract(root, base_url=response.url, syntaxes=["microdata", "json-ld"])
    assert data["json-ld"] == [{"price": 9}]
    assert data["microdata"][0]["properties"] == {
        "name": "Kettle",
        "url": "http://a.example/shop/kettle",
    }
    assert html_text.extract_text(response.css("div")[0].root).split() == ["Kettle", "Buy"]
