"""web-poet's page objects, in real scrapy-poet crawls and from saved fixtures."""

import json
import os
import re
import subprocess
import sys

import attrs
import pytest
import scrapy
from scrapy_poet import DummyResponse, PageObjectInputProvider
from web_poet import (
    AnyResponse,
    BrowserHtml,
    BrowserPage,
    BrowserResponse,
    HttpClient,
    HttpResponse,
    WebPage,
)
from web_poet.testing import Fixture

from scrapy_htmlq import document
from scrapy_htmlq.plugin import parsed
from scrapy_htmlq.plugin.page_objects import Reading, serve_page_objects
from tests.support.crawl import ROOT, crawl
from tests.support.site import Reply, Site

URL = "http://shop.example/teas/"
ROWS = "<script>1</script><table><tr><td><a href=green>Thé</a></table>"
CELL = "tbody td ::text"
ADDONS = {"scrapy_htmlq.Addon": 500, "scrapy_poet.Addon": 300}


class Cells:
    def to_item(self):
        return {
            "css": self.css(CELL).get(),
            "xpath": self.xpath("//tbody//a/text()").get(),
            "response": self.response.css(CELL).get(),
            "node": document(self.response).select_first("a").text(),
        }


class HttpCells(Cells, WebPage):
    pass


class BrowserCells(Cells, BrowserPage):
    pass


@attrs.define
class Asking(WebPage):
    client: HttpClient

    async def to_item(self):
        return {"asked": (await self.client.get(self.urljoin("/more"))).css(CELL).get()}


class Browser(PageObjectInputProvider):
    provided_classes = {BrowserResponse}

    def __call__(self, to_provide, request: scrapy.Request):
        return [BrowserResponse(request.url, ROWS)]


class Poetic(scrapy.Spider):
    name = "poetic"

    async def start(self):
        parse_response = parsed.parse_response

        def counted(text, *, url, **options):
            self.crawler.stats.inc_value(f"parses/{url.removeprefix(self.url)}")
            return parse_response(text, url=url, **options)

        parsed.parse_response = counted
        yield scrapy.Request(f"{self.url}/http", self.http)
        yield scrapy.Request(f"{self.url}/browser", self.browser)
        yield scrapy.Request(f"{self.url}/asking", self.asking)
        yield scrapy.Request(f"{self.url}/stock", self.http, meta={"htmlq_parser": "lxml"})

    def http(self, response, page: HttpCells):
        yield {"path": response.url.removeprefix(self.url), **page.to_item()}
        response.css("a")

    def browser(self, response: DummyResponse, page: BrowserCells):
        yield {"path": "/browser", **page.to_item()}

    async def asking(self, response, page: Asking):
        yield {"path": "/asking", **await page.to_item()}


def poetic_crawl(**settings):
    settings |= {"ADDONS": ADDONS, "SCRAPY_POET_PROVIDERS": {Browser: 100}}
    with Site(fallback=Reply(ROWS.encode("cp1252"))) as site:
        result = crawl(Poetic, settings, url=site.url(""))
    return result, {item.pop("path"): item for item in result.items}


FOUND = dict.fromkeys(["css", "xpath", "response", "node"], "Thé")


def test_page_objects_read_the_html5_tree_which_is_parsed_once_and_compared():
    result, items = poetic_crawl(HTMLQ_COMPARE=True)
    assert items == {
        "/http": FOUND,
        "/browser": FOUND,
        "/asking": {"asked": "Thé"},
        "/stock": dict.fromkeys(FOUND) | {"node": "Thé"},
    }
    parses = {name[7:]: count for name, count in result.stats.items() if name.startswith("parses/")}
    assert parses == {"/http": 1, "/browser": 1, "/more": 1, "/stock": 1}
    listed = re.findall(r"^(\S+):\d+: (\w+)\(.*\n  on (\d) page", result.log, re.M)
    calls = [("css", "2"), ("xpath", "2"), ("css", "2"), ("css", "1")]
    assert listed == [(__file__, *call) for call in calls]


def test_a_spider_with_the_stock_parser_keeps_it_in_page_objects():
    _, items = poetic_crawl(HTMLQ_PARSER="lxml")
    assert [item.get("css") or item.get("asked") for item in items.values()] == [None] * 4


def test_saved_fixtures_give_the_crawls_values_under_the_pytest_plugin(tmp_path):
    inputs = {
        HttpCells: HttpResponse(URL, ROWS.encode("cp1252"), headers={"Content-Type": "text/html"}),
        BrowserCells: BrowserResponse(URL, ROWS),
    }
    for page, response in inputs.items():
        Fixture.save(tmp_path / f"{__name__}.{page.__name__}", inputs=[response], item=FOUND)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "scrapy_htmlq.testing"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "12 passed" in done.stdout


@pytest.fixture
def served():
    stop = serve_page_objects(Reading)
    yield
    stop()


def test_outside_a_crawl_only_document_gives_the_tree():
    response = HttpResponse(URL, ROWS.encode())
    assert response.css(CELL).get() is None
    assert document(response).select_first("tbody a").url() == f"{URL}green"
    for wrapper in (WebPage(response), AnyResponse(response)):
        assert document(wrapper) is document(response)


@pytest.mark.usefixtures("served")
def test_every_kind_of_input():
    http, browser = HttpResponse(URL, ROWS.encode()), BrowserResponse(URL, ROWS)
    for value in (http, browser, AnyResponse(http), AnyResponse(browser), BrowserHtml(ROWS)):
        assert value.css(CELL).get() == "Thé", value
    assert browser.html.selector is browser.selector
    assert HttpResponse(URL, ROWS.encode(), encoding="latin-1").css(CELL).get() == "ThÃ©"


@pytest.mark.usefixtures("served")
@pytest.mark.parametrize("headers", [{}, {"Content-Type": "text/html"}, {"Content-Type": "x/json"}])
def test_json_stays_json(headers):
    response = HttpResponse(URL, json.dumps({"a": "<b>&amp;"}).encode(), headers=headers)
    assert WebPage(response).jmespath("a").get() == "<b>&amp;"


@pytest.mark.usefixtures("served")
def test_xml_keeps_web_poets_selector():
    feed = HttpResponse(URL, b"<?xml version='1.0'?><rss><td>7</td></rss>")
    assert feed.css("rss > td::text").get() == "7"


@pytest.mark.usefixtures("served")
def test_a_page_object_that_mends_its_markup_reads_that():
    class Mending(WebPage):
        @property
        def html(self):
            return self.response.text.replace("Thé", "Tea")

    page = Mending(HttpResponse(URL, ROWS.encode()))
    assert [page.css(CELL).get(), page.response.css(CELL).get()] == ["Tea", "Thé"]


@pytest.mark.usefixtures("served")
def test_what_one_page_object_has_dropped_is_there_for_the_next():
    response = HttpResponse(URL, ROWS.encode())
    first, second = WebPage(response), WebPage(response)
    first.css("script").drop()
    assert [page.css("script::text").get() for page in (first, second)] == [None, "1"]


def test_the_addon_does_not_import_web_poet():
    code = "import sys, scrapy_htmlq as h; h.Addon, h.document; sys.exit('web_poet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
