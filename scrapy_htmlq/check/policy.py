"""What a check does beyond a crawl."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy_htmlq.check.conclusion import conclude
from scrapy_htmlq.check.coverage import Coverage
from scrapy_htmlq.check.crawl_evidence import CrawlEvidence
from scrapy_htmlq.check.fragments import Anchors
from scrapy_htmlq.check.inspection import inspect_links, markup_findings, upgrades_requests
from scrapy_htmlq.check.made_up_urls import MadeUpUrls
from scrapy_htmlq.check.nu import NuError
from scrapy_htmlq.dom import LimitError, Node, resolve
from scrapy_htmlq.ledger.findings import BROKEN_LINK, LIMIT, REDIRECT, UNVERIFIED, Finding
from scrapy_htmlq.ledger.job import WANTED_TYPES, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.tables import Table
from scrapy_htmlq.plugin.decoding import is_xhtml
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.download.pages import as_page
from scrapy_htmlq.spiders.found import found
from scrapy_htmlq.spiders.links.css_urls import decode_stylesheet
from scrapy_htmlq.spiders.links.extraction import PageLinks, stylesheet_links
from scrapy_htmlq.spiders.policy import Policy, PolicyParts
from scrapy_htmlq.web.content_type import content_type
from scrapy_htmlq.web.redirects import location_reference

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import HtmlResponse, Response

    from scrapy_htmlq.check.plan import Plan
    from scrapy_htmlq.ledger.visit import Visit

_CSS, _SVG = "text/css", "image/svg+xml"
_HTML = ("text/html", "application/xhtml+xml")
_EMPTY_SITEMAPS: Table[list[str]] = Table("empty sitemaps", list)


class CheckPolicy(Policy):
    """Checks markup and fragments too, and holds findings back until all referrers are known."""

    is_thorough = True
    waits_for_start = False
    announces = False

    def __init__(self, parts: PolicyParts, plan: Plan) -> None:
        self.probes_remote_links, self.concludes = bool(plan.remote), plan.concludes
        self._parts, self._plan = parts, plan
        self._ledger, self._scope = parts.ledger, parts.scope
        self._made_up = MadeUpUrls(parts.ledger, parts.scope, parts.load)
        self._coverage = Coverage()
        self._empty_sitemaps: list[str] = []
        self.evidence = CrawlEvidence(
            parts.ledger,
            parts.graph,
            parts.scope,
            self._made_up,
            external=bool(plan.remote),
            max_redirects=plan.max_redirects,
        )

    async def open(self) -> None:
        await self._plan.match_earlier_runs(self._ledger)
        self._empty_sitemaps = await self._ledger.get(_EMPTY_SITEMAPS) or []

    def prepare(self, visit: Visit, request: Request) -> None:
        remote = self._plan.remote
        if visit.job.role is Role.PAGE:
            request.meta[WANTED_TYPES] = (_CSS, _SVG)
        elif visit.job.role is Role.PROBE and remote:
            self._parts.pause(visit.job.host, remote.delay)
            if remote.reads_fragments:
                request.method = visit.probe_method = "GET"
                request.meta[WANTED_TYPES] = _HTML

    async def glance(self, visit: Visit, response: Response) -> PageLinks | None:
        job, plan = visit.job, self._plan
        kind = content_type(response.headers.getlist("Content-Type"))
        is_probe = job.role is Role.PROBE
        if job.role is Role.PAGE and kind.essence == _CSS:
            return self._read_stylesheet(visit, response, kind.charset)
        if (
            job.role is Role.PAGE
            and kind.essence == _SVG
            and (ids := Anchors.of_svg(response.body))
        ):
            self.evidence.add_anchors(job.url, ids)
        is_wanted = job.role is Role.PAGE or (is_probe and WANTED_TYPES in response.meta)
        if not is_wanted or (page := as_page(response)) is None:
            return None
        try:
            root = document(page)
            served = document(rendering.served) if (rendering := found(visit).rendering) else root
        except LimitError:
            return None
        may_be_missing = plan.finds_soft_404s and not is_probe
        if may_be_missing and await self._made_up.is_missing_page(visit, served):
            message = "Soft 404: it shows the same page as a made-up URL"
            visit.fail(Finding(BROKEN_LINK, job.url, response.status, message), Outcome.GONE)
            return PageLinks()
        if not is_probe and plan.reads(job):
            return None
        self._add_anchors(job.url, root)
        visit.end(Outcome.FILE, "A page that was read only for its fragments")
        return PageLinks()

    async def inspect(self, visit: Visit, response: HtmlResponse, links: PageLinks) -> PageLinks:
        url, plan, root = visit.job.url, self._plan, document(response)
        anchors = self._add_anchors(url, root)
        links = self._add_links(url, links, anchors, _upgrades(response) or upgrades_requests(root))
        for target in links.targets.keys() - links.assets - links.bad - {url}:
            self._coverage.count_links(target)
        findings, status = visit.result.findings, response.status
        if plan.nu:
            kind = response.headers.get("Content-Type") or b"text/html"
            try:
                findings += await plan.nu.findings(url, status, response.body, kind)
            except NuError as error:
                self._ledger.fail(error)  # the page stays undone, for a resumed check
        elif plan.markup:
            findings += markup_findings(url, status, response.text, xhtml=is_xhtml(response))
        return links

    def on_redirect(self, visit: Visit, response: Response, problem: Finding | None) -> None:
        job = visit.job
        if problem is None:  # the conclusion tells the chain
            visit.result.findings.append(Finding(REDIRECT, job.url, response.status, ""))
            location = location_reference(response.headers.get("Location") or b"")
            _, mark, fragment = (resolve(location, job.url) or "").partition("#")
            for lead in found(visit).leads if mark else ():
                self.evidence.add_redirects_fragment(job.url, lead.job.url, fragment)
        elif job.role is Role.PROBE and job.has_cookie:
            message = "Could not verify: it needs cookies"
            visit.fail(replace(problem, kind=UNVERIFIED, message=message))
        else:
            visit.fail(problem)

    def on_sitemap(self, visit: Visit) -> None:
        jobs = [lead.job for lead in found(visit).leads]
        for job in jobs:
            self._coverage.count_links(job.url)
        is_empty = all(job.role is Role.PAGE and self._scope.why_out(job.url) for job in jobs)
        if is_empty and not visit.result.findings and visit.job.url not in self._empty_sitemaps:
            self._empty_sitemaps.append(visit.job.url)
            self._ledger.put(_EMPTY_SITEMAPS, "", self._empty_sitemaps)

    def review(self, visit: Visit, finding: Finding, error: BaseException) -> Finding | None:
        remote = self._plan.remote if visit.job.role is Role.PROBE else None
        return remote.review(visit, finding, error) if remote else finding

    def conclusion(self) -> AsyncIterator[Finding]:
        return conclude(self.evidence)

    async def coverage(self, allow: Sequence[re.Pattern[str]]) -> Coverage:
        """To be asked once, when the crawl has ended."""
        coverage = self._coverage
        coverage.pages = self._ledger.standing.entries[Outcome.PAGE]
        for url in sorted(self._empty_sitemaps):
            coverage.warn_of_empty_sitemap(url)
        async for origin in self._made_up.blind_spots():
            coverage.warn(f"{origin} serves one page for any URL, so missing ones go unseen.")
        await coverage.survey(
            self.evidence, allow, has_base_url=bool(self._plan.options["base-url"])
        )
        return coverage

    def _read_stylesheet(self, visit: Visit, response: Response, charset: str | None) -> PageLinks:
        url, css = visit.job.url, decode_stylesheet(response.body, charset)
        visit.end(Outcome.FILE, _CSS)
        links = stylesheet_links(css, url, self._parts.limits.links)
        if links.cut:
            visit.fail(Finding(LIMIT, url, 200, "Only its first links were read (HTMLQ_MAX_LINKS)"))
        return self._add_links(url, links, None, _upgrades(response))

    def _add_anchors(self, url: str, root: Node) -> Anchors:
        anchors = Anchors.of(root, self._plan.publication)
        self.evidence.add_anchors(url, anchors)
        return anchors

    def _add_links(
        self, url: str, links: PageLinks, anchors: Anchors | None, is_upgraded: bool
    ) -> PageLinks:
        links, doubts = inspect_links(
            url, links, self._plan.publication, self._scope.key_of, anchors, is_upgraded=is_upgraded
        )
        self.evidence.add_doubts(url, doubts)
        return links


def _upgrades(response: Response) -> bool:
    policies = response.headers.getlist("Content-Security-Policy")
    return b"upgrade-insecure-requests" in b";".join(policies).lower()
