"""Real crawls: what is requested, what is not, and what becomes a finding."""

import asyncio
import gzip
import re
import subprocess
import sys
import time
from collections import Counter

import pytest
from scrapy import FormRequest, Request

from scrapy_htmlq import Html5Response
from scrapy_htmlq.spiders import SiteSpider
from tests.spiders.faults import (
    FAULTS,
    FAULTY_ROUTES,
    QUICK,
    Pages,
    closed_port,
    findings_of,
    links,
    own_page,
    pages_of,
    path_of,
    repeats,
    wait_until,
)
from tests.support.crawl import crawl
from tests.support.site import Reply, Site, redirect
from tests.test_example import run


class Everything(Pages):
    name = "everything"

    async def closed(self, reason):
        self.crawler.stats.set_value("remote", [url async for url in self.remote_links()])


class Raising(Pages):
    name = "raising"

    def parse_page(self, response):
        yield {"page": response.url}
        if response.url.endswith("/a"):
            raise KeyError("price")

    def on_finding(self, finding):
        yield finding.to_dict()
        raise RuntimeError("this too")


class Picky(Pages):
    name = "picky"
    allow = ["/docs/"]
    deny = r"\.old$"
    allowed_domains = ["site.test"]
    sitemap_urls = ["/robots.txt"]


class Greeting(Pages):
    name = "greeting"

    async def start(self):
        yield Request(self.url, self.greet)

    def greet(self, response):
        yield response.follow("/inside")


class Custom(SiteSpider):
    """Overrides all that a subclass may, and calls no super()."""

    name = "custom"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {}, "DOWNLOAD_TIMEOUT": 7}

    def __init__(self, url):
        self.url = url

    async def start(self):
        yield Request(self.url, dont_filter=True)

    async def parse_page(self, response, tag=None):
        await asyncio.sleep(0)
        assert isinstance(response, Html5Response)
        yield {"page": response.url, "tag": tag, "timeout": response.meta["download_timeout"]}
        if response.url == self.url:
            yield response.follow("/tagged", cb_kwargs={"tag": "mine"})
            yield response.follow("/linked", callback=self.parse_page)
            yield response.follow("/copied", meta={k: response.meta[k] for k in response.meta})
            yield FormRequest(response.urljoin("/form"), formdata={"q": "1"})
            yield Request("file:///nowhere", callback=self.parse)
            shared = []
            for path in ("/data", "/data-moved", "/more-data", "/linked", "/absent"):
                yield response.follow(path, self.parse, cb_kwargs={"shared": shared})
            for link in response.select("a"):
                yield Request(link.url())

    def parse(self, response, shared):
        shared.append(1)
        yield {"data": path_of(response.url), "count": len(shared)}

    def on_finding(self, finding):
        return finding.to_dict()


def test_every_fault_is_a_finding_and_the_crawl_goes_on():
    with Site(FAULTY_ROUTES) as site, closed_port() as port:
        refused, unknown = f"http://127.0.0.1:{port}/", "http://unknown.test/"
        not_tls = f"https://127.0.0.1:{site.port}/"
        result = crawl(Pages, QUICK, start_urls=f"{site.url()} {refused} {unknown} {not_tls} x:y")
    findings = findings_of(result.items)
    for line, (path, (_, kind, status, message)) in enumerate(FAULTS.items(), 1):
        finding = findings.pop(site.url(path))
        assert (finding["kind"], finding["status"]) == (kind, status), finding
        assert message in finding["message"]
        assert finding["referrers"] == [{"url": site.url(), "line": line, "text": f"to {path}"}]
    assert findings.pop(not_tls)["message"].startswith(("TLS failure", "Timed out"))
    assert {url: finding["message"] for url, finding in findings.items()} == {
        refused: "Connection refused",
        unknown: "The host name cannot be resolved (DNS)",
        "http://[bad": "Not a valid URL",
        "x:y": "Not a valid http or https URL",
    }
    assert pages_of(result.items) == ["/", "/zipped"]
    # What an outage could have caused has had a second look.
    looked_at = ["/404", "/500", "/garbage", "/short", "/drip"]
    counts = Counter(path for path in site.paths if path not in ("/", "/zipped"))  # witnesses
    resets = counts.pop("/reset")
    assert 2 <= resets <= 4  # Twisted asks again by itself if it had used the connection before
    assert {path: n for path, n in counts.items() if n > 1} == dict.fromkeys(looked_at, 2)
    assert repeats(site, result) == len(looked_at) + resets - 1
    assert "nanobind" not in result.log


