"""The add-on in real crawls."""

import gzip
import os
import subprocess
import sys

import pytest
import scrapy
from scrapy.settings import Settings

from scrapy_htmlq import Addon, Html5Middleware
from scrapy_htmlq.plugin.playwright.capture import CaptureMiddleware
from tests.support.crawl import NO_CONSOLES, crawl
from tests.support.site import Reply, Site, redirect

PAGE = b"<table><tr><td>7</table>"
ROUTES = {
    "/page": PAGE,
    "/gzip": Reply(gzip.compress(PAGE), headers={"Content-Encoding": "gzip"}),
    "/moved": redirect("/page?moved"),
    "/xhtml": Reply(PAGE, content_type="application/xhtml+xml"),
    # Scrapy guesses another encoding than a browser here, and its cache keeps that.
    "/encoding": b"<?xml version='1.0' encoding='koi8-r'?><meta charset=cp1251>\xff",
    "/undeclared": "<p>Grüße aus Köln, süße Äpfel".encode("cp1252"),
    "/json": Reply("{}", content_type="application/json"),
    "/xml": Reply("<a/>", content_type="application/xml"),
    "/png": Reply(b"\x89PNG\r\n\x1a\n\x01", content_type="image/png"),
}


class Survey(scrapy.Spider):
    name = "survey"
    paths = " ".join(ROUTES)

    async def start(self):
        for path in self.paths.split():
            parser = path.partition("?")[2] or None
            yield scrapy.Request(self.url + path, meta={"htmlq_parser": parser})

    def parse(self, response):
        is_html = isinstance(response, scrapy.http.HtmlResponse)
        yield {
            "path": response.url.removeprefix(self.url),
            "class": type(response).__name__,
            "body": response.body.hex(),
            "text": response.text if is_html else None,
            "cell": response.css("tbody td::text").get() if is_html else None,
        }


@pytest.fixture
def site():
    with Site(ROUTES) as site:
        yield site


def by_path(result):
    return {item.pop("path"): item for item in result.items}


def test_html_gets_the_tree_and_the_rest_passes_also_from_the_cache(site, tmp_path):
    settings = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path)}
    first = crawl(Survey, settings, url=site.url(""))
    pages = by_path(first)
    html = {"class": "Html5Response", "body": PAGE.hex(), "text": PAGE.decode(), "cell": "7"}
    assert pages["/page"] == pages["/gzip"] == pages["/page?moved"] == pages["/xhtml"] == html
    assert pages["/encoding"]["text"].endswith("я")
    assert pages["/undeclared"]["text"] == "<p>Grüße aus Köln, süße Äpfel"
    others = [pages[path]["class"] for path in ("/json", "/xml", "/png")]
    assert others == ["JsonResponse", "XmlResponse", "Response"]
    assert first.stats["htmlq/response_count/html5"] == 6
    assert "Warning" not in first.log

    site.visits.clear()
    assert by_path(crawl(Survey, settings, url=site.url(""))) == pages
    assert not site.visits


def test_the_setting_and_meta_choose_the_parser(site):
    paths = "/page /page?html5 /page?html5lib /page?html6"
    result = crawl(Survey, {"HTMLQ_PARSER": "lxml"}, check=False, url=site.url(""), paths=paths)
    assert {path: (page["class"], page["cell"]) for path, page in by_path(result).items()} == {
        "/page": ("HtmlResponse", None),
        "/page?html5": ("Html5Response", "7"),
        "/page?html5lib": ("Html5Response", "7"),
    }
    assert result.stats["htmlq/response_count/html5lib"] == 1
    assert "meta[\"htmlq_parser\"] must be one of 'html5', 'html5lib', 'lxml', not" in result.log


def test_a_wrong_setting_stops_the_start(site):
    result = crawl(Survey, {"HTMLQ_PARSER": "html6"}, check=False, url=site.url(""))
    assert result.returncode != 0
    assert "HTMLQ_PARSER setting must be one of 'html5', 'html5lib', 'lxml', not" in result.log
    assert not site.visits


@pytest.mark.parametrize("priority", [None, 100])
@pytest.mark.parametrize("key", ["scrapy_htmlq.Html5Middleware", Html5Middleware])
def test_a_projects_own_place_for_the_middleware_stands(key, priority):
    settings = Settings({"DOWNLOADER_MIDDLEWARES": {key: priority}})
    Addon().update_settings(settings)
    assert settings.getdict("DOWNLOADER_MIDDLEWARES") == {key: priority, CaptureMiddleware: 10_000}


def test_the_addon_imports_none_of_the_projects_middlewares():
    settings = Settings({"DOWNLOADER_MIDDLEWARES": {"not_yet.Importable": 1}})
    Addon().update_settings(settings)
    assert settings.getdict("DOWNLOADER_MIDDLEWARES") == {
        "not_yet.Importable": 1,
        Html5Middleware: 545,
        CaptureMiddleware: 10_000,
    }


def test_scrapy_shell(site, tmp_path):
    command = [sys.executable, "-m", "scrapy", "shell", site.url("/moved")]
    command += [f"-s{name}={value}" for name, value in NO_CONSOLES.items()]
    command += ['-sADDONS={"scrapy_htmlq.Addon": 500}', "-c", "response.select('tbody')[0].html()"]
    environment = os.environ | {"no_proxy": "*"}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=60)
    assert output == "<tr><td>7</td></tr>\n"
