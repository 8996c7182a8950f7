"""SiteSpider and `check` with rendering, in real Chromium. The tests share a few crawls."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from base64 import b64encode
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from scrapy import Request
from scrapy.http import Response

from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.spiders import SiteSpider
from scrapy_htmlq.spiders.client import site_of
from tests.check.running import ENVIRONMENT, HEAD, check, outline, places
from tests.spiders.faults import links, wait_until
from tests.spiders.test_guard import LINKS, PUBLIC, NoNetwork
from tests.spiders.test_guard import SETTINGS as STAND_INS
from tests.support.crawl import crawl, running_crawl
from tests.support.needs import program
from tests.support.processes import start_fork_server
from tests.support.site import Reply, Site, redirect
from tests.test_example import PROJECT, run

LINK = """const link = (href, parent = document.body) => {
    const a = parent.appendChild(document.createElement("a"));
    a.href = a.textContent = href;
};"""


def scripted(code, markup=""):
    return f"{HEAD}<body>{markup}<script>{LINK}{code}</script>"


def javascript(code, **headers):
    return Reply(code, content_type="text/javascript", headers=headers)


def processes(mark):
    """The command lines, by process id, of all that have `mark` in their environment."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (folder / "cmdline").read_bytes()
            # Chromium's children overwrite their environment, but name its profile.
            if mark.encode() in (folder / "environ").read_bytes() + command:
                found[int(folder.name)] = command
    return found


@pytest.fixture(scope="module", autouse=True)
def _chromium():
    program("chromium", "chromium-browser")


class Rendering(SiteSpider):
    name = "rendering"
    render = True

    def parse_page(self, response):
        yield {
            "page": response.url,
            "rendered": "rendered" in response.flags,
            "texts": response.css("p::text, a::text").getall(),
        }
        if response.css("#detail"):
            yield Request(response.urljoin("/detail"), self.detail)

    def detail(self, response):
        yield {"page": response.url, "texts": response.css("a::text").getall()}

    def on_finding(self, finding):
        yield finding.to_dict()

    async def closed(self, reason):
        if reason in ("finished", "htmlq_incomplete"):
            browser = await site_of(self.crawler).browser.running()
            self.crawler.stats.set_value("contexts", len(browser.contexts))


class Partly(Rendering):
    name = "partly"
    render = [r"^(?!.*/static)"]


class PlainWitnesses:
    """Any page may be asked for as a witness, and its scripts would make their requests again."""

    def process_request(self, request):
        if request.meta.get(ROLE) == Role.WITNESS:
            request.meta["htmlq_render"] = False


class Hurrying:
    """Shortens only the time limits that are to run out. A busy machine reaches no other."""

    def process_response(self, request, response):
        from scrapy_htmlq.spiders.rendering import tab  # it needs Playwright

        if request.meta.get(ROLE) == Role.PAGE:
            tab._DOWNLOADING = 0.01 if request.url.endswith("/slow") else 0.5
            if request.url.endswith(("/endless", "/late")):
                request.meta["download_timeout"] = 3
        return response


