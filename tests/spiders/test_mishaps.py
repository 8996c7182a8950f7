"""What a subclass, a setting or an odd response does to a crawl."""

import random

import brotli
import pytest
from scrapy.exceptions import CloseSpider
from scrapy.spiders import Spider

from scrapy_htmlq.spiders import CheckSpider, SiteSpider
from tests.check.running import HEAD, check, outline
from tests.download.test_retries import BRISK
from tests.spiders.faults import Pages, findings_of, links, pages_of
from tests.spiders.test_links import BASE, read
from tests.support.crawl import crawl
from tests.support.site import Reply, Site, redirect
from tests.support.versions import needs_scrapy

LONG = "/" + "a" * 3000


class Fetching(Pages):
    name = "fetching"

    def parse_page(self, response):
        yield from response.follow_all(self.paths.split(), self.fetched)

    def fetched(self, response):
        yield {"size": len(response.body)}


class Banned(Pages):
    name = "banned"

    def parse_page(self, response):
        if "banned" in response.text:
            raise CloseSpider("banned")
        yield {"page": response.url}
        yield response.follow("/api", self.fetched)

    def fetched(self, response):
        if "banned" in response.text:
            raise CloseSpider("banned")
        yield {"page": response.url}


class Yielding(Pages):
    name = "yielding"

    def parse_page(self, response):
        yield from response.follow_all(css="a")
        if response.url.endswith("/"):
            yield from response.follow_all(["/hidden", f"{LONG}b"])
            yield from response.follow_all(["/api", "/moved", "/to-file"], self.fetched)

    def fetched(self, response):
        pass


class Dropping:
    async def process_spider_output(self, response, result):
        async for output in result:
            if not getattr(output, "url", "").endswith("/dropped"):
                yield output


class CachingAll:
    """Stands just before the cache, and undoes what keeps a response out of it."""

    def process_response(self, request, response):
        request.meta.pop("_dont_cache", None)
        return response


class OnlyParse(SiteSpider):
    name = "only_parse"

    def parse(self, response):
        yield {"page": response.url}


def test_the_cache_keeps_no_abandoned_download_and_no_outage(tmp_path):
    answers = [Reply(status=503), "<p>back"]
    routes = {
        "/": links("/big", "/flaky"),
        "/big": Reply("x" * 900_000, content_type="application/pdf"),
        "/flaky": lambda _: answers.pop(0),
    }
    settings = BRISK | {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path)}
    with Site(routes) as site:
        assert pages_of(crawl(Pages, settings, start_urls=site.url()).items) == ["/", "/flaky"]
        assert [path.stat().st_size > 0 for path in tmp_path.rglob("response_body")] == [True] * 2
        (tmp_path / "pages").rename(tmp_path / "fetching")
        result = crawl(Fetching, settings, start_urls=site.url(), paths="/big")
    assert result.items == [{"size": 900_000}]
    assert site.paths.count("/flaky") == 2


@needs_scrapy(2, 19)  # older caches do not keep a response's flags
def test_an_abandoned_download_that_a_cache_holds_already_is_made_again(tmp_path):
    settings = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path)}
    unguarded = {"DOWNLOADER_MIDDLEWARES": {CachingAll: 901}}
    big = Reply("x" * 900_000, content_type="application/pdf")
    with Site({"/": links("/big"), "/big": big}) as site:
        crawl(Fetching, settings | unguarded, start_urls=site.url(), paths="")
        assert len([*tmp_path.rglob("response_body")]) == 2
        result = crawl(Fetching, settings, start_urls=site.url(), paths="/big")
    assert result.items == [{"size": 900_000}]


@pytest.mark.parametrize("path", ["/a", "/api"])
def test_a_callback_that_closes_the_spider_is_repeated(state, tmp_path, path):
    with Site({"/": links("/a"), path: "banned"}, fallback="<p>") as site:
        arguments = {"folder": tmp_path, "start_urls": site.url()}
        assert crawl(Banned, state, **arguments).stats["finish_reason"] == "banned"
        del site.routes[path]
        assert pages_of(crawl(Banned, state, **arguments).items) == ["/", "/a", "/api"]


