"""Crawls that write an archive, and crawls that read one."""

import os
import threading
from itertools import count

import pytest
import scrapy

from scrapy_htmlq.spiders import SiteSpider
from tests.history.archives import bodies, text_of
from tests.history.shop import FILES, HASTY, Products, Shop, WithFiles
from tests.support.browser import ARGUMENTS
from tests.support.crawl import ROOT, crawl, running_crawl
from tests.support.needs import program
from tests.support.processes import run
from tests.support.site import Reply, Site, redirect

LEDGER = {"HTMLQ_LEDGER": True}
SLOW = {"DOWNLOAD_DELAY": 100, "AUTOTHROTTLE_ENABLED": True}


class Pages(SiteSpider):
    name = "pages"

    def __init__(self, url, **arguments):
        super().__init__(start_urls=[url], **arguments)

    def parse_page(self, response):
        yield {"url": response.url, "h1": response.css("h1::text").get()}


def by_url(result):
    return sorted(result.items, key=lambda item: item["url"])


def test_a_site_is_replayed_without_network_or_waiting(tmp_path):
    paths = "old", "b", "private", "gone", "big.pdf"
    routes = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", content_type="text/plain"),
        "/": "<h1>home</h1>" + "".join(f"<a href={path}>x</a>" for path in paths),
        "/old": redirect("/a"),
        "/a": "<h1>a</h1>",
        "/b": "<h1>b</h1>",
        "/big.pdf": Reply(bytes(200_000), content_type="application/pdf"),
    }
    settings = HASTY | {"ROBOTSTXT_OBEY": True}
    with Site(routes) as site:
        live = crawl(Pages, settings | {"HTMLQ_ARCHIVE": tmp_path}, url=site.url())
        site.visits.clear()
        again = crawl(Pages, settings | SLOW | {"HTMLQ_REPLAY": tmp_path}, url=site.url())
    assert (by_url(again), len(again.items), site.paths) == (by_url(live), 3, [])
    outcomes = [name for name in live.stats if "/outcomes/" in name or name == "finish_reason"]
    assert [again.stats[name] for name in outcomes] == [live.stats[name] for name in outcomes]


@pytest.mark.parametrize("settings", [{}, LEDGER])
def test_half_an_archive_gives_an_incomplete_crawl(tmp_path, settings):
    with Shop(40) as shop:
        url, half = shop.url("/list/0"), {"HTMLQ_ARCHIVE": tmp_path, "CLOSESPIDER_PAGECOUNT": 20}
        first = crawl(Products, settings | half, url=url)
        shop.visits.clear()
        obeying = {"HTMLQ_REPLAY": tmp_path, "ROBOTSTXT_OBEY": True}
        again = crawl(Products, settings | obeying, check=False, url=url)
    assert (again.stats["finish_reason"], again.returncode) == ("htmlq_incomplete", 3)
    assert (len(again.items), shop.paths) == (len(first.items), [])


def test_after_a_kill_the_archive_has_every_page_that_is_done(tmp_path):
    settings = LEDGER | {"JOBDIR": "state", "HTMLQ_ARCHIVE": "archive"}
    reached, numbers = threading.Event(), count()
    with Shop(60) as shop:
        url, shop.on_request = shop.url("/list/0"), lambda: next(numbers) == 60 and reached.set()
        with running_crawl(Products, settings, folder=tmp_path, url=url):
            assert reached.wait(30)
        crawl(Products, settings, folder=tmp_path, url=url)
    assert (
        len(crawl(Products, LEDGER | {"HTMLQ_REPLAY": tmp_path / "archive"}, url=url).items) == 60
    )


def test_an_answer_that_the_crawl_did_not_believe_is_not_replayed(tmp_path):
    class Out:
        def __call__(self, handler):
            site.routes["/"] = "<h1>Back soon</h1>"
            return site.routes["/"]

    home = "<h1>home</h1>" + "".join(f"<a href={n}>x</a>" for n in range(6))
    with Site({"/": home}, fallback=Out()) as site:
        live = crawl(Pages, HASTY | {"HTMLQ_ARCHIVE": tmp_path}, check=False, url=site.url())
        again = crawl(Pages, {"HTMLQ_REPLAY": tmp_path}, check=False, url=site.url())
    assert live.stats["finish_reason"] == again.stats["finish_reason"] == "htmlq_incomplete"
    assert bodies(tmp_path, scrapy.Request(site.url())) == [home.encode()]


class Member(scrapy.Spider):
    name = "member"

    async def start(self):
        for page in "12":
            yield scrapy.FormRequest(self.url + "search", formdata={"page": page})

    def log_in(self):
        yield scrapy.FormRequest(self.url + "session", formdata={"pin": "S3CRET"})

    def parse(self, response):
        yield {"url": response.text}


def test_a_log_in_is_neither_kept_nor_made_again(tmp_path):
    routes = {
        "/session": Reply("Your token is S3CRET", headers={"Set-Cookie": "s=S3CRET"}),
        "/search": lambda handler: handler.visit.body * ("Cookie" in handler.headers),
    }
    with Site(routes) as site:
        live = crawl(Member, LEDGER | {"HTMLQ_ARCHIVE": tmp_path}, url=site.url())
        site.visits.clear()
        again = crawl(Member, LEDGER | {"HTMLQ_REPLAY": tmp_path}, url=site.url())
    assert by_url(again) == by_url(live) == [{"url": "page=1"}, {"url": "page=2"}]
    assert b"S3CRET" not in text_of(tmp_path)
    assert b"/session" not in text_of(tmp_path)
    assert site.paths == []


