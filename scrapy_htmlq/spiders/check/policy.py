"""What a check does beyond a crawl."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scrapy.exceptions import CannotResolveHostError, DownloadConnectionRefusedError

from scrapy_htmlq.dom.validation import markup_errors
from scrapy_htmlq.plugin.decoding import is_xhtml
from scrapy_htmlq.plugin.documents import document
from scrapy_htmlq.spiders.check.conclusion import conclude, record_fragments
from scrapy_htmlq.spiders.check.nu import NuClient, NuError
from scrapy_htmlq.spiders.download.health import Verdict
from scrapy_htmlq.spiders.findings import BROKEN_LINK, MARKUP, REDIRECT, UNVERIFIED, Finding
from scrapy_htmlq.spiders.policy import Policy
from scrapy_htmlq.spiders.queue.job import Role
from scrapy_htmlq.spiders.queue.store import StateError

if TYPE_CHECKING:
    from scrapy.http import HtmlResponse, Response

    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.queue.frontier import Frontier
    from scrapy_htmlq.spiders.queue.visit import Visit

# A site that turns robots away answers these for links that work.
_TURNED_AWAY = (401, 403, 999)
# Servers answer HEAD with any error, or hang up on it, where GET works; but not with these.
_UNREACHED = (CannotResolveHostError, DownloadConnectionRefusedError)


class CheckPolicy(Policy):
    """Checks markup and fragments too, and holds findings back until all referrers are known."""

    is_thorough = True
    waits_for_start = False
    announces = False
    concludes = True

    def __init__(
        self,
        frontier: Frontier,
        graph: LinkGraph,
        options: dict[str, Any],
        nu: NuClient | None,
        *,
        external: bool,
        max_redirects: int,
    ) -> None:
        """`options` are those that every run of one check has to share."""
        self.probes_remote_links = external
        self._frontier, self._graph, self._options, self._nu = frontier, graph, options, nu
        self._max_redirects = max_redirects

    async def open(self) -> None:
        """Pages that are done are not read again, so other options would give half a result."""
        earlier = await self._frontier.store.note("check") or self._options
        for name, value in earlier.items():
            if self._options[name] != value:
                how = f"{'with' if value else 'without'} the {name} option"
                if value and isinstance(value, list):
                    how = f"with {name} set to {', '.join(map(repr, value))}"
                other = "HTMLQ_FRONTIER_NAME" if self._frontier.shared else "folder"
                raise StateError(
                    f"This crawl state is of a check {f'of {value}' if name == 'start' else how}."
                    f" Run it the same way, or use another {other}."
                )
        self._frontier.write().notes["check"] = self._options

    async def inspect(self, visit: Visit, response: HtmlResponse, links: PageLinks) -> None:
        url, status, findings = visit.job.url, response.status, visit.result.findings
        record_fragments(self._frontier, self._graph, url, document(response), links)
        if self._nu is None:
            findings += (
                Finding(
                    MARKUP, url, status, error.message, (), error.code, error.line, error.column
                )
                for error in markup_errors(response.text, xhtml=is_xhtml(response))
            )
            return
        content_type = response.headers.get("Content-Type") or b"text/html"
        try:
            findings += await self._nu.findings(url, status, response.body, content_type)
        except NuError as error:
            self._frontier.fail(error)  # the page stays undone, for a resumed check

    def on_redirect(self, visit: Visit, response: Response, problem: Finding | None) -> None:
        job = visit.job
        if problem is None:  # the conclusion tells the chain
            visit.result.findings.append(Finding(REDIRECT, job.url, response.status, ""))
        elif job.role is Role.PROBE and job.has_cookie:
            message = "Could not verify: it needs cookies"
            visit.fail(replace(problem, kind=UNVERIFIED, message=message))
        else:
            visit.fail(problem)

    def review(self, visit: Visit, finding: Finding, error: BaseException) -> Finding | None:
        if visit.job.role is not Role.PROBE or finding.kind != BROKEN_LINK or not visit.sent:
            return finding
        if visit.probe_method == "HEAD" and not isinstance(error, _UNREACHED):
            visit.probe_method, visit.result.verdict = "GET", Verdict.FIRST
            return None
        if finding.status in _TURNED_AWAY:
            return replace(finding, kind=UNVERIFIED, message=f"Could not verify: {finding.message}")
        return finding

    def conclusion(self) -> AsyncIterator[Finding]:
        return conclude(self._frontier, self._graph, self._max_redirects)
