"""Real crawls of answers as servers send them, with each of Scrapy's HTTP/1 handlers."""

import gzip
from unittest.mock import patch

import pytest
from scrapy import Request

from scrapy_htmlq.spiders import CheckSpider
from tests.spiders.faults import Pages, findings_of, links, path_of, reset, stream
from tests.support import answers
from tests.support.answers import PAGE, answer, routes
from tests.support.crawl import crawl
from tests.support.http2 import http2_site
from tests.support.site import Reply, Site
from tests.support.tls import server_context
from tests.support.versions import needs_scrapy


def handled_by(path):
    handler = f"scrapy.core.downloader.handlers.{path}"
    return {"DOWNLOAD_HANDLERS": {"http": handler, "https": handler}}


HTTPX, AIOHTTP = (
    handled_by("_httpx.HttpxDownloadHandler"),
    handled_by("_aiohttp.AiohttpDownloadHandler"),
)
NO_REACTOR = {"TWISTED_REACTOR_ENABLED": False}
HANDLERS = {"twisted": {}, "aiohttp": NO_REACTOR, "httpx": HTTPX | NO_REACTOR}
OCTETS = "application/octet-stream"
LARGE = PAGE.replace(b"<p>", b"<p>" + b"x" * 300)


class Headings(Pages):
    name = "headings"

    def prepare_request(self, request):
        if request.url.endswith("/drip"):
            request.meta["download_timeout"] = 0.5
        return request

    def parse_page(self, response):
        yield {"page": response.url, "h1": response.css("h1::text").get()}


class Posting(Headings):
    name = "posting"

    async def start(self):
        yield Request(self.url, self.posted, method="POST")

    def posted(self, response):
        yield from self.parse_page(response)


class Checker(CheckSpider):
    name = "http_checker"


class CheckerOnMac(CheckSpider):
    """The file `roots` stands in for certifi's."""

    name = "checker_on_mac"

    @classmethod
    def from_crawler(cls, crawler, roots, **arguments):
        with patch("sys.platform", "darwin"), patch("certifi.where", lambda: roots):
            return super().from_crawler(crawler, **arguments)


def headings(result):
    return {path_of(item["page"])[1:]: item["h1"] for item in result.items if "page" in item}


def messages(result):
    return {path_of(url)[1:]: found["message"] for url, found in findings_of(result.items).items()}


def counting_cookies(handler):
    seen = int(handler.headers.get("Cookie", "=0").rpartition("=")[2])
    headers = {"Location": handler.path, "Set-Cookie": f"n={seen + 1}; Path={handler.path}"}
    return PAGE if seen == 5 else Reply(status=302, headers=headers)


@pytest.mark.parametrize("handler", HANDLERS)
def test_each_handler_reads_what_chromium_shows_and_fails_alike(handler, tmp_path):
    accented_cookie = "Set-Cookie: a=\xc3\xb6; Path=/plain"
    shown = answers.SHOWN | {
        "octets": answer(type=OCTETS),
        "octets-large": answer(body=LARGE, type=OCTETS, length=False),
        "location-but-no-redirect-large": answer("Location: /nowhere", body=LARGE),
    }
    broken = {
        "head-too-large": "the headers are larger than 262,144 bytes",
        "two-lengths": "Not a valid HTTP response",
        "no-head": "Not a valid HTTP response",
        "cut-with-location": "before the body was complete",
        "drip": "Timed out after 0.5 s",
        "reset": "reset or closed",
        "untrusted": "TLS failure: certificate verify failed",
    }
    table = shown | answers.FOLLOWED | answers.NOT_HTML | answers.REFUSED
    table["cut-with-location"] = answer("Location: /nowhere")[:-9]
    with Site(routes(table)) as site, Site(tls=server_context(tmp_path)[0]) as untrusted:
        site.routes |= {
            "/drip": stream("text/html", b"x", 0.05),
            "/reset": reset,
            "/cookies": counting_cookies,
            "/film": stream(OCTETS, bytes(4096)),
            "/archive": Reply(content_type=OCTETS, headers={"Content-Length": 10**10}),
        }
        site.routes |= routes({"": answer(accented_cookie, body=links(*site.routes).encode())})
        settings = {"RETRY_TIMES": 0, "DOWNLOAD_VERIFY_CERTIFICATES": True} | HANDLERS[handler]
        result = crawl(Headings, settings, start_urls=f"{site.url()} {untrusted.url('/untrusted')}")
    pages = [*shown, "cookies", *(f"plain?{name}" for name in answers.FOLLOWED)]
    assert headings(result) == dict.fromkeys(pages, "OK") | {"": None}
    found = messages(result)
    assert found.keys() == broken.keys()
    assert {name: found[name] for name in broken if broken[name] not in found[name]} == {}
    assert result.stats["htmlq/site/outcomes/file"] == len(answers.NOT_HTML) + 2


