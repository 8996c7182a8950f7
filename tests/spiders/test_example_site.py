"""The example project's SiteSpider."""

import json

from tests.support.site import Site
from tests.test_example import PROJECT, run


def test_it_lists_the_pages_and_what_is_broken():
    pages = {
        f"/{name}": (PROJECT / "site" / name).read_bytes() for name in ("index.html", "hours.html")
    }
    with Site(pages) as site:
        start = f"start_urls={site.url('/index.html')}"
        process = run("-m", "scrapy", "crawl", "site", "-a", start, "-o", "-:jsonl", no_proxy="*")
    items = {item["url"]: item for item in map(json.loads, process.stdout.splitlines())}
    assert items[site.url("/hours.html")]["title"] == "Opening hours"
    assert items[site.url("/menu.html")]["referrers"][0]["text"] == "This week's menu"
    assert "menu.html: 404 Not Found" in process.stderr
