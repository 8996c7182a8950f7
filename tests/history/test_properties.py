"""Rounds on sites that change, fail and are killed. HTMLQ_TEST_SEEDS gives more of them."""

import os
import random
import threading
from itertools import count

import pytest

from tests.history.shop import Shop, night, running_night, timeless
from tests.support.site import Reply

SEEDS = range(int(os.environ.get("HTMLQ_TEST_SEEDS", 1)))


def change(shop, pick):
    for _ in range(pick.randrange(1, 6)):
        n = pick.choice(list(shop.prices))
        match pick.randrange(4):
            case 0:
                shop.prices[n] = pick.randrange(3)
            case 1:
                shop.stock[n] = pick.randrange(3)
            case 2:
                shop.unlisted ^= {n}
            case 3:
                shop.prices[len(shop.prices)] = 1


def kill_once(shop, folder, name, settings, requests):
    """After so many requests. With more than there are, it is in the midst of the ending."""
    reached, numbers = threading.Event(), count(1)
    shop.on_request = lambda: next(numbers) == requests and reached.set()
    with running_night(shop, folder, name, **settings) as running:
        while not reached.wait(0.002) and running.process.poll() is None:
            if "Completing the feeds" in running.log:
                reached.wait(requests % 10 * 0.005)
                break
    shop.on_request = lambda: None


@pytest.mark.parametrize("seed", SEEDS)
def test_the_changes_add_up_to_the_site(state, tmp_path, seed):
    pick, known = random.Random(seed), {}
    with Shop(14) as shop:
        for number in range(4):
            change(shop, pick)
            shop.routes = {}
            if number in (1, 2) and pick.random() < 0.7:
                kind, last = pick.choice([("list", 2), ("item", 13), ("api", 13)])
                shop.routes = {
                    f"/{kind}/{pick.randint(1, last)}": Reply("No", pick.choice([403, 500]))
                }
            if number == 2 and pick.random() < 0.5:  # a round that is never resumed
                kill_once(shop, tmp_path, "abandoned", state, pick.randint(1, 12))
                change(shop, pick)
            if pick.random() < 0.7:
                kill_once(shop, tmp_path, number, state, pick.randint(1, 60))
            result, wanted = night(shop, tmp_path, number, **state), shop.items()

            items = sorted(map(timeless, result.items), key=lambda item: item["sku"])
            assert items == [wanted[key] for key in sorted(wanted)], result.log
            assert len({row["key"] for row in result.rows}) == len(result.rows)
            for row in result.rows:
                key = row["key"]
                assert timeless(row.get("before", {})) == known.get(key, {})
                if row["change"] == "removed":
                    assert int(key[1:]) not in shop.listed
                    del known[key]
                elif row["change"] != "unknown":
                    assert known.get(key) != timeless(row["item"])
                    known[key] = timeless(row["item"])
            unknown = result.changes.get("unknown", [])
            assert {key: item for key, item in known.items() if key not in unknown} == wanted
            assert not unknown or result.reason == "htmlq_incomplete"
    assert (result.reason, known) == ("finished", wanted)
