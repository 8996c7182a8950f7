"""CheckSpider."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from scrapy.utils.misc import arg_to_iter

from scrapy_htmlq.dom.validation import markup_errors
from scrapy_htmlq.plugin.decoding import is_xhtml
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.check.conclusion import record_fragments, review
from scrapy_htmlq.spiders.check.nu import NuClient, NuError
from scrapy_htmlq.spiders.download.address_guard import AddressGuard
from scrapy_htmlq.spiders.download.failures import REFUSED, UNRESOLVED
from scrapy_htmlq.spiders.findings import BROKEN_LINK, MARKUP, REDIRECT, UNVERIFIED, Finding
from scrapy_htmlq.spiders.links.urls import http_url, without_password
from scrapy_htmlq.spiders.queue.requests import CONCLUSION, PROBE
from scrapy_htmlq.spiders.queue.store import StateError
from scrapy_htmlq.spiders.settings import prefer
from scrapy_htmlq.spiders.site import SiteSpider

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import HtmlResponse, Response

    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.queue.frontier import Visit
    from scrapy_htmlq.spiders.queue.scheduler import SiteScheduler

# A site that turns robots away answers these for links that work.
_TURNED_AWAY = (401, 403, 999)
# After the proxy is chosen (750).
_GUARD_PRIORITY = 760


class CheckSpider(SiteSpider):
    """Checks a site's links, assets, fragments and markup, and yields its findings at the end."""

    name = "check"
    external: bool | str = False
    """Whether links to other sites are requested too."""
    nu: str | None = None
    """The URL of a Nu Html Checker, to validate pages in place of the built-in checks."""

    _htmlq_is_thorough = True
    _htmlq_concludes = True

    def on_finding(self, finding: Finding) -> Any:
        """Make an item of a finding. This is called once the whole site is known."""
        return [finding.to_dict()]

    def findings(self) -> AsyncIterator[Finding]:
        """The findings so far, of every run of this crawl."""
        return review(self._htmlq_frontier, self._htmlq_follower.max_redirects)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if not crawler.settings.frozen:
            prefer(crawler.settings, {"DOWNLOAD_VERIFY_CERTIFICATES": True})
            crawler.settings["DOWNLOADER_MIDDLEWARES_BASE"][AddressGuard] = _GUARD_PRIORITY
        return spider

    async def _htmlq_open(self, scheduler: SiteScheduler, known_sites: list[str]) -> None:
        # `-a external=false` gives a string.
        self._htmlq_probes_remote_links = str(self.external).lower() in ("true", "1", "yes")
        self._htmlq_nu = NuClient(self.crawler, self.nu) if self.nu else None
        await self._htmlq_match_earlier_runs()
        await super()._htmlq_open(scheduler, known_sites)

    async def _htmlq_match_earlier_runs(self) -> None:
        """Pages that are done are not read again, so other options would give half a result."""
        starts = " ".join(sorted(http_url(url) or "" for url in self._htmlq_start_references()))
        options = {
            "start": starts,
            "external": self._htmlq_probes_remote_links,
            "nu": bool(self._htmlq_nu),
        }
        options["render"] = bool(self._htmlq_render_options)
        given = {"allow": self.allow, "deny": self.deny, "sitemap": self.sitemap_urls}
        for name, values in given.items():
            texts = {str(getattr(value, "pattern", value)) for value in arg_to_iter(values)}
            options[name] = sorted(map(without_password, texts))
        earlier = await self._htmlq_frontier.store.note("check") or options
        for name, value in earlier.items():
            if options[name] != value:
                how = f"{'with' if value else 'without'} the {name} option"
                if value and isinstance(value, list):
                    how = f"with {name} set to {', '.join(map(repr, value))}"
                other = "HTMLQ_FRONTIER_NAME" if self._htmlq_frontier.shared else "folder"
                raise StateError(
                    f"This crawl state is of a check {f'of {value}' if name == 'start' else how}."
                    f" Run it the same way, or use another {other}."
                )
        self._htmlq_frontier.write().notes["check"] = options

    async def _htmlq_inspect(
        self, visit: Visit, response: HtmlResponse, links: PageLinks
    ) -> list[Finding]:
        url, status = visit.job.url, response.status
        record_fragments(self._htmlq_frontier, url, document(response), links)
        findings = await super()._htmlq_inspect(visit, response, links)
        if self._htmlq_nu is None:
            return findings + [
                Finding(
                    MARKUP, url, status, error.message, (), error.code, error.line, error.column
                )
                for error in markup_errors(response.text, xhtml=is_xhtml(response))
            ]
        content_type = response.headers.get("Content-Type") or b"text/html"
        try:
            return findings + await self._htmlq_nu.findings(
                url, status, response.body, content_type
            )
        except NuError as error:
            self._htmlq_frontier.fail(error)  # the page stays undone, for a resumed check
            return findings

    async def _htmlq_on_redirect(self, visit: Visit, response: Response) -> Finding | None:
        job = visit.job
        finding = await super()._htmlq_on_redirect(visit, response)
        if finding is None:
            return Finding(REDIRECT, job.url, response.status, "")  # `review` tells the chain
        if job.data.get("role") == PROBE and job.data.get("cookie"):
            return replace(finding, kind=UNVERIFIED, message="Could not verify: it needs cookies")
        return finding

    async def _htmlq_handle_failure(self, visit: Visit, finding: Finding) -> AsyncIterator[Any]:
        data = visit.job.data
        if finding.kind == CONCLUSION:
            async for found in self.findings():
                async for output in self._htmlq_announce(found):
                    yield output
        elif data.get("role") != PROBE or finding.kind != BROKEN_LINK:
            self._htmlq_record(visit, finding)
        elif "method" not in data and _may_refuse_head(finding):
            self._htmlq_jobs.add(visit.job.url, data | {"method": "GET"}, " GET")
        elif finding.status in _TURNED_AWAY:
            message = f"Could not verify: {finding.message}"
            self._htmlq_record(visit, replace(finding, kind=UNVERIFIED, message=message))
        else:
            self._htmlq_record(visit, finding)

    async def _htmlq_report(self, visit: Visit, finding: Finding) -> AsyncIterator[Any]:
        """Findings wait for the conclusion, when all their referrers are known."""
        self._htmlq_record(visit, finding)
        return
        yield


def _may_refuse_head(finding: Finding) -> bool:
    """Servers answer HEAD with any error, or hang up on it, where GET works."""
    return finding.message not in (REFUSED, UNRESOLVED)
