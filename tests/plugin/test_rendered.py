"""scrapy-playwright's responses, in real Chromium. One crawl serves most of the tests."""

import json
import pickle

import pytest
import scrapy
from scrapy.http import HtmlResponse

from scrapy_htmlq import LimitError, current_response, document
from scrapy_htmlq.dom.parsing.snapshot import from_snapshot, snapshot_script
from scrapy_htmlq.plugin.internals import DownloadTimeoutError
from scrapy_htmlq.plugin.rendered import RenderedResponse
from scrapy_htmlq.plugin.response import wrap
from tests.support.browser import ARGUMENTS
from tests.support.crawl import crawl
from tests.support.needs import program
from tests.support.site import Reply, Site
from tests.support.versions import needs_scrapy

LIVE = """<!DOCTYPE html><title>live</title>
<table id=bare></table><table id=implied><tr><td>static</table>
<table id=groups><tbody><tr><td>a<tbody><tr><td>b</table>
<p id=p>before</p><noscript><b>off</b></noscript><x-card id=card>light</x-card>
<template id=plain><i>inert</i></template><div id=closed></div><span id=texts></span>
<form id=form><input name=lastChild><input name=attributes><input name=nodeType></form>
<svg id=svg viewBox="0 0 1 1"></svg><div id=odd></div><a id=link href=next>next</a>
<script>
const $ = id => document.getElementById(id);
const add = (parent, name, text) => {
  const element = parent.appendChild(document.createElement(name));
  if (text) element.append(text);
  return element;
};
add(add($("bare"), "tr"), "td", "appended");
add($("p"), "div", "inside");
const outer = $("card").attachShadow({mode: "open"});
add(outer, "h2", "outer");
add(add(outer, "x-inner").attachShadow({mode: "open"}), "em", "nested");
add($("closed").attachShadow({mode: "closed"}), "u", "secret");
$("texts").append("one", "", " two");
$("svg").append(document.createElementNS("http://www.w3.org/2000/svg", "linearGradient"));
for (const name of ["a:b", "_x", ":x", "é", "x-😀", "a<b"]) {
  try { add($("odd"), name, "\\0\\r").setAttribute("@click.x", "{\\1") } catch {}
}
add(add($("odd"), "br"), "b", "in a void");
$("odd").append(document.createComment("-->"), document.createProcessingInstruction("x", "y"));
history.pushState(null, "", "/moved/here");
JSON.stringify = Array.prototype.push = Object.getOwnPropertyDescriptor = () => { throw 1 };
</script>"""
QUERIES = {
    "#bare > tr > td::text": ["appended"],
    "#bare > tbody": [],
    "#implied > tr > td::text": ["static"],
    "#implied > tbody > tr > td::text": ["static"],
    "#groups > tr": [],
    "#groups > tbody > tr:first-child > td::text": ["a", "b"],
    "#p > div::text": ["inside"],
    "noscript::text": ["<b>off</b>"],
    "noscript b": [],
    "#card h2::text": ["outer"],
    "#card > template[shadowrootmode=open] > x-inner em::text": ["nested"],
    "#card::text": ["light"],
    "#closed u": [],
    "#plain > i::text": ["inert"],
    "#texts::text": ["one two"],
    "#form > input::attr(name)": ["lastChild", "attributes", "nodeType"],
    "svg[viewBox] > linearGradient": ["<linearGradient></linearGradient>"],
    "#odd > br > b::text": ["in a void"],
    "#clicked::text": ["by a page method"],
}
CLICK = """document.body.insertAdjacentHTML("beforeend", "<p id=clicked>by a page method")"""
HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"


def answers(response):
    return {css: response.css(css).getall() for css in QUERIES}