def test_each_url_is_requested_once_and_remote_ones_never():
    def with_cookie(handler):
        if handler.headers["Cookie"]:
            return "<p>welcome"
        return Reply(status=302, headers={"Location": "/members", "Set-Cookie": "a=b"})

    with Site() as remote, Site(fallback="<p>page") as site:
        spellings = ["/~a", "/%7ea", "/x/../~a#b", f"HTTP://127.1:{site.port}/./%7Ea", " /~a "]
        site.routes = {
            "/": links(*spellings, "/one", "/two", "/end", "/out", "/members", "/ping", "/pong")
            + links(remote.url("/linked"), "/frames", "/refresh", "/text.html")
            + links("/odd-type", "/no-type")
            + "<map><area href=/area></map><iframe src=/iframe></iframe><img src=/image>",
            "/one": redirect("/end#part", 301),
            "/two": redirect("/one"),
            "/out": redirect(remote.url("/redirected")),
            "/members": with_cookie,
            "/ping": redirect("/pong"),
            "/pong": redirect("/ping"),
            "/frames": "<base href=/base/><frameset><frame src=frame></frameset>",
            "/refresh": "<meta http-equiv=Refresh content=\"0; URL='/refreshed'\">",
            "/odd-type": Reply("<p>", content_type="text/html, text/html"),
            "/no-type": Reply("<html lang=en>", content_type=None),
            "/text.html": Reply(links("/no"), content_type="text/plain"),
        }
        result = crawl(Everything, {"METAREFRESH_ENABLED": True}, start_urls=site.url())
    assert pages_of(result.items) == sorted(
        "/ /~a /end /members /frames /base/frame /refresh /refreshed /area /iframe"
        " /odd-type /no-type".split()
    )
    assert (repeats(site, result), site.paths.count("/members") >= 2) == (1, True)
    assert not remote.visits
    assert result.stats["remote"] == [remote.url("/linked")]
    assert {f["message"][:13] for f in findings_of(result.items).values()} == {"Redirect loop"}
    assert site.visits[1].headers["Referer"] == site.url()


def test_a_page_whose_callback_raised_has_its_links_followed():
    with Site({"/": links("/a"), "/a": links("/b"), "/b": "<p>"}) as site:
        result = crawl(Raising, check=False, start_urls=site.url())
    assert pages_of(result.items) == ["/", "/a", "/b"]
    (finding,) = findings_of(result.items).values()
    assert (finding["kind"], finding["message"]) == ("error", "parse_page raised KeyError: 'price'")
    assert result.stats["spider_exceptions/KeyError"] == 1
    assert "on_finding failed" in result.log


def test_where_a_start_url_redirects_is_local_but_gets_no_credentials():
    def late_redirect(handler):
        wait_until(lambda: "/gone" in site.paths)  # the link to the other host is still remote
        return redirect(other.url("/"))

    with Site(fallback=lambda page: own_page(page) + links("/next")) as other, Site() as site:
        site.routes = {"/": links(other.url("/early"), "/gone"), "/moved": late_redirect}
        start = site.url().replace("//", "//user:hunter2@")
        settings = {"DEFAULT_REQUEST_HEADERS": {"X-Key": "secret"}, "LOG_LEVEL": "DEBUG"}
        result = crawl(Pages, settings, start_urls=f"{start} {start}moved")
    assert sorted(other.paths) == ["/", "/early", "/next"]
    for visit in site.visits:
        assert visit.headers["Authorization"] == "Basic dXNlcjpodW50ZXIy"
        assert visit.headers["X-Key"] == "secret"
    for visit in other.visits:
        assert not {"Authorization", "X-Key"} & {*visit.headers}
        assert str(site.port) not in visit.headers.get("Referer", "")
    assert "hunter2" not in f"{result.items}{result.log}"


