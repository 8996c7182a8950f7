"""The check of a folder that needs no crawl."""

from __future__ import annotations

import argparse
import gc
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from scrapy_htmlq.check.conclusion import conclude
from scrapy_htmlq.check.folder.evidence import FolderEvidence
from scrapy_htmlq.check.folder.host import StaticHost
from scrapy_htmlq.check.folder.naming import NO_ADDRESS, as_shown
from scrapy_htmlq.check.folder.sitemap import own_sitemap
from scrapy_htmlq.check.publication import is_path
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.output import CommandError
from scrapy_htmlq.ledger.findings import ERROR, LIMIT
from scrapy_htmlq.spiders.links.within import Within

# What is kept has no cycles, and pages are freed without the collector.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def host_for(arguments: argparse.Namespace) -> StaticHost | None:
    """The folder that is to be checked, if it is one."""
    if not any(isinstance(start, Path) for start in arguments.start):
        return None
    if len(arguments.start) > 1:
        raise CommandError("a folder is a whole site: check it alone, or parts of it with --within")
    folder, base_url = arguments.start[0], arguments.base_url or "/"
    if is_path(base_url):
        base_url = NO_ADDRESS + base_url[1:]
    if folder.is_relative_to(Path.cwd()):  # CI services find files from the project's root
        folder = folder.relative_to(Path.cwd())
    return StaticHost(folder, base_url, clean_urls=bool(arguments.clean_urls))


def wanted_by(arguments: argparse.Namespace) -> Callable[[str], bool]:
    """Whether --allow and --deny let a URL be asked for."""

    def is_wanted(url: str) -> bool:
        url = as_shown(url)
        is_allowed = not arguments.allow or any(each.search(url) for each in arguments.allow)
        return is_allowed and not any(pattern.search(url) for pattern in arguments.deny)

    return is_wanted if arguments.allow or arguments.deny else lambda url: True


def sitemap_for(arguments: argparse.Namespace, host: StaticHost) -> str | None:
    """The folder's own, unless the options leave it out."""
    url = own_sitemap(host)
    return (
        url if url and Within(arguments.within).holds(url) and wanted_by(arguments)(url) else None
    )


def check_folder(arguments: argparse.Namespace, host: StaticHost, results: Results) -> None:
    async def check() -> None:
        if (sitemap := sitemap_for(arguments, host)) and not evidence.read_sitemap(sitemap):
            results.coverage.warn_of_empty_sitemap(sitemap)
        for finding in evidence.read():
            results.add(finding)
        async for finding in conclude(evidence):
            results.add(finding)
            if finding.kind in (LIMIT, ERROR):
                results.add_unchecked(finding.url)
        results.coverage.pages = evidence.pages
        for url, count in evidence.link_counts.items():
            results.coverage.count_links(url, count)
        has_base_url = bool(arguments.base_url)
        await results.coverage.survey(evidence, arguments.allow, has_base_url=has_base_url)

    evidence = FolderEvidence(
        host,
        is_wanted=wanted_by(arguments),
        within=Within(arguments.within),
        markup=arguments.markup,
    )
    gc.freeze()  # the collector need not go through the modules again and again
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Nothing in it waits, so it runs to its end in one step, without the import of asyncio.
    with suppress(StopIteration):
        check().send(None)