@pytest.mark.parametrize("handler", HANDLERS)
def test_odd_heads_are_read_over_tls_and_on_a_kept_connection(handler, tmp_path, monkeypatch):
    def odd(handler):
        ports.add(handler.client_address[1])
        number = int(handler.path[1:])
        return Reply(links(f"/{min(number + 1, 3)}") + "<h1>OK</h1>", headers={"X Y": "z"})

    ports, (context, root) = set(), server_context(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", root)
    with Site(fallback=odd, tls=context) as site:
        settings = {"DOWNLOAD_VERIFY_CERTIFICATES": True} | HANDLERS[handler]
        result = crawl(Headings, settings, start_urls=site.url("/0"))
    assert headings(result) == dict.fromkeys("0123", "OK")
    assert len(ports) == 1


@pytest.mark.parametrize(
    "settings", [handled_by("http2.H2DownloadHandler"), HTTPX | {"HTTPX_HTTP2_ENABLED": True}]
)
def test_the_same_holds_over_http_2(settings, tmp_path, monkeypatch):
    served = {
        "/long": Reply(PAGE, content_type="*/*", headers={"x": "a" * 20_000}),
        "/moved": Reply(b"junk", 302, headers={"location": "/long", "content-encoding": "gzip"}),
        "/drip": None,
    }
    served["/"] = Reply(links(*served).encode())
    stranger, (context, root) = server_context(tmp_path)[0], server_context(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", root)
    settings = settings | {"RETRY_TIMES": 0, "DOWNLOAD_VERIFY_CERTIFICATES": True}
    with http2_site(served, context) as site, http2_site(served, stranger) as untrusted:
        result = crawl(Headings, settings, start_urls=f"{site.url()} {untrusted.url('/tls')}")
    assert headings(result) == {"": None, "long": "OK"}
    found = {name: message[:11] for name, message in messages(result).items()}
    assert found == {"drip": "Timed out a", "tls": "TLS failure"}


@pytest.mark.parametrize(
    "settings", [HTTPX, pytest.param(AIOHTTP, marks=needs_scrapy(2, 19)), NO_REACTOR]
)
def test_a_check_refuses_a_handler_that_it_cannot_guard(settings):
    with Site() as site:
        result = crawl(Checker, settings, check=False, start_urls=site.url())
    assert result.returncode == 1
    assert "Checking and rendering" in result.log
    assert not site.visits


def test_a_check_trusts_certifis_roots_where_the_system_has_none(tmp_path, monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    stranger, (context, root) = server_context(tmp_path)[0], server_context(tmp_path)
    with Site(tls=stranger) as untrusted, Site(tls=context) as site:
        site.routes["/"] = links(untrusted.url("/tls"))
        result = crawl(CheckerOnMac, start_urls=site.url(), roots=root, external=True)
    assert messages(result)["tls"] == "TLS failure: certificate verify failed"
    assert site.visits


def test_charsets_and_refreshes():
    table = {
        f"charset/{number}": answer(body=answers.ACCENTED, type=header)
        for number, header in enumerate(answers.CHARSETS)
    }
    expected = dict(
        zip(
            table,
            ("Ã¶" if is_latin else "ö" for is_latin in answers.CHARSETS.values()),
            strict=True,
        )
    )
    table |= {
        "page": answer("Refresh: 5; url=a/\xc3\xb6", body=b"<base href=/elsewhere/>"),
        "text": answer("Refresh: 0; url=/b", type="text/plain"),
    }
    with Site({"/": links(*table), "/a/%C3%B6": PAGE, **routes(table)}) as site:
        result = crawl(Headings, start_urls=site.url())
    assert headings(result) == expected | {"": None, "page": None, "a/%C3%B6": "OK"}
    (finding,) = findings_of(result.items).values()
    assert (finding["url"], finding["referrers"][0]["url"]) == (site.url("/b"), site.url("/text"))


def test_a_post_is_redirected_despite_a_cut_body_and_is_not_repeated():
    with Site(routes(answers.FOLLOWED | answers.SHOWN)) as site:
        result = crawl(Posting, url=site.url("/short-body"))
    assert headings(result) == {"plain?short-body": "OK"}
    assert [visit.method for visit in site.visits] == ["POST", "GET"]


def test_the_cache_replays_sniffed_pages_and_abandoned_redirects(tmp_path):
    table = answers.FOLLOWED | {
        "plain": answer("Content-Encoding: gzip", body=gzip.compress(PAGE), type="*/*")
    }
    settings = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path)}
    with Site({"/": links(*table), **routes(table)}) as site:
        first = crawl(Headings, settings, start_urls=site.url())
        site.visits.clear()
        second = crawl(Headings, settings, start_urls=site.url())
    assert not site.visits
    assert headings(first) == headings(second)
    assert len(headings(second)) == len(table) + 1
