"""Traps end within a few thousand requests, and finite sites are crawled whole."""

import heapq
from collections import Counter
from itertools import count
from urllib.parse import urlsplit

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.limits import Limits
from scrapy_htmlq.ledger.visit import Visit
from scrapy_htmlq.spiders.client import LISTED
from scrapy_htmlq.spiders.links.admission import doubtful_priority
from scrapy_htmlq.spiders.links.extraction import page_links
from scrapy_htmlq.spiders.links.traps import Traps, family_of
from scrapy_htmlq.web.urls import names_file
from tests.spiders.faults import Pages, findings_of, links, pages_of
from tests.spiders.trap_sites import (
    FINITE_SITES,
    FLAGS,
    TRAPS,
    calendar,
    catch_all,
    facets,
    prose,
    token,
)
from tests.support.crawl import crawl
from tests.support.site import Site

ORIGIN = "http://site.test"


class Following(Pages):
    name = "following"

    def parse_page(self, response):
        yield {"page": response.url}
        yield from response.follow_all(css="a")


def walk(serve, start, most, limits=Limits()):  # noqa: B008
    """The paths that a crawl requests, and whether it cuts any. A real one takes far longer."""

    def load(url):
        requested.append(url.removeprefix(ORIGIN))
        root = parse(serve(requested[-1]), url=url)
        return root, page_links(root, "utf-8", limits.links, thorough=False)

    traps = Traps(limits, lambda: len(requested) / 100, lambda v, use: use(*load(v.job.url)))
    requested, turns, has_cut = [], count(), False
    queue, seen = [(0, -1, Job("", ORIGIN + start))], {ORIGIN + start}
    while queue and len(requested) < most:
        job = heapq.heappop(queue)[-1]
        job.barren_run = traps.barren_run(job)
        if limits.cut_of_link(job):
            has_cut = True
            continue
        root, found = load(job.url)
        fresh = [url for url in found.targets if url not in seen]
        is_barren = traps.is_barren(Visit(job), root, found, len(fresh))
        seen.update(fresh)
        for url in fresh:
            if not names_file(url):
                link = Job("", url, depth=job.depth + 1, source=job.url, is_doubtful=is_barren)
                priority = doubtful_priority(url) if is_barren else 0
                heapq.heappush(queue, (-priority, next(turns), link))
    return requested, has_cut


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_ends_within_a_few_thousand_requests(name):
    requested, has_cut = walk(*TRAPS[name], most=5000)
    assert len(requested) < 5000
    assert has_cut


@pytest.mark.parametrize("name", FINITE_SITES)
def test_a_finite_site_is_crawled_whole_with_few_second_loads(name):
    requested, has_cut = walk(*FINITE_SITES[name], most=20_000)
    assert not has_cut
    assert 1000 < len(set(requested)) > len(requested) * 0.99


def test_entries_and_products_inside_a_trap_are_still_reached():
    def event(year, month):
        return links(f"/event/{prose(year, 1)}") * (month == 5 and 2000 < year < 2030)

    def serve(path):
        if path == "/":
            return links("/cal?y=2024&m=1", "/shop?")
        return calendar("/cal?y={}&m={}", event)(path) if "cal?" in path else facets(FLAGS)(path)

    requested, has_cut = walk(lambda p: prose(p) if "event" in p else serve(p), "/", most=9000)
    sections = Counter(path.split("/")[1] for path in set(requested))
    assert (sections["event"], sections["product"], has_cut) == (29, 40, True)


def test_families_are_sections():
    assert family_of(f"{ORIGIN}/cal?y=1") == family_of(f"{ORIGIN}/cal/2020/1") == "cal"
    assert family_of(f"{ORIGIN}/2020/post") == family_of(f"{ORIGIN}/2021/other")
    assert family_of(f"{ORIGIN}/about") == family_of(f"{ORIGIN}/contact/") == ""


@pytest.mark.parametrize("spider", [Pages, Following])
def test_a_crawl_lists_its_first_cuts_and_judges_them_by_each_runs_limit(spider, tmp_path):
    # The first page uses up the trust of a small site, with links that are not requested.
    wide = links(*(f"/denied/{number}" for number in range(500)))
    settings = {"HTMLQ_MAX_BARREN": 30, "JOBDIR": "state"}
    serve = catch_all(token if spider is Pages else str, ["a/", "b/"])
    with Site(
        {"/any/": lambda _: wide + serve("")}, fallback=lambda handler: serve(handler.path)
    ) as site:
        arguments = {"folder": tmp_path, "start_urls": site.url("/any/"), "deny": "denied"}
        result = crawl(spider, settings, **arguments)
        before = len(site.visits)
        same = crawl(spider, settings, **arguments)
        assert len(site.visits) == before
        if spider is Pages:
            more = {"HTMLQ_MAX_BARREN": 40, "CLOSESPIDER_PAGECOUNT": 5}
            assert crawl(spider, settings | more, **arguments).stats["htmlq/site/pages"] >= 5
    assert len(pages_of(result.items)) < 300
    findings = findings_of(result.items)
    assert Counter(urlsplit(url).path[:4] for url in findings) == {"/any": LISTED}
    for finding in findings.values():
        assert (finding["kind"], len(finding["referrers"]) > 0) == ("limit", True)
        assert "(HTMLQ_MAX_BARREN)" in finding["message"]
    assert sum("only counted" in finding["message"] for finding in findings.values()) == 1
    assert result.stats["htmlq/site/cuts/HTMLQ_MAX_BARREN"] > LISTED
    for each in (result, same):
        assert each.stats["finish_reason"] == "htmlq_incomplete"
        assert (
            each.stats["htmlq/site/outcomes/cut"]
            == result.stats["htmlq/site/cuts/HTMLQ_MAX_BARREN"]
        )
