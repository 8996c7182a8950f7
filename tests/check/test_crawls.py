"""`scrapy-htmlq check`, run as its users run it, and CheckSpider under `scrapy crawl`."""

import json
import os
import pty
import signal
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from scrapy_htmlq import parse
from tests.check.running import COMMAND, ENVIRONMENT, HEAD, Checker, check, outline, places
from tests.spiders.faults import (
    FAULTS,
    FAULTY_ROUTES,
    QUICK,
    asked_again,
    closed_port,
    links,
    own_page,
)
from tests.support.crawl import crawl
from tests.support.site import Reply, Site, redirect


def test_links_assets_fragments_redirects_and_markup(tmp_path):
    routes = {
        "/": HEAD
        + links("/gone", "/a#here", "/old#café", "/old#lost", "#top", "#nowhere", "/a#/route")
        + links("/file.pdf#page=2", "/a#named", "/a#:~:text=x", "/dead-end")
        + "<link rel=stylesheet href=/s.css><link rel=preconnect href=/never>"
        + "<script src=/s.js></script><img alt=Logo src=/i.png srcset='/ok,1.png 1x,/2.png 2x'>",
        "/a": HEAD + "<p id=here><p id=café><a name=named></a></b>\n" + links("/gone", "/gone#x"),
        "/old": redirect("/older", 301),
        "/older": redirect("/a"),
        "/dead-end": redirect("/gone"),
        "/file.pdf": Reply("%PDF", content_type="application/pdf"),
        "/ok,1.png": Reply("png", content_type="image/png"),
    }
    with Site(routes) as site:
        process = check(site.url(), "--report", tmp_path / "report.html")
    assert process.returncode == 1, process.stderr
    assert outline(process.findings, site) == [
        ("broken-fragment", "/#nowhere", 200),
        ("broken-fragment", "/old#lost", 200),
        *(("broken-link", path, 404) for path in ("/2.png", "/gone", "/i.png", "/s.css", "/s.js")),
        ("markup", "/a", 200),
        ("redirect", "/dead-end", 302),
        ("redirect", "/old", 301),
    ]
    found = {finding["url"].removeprefix(site.url("")): finding for finding in process.findings}
    assert places(found["/gone"], site) == [
        ("/", 1, "to /gone"),
        ("/", 11, "to /dead-end"),
        ("/a", 2, "to /gone"),
        ("/a", 3, "to /gone#x"),
    ]
    assert places(found["/i.png"], site) == [("/", 12, "Logo")]
    assert places(found["/old#lost"], site) == [("/", 4, "to /old#lost")]
    assert found["/old"]["message"] == (
        f"2 redirects: 301 to {site.url('/older')}, then 302 to {site.url('/a')}"
    )
    assert (found["/a"]["line"], found["/a"]["column"]) == (1, routes["/a"].index("</b>") + 1)
    broken = {"/2.png", "/gone", "/i.png", "/s.css", "/s.js"}
    assert asked_again(site) - {"/", "/a"} == broken  # those two may be witnesses
    assert {site.paths.count(path) for path in broken} == {2}
    assert process.stderr.count(f"{site.url('/gone')}  404") == 1
    assert process.stderr.endswith(
        "Checked 2 pages: 5 broken links, 2 broken fragments, 2 redirects, 1 markup error.\n"
    )
    assert "/old#lost" in parse((tmp_path / "report.html").read_bytes()).text()


def test_every_fault_stands_once():
    with Site(FAULTY_ROUTES | {"/zipped": links("/loop-back")}) as site:
        process = check(site.url(), *(f"-s{name}={value}" for name, value in QUICK.items()))
    assert process.returncode == 1, process.stderr
    problems = [f for f in process.findings if f["kind"] != "markup"]
    assert Counter(f["kind"] for f in problems) == Counter(
        [*(fault[1] for fault in FAULTS.values()), "broken-link", "broken-link"]
    )
    assert "Traceback" not in process.stderr


