import inspect
import re

import scrapy
from scrapy.loader import ItemLoader

from scrapy_htmlq import LinkExtractor, Selector
from tests.support.crawl import crawl
from tests.support.site import Site

SAME = """<!doctype html><title>t</title><table><tr><td><a href="/a b">a&nbsp;b</a><br>
<input disabled title='"x"'><svg viewBox=1><path/></svg></table><script>1</script>"""
DIFFERENT = SAME + "<div class=item><p>\x1b[2Jone<table><tr><td>x</table>two</p><div/>" + "y" * 500


class ComparedSpider(scrapy.Spider):
    name = "compared"

    async def start(self):
        for path in self.paths.split():
            yield scrapy.Request(self.url + path)

    def parse(self, response):
        response.css("script").drop()
        loader = ItemLoader({}, response=response)
        loader.add_css("rows", "tbody td::text")
        yield {
            **loader.load_item(),
            "markup": response.css("table").get(),
            "scripts": response.css("script").getall(),
            "cells": [row.xpath("td/a/@href").get() for row in response.css("table > tr")],
            "items": [item.css("div div::text").get() for item in response.css(".item")],
        }


def line_of(text):
    lines, first = inspect.getsourcelines(ComparedSpider)
    return first + next(number for number, line in enumerate(lines) if text in line)


def compared(paths, settings):
    with Site({"/same": SAME}, fallback=DIFFERENT) as site:
        return crawl(ComparedSpider, settings, url=site.url(""), paths=paths)


def test_each_differing_query_is_listed_once():
    result = compared("/same /1 /2", {"HTMLQ_COMPARE": "1", "CONCURRENT_REQUESTS": 1})
    listed = re.findall(r"^(\S+):(\d+): (.*)\n  on (\d+) pages, such as http", result.log, re.M)
    assert listed == [
        (__file__, str(line_of("tbody td")), "css('tbody td::text')", "3"),
        (__file__, str(line_of("div div")), "css('div div::text')", "2"),
    ]
    assert f"  HTML5: 1 value ['{'y' * 60}...']\n  stock: 0 values []" in result.log
    stats = {key: value for key, value in result.stats.items() if key.startswith("htmlq/compare")}
    assert stats == {
        "htmlq/compare/pages": 3,
        "htmlq/compare/queries": 8,
        "htmlq/compare/differing_pages": 3,
        "htmlq/compare/differing_queries": 2,
    }
    assert result.items == compared("/same /1 /2", {"CONCURRENT_REQUESTS": 1}).items


class MarkupSpider(ComparedSpider):
    name = "markup"

    def parse(self, response):
        yield {"item": response.css(".item").get(), "page": response.xpath("/html").get()}


def test_content_counts_once_it_is_read():
    with Site({"/same": SAME}, fallback=DIFFERENT) as site:
        same, different = (
            crawl(MarkupSpider, {"HTMLQ_COMPARE": True}, url=site.url(""), paths=path)
            for path in ("/same", "/different")
        )
    assert "none of 2 queries differs" in same.log
    assert same.stats["htmlq/compare/differing_queries"] == 0
    assert "css('.item')\n  on 1 page," in different.log
    assert "\x1b" not in different.log


class ReadingSpider(ComparedSpider):
    name = "reading"

    def parse(self, response):
        yield {
            "attrib": response.css("input").attrib["disabled"],
            "re": response.css("a").re(r'go\("(\d)"'),
            "own": Selector(response).css("form a::text").get(),
            "links": len(LinkExtractor(restrict_css="form").extract_links(response)),
            "paired": [p.css("::text").get() for p in response.css("p")],
        }
        for reference in ("same one", r"..\up", "a//b"):
            response.urljoin(reference)
        response.follow("same one")
        response.css("b")[0].root.drop_tree()
        yield {"edited": response.css("h1 ::text").getall()}


def test_other_ways_to_read_are_compared_and_edits_are_not():
    page = """<h1>a<b>b</b></h1><p>c</p></p><p>d</p><input disabled>
        <table><form><tr><td><a href=/x onclick='go("5")'>x</a></td></tr></form></table>"""
    with Site(fallback=page) as site:
        log = crawl(ReadingSpider, {"HTMLQ_COMPARE": True}, url=site.url(""), paths="/").log
    assert re.findall(r"^\S+:\d+: (.*)\n  on 1 page", log, re.M) == [
        "css('input').attrib",
        "css('a').re()",
        "css('form a::text')",
        "xpath('descendant-or-self::form')",
        "css('p')",
        "urljoin()",
    ]
    assert re.findall(r"^  (\w+): 'http://[^/]+(.*)'$", log, re.M) == [
        *(("HTML5", "/up"), ("stock", r"/..\\up")),
        *(("HTML5", "/a//b"), ("stock", "/a/b")),
    ]
