"""Every URL ends with one outcome, and "finished" means that nothing was lost."""

import json
import threading
from collections import Counter

from tests.spiders.faults import Pages, closed_port, findings_of, links, pages_of, wait_until
from tests.support.crawl import crawl, running_crawl
from tests.support.ledger import ledger, status
from tests.support.redis import PASSWORD, RedisServer
from tests.support.site import Reply, Site, redirect

BRISK = {"HTMLQ_MAX_RETRY_AFTER": 0.05}


class Fragile(Pages):
    name = "fragile"
    deny = ["/private"]

    def parse_page(self, response):
        if response.url.endswith("/raises") and not self.settings["MENDED"]:
            raise KeyError("price")
        yield {"page": response.url}
        if response.url.endswith("/"):
            yield from (response.follow("/api", self.answer) for _ in range(3))
            yield response.follow("/unstored", lambda answer: self.answer(answer))

    def answer(self, response):
        if not self.settings["MENDED"]:
            raise ValueError("no JSON")
        yield {"page": response.url}


class Database:
    @classmethod
    def from_crawler(cls, crawler):
        pipeline = cls()
        pipeline.is_up = crawler.settings["MENDED"]
        return pipeline

    def process_item(self, item):
        if item.get("page", "").endswith("/rejected") and not self.is_up:
            raise OSError("the database is away")
        return item


def counts(result):
    prefix = "htmlq/site/outcomes/"
    named = {name.removeprefix(prefix): n for name, n in result.stats.items() if prefix in name}
    return +Counter(named)


def test_each_outcome_and_what_the_next_run_does_with_it(state, tmp_path):
    settings = state | {"RETRY_TIMES": 0, "ROBOTSTXT_OBEY": True, "ITEM_PIPELINES": {Database: 1}}
    routes = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /secret", content_type="text/plain"),
        "/": links("/doc.pdf", "/moved", "/out", "/404", "/410", "http://[bad", "/private")
        + links("/secret", "http://remote.test/", "/500", "/raises", "/rejected", "/1"),
        "/doc.pdf": Reply("%PDF", content_type="application/pdf"),
        "/moved": redirect("/1"),
        "/out": redirect("http://elsewhere.test/"),
        **{f"/{code}": Reply(status=code) for code in (404, 410, 500)},
        "/1": links("/2"),
        "/2": links("/3"),
    }
    settled = {
        **dict.fromkeys(["/", "/1", "/2"], "page"),
        "/doc.pdf": "file",
        "/moved": "redirect",
        "/out": "redirect",
        **dict.fromkeys(["/404", "/410", "http://[bad"], "gone"),
        **dict.fromkeys(["/private", "/secret"], "excluded"),
        **dict.fromkeys(["http://remote.test/", "http://elsewhere.test/"], "excluded"),
    }
    failed = ["/500", "/raises", "/rejected", "/api", "/unstored"]
    with Site(routes, fallback=lambda handler: f"<p>{handler.path}") as site:
        arguments = {"folder": tmp_path, "start_urls": site.url()}
        first = crawl(Fragile, settings | {"HTMLQ_MAX_DEPTH": 2}, check=False, **arguments)
        found = ledger(state, site.url(""))
        assert found == settled | dict.fromkeys(failed, "failed") | {"/3": "cut"}
        del site.routes["/500"]
        site.visits.clear()
        second = crawl(Fragile, settings | {"MENDED": True}, **arguments)
    assert counts(first) == Counter(found.values())
    assert (first.returncode, first.stats["finish_reason"]) == (3, "htmlq_incomplete")
    assert (first.stats["htmlq/site/duplicates"], first.stats["htmlq/site/offsite_redirects"]) == (
        2,
        1,
    )
    assert (
        "The crawl's 19 URLs: 3 page, 1 file, 2 redirect, 3 gone, 4 excluded, 5 failed" in first.log
    )
    assert (
        "The crawl is incomplete: 1 URL is cut by a limit; 5 URLs failed, which is more than"
        " HTMLQ_MAX_FAILED accepts. If the cut URLs are wanted" in first.log
    )
    messages = {url.rpartition("/")[2]: f["message"] for url, f in findings_of(first.items).items()}
    assert messages["rejected"] == "A pipeline raised OSError: the database is away"
    assert messages["api"] == "answer raised ValueError: no JSON"
    # The start page repeats, since nothing else can yield the request that is not stored.
    assert set(site.paths) == {*failed, "/3", "/", "/robots.txt"}
    assert ledger(state, site.url("")) == settled | dict.fromkeys([*failed, "/3"], "page")
    assert second.stats["finish_reason"] == "finished"


