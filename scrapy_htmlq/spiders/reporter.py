"""Passes findings to `on_finding`, and what that yields to the pipelines."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.exceptions import CloseSpider, IgnoreRequest
from twisted.python.failure import Failure

from scrapy_htmlq.download.log_in import outputs_of
from scrapy_htmlq.ledger.job import Role

if TYPE_CHECKING:
    from scrapy_htmlq.crawl.crawl import Crawl
    from scrapy_htmlq.ledger.findings import Finding
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.policy import Hooks, Policy


class Reporter:
    """Announces a visit's findings, with their referrers, before the visit is settled."""

    def __init__(self, crawl: Crawl, hooks: Hooks, policy: Policy, graph: LinkGraph) -> None:
        self._engine, self._visits = crawl.engine, crawl.visits
        self._hooks, self._policy, self._graph = hooks, policy, graph

    def has_output(self, visit: Visit) -> bool:
        if visit.job.role is Role.CONCLUSION:
            return True
        return self._policy.announces and bool(visit.result.findings)

    async def report(self, visit: Visit) -> None:
        origin = visit.result.download
        if origin is None:  # Scrapy's signals need something that its items come from
            origin = Failure(IgnoreRequest(visit.result.reason))  # type: ignore[no-untyped-call]
        if getattr(origin, "request", None) is None:
            origin.request = Request("data:,")  # type: ignore[union-attr]
        errors: list[Exception] = []
        await self._visits.give(visit, self._outputs(visit, errors), origin)
        if errors:
            raise errors[0]

    async def _outputs(self, visit: Visit, errors: list[Exception]) -> AsyncIterator[Any]:
        try:
            async for finding in self._findings(visit):
                async for output in self._announce(finding):
                    if isinstance(output, Request):
                        output.meta.setdefault("depth", visit.job.depth + 1)
                    yield output
        except CloseSpider as stop:
            visit.result.is_interrupted = True
            self._engine.close(stop.reason or "cancelled")
        except Exception as error:  # of the store, which Scrapy would log as the spider's
            errors.append(error)

    async def _findings(self, visit: Visit) -> AsyncIterator[Finding]:
        if visit.job.role is Role.CONCLUSION:
            async for finding in self._policy.conclusion():
                yield finding
        for finding in list(visit.result.findings) if self._policy.announces else ():
            yield replace(finding, referrers=await self._graph.referrers(finding.url))

    async def _announce(self, finding: Finding) -> AsyncIterator[Any]:
        try:
            async for output in outputs_of(self._hooks.on_finding(finding)):
                yield output
        except CloseSpider:
            raise
        except Exception:
            self._hooks.logger.exception("on_finding failed for %r", finding.url)
