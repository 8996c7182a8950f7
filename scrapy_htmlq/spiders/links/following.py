"""Where a page or a sitemap leads."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

from scrapy_htmlq.ledger.findings import BROKEN_LINK, LIMIT, Finding
from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.spiders.found import Lead, found
from scrapy_htmlq.spiders.links.admission import ABOVE_DOUBTFUL, with_role
from scrapy_htmlq.spiders.links.scope import REMOTE
from scrapy_htmlq.spiders.links.sitemaps import (
    read_sitemap,
)
from scrapy_htmlq.web.redirects import location_reference, refresh_reference
from scrapy_htmlq.web.urls import http_url

if TYPE_CHECKING:
    from scrapy.http import Response

    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.links.admission import Admission
    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.links.scope import Scope
    from scrapy_htmlq.spiders.links.traps import Traps

SITEMAP_READ = "A sitemap"
"""Its reason in the ledger, where other files have their type."""
_LONGEST_POLICY = 200


class Follower:
    """Records the links of a page or a sitemap, and makes the new ones a visit's leads."""

    def __init__(
        self, ledger: Ledger, scope: Scope, graph: LinkGraph, admission: Admission, traps: Traps
    ) -> None:
        self._ledger, self._scope, self._graph = ledger, scope, graph
        self._admission, self._traps = admission, traps

    def links(
        self,
        visit: Visit,
        response: Response,
        root: Node | None,
        links: PageLinks,
        unwanted: Collection[str],
    ) -> None:
        page, scope, knows = visit.job, self._scope, self._ledger.knows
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
                self._admission.add_invalid(url, "Not a valid URL")
                continue
            is_asset = url in links.assets
            job = Job(key, url, depth=page.depth + (not is_asset), source=page.url)
            job.start_meta, job.referrer_policy = page.start_meta, policy
            fresh += not (is_asset or self._ledger.has_met(key)) and scope.is_local(job.host)
            jobs.append(job)
        if root and self._traps.is_barren(visit, root, links, fresh):
            for job in jobs:
                job.is_doubtful = job.url not in links.assets
            found(visit).doubtful_keys = {job.key for job in jobs if job.is_doubtful}
        found(visit).leads += map(Lead, jobs)

    def missed(self, findings: list[Finding]) -> None:
        """Report what a rendered page had to do without."""
        for finding in findings:
            refusal = Refusal(finding.kind, finding.message, finding.status)
            self._admission.add_refusal(finding.url, refusal)

    def add_refresh(self, links: PageLinks, response: Response) -> bool:
        """Add where a Refresh header leads, if anywhere. Unlike a <meta>, it heeds no <base>."""
        reference = refresh_reference(location_reference(response.headers.get("Refresh") or b""))
        if url := reference and http_url(reference, response.url):
            links.targets.setdefault(self._scope.relocate(url), [(None, "")])
        return bool(url)

    def sitemap(self, visit: Visit, response: Response) -> None:
        job, scope = visit.job, self._scope
        urls = (*(hop.url for hop in job.via), job.url)
        is_robots_txt = any(url.partition("?")[0].endswith("/robots.txt") for url in urls)
        sitemap = read_sitemap(
            response.body,
            response.meta["download_maxsize"] or math.inf,
            is_whole="dataloss" not in response.flags,
            is_robots_txt=is_robots_txt,
        )
        recorded = self._graph.links_of(job.url)
        for role, depth, references in (
            (Role.PAGE, 1, sitemap.pages),
            (Role.SITEMAP, job.depth + 1, sitemap.sitemaps),
        ):
            for url in filter(None, (http_url(reference, job.url) for reference in references)):
                url = scope.relocate(url)
                recorded[key := scope.key_of(url)] = [(None, "")]
                listed = Job(key, url, role, depth=depth, start_meta=job.start_meta)
                # Only robots.txt may vouch for a sitemap on another host.
                is_vouched_for = is_robots_txt or listed.host == job.host
                if role is Role.PAGE or is_vouched_for or scope.is_local(listed.host):
                    found(visit).leads.append(Lead(listed))
                else:
                    self._admission.exclude(with_role(listed, role), REMOTE)
        visit.end(Outcome.FILE, SITEMAP_READ)
        if sitemap.problem:
            kind = LIMIT if sitemap.is_too_large else BROKEN_LINK
            visit.fail(Finding(kind, job.url, response.status, sitemap.problem))