class Playing(scrapy.Spider):
    name = "playing"

    async def start(self):
        from scrapy_playwright.page import PageMethod

        self.methods = {"click": PageMethod("evaluate", CLICK)}
        busy = PageMethod("evaluate", "() => { setTimeout(() => { for (;;); }) }")
        impatient = {"download_timeout": 2, "dont_retry": True}
        for path, callback, meta in [
            ("/live", self.live, {"playwright_page_methods": self.methods}),
            ("/flaky", self.simple, {}),
            ("/kept", self.kept, {"playwright_include_page": True, "dont_cache": True}),
            ("/unloaded", self.simple, {"playwright_page_goto_kwargs": {"wait_until": "commit"}}),
            ("/download.html", self.simple, {}),
            ("/busy", None, {"playwright_page_methods": [busy], **impatient}),
        ]:
            if path in getattr(self, "only", path):
                meta["playwright"] = True
                yield scrapy.Request(self.url + path, callback, meta=meta, errback=self.failed)

    def failed(self, failure):
        methods = failure.request.meta["playwright_page_methods"]
        yield {"name": "failed", "error": str(failure.value), "methods": len(methods)}

    def live(self, response):
        copies = {
            "copy": response.copy(),
            "replace": response.replace(status=201),
            "pickle": pickle.loads(pickle.dumps(response.replace(request=None))),
            "dict": response,
        }
        if scrapy.version_info >= (2, 19):
            copies["dict"] = wrap(scrapy.utils.response.response_from_dict(response.to_dict()))
        item = {name: answers(copy) for name, copy in copies.items()}
        item |= {"name": "live", "css": answers(response), "flags": response.flags}
        item["links"] = [response.select_first("#link").url(), response.follow("next").url]
        item["has_own_methods"] = response.meta["playwright_page_methods"] is self.methods
        item["new_body"] = response.replace(body="<h1>new</h1>").css("body *").getall()
        item["stock"] = response.replace(cls=HtmlResponse).css("title::text").get()
        item["lxml"] = response.selector.root.xpath("//p/div/text() | //x-inner//em/text()")
        item["after_root"] = answers(response)
        yield item

    def simple(self, response):
        response.request.to_dict(spider=self)
        yield {
            "name": response.url.rpartition("/")[2],
            "text": response.css("p > div::text, h1::text").get(),
            "has_methods": "playwright_page_methods" in response.meta,
        }

    async def kept(self, response):
        page = response.meta["playwright_page"]
        await page.wait_for_load_state()
        yield {"name": "kept", "title": await page.title(), "div": response.css("p > div").get()}
        await page.close()


class Pipeline:
    def process_item(self, item, spider=None):
        if current_response() is None:
            return item
        return item | {"divs": len(document(current_response()).select("p > div"))}


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    program("chromium", "chromium-browser")
    small = """<title>small</title><p id=p></p><script>
        p.appendChild(document.createElement("div")).append("made")</script>"""
    replies = iter([Reply("busy", 503)])
    routes = {
        "/live": Reply(LIVE, content_type="text/html; charset=utf-8"),
        "/flaky": lambda _: next(replies, small),
        "/kept": small,
        "/busy": small,
        "/unloaded": small + "<img src=/never>",
        "/never": lambda _: site.closing.wait() and None,
        "/download.html": Reply("<h1>file</h1>", headers={"Content-Disposition": "attachment"}),
    }
    settings = {
        "DOWNLOAD_HANDLERS": {"http": HANDLER},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"args": ARGUMENTS},
        "ITEM_PIPELINES": {Pipeline: 1},
        "HTTPCACHE_ENABLED": True,
        "HTTPCACHE_IGNORE_HTTP_CODES": [503],
        "HTTPCACHE_DIR": str(tmp_path_factory.mktemp("cache")),
    }
    with Site(routes) as site:
        results = [
            crawl(Playing, settings, url=site.url(""), timeout=120, **arguments)
            for arguments in ({}, {"only": "/live"})
        ]
    return site, *({item["name"]: item for item in result.items} for result in results)