def test_the_same_holds_for_a_start_request_with_a_callback():
    with Site(fallback="<p>") as other, Site({"/": redirect("/on")}) as site:
        site.routes["/on"] = redirect(other.url())
        assert crawl(Greeting, url=site.url()).items == [{"page": other.url("/inside")}]


def test_patterns_domains_sitemaps_robots_and_depth():
    def sitemap(kind, tag, *paths):
        entries = "".join(f"<{tag}><loc>{site.url(path)}</loc></{tag}>" for path in paths)
        return f"<{kind}>{entries}</{kind}>".encode()

    with Site(fallback="<p>page") as site, Site(fallback="<p>page") as sibling:
        robots = "User-agent: *\nDisallow: /docs/private\nSitemap: /index.xml\n"
        site.routes = {
            "/": links("/docs/1", "/blog", "/docs/a.old", "/docs/private")
            + links(f"http://WWW.site.test:{sibling.port}/docs/sub"),
            "/docs/1": links("/docs/2"),
            "/docs/2": links("/docs/3"),
            "/robots.txt": Reply(robots, content_type="text/plain"),
            "/index.xml": Reply(sitemap("sitemapindex", "sitemap", "/map.gz"), 200, "text/xml"),
            "/map.gz": Reply(
                gzip.compress(sitemap("urlset", "url", "/docs/orphan", "/shop")),
                content_type="application/gzip",
            ),
        }
        settings = QUICK | {"ROBOTSTXT_OBEY": True, "DEPTH_LIMIT": 2}
        result = crawl(Picky, settings, start_urls=site.url())
    assert pages_of(result.items) == ["/", "/docs/1", "/docs/2", "/docs/orphan", "/docs/sub"]
    assert not findings_of(result.items)


def test_robots_txt_holds_for_all_requests_that_waited_for_it():
    with Site({"/robots.txt": "User-agent: *\nDisallow: /"}) as site:
        starts = " ".join(site.url(f"/{number}") for number in range(5))
        result = crawl(Pages, {"ROBOTSTXT_OBEY": True}, start_urls=starts)
    assert site.paths == ["/robots.txt"]
    assert [item["kind"] for item in result.items] == ["unverified"] * 5


def test_a_subclass_with_its_own_start_settings_and_requests():
    data = Reply("{}", content_type="application/json")
    with Site() as remote, Site(fallback="<p>page") as site:
        site.routes = {
            "/": links("/tagged", "/linked", remote.url()),
            "/tagged": redirect("/tagged/"),
            "/form": redirect("/results", 303),
            "/data": data,
            "/more-data": data,
            "/data-moved": redirect("/data"),
            "/absent": Reply(status=404),
        }
        result = crawl(Custom, {"ADDONS": {}}, url=site.url())
    pages = {path_of(item["page"]): item for item in result.items if "page" in item}
    assert pages_of(result.items) == ["/", "/copied", "/linked", "/results", "/tagged/"]
    assert (pages["/tagged/"]["tag"], pages["/linked"]["timeout"]) == ("mine", 7)
    data = [item for item in result.items if "data" in item]
    assert sorted(item["data"] for item in data) == ["/data", "/linked", "/more-data"]
    assert sorted(item["count"] for item in data) == [1, 2, 3]
    assert set(findings_of(result.items)) == {"file:///nowhere", site.url("/absent")}
    assert [(v.path, v.body) for v in site.visits if v.method == "POST"] == [("/form", b"q=1")]
    assert not remote.visits