def test_yielded_requests_fail_with_a_finding_that_names_their_page():
    routes = {
        "/": links(LONG, "/dropped"),
        "/moved": redirect("/end"),
        "/to-file": redirect("file:///nowhere"),
    }
    with Site(routes) as site:
        result = crawl(Yielding, {"SPIDER_MIDDLEWARES": {Dropping: 1}}, start_urls=site.url())
    findings = {url.removeprefix(site.url("")): f for url, f in findings_of(result.items).items()}
    lines = {LONG: 1, "/dropped": 2} | dict.fromkeys(
        ["/hidden", f"{LONG}b", "/api", "/end", "/to-file"]
    )
    assert {
        path: [(r["url"], r["line"]) for r in f["referrers"]] for path, f in findings.items()
    } == {path: [(site.url(), line)] for path, line in lines.items()}
    assert "URLLENGTH_LIMIT" in findings[f"{LONG}b"]["message"]
    assert findings["/to-file"]["message"].startswith("Redirects to file:///nowhere, which is not")


def test_templates_bases_empty_queries_and_no_content():
    routes = {
        "/": HEAD
        + links("/u", "/u?", "/?", "/based", "/nothing")
        + "<template><a href=/u/{{id}}></a><img alt='' src=/{{image}}></template>"
        + "<div><template shadowrootmode=open><a href=/shadow></a></template></div>",
        "/u": HEAD,
        "/based": HEAD + "<base href=/other/><a href=#z>z</a>",
        "/nothing": Reply(status=204),
    }
    with Site(routes) as site:
        process = check(site.url())
    assert outline(process.findings, site) == [
        ("broken-link", "/other/", 404),
        ("broken-link", "/shadow", 404),
    ]
    assert "Checked 3 pages" in process.stderr
    linked = {path for path in site.paths if "no_such_page" not in path}
    assert sorted(linked) == ["/", "/based", "/nothing", "/other/", "/shadow", "/u"]


def test_the_same_for_the_links_of_a_site_spider():
    shadow = "<p><template shadowrootmode=OPEN><a href={}></a>{}</template>"
    html = shadow.format("live", f"<template>{shadow.format('inert', '')}</template>")
    assert [*read(html).targets] == [f"{BASE}live"]
    assert [*read("<base href=other/><a href=#z>").targets] == [f"{BASE}other/"]
    assert not read("<base target=_top><base href=./#x><a href=#z>").targets


def test_a_cut_brotli_page_is_a_finding():
    body = brotli.compress(random.Random(1).randbytes(3000).hex().encode())[:-200]
    with Site({"/": Reply(body, headers={"Content-Encoding": "br"})}) as site:
        (finding,) = crawl(Pages, start_urls=site.url()).items
    assert finding["message"] == "Corrupt br body: it ends too early"


def test_state_is_not_used_with_another_scope(tmp_path):
    with Site({"/": HEAD}) as site:
        common = site.url(), "--state", tmp_path
        assert check(*common, "--deny", "a").returncode == 0
        for options, message in [
            (["--deny", "b"], "with deny set to 'a'"),
            (["--deny", "a", "--allow", "c"], "without the allow option"),
            (["--deny", "a", "--sitemap", "/map"], "without the sitemap option"),
        ]:
            process = check(*common, *options)
            assert process.returncode == 2
            assert message in process.stderr


def test_a_wrong_pattern_is_the_first_error():
    with Site() as site:
        result = crawl(Pages, check=False, start_urls=site.url(), deny="(")
    assert result.returncode == 1
    assert "ERROR: The deny pattern '(' is wrong" in result.log.partition("Traceback")[0]
    assert result.log.count("Traceback") <= 1


@pytest.mark.parametrize(
    ("body", "reason"),
    [(HEAD, "it is an HTML page"), ("Soon", "it is not XML"), ("", "it is empty")],
)
def test_what_stands_in_place_of_a_sitemap(body, reason):
    with Site({"/map": body}) as site:
        (finding,) = crawl(Pages, sitemap_urls=site.url("/map")).items
    assert finding["message"] == f"Not a readable sitemap: {reason}"


def test_parse_without_parse_page_gets_a_warning():
    with Site({"/": "<p>"}) as site:
        assert "has parse but no parse_page" in crawl(OnlyParse, start_urls=site.url()).log
        assert "no parse_page" not in crawl(Pages, start_urls=site.url()).log


def test_our_private_names_leave_all_others_to_a_subclass():
    names = {*dir(CheckSpider), *SiteSpider.__annotations__} - {*dir(Spider)}
    assert not [name for name in names if name[0] == "_" and not name.startswith(("_htmlq_", "__"))]
