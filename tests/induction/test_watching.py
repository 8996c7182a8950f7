import json
import logging
import os
import random
import subprocess
import sys
import zipfile
from collections import Counter

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.induction import Watch, learn
from tests.induction.listings import only, records
from tests.support.needs import ROOT
from tests.support.site import Site

PROJECT = ROOT / "example_project"
FOREIGN = parse("<h1>About us</h1>")


class Stats(Counter):
    def inc_value(self, key):
        self[key] += 1

    def set_value(self, key, value):
        self[key] = value


def page(number, price="price", note=True):
    return parse(
        f"<div id=item><h1>Thing {number}</h1><p class={price}>${number}.50</p>"
        f"{'<p class=note>Fine</p>' * note}<div class=buy>Buy</div><div class=share>Share</div>"
    )


@pytest.fixture
def watch():
    others = [page(number, note=number % 2) for number in range(2, 21)]
    wrapper = learn([(page(1), {"price": "$1.50", "note": "Fine"})], others)
    return Watch(wrapper, Stats(), logging.getLogger("spider"), "shop")


def test_a_healthy_crawl_is_quiet(watch, caplog):
    rng = random.Random(0)
    for number in range(3000):
        assert watch.extract(page(number, note=rng.random() < 0.5))["price"] == f"${number}.50"
        assert watch.extract(FOREIGN) is None
    watch.close()
    assert not caplog.records
    assert watch._stats == {
        "htmlq/shop/pages": 3000,
        "htmlq/shop/skipped": 3000,
        "htmlq/shop/hit_rate/price": 1,
        "htmlq/shop/hit_rate/note": pytest.approx(0.5, abs=0.03),
    }


@pytest.mark.parametrize(("healthy", "broken"), [(0, 5), (1000, 30)])
def test_a_collapse_is_reported_once(watch, caplog, healthy, broken):
    for number in range(healthy + broken):
        watch.extract(page(number, "price" if number < healthy else "cost"))
    assert [record.levelname for record in caplog.records] == ["ERROR"]
    assert "field 'price'" in caplog.text
    assert watch._stats["htmlq/shop/collapsed/price"] is True


def test_a_moved_column_is_reported_at_once(caplog):
    def table(*keys):
        return parse(
            "<table>" + "".join("<tr><td>" + "<td>".join(map(row.get, keys)) for row in rows)
        )

    rows = records(0)
    wrapper = learn([(table("code", "date", "name"), {"rows": [only(rows[3], "code", "name")]})])
    watch = Watch(wrapper, Stats(), logging.getLogger("spider"))
    watch.extract(table("code", "date", "name"))
    assert not caplog.records
    for _ in range(3):
        found = watch.extract(table("date", "code", "name"))["rows"]
        assert found == [{"code": None, "name": row["name"]} for row in rows]
    assert caplog.text.count("'rows.code' is left empty, as 'January 1, 2024' is unlike") == 1
    assert watch._stats["htmlq/wrapper/refused/rows.code"] == 3
    assert watch._stats["htmlq/wrapper/collapsed/rows.code"] is True
    assert watch._stats["htmlq/wrapper/hit_rate/rows.name"] == 1


def test_a_long_run_of_foreign_pages_is_reported(watch, caplog):
    watch.extract(page(1))
    for _ in range(600):
        watch.extract(FOREIGN)
    assert caplog.text.count("in a row lack the template") == 1


def crawl_dishes(tmp_path, change):
    """Run the example's spider from a zipped egg, as Scrapyd does."""
    egg = tmp_path / "canteen.egg"
    with zipfile.ZipFile(egg, "w") as archive:
        for path in (PROJECT / "canteen").rglob("*"):
            if path.suffix in (".py", ".json"):
                archive.write(path, path.relative_to(PROJECT))
    pages = {
        f"/{p.name}": change(p.read_text("utf-8")) for p in (PROJECT / "site/dishes").iterdir()
    }
    pages["/"] = pages.pop("/index.html")
    environment = {
        "PYTHONPATH": f"{egg}{os.pathsep}{PROJECT.parent}",
        "SCRAPY_SETTINGS_MODULE": "canteen.settings",
    }
    with Site(pages) as site:
        command = ["crawl", "dishes", "-a", f"start_urls={site.url()}", "-o", "-:jsonlines"]
        process = subprocess.run(
            [sys.executable, "-m", "scrapy", *command],
            cwd=tmp_path,
            env=os.environ | environment | {"no_proxy": "*"},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=True,
        )
    return [json.loads(line) for line in process.stdout.splitlines()], process.stderr


def test_the_example_spider(tmp_path):
    items, log = crawl_dishes(tmp_path, str)
    dishes = {item["name"]: item for item in items}
    assert len(dishes) == 8
    assert dishes["Cheese spaetzle"]["price"] == "3.90"
    assert dishes["Pumpkin soup"]["allergens"] is None
    assert dishes["Pumpkin soup"]["ingredients"] == ["pumpkin", "coconut milk"]
    assert "'htmlq/wrapper/skipped': 2" in log
    assert "ERROR" not in log


def test_the_example_spider_after_a_change(tmp_path):
    items, log = crawl_dishes(tmp_path, lambda markup: markup.replace("Energy", "Calories"))
    assert [item["kcal"] for item in items] == [None] * 8
    assert "ERROR: wrapper: field 'kcal' was on 0 of the last" in log
    assert "'htmlq/wrapper/collapsed/kcal': True" in log


def test_the_example_spider_after_a_redesign(tmp_path):
    items, log = crawl_dishes(tmp_path, lambda markup: markup.replace("class=", "class=new-"))
    assert not items
    assert "ERROR: wrapper: none of 10 pages has the template" in log
    assert "'htmlq/wrapper/template_missing': True" in log