def pages_and_findings(result, site):
    def path(url):
        return url.removeprefix(site.url(""))

    pages = [item for item in result.items if "page" in item]
    assert len({item["page"] for item in pages}) == len(pages)
    findings = {path(item["url"]): item for item in result.items if "kind" in item}
    return {path(item["page"]): item for item in pages}, findings


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    secret = tmp_path_factory.mktemp("files") / "secret.js"
    secret.write_text("link('/read-a-file')")
    with Site() as remote, Site() as site, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        remote.routes |= {"/cdn.js": javascript("link('/from-cdn')"), "/private": "data"}
        home = """
            link("/old"); link("/new"); link("/file.pdf"); link("/gone"); link("/static");
            link("/leaves"); link("/nosy");
            link("/in-shadow", document.querySelector("div").attachShadow({mode: "open"}));
            const ask = () => fetch("/api", {method: "POST", body: "q"});
            setTimeout(() => ask().then(answer => answer.text()).then(link), 100);
            alert("hello"); window.open("/popup");
        """
        nosy = f"""
            const script = document.body.appendChild(document.createElement("script"));
            script.src = "{secret.as_uri()}";
            fetch("{secret.as_uri()}").then(() => link("/read-a-file"));
            fetch("/to-file").then(() => link("/read-a-file"));
            fetch("{remote.url("/private")}").then(() => link("/read-another-origin"));
            fetch("/to-remote").then(() => link("/read-another-origin"));
            new WebSocket("ws://127.0.0.1:{remote.port}/socket");
            const urls = "stun:127.0.0.1:{udp.getsockname()[1]}";
            const peer = new RTCPeerConnection({{iceServers: [{{urls}}]}});
            peer.createDataChannel("x"); peer.setLocalDescription();
            new Worker("/worker.js").onmessage = event => link(event.data);
            setInterval(() => fetch("/poll"), 100);
            const a = document.createElement("a"); a.href = "/file.pdf"; a.download = ""; a.click();
        """
        shared = "<script type=module src=/app.js></script>"
        site.routes |= {
            "/": Reply(
                scripted(home, f"<div id=detail></div>{shared}<img src=/i.png>"),
                headers={"Set-Cookie": "session=1; HttpOnly"},
            ),
            "/app.js": redirect("/v2/app.js", 301),
            "/v2/app.js": javascript("import './part.js'"),
            "/v2/part.js": javascript("link('/from-module')"),
            "/api": "/from-api",
            "/old": redirect("/new"),
            "/new": scripted(
                "link('/new#' + document.cookie)", f"{shared}<script src=/no.js></script>"
            ),
            "/detail": scripted("link('/not-followed')"),
            "/file.pdf": Reply("%PDF", content_type="application/pdf"),
            "/static": scripted("link('/never')"),
            "/leaves": scripted("location = '/arrived'") + "<p>rest",
            "/nosy": scripted(nosy, f"<iframe src={remote.url('/frame')}></iframe>")
            + f"<script src={remote.url('/cdn.js')}></script>",
            "/to-file": redirect(secret.as_uri()),
            "/to-remote": redirect(remote.url("/private")),
            "/worker.js": javascript("fetch('/for-worker').then(r => r.text()).then(postMessage)"),
            "/for-worker": "/from-worker",
            "/poll": "",
        }
        leaves = "from-api from-cdn from-module from-worker in-shadow popup arrived".split()
        site.routes |= {f"/{name}": Reply(name, content_type="text/plain") for name in leaves}
        start = site.url().replace("//", "//user:word@")
        settings = {"DEFAULT_REQUEST_HEADERS": {"X-Key": "secret"}, "HTMLQ_RENDER_WAIT": 1.5}
        settings["DOWNLOADER_MIDDLEWARES"] = {PlainWitnesses: 1}
        result = crawl(Partly, settings, start_urls=start, timeout=180)
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    return site, remote, result, *pages_and_findings(result, site)


def test_links_that_scripts_made_are_followed_once(ordinary):
    site, _, result, pages, _ = ordinary
    counts = Counter(site.paths)
    del counts["/poll"]
    never = {"/i.png", "/never", "/not-followed", "/read-a-file", "/read-another-origin"}
    assert set(counts) == {*site.routes, "/gone", "/no.js"} - never - {"/poll"}
    again = counts - Counter(set(counts))
    assert again.pop("/gone") == 1  # its second look
    assert again.total() == result.stats.get("htmlq/site/extra_requests/witness", 0) <= 1
    assert set(pages) == {"/", "/new", "/static", "/leaves", "/nosy", "/detail"}
    assert "/in-shadow" in pages["/"]["texts"]
    assert pages["/leaves"]["texts"] == ["rest"]
    assert pages["/detail"]["texts"] == ["/not-followed"]
    assert not pages["/static"]["rendered"]
    assert result.stats["htmlq/render/pages"] == 5


def test_broken_links_and_scripts_are_findings(ordinary):
    site, *_, findings = ordinary
    assert outline(findings.values(), site) == [
        ("broken-link", "/gone", 404),
        ("broken-link", "/no.js", 404),
    ]
    assert places(findings["/gone"], site) == [("/", None, "/gone")]
    assert places(findings["/no.js"], site) == [("/new", None, "")]


