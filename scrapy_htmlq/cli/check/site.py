"""The check that crawls."""

from __future__ import annotations

import argparse
from typing import Any, cast

from scrapy_htmlq.check.folder.evidence import unread_finding
from scrapy_htmlq.check.folder.host import StaticHost
from scrapy_htmlq.check.policy import CheckPolicy
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.check.folder import sitemap_for, wanted_by
from scrapy_htmlq.cli.check.spiders import CommandSpider, FolderSpider
from scrapy_htmlq.cli.crawl_runner import run_crawl
from scrapy_htmlq.cli.output import report
from scrapy_htmlq.crawl.crawl import Crawl
from scrapy_htmlq.spiders.client import site_of
from scrapy_htmlq.spiders.links.within import Within

_ATTRIBUTES = ("base_url", "markup", "nu", "external", "external_fragments", "accept", "ignore")


def check_site(arguments: argparse.Namespace, host: StaticHost | None, results: Results) -> None:
    async def collect(crawl: Crawl) -> None:
        policy = cast("CheckPolicy", site_of(crawl.parts.crawler).policy)
        async for finding in policy.conclusion():
            results.add(finding)
        async for url in policy.evidence.unchecked():
            results.add_unchecked(url)
        results.coverage = await policy.coverage(arguments.allow)

    spider, starts = CommandSpider, arguments.start
    attributes: dict[str, Any] = {name: getattr(arguments, name) for name in _ATTRIBUTES}
    if host:
        spider, attributes["folder"] = FolderSpider, host
        within, is_wanted = Within(arguments.within), wanted_by(arguments)
        starts = [url for url, _ in host.pages() if within.holds(url) and is_wanted(url)]
        if sitemap := sitemap_for(arguments, host):
            arguments.sitemap = [*arguments.sitemap, sitemap]
    if starts:
        ending = run_crawl(spider, starts, arguments, attributes, on_close=collect)
        results.trouble = ending.trouble
        if ending.how_to_restart:
            report(
                f"these are the findings of an earlier run; to check again, {ending.how_to_restart}"
            )
    for url, error in host.unreadable.items() if host else ():
        results.add(unread_finding(url, error))
        results.add_unchecked(url)
