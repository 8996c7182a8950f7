"""Where passwords and custom headers go."""

import pytest
from scrapy import Request

from tests.spiders.faults import LoopbackResolver, Pages, findings_of, links
from tests.support.crawl import crawl
from tests.support.site import Site, redirect
from tests.support.tls import server_context

SECRETS = {"DEFAULT_REQUEST_HEADERS": {"X-Key": "k"}, "HTTPAUTH_USER": "me", "HTTPAUTH_PASS": "pw"}


class OneDomain(Pages):
    name = "one_domain"
    allowed_domains = ["127.0.0.1"]

    def parse_page(self, response):
        yield response.follow("/down?callback", self.done)

    def done(self, response):
        pass


class Inheriting(Pages):
    name = "inheriting"
    allowed_domains = ["127.0.0.1"]

    async def start(self):
        yield Request(self.url, meta={"http_user": "me", "http_pass": "pw"})


class Fetching:
    def __init__(self, crawler):
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    async def process_item(self, item):
        request = Request(item["file"], headers={"X-Own": "o"})
        await self.crawler.engine.download_async(request)
        return item


class OwnHeaders(Pages):
    name = "own_headers"
    allowed_domains = ["127.0.0.1"]

    def parse_page(self, response):
        if response.url.endswith("/"):
            own = {"headers": {"X-Own": "o"}, "meta": {"http_user": "me"}}
            yield response.follow("/stay?page", **own)
            yield response.follow("/stay?callback", self.arrived, **own)
            typed = {"X-Own": "o", "Content-Type": "a/b"}
            yield response.follow("/keep?post", self.done, method="POST", body="x", headers=typed)
            yield {"file": response.urljoin("/stay?pipeline")}

    def arrived(self, response):
        yield response.follow("/anew", self.done, headers={"X-Own": "o"}, meta=response.meta)

    def done(self, response):
        pass


def onward(url, status=302):
    return lambda handler: redirect(f"{url}?{handler.path.partition('?')[2]}", status)


def sent(site, *names):
    return {visit.path: [visit.headers[name] for name in names] for visit in site.visits}


@pytest.mark.parametrize(
    ("spider", "settings"),
    [
        (OneDomain, SECRETS | {"HTTPAUTH_DOMAIN": None}),
        (Inheriting, {"DEFAULT_REQUEST_HEADERS": {"X-Key": "k"}}),
    ],
)
def test_credentials_never_go_from_https_to_http(spider, settings, tmp_path):
    with Site(fallback="") as plain, Site(tls=server_context(tmp_path)[0], fallback="") as secure:
        secure.routes = {
            "/": links(plain.url("/linked"), "/down?page", "/next"),
            "/down": onward(plain.url("/redirected")),
        }
        crawl(spider, settings, start_urls=secure.url(), url=secure.url())
    on_plain, on_secure = (sent(site, "X-Key", "Authorization") for site in (plain, secure))
    assert {"/linked", "/redirected?page"} <= on_plain.keys()
    assert all(values == [None, None] for values in on_plain.values())
    assert on_secure["/next"] == ["k", "Basic bWU6cHc="]


def test_nor_to_httpauth_domain_by_http(tmp_path):
    with Site(fallback="") as plain, Site(tls=server_context(tmp_path)[0], fallback="") as secure:
        secure.routes = {"/": links(plain.url())}
        settings = SECRETS | {"HTTPAUTH_DOMAIN": f"127.0.0.1:{plain.port}"}
        crawl(OneDomain, settings, start_urls=secure.url())
    assert sent(plain, "Authorization")["/"] == [None]


def test_they_go_to_an_http_start_url_but_not_back_to_it_from_https(tmp_path):
    with Site(fallback="") as plain, Site(tls=server_context(tmp_path)[0]) as secure:
        plain.routes = {"/": links("/next", secure.url()), "/down": ""}
        secure.routes = {"/": redirect(plain.url("/back"))}
        crawl(OneDomain, SECRETS | {"HTTPAUTH_DOMAIN": None}, start_urls=plain.url())
    seen = sent(plain, "X-Key", "Authorization")
    assert seen["/next"] == sent(secure, "X-Key", "Authorization")["/"] == ["k", "Basic bWU6cHc="]
    assert seen["/back"] == [None, None]


def test_a_requests_own_headers_stay_on_its_origin():
    settings = {"ITEM_PIPELINES": {Fetching: 1}, "DEFAULT_REQUEST_HEADERS": {"X-Key": "k"}}
    with Site(fallback="") as other, Site() as site:
        site.routes = {
            "/": "",
            "/stay": onward("/leave"),
            "/leave": onward(other.url("/end")),
            "/keep": onward(other.url("/end"), 307),
        }
        crawl(OwnHeaders, settings, start_urls=site.url())
    here, there = (sent(each, "X-Own", "Authorization", "X-Key") for each in (site, other))
    assert here["/leave?page"] == here["/leave?callback"] == ["o", "Basic bWU6", "k"]
    assert here["/leave?pipeline"] == there.pop("/anew") == ["o", None, "k"]
    ends = ["/end?page", "/end?callback", "/end?post", "/end?pipeline"]
    assert there == {path: [None, None, "k"] for path in ends}
    assert sent(other, "Content-Type")["/end?post"] == ["a/b"]


def test_a_password_that_breaks_its_url_is_in_no_log_or_finding(tmp_path):
    logins = ["me:hunter2/x", "me:hunter2#x", "me:hunter2?x", "me:/hunter2", "me:12/hunter2"]
    with Site(fallback="") as site:
        urls = [site.url(f"/{n}").replace("//", f"//{login}@") for n, login in enumerate(logins)]
        settings = {
            "LOG_LEVEL": "DEBUG",
            "JOBDIR": str(tmp_path),
            "TWISTED_DNS_RESOLVER": LoopbackResolver,
        }
        result = crawl(Pages, settings, start_urls=" ".join(urls[:-1]), sitemap_urls=urls[-1])
    assert findings_of(result.items).keys() == {site.url(f"/{n}") for n in range(len(logins))}
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir() if path.is_file())
    assert "hunter2" not in f"{result.log}{result.items}{stored}"