def test_exit_statuses(tmp_path):
    with Site({"/": HEAD + "<p></b>"}) as site, closed_port() as port:
        clean = check(f"127.0.0.1:{site.port}")
        assert clean.returncode == 0
        assert "no broken links, 1 markup error" in clean.stderr
        assert check(site.url(), "--strict").returncode == 1
        site.visits.clear()
        for arguments, message in [
            ([f"http://127.0.0.1:{port}/"], "Connection refused"),
            (["file:///nowhere"], "not a valid http or https URL"),
            ([site.url(), "-s", "HTMLQ_MAX_DEPTH=deep"], "HTMLQ_MAX_DEPTH setting must be"),
            ([site.url(), "-s", "CONCURRENT_REQUESTS=many"], "many"),
            ([site.url(), "--report", tmp_path / "no" / "r.html"], "No such file"),
            ([site.url(), "--state", __file__], "Cannot use the crawl state"),
        ]:
            process = check(*arguments)
            assert process.returncode == 2
            assert message in process.stderr
            assert process.stderr.count("\n") == 1, process.stderr
        assert not site.visits


def test_remote_links_get_one_request_each_and_no_credentials():
    def no_head(handler):
        return Reply(status=405 if handler.command == "HEAD" else 200)

    remote_routes = {
        "/fine": links("/beyond"),
        "/no-head": no_head,
        "/shy": Reply(status=403),
        "/busy": Reply(status=429, headers={"Retry-After": "0"}),
        "/moved": redirect("/fine"),
    }
    with Site(remote_routes) as remote, Site() as site:
        page = HEAD + links("/out", *map(remote.url, [*remote_routes, "/gone", "/fine#x"]))
        site.routes = {
            "/": Reply(page, headers={"Set-Cookie": "session=secret"}),
            "/out": redirect(remote.url("/landing")),
        }
        remote.routes["/landing"] = "<p>"
        start = site.url().replace("//", "//user:hunter2@")
        assert check(start).returncode == 0
        assert not remote.visits
        secret = '-sDEFAULT_REQUEST_HEADERS={"X-Key": "secret"}'
        process = check(start, "--external", secret, "-sHTMLQ_MAX_RETRY_AFTER=0.01")
    assert [entry for entry in outline(process.findings, remote) if entry[0] != "redirect"] == [
        ("broken-link", "/gone", 404),
        ("unverified", "/busy", 429),
        ("unverified", "/shy", 403),
    ]
    assert sorted((visit.method, visit.path) for visit in remote.visits) == sorted(
        [("HEAD", path) for path in [*remote.routes, "/gone", "/busy", "/busy"]]
        + [("GET", path) for path in ("/no-head", "/shy", "/gone")]
    )
    sent = {name for visit in remote.visits for name in visit.headers}
    assert sent == {"Host", "User-Agent", "Accept-Encoding"}
    assert {"Authorization", "Cookie", "X-Key"} <= {*site.visits[-1].headers}
    assert "hunter2" not in process.stdout + process.stderr


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_state_resumes_with_its_findings(tmp_path, stop):
    def page(handler):
        if not handler.path[1:].isdigit():
            return Reply(status=404)
        number = int(handler.path[1:])
        if number == 20 and site.paths.count("/20") == 1:
            first.send_signal(stop)
            if stop == signal.SIGKILL:
                return None
        return HEAD + own_page(handler) + "</b>" + links("/gone", f"/{min(number + 1, 59)}#lost")

    with Site({"/gone": Reply(status=404)}, fallback=page) as site:
        arguments = [site.url("/0"), "--state", tmp_path]
        with subprocess.Popen([*COMMAND, *arguments], env=ENVIRONMENT, stderr=-1) as first:
            message = first.communicate(timeout=120)[1]
        if stop == signal.SIGINT:
            assert (first.returncode, b"run the same command to resume" in message) == (2, True)
        else:
            assert first.returncode == -stop
        resumed, again = check(*arguments), check(*arguments)
        asked = Counter(path for path in site.paths if "no_such_page" not in path)
        assert (asked.pop("/gone"), len(asked)) == (2, 60)  # with its second look
        # The page that was under way at the kill, and perhaps a witness for /gone.
        assert asked.total() - 60 - (stop == signal.SIGKILL) in (0, 1)
        assert f"a check of {site.url('/0')}" in check(site.url("/1"), *arguments[1:]).stderr
        assert "without the external option" in check(*arguments, "--external").stderr
    kinds = Counter(finding["kind"] for finding in resumed.findings)
    assert kinds == {"markup": 60, "broken-fragment": 59, "broken-link": 1}
    assert max(len(finding["referrers"]) for finding in resumed.findings) == 60
    assert (again.returncode, again.findings) == (1, resumed.findings)
    assert "Checked 60 pages" in again.stderr
    assert ("earlier run" in again.stderr, "earlier run" in resumed.stderr) == (True, False)


