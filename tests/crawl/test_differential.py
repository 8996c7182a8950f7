"""On a healthy site, a spider under the ledger has stock Scrapy's requests and items."""

import json
import os
import random
from collections import Counter

import pytest

from tests.crawl.generated import Drawn, requests_seen, serve
from tests.spiders.faults import wait_until
from tests.support.crawl import crawl, running_crawl
from tests.support.site import Site

SEEDS = range(int(os.environ.get("HTMLQ_TEST_SEEDS", 2)))
LEDGER = {"HTMLQ_LEDGER": True, "HTMLQ_FRONTIER_LEASE": 0.5}


def items_of(result):
    return Counter(json.dumps(item, sort_keys=True) for item in result.items)


def on_stock(site, seed):
    result = crawl(Drawn, {"ADDONS": {}}, url=site.url(), seed=seed)
    requests = requests_seen(site)
    site.visits.clear()
    return result, requests


def hold_to_stock(seed, settings):
    with Site(fallback=serve) as site:
        stock, wanted = on_stock(site, seed)
        result = crawl(Drawn, LEDGER | settings, url=site.url(), seed=seed)
    assert items_of(result) == items_of(stock)
    second_looks = Counter(request for request in wanted if request[1].startswith("/404/"))
    assert requests_seen(site) == wanted + second_looks
    for name in ("dupefilter/filtered", "offsite/filtered", "scheduler/enqueued"):
        assert result.stats.get(name) == stock.stats.get(name)
    assert result.stats["finish_reason"] == "finished"


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_requests_and_items(seed, state):
    hold_to_stock(seed + 100 * ("JOBDIR" in state), state)


def test_also_without_lasting_state():
    hold_to_stock(200, {})


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_items_through_kills(seed, state, tmp_path):
    seed += 300 + 100 * ("JOBDIR" in state)
    chance = random.Random(seed)
    with Site(fallback=serve) as site:
        stock, wanted = on_stock(site, seed)
        arguments = {"folder": tmp_path, "url": site.url(), "seed": seed}
        for _ in range(3):
            goal = len(site.visits) + chance.randint(1, wanted.total() // 3)
            with running_crawl(Drawn, LEDGER | state, **arguments) as run:
                wait_until(lambda goal=goal: len(site.visits) >= goal or run.process.poll() == 0)
        result = crawl(Drawn, LEDGER | state, **arguments)
    assert items_of(result) == items_of(stock)
    assert requests_seen(site).keys() == wanted.keys()
    assert result.stats["finish_reason"] == "finished"
