"""What one kind of spider does differently from another."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from scrapy_htmlq.download.log_in import outputs_of

if TYPE_CHECKING:
    from logging import LoggerAdapter

    from scrapy import Request
    from scrapy.http import HtmlResponse, Response

    from scrapy_htmlq.ledger.findings import Finding
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.ledger.limits import Limits
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.links.scope import Scope


class Hooks(NamedTuple):
    """The user's methods, as a crawl gets them from a SiteSpider."""

    parse_page: Callable[..., Any]
    on_finding: Callable[[Finding], Any]
    prepare_request: Callable[[Request], Request | None]
    page_callbacks: tuple[Callable[..., Any] | None, ...]
    """The callbacks with which a request is one for a page."""
    starts: Callable[[], tuple[list[str], str | Sequence[str]]]
    """Gives the start URLs and the sitemaps."""
    logger: LoggerAdapter[Any]


class PolicyParts(NamedTuple):
    """What a policy gets of its crawl."""

    ledger: Ledger
    graph: LinkGraph
    scope: Scope
    limits: Limits
    load: Callable[[str, Visit], Awaitable[Response]]
    """Downloads a made-up URL as if a visit's page linked to it, but outside the ledger."""
    pause: Callable[[str, float], None]
    """Has this worker send nothing more to a host for some seconds."""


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

    def prepare(self, visit: Visit, request: Request) -> None:
        """Change a visit's request just before it is sent."""

    async def glance(self, visit: Visit, response: Response) -> PageLinks | None:
        """Give a good answer its outcome and return its links; or None to leave it to the crawl."""
        return None

    async def inspect(self, visit: Visit, response: HtmlResponse, links: PageLinks) -> PageLinks:
        """Look at a page before `parse_page` does, and return the links to follow."""
        return links

    def on_sitemap(self, visit: Visit) -> None:
        """A sitemap has been read, and its entries are the visit's leads."""

    def on_redirect(self, visit: Visit, response: Response, problem: Finding | None) -> None:
        if problem:
            visit.fail(problem)

    def review(self, visit: Visit, finding: Finding, error: BaseException) -> Finding | None:
        """What to report of a failed download. None after giving the visit another verdict."""
        return finding

    def conclusion(self) -> AsyncIterator[Finding]:
        return outputs_of(())