def test_credentials_go_with_a_pages_requests_to_its_own_site_alone(ordinary):
    site, remote, _, pages, _ = ordinary
    (api,) = (visit for visit in site.visits if visit.path == "/api")
    assert (api.method, api.body, api.headers["Cookie"]) == ("POST", b"q", "session=1")
    assert api.headers["Authorization"] == f"Basic {b64encode(b'user:word').decode()}"
    assert api.headers["X-Key"] == "secret"
    assert "/new#" in pages["/new"]["texts"]  # the cookie stays HttpOnly
    assert set(remote.paths) == {"/cdn.js", "/private"}
    assert not any({"Authorization", "X-Key"} & set(visit.headers) for visit in remote.visits)


@pytest.fixture
def mark(monkeypatch):
    """What tells a crawl's processes from all others: the name of their own TMPDIR."""
    start_fork_server()  # which outlives the test, and so must not get the mark
    with tempfile.TemporaryDirectory() as folder:  # Chromium's socket needs a short path
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder).name


def test_no_page_stops_the_crawl_and_nothing_is_left_running(mark):
    def kill(is_victim):
        def route(_):
            for pid, command in processes(mark).items():
                if b"chrom" in command.partition(b"\0")[0] and is_victim(command):
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            return ""

        return route

    def count():
        return sum(b"--type=renderer" in line for line in processes(mark).values())

    def count_renderers(_):
        if renderers:  # those of the endless scripts are to end. Chromium keeps a spare one
            wait_until(lambda: count() <= renderers[0] + 1)
        renderers.append(count())
        return ""

    renderers = []
    routes = {
        "/": scripted("fetch('/count')", links("/endless")),
        "/endless": scripted("for (;;);", links("/late")),
        "/late": scripted("onload = () => setTimeout(() => { for (;;); })", links("/slow")),
        "/slow": scripted("fetch('/never'); link('/tab')"),
        "/tab": scripted("fetch('/count').then(() => fetch('/kill-tab'))", links("/browser")),
        "/browser": scripted("fetch('/kill-browser')", links("/last")),
        "/last": scripted("link('/last#made')"),
        "/count": count_renderers,
        "/never": lambda _: site.closing.wait() and None,
        "/kill-tab": kill(lambda command: b"--type=renderer" in command),
        "/kill-browser": kill(lambda command: b"--type=" not in command),
    }
    with Site(routes) as site:
        settings = {"DOWNLOAD_TIMEOUT": 150, "DOWNLOADER_MIDDLEWARES": {Hurrying: 548}}
        result = crawl(Rendering, settings, start_urls=site.url(), timeout=300)
    pages, findings = pages_and_findings(result, site)
    endless = "limit", "Not rendered: a script was still running after 3 s (DOWNLOAD_TIMEOUT)"
    assert findings.pop("/never")["kind"] == "unverified"
    assert {path: (found["kind"], found["message"]) for path, found in findings.items()} == {
        "/endless": endless,
        "/late": endless,
        "/tab": ("limit", "Not rendered: the tab crashed"),
        "/browser": ("limit", "Not rendered: the browser crashed"),
    }
    assert set(pages) == {"/", "/slow", "/last"}
    assert pages["/last"]["texts"] == ["/last#made"]
    assert 0 < renderers[1] <= renderers[0] + 1
    assert result.stats["contexts"] == 0
    wait_until(lambda: not processes(mark))


def test_a_killed_crawl_leaves_no_browser(mark):
    settings = {"PLAYWRIGHT_LAUNCH_OPTIONS": {"args": ["--mark"]}}
    with Site({"/": scripted("fetch('/running'); setTimeout(() => { for (;;); }, 99)")}) as site:
        with running_crawl(Rendering, settings, start_urls=site.url()):
            wait_until(lambda: "/running" in site.paths)
            assert any(b"--mark" in command for command in processes(mark).values())
        wait_until(lambda: not processes(mark))


class PublicSite(NoNetwork):
    async def download_request(self, request):
        response = await super().download_request(request)
        if request.url != "http://site.test/":
            return response if response.status == 302 else Response(request.url)
        urls = [*LINKS, "http://public.test/to/inner.test"]
        return response.replace(body="".join(f"<script src={url}></script>" for url in urls))