def test_an_accepted_failure_leaves_the_crawl_finished_and_a_missing_start_does_not():
    with Site({"/": links("/500"), "/500": Reply(status=500)}) as site, closed_port() as port:
        hasty = BRISK | {"HTMLQ_MAX_OUTAGE": 0.2}
        broken = crawl(Pages, hasty | {"HTMLQ_MAX_FAILED": 1}, start_urls=site.url())
        site.routes["/map"] = f"<urlset><url><loc>{site.url('/listed')}</loc></url></urlset>"
        site.routes["/listed"] = "<p>"
        missing = crawl(Pages, start_urls=site.url("/nowhere"), sitemap_urls="/map")
        half = crawl(Pages, hasty, start_urls=f"{site.url()} http://127.0.0.1:{port}/")
    reasons = [result.stats["finish_reason"] for result in (broken, missing, half)]
    assert reasons == ["finished", "htmlq_incomplete", "htmlq_incomplete"]
    assert "WARNING: 1 URL failed. With -s JOBDIR=DIR" in broken.log
    assert "no start URL gave a page. With -L DEBUG, the log says why." in missing.log
    assert pages_of(missing.items) == ["/listed"]
    assert f"127.0.0.1:{port} did not answer" in half.log
    assert findings_of(half.items)[f"http://127.0.0.1:{port}/"]["message"] == "Connection refused"


def test_status_reads_a_running_crawl(state):
    (where,) = state.values()
    go_on = threading.Event()
    with (
        Site({"/": links("/gone\x1b")}) as site,
        Site({"/": lambda _: go_on.wait() and "<p>"}) as slow,
        running_crawl(Pages, state, start_urls=f"{site.url()} {slow.url()}") as running,
    ):
        wait_until(lambda: "gone" in ledger(state).values() if len(site.visits) > 2 else False)
        table, numbers = status(where), status(where, "--json")
        listed = status(where, "--outcome", "due", "--outcome", "gone")
        go_on.set()
        assert running.wait().stats["finish_reason"] == "finished"
    assert [line.split()[:2] for line in table.stdout.splitlines() if " 0 " not in line] == [
        *(["page", "1"], ["gone", "1"], ["due", "1"], ["all", "3"])
    ]
    assert +Counter(json.loads(numbers.stdout)) == {"page": 1, "gone": 1, "due": 1}
    assert set(listed.stdout.splitlines()) == {
        f"{site.url('/gone')}\tgone\t404 Not Found",
        f"{slow.url()}\tdue\t",
    }


def test_status_says_what_is_wrong_with_its_argument(tmp_path):
    with RedisServer(tmp_path) as server:
        results = [status(tmp_path / "nothing"), status(server.url)]
        for name in "ab":
            server.client.hset(f"htmlq:{name}:crawl", mapping={"format": 2, "id": name, "began": 0})
        results += [status(server.url), status(server.url, "--name", "c")]
        results.append(status(server.url.replace("@", "x@")))
        assert status(server.url, "--name", "a").returncode == 0
        assert len(server.client.keys()) == 2
    messages = ["is not the JOBDIR", "holds no crawl", *["'a', 'b': choose one"] * 2, "not accept"]
    for process, message in zip(results, messages, strict=True):
        assert (process.returncode, process.stdout) == (2, "")
        assert message in process.stderr
        assert PASSWORD not in process.stderr
    assert not (tmp_path / "nothing").exists()
