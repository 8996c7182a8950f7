"""The example project, run as its users run it."""

import csv
import json
import os
import subprocess
import sys

from scrapy_htmlq import parse
from tests.support.needs import ROOT, shared_pages
from tests.support.site import Site

PROJECT = ROOT / "example_project"


def run(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=PROJECT,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )


def test_the_demo_prints_the_whole_menu_and_each_dish_once():
    process = run("demo.py")
    _, menu, parsers, _, runs, feed, total = process.stdout.split("\n\n")
    items = [json.loads(line) for line in menu.splitlines()]
    assert [len(item["meals"]) for item in items] == [2, 2, 1, 2, 1, 3, 2, 2, 2, 1, 1, 2, 1]
    assert items[11] == {
        "name": "Café",
        "meals": ["Apple strudel", "Crème brûlée"],
        "day": "2026-03-02",
    }
    ours, stock = parsers.splitlines()
    assert ours.endswith("13 lines, 22 meals")
    assert not stock.endswith("22 meals")

    command = "$ scrapy crawl prices -s HTMLQ_LEDGER=1 -s JOBDIR=state -o items.csv"
    killed, finished = "Killed, with 5 pages done and 4 due.", "Finished, after 4 more pages."
    assert runs.splitlines() == [command, killed, command, finished]
    dishes = parse((PROJECT / "site/dishes/index.html").read_bytes()).select("li a")
    names = [row["name"] for row in csv.DictReader(feed.splitlines())]
    assert sorted(names) == sorted(dish.text() for dish in dishes)
    assert total == "items.csv has 8 rows, for 8 dishes.\n"
    assert not process.stderr


def test_the_outline_spider_reads_the_real_pages_and_stays_on_their_site():
    pages = {f"/{name}": body for name, body in shared_pages().items()}
    index = "".join(f"<a href='{path}'>page</a>" for path in pages)
    # Whatever the spider asked of another host would end at this proxy, and not leave loopback.
    with Site() as proxy, Site({"/": index + "<a href=//other.test/>", **pages}) as site:
        process = run(
            *["-m", "scrapy", "crawl", "outline", "-a", f"url={site.url()}", "-o", "-:jsonlines"],
            http_proxy=proxy.url(""),
            https_proxy=proxy.url(""),
            no_proxy="127.0.0.1",
        )
    assert "ERROR" not in process.stderr
    assert not proxy.visits
    items = [json.loads(line) for line in process.stdout.split("\n") if line]
    headings = {item["url"]: len(item["headings"]) for item in items}
    assert headings == {site.url(): 0} | {
        site.url(path): len(parse(body).select("h1, h2")) for path, body in pages.items()
    }