def test_a_public_pages_scripts_cannot_reach_private_addresses():
    """Stand-ins play DNS and the network, so nothing is sent."""
    settings = STAND_INS | {"DOWNLOAD_HANDLERS": {"http": PublicSite, "https": PublicSite}}
    result = crawl(Rendering, settings, start_urls="http://site.test/", timeout=120)
    assert set(result.stats["reached"]) == {PUBLIC}
    assert sorted(item["url"] for item in result.items if "private" in item.get("message", "")) == [
        "http://10.9.9.9/",
        "http://inner.test/",
        "http://inner.test/redirected",
        "http://rebinding.test/",
    ]


def test_check_reads_links_in_the_dom_and_markup_in_the_source():
    code = """link("/gone"); link("#made"); link("#lost"); import("/chunk.js");
        document.body.appendChild(document.createElement("img")).id = "made";"""
    with Site({"/cdn.js": javascript("link('/from-cdn')")}) as remote:
        cdn = remote.url("/cdn.js")
        page = (
            scripted(code, "\n</b>\n<a href=/written>Written</a>") + f"<script src={cdn}></script>"
        )
        with Site({"/": page}) as site:
            process = check(site.url(), "--render")
            assert not remote.visits
            external = check(site.url(), "--render", "--external")
    assert process.returncode == 1, process.stderr
    expected = [
        ("broken-fragment", "/#lost", 200),
        ("broken-link", "/chunk.js", 404),
        ("broken-link", "/gone", 404),
        ("broken-link", "/written", 404),
        ("markup", "/", 200),
    ]
    assert outline(process.findings, site) == [*expected, ("unverified", cdn, None)]
    by_url = {finding["url"]: finding for finding in process.findings}
    assert by_url[site.url()]["line"] == 2
    assert places(by_url[site.url("/written")], site) == [("/", 3, "Written")]
    assert "--external" in by_url[cdn]["message"]
    assert outline(external.findings, site) == sorted(
        [*expected, ("broken-link", "/from-cdn", 404)]
    )


@pytest.mark.parametrize(
    ("prelude", "options", "advice"),
    [
        ("sys.modules['playwright'] = None", [], 'pip install "scrapy-htmlq[playwright]"'),
        ("", [], "apt install chromium"),
        ("", ["-s", "HTMLQ_CHROMIUM=/no/such"], "HTMLQ_CHROMIUM setting names no program"),
        ("", ["-s", "HTMLQ_CHROMIUM=/bin/false"], "Chromium did not start"),
    ],
)
def test_without_a_browser_the_message_says_what_to_do(tmp_path, prelude, options, advice):
    code = f"import sys\n{prelude}\nfrom scrapy_htmlq.cli import main\nsys.exit(main())"
    with Site() as site:
        process = subprocess.run(
            [sys.executable, "-c", code, "check", site.url(), "--render", *options],
            env=ENVIRONMENT | {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)},
            capture_output=True,
            encoding="utf-8",
            timeout=90,
        )
    assert (process.returncode, site.paths) == (2, [])
    assert advice in process.stderr
    assert "Traceback" not in process.stderr


def test_the_example_projects_board():
    files = {
        "/board/": Reply((PROJECT / "site/board/index.html").read_bytes()),
        "/board/board.js": javascript((PROJECT / "site/board/board.js").read_bytes()),
        "/board/counters.json": Reply(
            (PROJECT / "site/board/counters.json").read_bytes(), content_type="application/json"
        ),
    }
    with Site(files) as site:
        start = f"start_urls={site.url('/board/')}"
        process = run("-m", "scrapy", "crawl", "board", "-a", start, "-o", "-:jsonl", no_proxy="*")
    assert sorted(map(json.loads, process.stdout.splitlines()), key=str) == [
        {"floor": "First floor", "counter": "Café", "minutes": 1},
        {"floor": "Ground floor", "counter": "Grill", "minutes": 12},
        {"floor": "Ground floor", "counter": "Soup bar", "minutes": 3},
    ]
    assert "ERROR" not in process.stderr