class StartsFromItsLogIn(scrapy.Spider):
    name = "starts"

    def log_in(self):
        yield scrapy.FormRequest(self.url + "session", self.begin, formdata={"pin": "1"})

    def begin(self, response):
        yield response.follow("/members")

    def parse(self, response):
        yield {"url": response.url}


def test_a_replay_begins_where_the_log_in_did(tmp_path):
    with Site({"/session": "In", "/members": "Hello"}) as site:
        live = crawl(StartsFromItsLogIn, LEDGER | {"HTMLQ_ARCHIVE": tmp_path}, url=site.url())
    for settings in LEDGER, {}:
        again = crawl(StartsFromItsLogIn, settings | {"HTMLQ_REPLAY": tmp_path}, url=site.url())
        assert again.items == live.items == [{"url": site.url("/members")}]


def test_a_file_that_a_pipeline_misses_makes_a_replay_incomplete(tmp_path):
    with Shop(1) as shop:
        crawl(WithFiles, {"HTMLQ_ARCHIVE": tmp_path}, url=shop.url("/list/0"))
    settings = LEDGER | FILES | {"HTMLQ_REPLAY": tmp_path}
    again = crawl(WithFiles, settings, check=False, url=shop.url("/list/0"))
    assert again.returncode == 3
    assert "1 URL is not in the archive" in again.log


def test_a_rendered_page_is_replayed_without_a_browser(tmp_path):
    script = "<script>document.body.innerHTML = `<h1>${location.pathname}</h1><a href=a>`</script>"
    rendering = {"HTMLQ_RENDER": True, "HTMLQ_RENDER_WAIT": 0.05}
    with Site(fallback=f"<body>{script}") as site:
        browser = {"HTMLQ_CHROMIUM": program("chromium", "chromium-browser")}
        live = crawl(Pages, rendering | browser | {"HTMLQ_ARCHIVE": tmp_path}, url=site.url())
    again = crawl(Pages, rendering | {"HTMLQ_REPLAY": tmp_path}, url=site.url())
    assert [item["h1"] for item in by_url(again)] == ["/", "/a"]
    assert by_url(again) == by_url(live)
    assert "htmlq/render/pages" not in again.stats
    code = "response.css('h1::text').get()"
    assert scrapy_command(tmp_path, "shell", site.url("/a"), "-c", code).stdout == "/a\n"


def scrapy_command(archive, *words):
    (archive / "settings.py").write_text(
        "ADDONS = {'scrapy_htmlq.Addon': 500}\nSPIDER_MODULES = ['tests.history.shop']\n"
        "TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False\nHTMLQ_LEDGER = True\n"
    )
    environment = {"SCRAPY_SETTINGS_MODULE": "settings", "PYTHONPATH": str(ROOT), "no_proxy": "*"}
    command = ["scrapy", *words, "-s", f"HTMLQ_REPLAY={archive}"]
    return run(command, cwd=archive, env=os.environ | environment)


def test_shell_and_parse(tmp_path):
    with Shop(2) as shop:
        crawl(Products, {"HTMLQ_ARCHIVE": tmp_path}, url=shop.url("/list/0"))
        shop.visits.clear()
        code = "type(response).__name__, response.css('b::text').get()"
        shell = scrapy_command(tmp_path, "shell", shop.url("/item/1"), "-c", code)
        words = "--spider=products", "--callback=product", "--depth=2", "--nocolour"
        parse = scrapy_command(tmp_path, "parse", shop.url("/item/1"), *words)
    assert shell.stdout == "('Html5Response', '11')\n", shell.stderr
    assert "'price': 11" in parse.stdout, parse.stderr
    assert shop.paths == []


class LosesItsArchive(Products):
    name = "loses"

    async def start(self):
        os.rmdir("archive")  # noqa: PTH106
        yield scrapy.Request(self.url)


@pytest.mark.parametrize("settings", [{}, LEDGER])
def test_an_archive_that_cannot_be_written_stops_the_crawl(settings):
    with Shop(2) as shop:
        settings = settings | {"HTMLQ_ARCHIVE": "archive"}
        result = crawl(LosesItsArchive, settings, check=False, url=shop.url("/list/0"))
    assert (result.returncode, result.stats["finish_reason"]) == (1, "htmlq_error")
    assert "Cannot write the archive in archive" in result.log


class InABrowser(scrapy.Spider):
    name = "in-a-browser"

    async def start(self):
        yield scrapy.Request(self.url, meta={"playwright": True})

    def parse(self, response):
        yield {"url": response.url, "cell": response.css("table > tr::text").get()}


def test_a_page_of_scrapy_playwright(tmp_path):
    script = "document.querySelector('table').appendChild(document.createElement('tr')).append('é')"
    handler = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
    settings = {
        "DOWNLOAD_HANDLERS": {"http": handler},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"args": ARGUMENTS},
        "HTMLQ_CHROMIUM": program("chromium", "chromium-browser"),
    }
    page = f"<meta charset=utf-8><table></table><script>{script}</script>"
    with Site({"/": redirect("/to"), "/to": page}) as site:
        live = crawl(InABrowser, settings | {"HTMLQ_ARCHIVE": tmp_path}, url=site.url())
    again = crawl(InABrowser, {"HTMLQ_REPLAY": tmp_path}, url=site.url())
    assert again.items == live.items == [{"url": site.url("/to"), "cell": "é"}]