@pytest.mark.parametrize("way", ["css", "after_root", "copy", "replace", "pickle", "dict"])
def test_the_tree_is_the_one_that_the_browser_held(crawls, way):
    assert crawls[1]["live"][way] == QUERIES


def test_links_lxml_and_pipelines_read_it(crawls):
    site, items, _ = crawls
    live = items["live"]
    assert live["links"] == [site.url("/moved/next")] * 2
    assert live["lxml"] == ["inside", "nested"]
    assert live["divs"] == 1
    assert live["new_body"] == ["<h1>new</h1>"]
    assert live["stock"] == "live"


@needs_scrapy(2, 19)
def test_the_http_cache_keeps_it(crawls):
    _, first, second = crawls
    assert "cached" in second["live"]["flags"]
    assert second["live"] | {"flags": first["live"]["flags"]} == first["live"]


def test_the_users_own_meta_works_as_without_the_addon(crawls):
    items = crawls[1]
    assert items["live"]["has_own_methods"]
    assert items["flaky"] == {"name": "flaky", "text": "made", "has_methods": False, "divs": 1}
    assert (items["kept"]["title"], items["kept"]["div"]) == ("small", "<div>made</div>")
    assert "unloaded" in items
    assert items["download.html"]["text"] == "file"


def test_a_script_that_never_ends_fails_its_request(crawls):
    site, items, _ = crawls
    error = f"A script kept {site.url('/busy')} busy for 2 s (DOWNLOAD_TIMEOUT)"
    error = str(DownloadTimeoutError(error))
    assert items["failed"] == {"name": "failed", "error": error, "methods": 1}


def test_without_the_handler_a_warning_says_what_to_set():
    with Site({"/flaky": "<h1>plain</h1>"}) as site:
        result = crawl(Playing, url=site.url(""), only="/flaky")
    assert result.items == [{"name": "flaky", "text": "plain", "has_methods": False}]
    assert f"is not rendered: set DOWNLOAD_HANDLERS for http and https to {HANDLER}" in result.log


def rendered(snapshot, body="<p>markup"):
    return wrap(RenderedResponse("http://a.test/", body=body, encoding="utf-8", snapshot=snapshot))


def snapshot_after(browser, script):
    def take(page):
        page.evaluate(script)
        return page.evaluate(snapshot_script())

    return browser.run(take, offline=True)


@pytest.mark.parametrize(
    ("script", "markup"),
    [
        ("document.documentElement.replaceChildren('\\ud800')", "<html>\ufffd</html>"),
        ("document.documentElement.remove()", "<html></html>"),
        (
            "document.documentElement.replaceWith(document.createElement('p'))",
            "<html><p></p></html>",
        ),
    ],
)
def test_a_dom_that_no_markup_could_give_can_be_queried(browser, script, markup):
    response = rendered(snapshot_after(browser, script))
    assert response.css("html").getall() == [markup]
    assert response.selector.root.tag == "html"


def test_a_dom_past_the_limits_is_refused(browser):
    huge = snapshot_after(browser, "document.head.append('x'.repeat(41 * 2**20))")
    with pytest.raises(LimitError, match="more than 41,943,040 characters"):
        rendered(huge).select("p")
    nested = [value for depth in range(10_002) for value in (depth, 1, "div", 0, 0)]
    with pytest.raises(LimitError, match="levels deep"):
        from_snapshot(json.dumps([1, "http://a.test/", "http://a.test/", "UTF-8", False, *nested]))


@pytest.mark.parametrize(
    "nodes", [[0], [0, 3, "text"], [0, 1, 7, 0, 0], [0, 1, "p", 9, 0], [0, 1, "p", 0, 5], ["x", 8]]
)
def test_a_damaged_snapshot_gives_way_to_the_markup(nodes):
    snapshot = json.dumps([1, "http://a.test/", "http://a.test/", "UTF-8", False, *nodes])
    for damaged in (snapshot, snapshot[:-1], "7", "[2]"):
        assert rendered(damaged).css("p::text").get() == "markup"
