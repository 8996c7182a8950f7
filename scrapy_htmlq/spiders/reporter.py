"""Passes findings to `on_finding`, and what that yields to the pipelines."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.exceptions import CloseSpider, IgnoreRequest
from twisted.python.failure import Failure

from scrapy_htmlq.ledger.job import VISIT, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.spiders.hooks import outputs_of

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.findings import Finding
    from scrapy_htmlq.spiders.engine import Engine
    from scrapy_htmlq.spiders.hooks import Hooks
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.policy import Policy
    from scrapy_htmlq.spiders.queue.visit import Visit


class Reporter:
    """Announces a visit's findings, with their referrers, before the visit is settled."""

    def __init__(self, engine: Engine, hooks: Hooks, policy: Policy, graph: LinkGraph) -> None:
        self.failed_hosts: set[str] = set()
        """The hosts of which a URL failed in this run."""
        self.failed_starts = 0
        self._engine, self._hooks, self._policy, self._graph = engine, hooks, policy, graph

    def has_output(self, visit: Visit) -> bool:
        if visit.job.role is Role.CONCLUSION:
            return True
        return self._policy.announces and bool(visit.result.findings)

    async def report(self, visit: Visit) -> None:
        origin = visit.result.download
        if origin is None:  # Scrapy's signals need something that its items come from
            origin = Failure(IgnoreRequest(visit.result.reason))  # type: ignore[no-untyped-call]
        if getattr(origin, "request", None) is None:
            origin.request = Request("data:,", meta={VISIT: visit.number})  # type: ignore[union-attr]
        errors: list[Exception] = []
        await self._engine.pass_on(self._outputs(visit, errors), origin)
        if errors:
            raise errors[0]

    def count(self, visit: Visit) -> None:
        for finding in visit.result.findings:
            self._engine.stats.inc_value(f"htmlq/site/findings/{finding.kind}")
        # One whose callback raised has answered, and its links are followed.
        is_read = (
            visit.result.outcome in (None, Outcome.PAGE, Outcome.REDIRECT) or visit.result.leads
        )
        self.failed_starts += visit.job.is_start and not is_read
        if visit.result.outcome is Outcome.FAILED:
            self.failed_hosts.add(visit.job.host)

    async def _outputs(self, visit: Visit, errors: list[Exception]) -> AsyncIterator[Any]:
        try:
            async for finding in self._findings(visit):
                async for output in self._announce(finding):
                    if isinstance(output, Request):
                        output.meta.setdefault("depth", visit.job.depth + 1)
                        output.meta[VISIT] = visit.number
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