@pytest.mark.parametrize("delay", [0, 0.02])
def test_retry_after_holds_one_host_and_no_other(delay):
    times = {"busy": [], "free": []}

    def busy(handler):
        times["busy"].append(time.monotonic())
        if len(times["busy"]) == 1:
            return Reply(status=429, headers={"Retry-After": "86400"})
        return own_page(handler)

    def free(handler):
        times["free"].append(time.monotonic())
        return own_page(handler) + links(f"/{min(int(handler.path[1:] or 0) + 1, 5)}")

    with Site(fallback=busy) as held, Site(fallback=free) as other:
        starts = [held.url(f"/{n}") for n in range(40)] + [f"http://b.site.test:{other.port}/"]
        settings = QUICK | {"RETRY_TIMES": 1, "HTMLQ_MAX_RETRY_AFTER": 2, "DOWNLOAD_DELAY": delay}
        settings |= {} if delay else {"CONCURRENT_REQUESTS_PER_DOMAIN": 1}
        result = crawl(Pages, settings, start_urls=" ".join(starts))
    assert len(pages_of(result.items)) == 46
    first = times["busy"][0]
    after_hold = [moment for moment in times["busy"] if moment > first + 1.95]
    assert len(after_hold) >= (30 if delay else 40)  # some were on their way
    assert max(times["free"]) < after_hold[0]


def test_each_limit_on_urls_ends_with_a_finding_that_names_it():
    def trap(handler):
        path, _, query = handler.path.partition("?")
        if path == "/long":
            return links(f"?{query}{'x' * 500}")
        return {
            "grow": links(f"{path.count('/')}/"),
            "month": links(f"?{int(query or 0) + 1}"),
            "tree": links(f"?{query}0", f"?{query}1"),
        }[path.split("/")[1]]

    with Site({"/": links("/grow/", "/month/", "/tree/", "/long")}, fallback=trap) as site:
        settings = {"HTMLQ_MAX_DEPTH": 60, "HTMLQ_MAX_VARIANTS": 100}
        result = crawl(Pages, settings, start_urls=site.url())
    cuts = {
        (path_of(url)[1:5], finding["kind"], re.search(r"\((\w+)\)", finding["message"])[1])
        for url, finding in findings_of(result.items).items()
    }
    assert cuts == {
        ("grow", "limit", "HTMLQ_MAX_PATH_DEPTH"),
        ("mont", "limit", "HTMLQ_MAX_DEPTH"),
        ("tree", "limit", "HTMLQ_MAX_VARIANTS"),
        ("long", "limit", "URLLENGTH_LIMIT"),
    }
    assert result.stats["finish_reason"] == "htmlq_incomplete"
    assert result.stats["htmlq/site/outcomes/cut"] == sum(
        count for name, count in result.stats.items() if name.startswith("htmlq/site/cuts/")
    )


def test_scrapy_shell_and_parse_can_borrow_the_spider():
    with Site({"/": "<title>Home</title>"}) as site:
        common = ["--spider", "site", "--nolog", site.url()]
        shell = run("-m", "scrapy", "shell", *common, "-c", "response.status", no_proxy="*")
        parsed = run("-m", "scrapy", "parse", *common, no_proxy="*")
    assert shell.stdout == "200\n"
    assert "Home" in parsed.stdout


@pytest.mark.parametrize(
    "setting",
    ["TWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor", "TWISTED_REACTOR_ENABLED=0"],
)
def test_runspider_with_other_event_loops_logs_findings(tmp_path, setting):
    with Site({"/": links("/a", "/gone"), "/a": "<p>"}) as site:
        (tmp_path / "spider.py").write_text(
            "from scrapy_htmlq.spiders import SiteSpider\n"
            "class Mine(SiteSpider):\n"
            f"    name, start_urls = 'mine', [{site.url()!r}]\n"
            "    def parse_page(self, response):\n"
            "        return {'links': len(response.select('a'))}\n"
        )
        settings = [setting, "TELNETCONSOLE_ENABLED=0", "REMOTE_CONTROL_ENABLED=0"]
        command = [sys.executable, "-m", "scrapy", "runspider", "spider.py", "-o", "-:jsonl"]
        command += [f"-s{setting}" for setting in settings]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert process.stdout == '{"links": 2}\n{"links": 0}\n', process.stderr
    assert f"{site.url('/gone')}: 404 Not Found (linked from {site.url()})" in process.stderr
