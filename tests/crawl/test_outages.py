"""In any outage a crawl is whole or is not finished, and a later run makes it whole."""

import itertools
import math
import os
import random
import threading

import pytest
from scrapy import Request, Spider

from tests.spiders.faults import Pages, links, pages_of, reset, wait_until
from tests.support.crawl import crawl, running_crawl
from tests.support.site import Reply, Site, redirect

SEEDS = range(int(os.environ.get("HTMLQ_TEST_SEEDS", 3)))
ERRORS = [*(Reply(status=code) for code in (400, 403, 404, 410, 429, 500, 503, 521)), reset]
# One URL that gives such an answer cannot be told from a page, or from one that has moved.
SILENT = [
    *(Reply(body) for body in ("<h1>Back soon</h1>", "")),
    Reply("No connection to the database", content_type="text/plain"),
    redirect("/maintenance"),
]


class Plain(Spider):
    name = "plain"

    async def start(self):
        yield Request(self.url)

    def parse(self, response):
        yield {"page": response.url, "h1": response.css("h1::text").get()}
        yield from response.follow_all(css="a")


class Linked(Pages):
    name = "linked"

    def parse_page(self, response):
        yield {"page": response.url, "h1": response.css("h1::text").get()}

    def on_finding(self, finding):
        pass


class NamingRoles:
    def process_request(self, request):
        request.headers["Role"] = request.meta.get("htmlq_role", "")


def drawn_site(chance):
    """Routes with chains, hubs, redirects and gone pages, and the pages that a walk finds."""
    size, targets = chance.randint(30, 70), {}
    for number in range(1, size):
        parent = number - 1 if chance.random() < 0.3 else chance.randrange(number)
        targets.setdefault(parent, []).append(
            f"/via/x{number}" if number % 7 == 0 else f"/{number}"
        )
    routes = {f"/{n}": f"<h1>/{n}</h1>" + links(*targets.get(n, ())) for n in range(size)}
    routes |= {f"/via/x{n}": redirect(f"/{n}") for n in range(size)}
    routes |= {f"/{n}": Reply(status=404) for n in chance.sample(range(size // 2, size), 3)}
    reached = ["/0"]
    for path in reached:
        route = routes[path]
        reached += route.split('"')[1::2] if isinstance(route, str) else route.headers.values()
    pages = sorted(path for path in reached if isinstance(routes[path], str))
    return routes | {"/maintenance": "<h1>Maintenance</h1>"}, pages


class Outage:
    """It begins with a request of some number, and is timed by requests, whatever the machine.

    A total one lasts until so many witnesses have failed, or until it is ended. Behind a cache, or
    on one backend of several, it ends before any URL that it has hit gets its second look.
    """

    def __init__(self, chance, routes):
        self.answer = chance.choice(chance.choice([ERRORS, SILENT]))
        self.way = chance.choice(["total", "cached", "partial"])
        self.witnesses = chance.choice([1, 2, math.inf])
        self.victims, self.is_over = set(), False
        self._chance, self._routes, self._served = chance, routes, set()
        self._begin, self._numbers = chance.randint(3, 20), itertools.count()
        self._lock = threading.Lock()

    def serve(self, handler):
        with self._lock:
            is_hit = next(self._numbers) >= self._begin and self._hits(handler)
            (self.victims if is_hit else self._served).add(handler.path)
        answer = self.answer if is_hit else self._routes[handler.path]
        return answer(handler) if callable(answer) else answer

    def _hits(self, handler):
        if self.is_over or handler.path == "/maintenance":
            return False
        if self.way == "total":
            self.witnesses -= handler.headers["Role"] == "witness"
            self.is_over = self.witnesses < 0
            return not self.is_over
        self.is_over = handler.path in self.victims
        is_spared = self._chance.random() < 0.6 * (self.way == "partial")
        return not (self.is_over or is_spared or handler.path in self._served)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("spider", [Plain, Linked])
def test_a_crawl_is_whole_or_not_finished(spider, seed, state, tmp_path):
    chance = random.Random(f"{seed} {spider.name} {[*state]}")
    routes, pages = drawn_site(chance)
    outage = Outage(chance, routes)
    settings = state | {"HTMLQ_MAX_RETRY_AFTER": 0.02, "HTMLQ_MAX_OUTAGE": 1, "HTMLQ_LEDGER": True}
    settings |= {"HTMLQ_FRONTIER_LEASE": 0.5, "DOWNLOADER_MIDDLEWARES": {NamingRoles: 1}}
    with Site(fallback=outage.serve) as site:
        arguments = {"folder": tmp_path, "url": site.url("/0"), "start_urls": site.url("/0")}
        if outage.answer in ERRORS:
            goal = chance.randint(3, 30)
            with running_crawl(spider, settings, **arguments) as run:
                wait_until(lambda: len(site.visits) >= goal or run.process.poll() is not None)
        result = crawl(spider, settings, check=False, **arguments)
        if result.stats["finish_reason"] != "finished":
            assert (result.stats["finish_reason"], result.returncode) == ("htmlq_incomplete", 3)
            outage.is_over = True
            result = crawl(spider, settings, **arguments)
    if outage.answer in SILENT and len(outage.victims) == 1:
        pytest.skip("the outage hit one URL alone, and gave it no error")
    assert result.stats["finish_reason"] == "finished"
    assert pages_of(result.items) == pages, vars(outage)
    assert sorted(item["h1"] for item in result.items) == pages
