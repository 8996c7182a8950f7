"""Where a page or a sitemap leads."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from scrapy.utils.gz import gunzip, gzip_magic_number
from scrapy.utils.sitemap import Sitemap, sitemap_urls_from_robots

from scrapy_htmlq.spiders.download.failures import exception_text
from scrapy_htmlq.spiders.findings import BROKEN_LINK, Finding
from scrapy_htmlq.spiders.links.urls import host_of, http_url
from scrapy_htmlq.spiders.queue.intake import ABOVE_DOUBTFUL
from scrapy_htmlq.spiders.queue.job import Job, Role
from scrapy_htmlq.spiders.queue.outcome import Outcome, Refusal
from scrapy_htmlq.spiders.queue.visit import Lead

if TYPE_CHECKING:
    from scrapy.http import Response

    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.links.scope import Scope
    from scrapy_htmlq.spiders.links.traps import Traps
    from scrapy_htmlq.spiders.queue.frontier import Frontier
    from scrapy_htmlq.spiders.queue.intake import Intake
    from scrapy_htmlq.spiders.queue.visit import Visit
    from scrapy_htmlq.spiders.rendering.result import Rendering

_HTML = re.compile(rb"<!doctype html|<html[\s>]", re.IGNORECASE)
_LONGEST_POLICY = 200


class Follower:
    """Records the links of a page or a sitemap, and makes the new ones a visit's leads."""

    def __init__(
        self, frontier: Frontier, scope: Scope, graph: LinkGraph, intake: Intake, traps: Traps
    ) -> None:
        self._frontier, self._scope, self._graph = frontier, scope, graph
        self._intake, self._traps = intake, traps

    def links(
        self,
        visit: Visit,
        response: Response,
        root: Node | None,
        links: PageLinks,
        unwanted: Collection[str],
    ) -> None:
        page, scope, knows = visit.job, self._scope, self._frontier.knows
        header = response.headers.get("Referrer-Policy") or b""
        policy = header.decode("latin-1")[-_LONGEST_POLICY:]
        recorded, jobs, fresh = self._graph.links_of(page.url), [], 0
        for url, places in links.targets.items():
            key = scope.key_of(url)
            is_repeat = key in recorded
            recorded[key] = recorded[key] + places if is_repeat else places
            if knows(key, ABOVE_DOUBTFUL) or url in unwanted:
                continue
            if url in links.bad:
                self._intake.add_invalid(url, "Not a valid URL")
                continue
            is_asset = url in links.assets
            job = Job(key, url, Role.PAGE, page.depth + (not is_asset), page.url, policy)
            job.heritage = page.heritage
            fresh += not (is_asset or knows(key)) and scope.is_local(job.host)
            jobs.append(job)
        if root and self._traps.is_barren(visit, root, links, fresh):
            for job in jobs:
                job.is_doubtful = job.url not in links.assets
            visit.result.doubtful_keys = {job.key for job in jobs if job.is_doubtful}
        visit.result.leads += map(Lead, jobs)

    def missed(self, rendering: Rendering, links: PageLinks, *, thorough: bool) -> set[str]:
        """Report what a rendered page had to do without. Returns the URLs that are no pages."""
        linked = set(links.targets)
        findings = rendering.add_missed(links, thorough=thorough)
        for finding in findings:
            refusal = Refusal(finding.kind, finding.message, finding.status)
            self._intake.add_refusal(finding.url, refusal)
        return {finding.url for finding in findings} - linked

    def sitemap(self, visit: Visit, response: Response) -> None:
        job, scope = visit.job, self._scope
        try:
            is_index, references = _read_sitemap(response)
        except Exception as error:  # of gzip, of lxml, or Scrapy's own for size
            why = str(error) if type(error) is ValueError else exception_text(error)
            message = f"Not a readable sitemap: {why}"
            return visit.fail(Finding(BROKEN_LINK, job.url, response.status, message))
        recorded = self._graph.links_of(job.url)
        role, depth = (Role.SITEMAP, job.depth + 1) if is_index else (Role.PAGE, 1)
        for url in filter(None, (http_url(reference, job.url) for reference in references)):
            url = scope.relocate(url)
            recorded[key := scope.key_of(url)] = [(None, "")]
            if not is_index or host_of(url) == job.host or scope.is_local(host_of(url)):
                visit.result.leads.append(Lead(Job(key, url, role, depth, heritage=job.heritage)))
        return visit.end(Outcome.FILE, "A sitemap")


def _read_sitemap(response: Response) -> tuple[bool, list[str]]:
    body = response.body
    if response.url.endswith("/robots.txt"):
        return True, list(sitemap_urls_from_robots(body, response.url))
    if gzip_magic_number(response):
        body = gunzip(body, max_size=response.meta.get("download_maxsize", 2**26))
    if _HTML.search(body[:1024]):
        raise ValueError("it is an HTML page")
    try:
        sitemap = Sitemap(body)
    except (StopIteration, SyntaxError):
        raise ValueError("it is not XML" if body.strip() else "it is empty") from None
    if sitemap.type not in ("urlset", "sitemapindex"):
        raise ValueError(f"its root element is <{sitemap.type}>")
    return sitemap.type == "sitemapindex", [entry["loc"] for entry in sitemap]
