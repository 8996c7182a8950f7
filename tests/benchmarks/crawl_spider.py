"""An unchanged CrawlSpider with and without the add-on: python -m tests.benchmarks.crawl_spider

Each figure is the CPU time of a whole `scrapy crawl` on loopback, less that of a crawl of one empty
page. The second site is Debian's postgresql-doc-15. No remote link is requested.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.crawl import SITES, run, serving
from tests.benchmarks.harness import read_pages, report
from tests.support.needs import ROOT, SHARED_DATA
from tests.support.site import Reply, Site

ROUNDS = 3
# It imports nothing of ours, so that stock Scrapy stays stock.
SPIDER = """
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

class Titles(CrawlSpider):
    name = "titles"
    allowed_domains = ["127.0.0.1"]
    start_urls = [{url!r}]
    rules = [Rule(LinkExtractor({arguments}), callback="parse_page", follow=True)]

    def parse_page(self, response):
        yield {{"url": response.url, "title": response.css("title::text").get()}}
"""
SETTINGS = [
    *("-sLOG_LEVEL=ERROR", "-sTELNETCONSOLE_ENABLED=0", "-sREMOTE_CONTROL_ENABLED=0"),
    *("-sSPIDER_MODULES=titles",),
]
CONTENDERS = {"stock Scrapy": [], "with the add-on": ['-sADDONS={"scrapy_htmlq.Addon": 500}']}


def crawl(url, arguments, settings):
    """The CPU seconds of one crawl, and the URLs of its items."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "titles.py").write_text(SPIDER.format(url=url, arguments=arguments))
        feed = Path(folder, "items.jsonl")
        # Scrapy reads the proxy variables anew for each request, and the spider stays on loopback.
        project = ["env", "-uhttp_proxy", "-uhttps_proxy", "-uno_proxy"]
        project += [f"PYTHONPATH={folder}:{ROOT}", "SCRAPY_SETTINGS_MODULE=titles"]
        command = [*project, sys.executable, "-m", "scrapy", "crawl", "titles", "-o", feed]
        seconds, _ = run([*command, *SETTINGS, *settings])
        return seconds, {json.loads(line)["url"] for line in feed.read_text().splitlines()}


def race(title, route, arguments):
    best = {name: [float("inf")] * 2 for name in CONTENDERS}
    found = {}
    with Site({"/empty.html": "<title>t</title>"}, fallback=route) as site:
        for _ in range(ROUNDS):
            for name, settings in CONTENDERS.items():
                idle, _ = crawl(site.url("/empty.html"), arguments, settings)
                whole, found[name] = crawl(site.url("/index.html"), arguments, settings)
                best[name] = list(map(min, best[name], (idle, whole)))
    stock, ours = found.values()
    assert stock == ours, f"the crawls differ in {len(stock ^ ours)} pages"
    figures = {name: (whole - idle) * 1000 / len(stock) for name, (idle, whole) in best.items()}
    title = f"{title}, LinkExtractor({arguments}), {len(stock)} pages: CPU a page"
    report(title, figures, "stock Scrapy")


def real_pages(copies=3):
    """An index that links to each page several times over, so that start-up weighs less."""
    pages = read_pages(SHARED_DATA / "pages") * copies
    index = "".join(f"<a href=/saved/{number}>{number}</a>" for number in range(len(pages)))
    routes = {f"/saved/{number}": page for number, page in enumerate(pages)}
    routes["/index.html"] = index

    def route(handler):
        body = routes.get(handler.path)
        return Reply(body or "", 200 if body else 404, "text/html; charset=utf-8")

    return route


if __name__ == "__main__":
    race("Real pages", real_pages(), r"allow=r'/saved/\d+$'")
    race("postgresql-doc-15", serving(SITES["postgresql-doc-15"]), "")
