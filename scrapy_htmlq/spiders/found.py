"""What a SiteSpider finds in an answer, besides its outcome."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from scrapy import Request

    from scrapy_htmlq.ledger.job import Job
    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.rendering.result import Rendering


class Lead(NamedTuple):
    """Where a response leads: a link, or the spider's own request as a redirect sends it on."""

    job: Job
    request: Request | None = None


@dataclass(slots=True)
class Found:
    """A SiteSpider's part of a visit's result."""

    leads: list[Lead] = field(default_factory=list)
    """They are queued at the end, after the requests that the spider yields for the same URLs."""
    doubtful_keys: Collection[str] = ()
    """Those of its links, if the page brought nothing new."""
    rendering: Rendering | None = None


def found(visit: Visit) -> Found:
    visit.result.own = visit.result.own or Found()
    return cast("Found", visit.result.own)