def test_nu_validates_instead_and_its_absence_is_no_clean_result(tmp_path):
    error = {"type": "error", "lastLine": 3, "firstColumn": 2, "message": "Stray end tag “b”."}
    answer = json.dumps({"messages": [error, {"type": "info", "message": "A hint."}]})
    with Site({"/": "<p>no doctype"}) as site, Site({"/": answer, "/other": "<p>"}) as nu:
        arguments = [site.url().replace("//", "//user:pw@"), "--state", tmp_path, "--nu"]
        with closed_port() as port:
            down = check(*arguments, f"http://127.0.0.1:{port}/")
        wrong = check(*arguments, nu.url("/other"))
        process = check(*arguments, nu.url())
    assert (down.returncode, wrong.returncode, process.returncode) == (2, 2, 0)
    assert "is down: Connection refused" in down.stderr
    assert "no answer of a Nu server" in wrong.stderr
    (finding,) = process.findings
    assert (finding["code"], finding["line"], finding["column"]) == ("stray-end-tag", 3, 2)
    visit = nu.visits[-1]
    assert (visit.method, visit.path, visit.body) == ("POST", "/?out=json", b"<p>no doctype")
    assert (visit.headers["Content-Type"], visit.headers["Authorization"]) == ("text/html", None)


def test_a_terminal_shows_progress_and_obeys_no_page():
    with Site({"/": HEAD + "<a href=/gone>\x1b]0;title\x07</a>"}) as site:
        screen, terminal = pty.openpty()
        streams = {"stdout": terminal, "stderr": terminal}
        subprocess.run([*COMMAND, site.url()], env=ENVIRONMENT, timeout=60, **streams)
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while data := os.read(screen, 65536):
                shown += data
        os.close(screen)
    assert b" to go" in shown
    assert b"\\u001b]0;title" in shown
    assert b"\x07" not in shown


def test_the_spider_yields_its_findings_once_all_referrers_are_known(tmp_path):
    routes = {"/": HEAD + links("/gone", "/a"), "/a": HEAD + links("/b"), "/b": HEAD}
    routes["/b"] += links("/gone")
    with Site(routes) as site:
        for _ in range(2):
            result = crawl(Checker, {"JOBDIR": "state"}, folder=tmp_path, start_urls=site.url())
    (finding,) = result.items
    assert places(finding, site) == [("/", 1, "to /gone"), ("/b", 1, "to /gone")]


def test_a_spider_that_is_stopped_early_yields_what_it_has():
    with Site(fallback=lambda handler: links(f"{handler.path}x")) as site:
        result = crawl(Checker, {"CLOSESPIDER_PAGECOUNT": 5}, start_urls=site.url())
    pages = [path for path in site.paths if "no_such_page" not in path]
    assert [item["code"] for item in result.items] == ["missing-doctype"] * len(pages)


def test_the_report_of_a_check_that_could_not_run_is_not_a_clean_one(tmp_path):
    with Site({"/": "<!doctype html><title>Fine</title>"}) as site, Site() as nu:
        process = check(site.url(), "--nu", nu.url(), "--report", tmp_path / "report.html")
    assert process.returncode == 2
    assert (
        "did not finish" in parse((tmp_path / "report.html").read_bytes()).select_first("h1").text()
    )
