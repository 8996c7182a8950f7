"""What one kind of spider does differently from another."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from scrapy_htmlq.spiders.hooks import outputs_of

if TYPE_CHECKING:
    from scrapy.http import HtmlResponse, Response

    from scrapy_htmlq.spiders.findings import Finding
    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.queue.visit import Visit


class Policy:
    """A SiteSpider's way of crawling. `CheckPolicy` overrides it."""

    is_thorough = False
    """Whether assets, fragments and every link count, and what is held back is a finding."""
    probes_remote_links = False
    waits_for_start = True
    """Whether a start URL that does not answer at all is waited for like an outage."""
    announces = True
    """Whether each finding goes to `on_finding` at once."""
    concludes = False
    """Whether `conclusion()` goes to `on_finding` when all else is done."""

    async def open(self) -> None:
        """Raises StateError if the state is not one to go on with."""

    async def inspect(self, visit: Visit, response: HtmlResponse, links: PageLinks) -> None:
        """Look at a page before `parse_page` does."""

    def on_redirect(self, visit: Visit, response: Response, problem: Finding | None) -> None:
        if problem:
            visit.fail(problem)

    def review(self, visit: Visit, finding: Finding, error: BaseException) -> Finding | None:
        """What to report of a failed download. None after giving the visit another verdict."""
        return finding

    def conclusion(self) -> AsyncIterator[Finding]:
        return outputs_of(())
