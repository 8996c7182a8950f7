"""What the ledger needs of Scrapy, beyond what the add-on does."""

from __future__ import annotations

import logging
from typing import Any, NoReturn

import scrapy

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.plugin.internals import missing_engine_hooks

logger = logging.getLogger(__name__)

_OLDEST = (2, 18)  # the first that reads Crawl-delay in robots.txt
_SUPPORTED = "2.18 or 2.19"


def unmet_need(what: str = "SiteSpider") -> str | None:
    """The sentence that says why `what` cannot run on this Scrapy; None if it can."""
    version = scrapy.__version__
    if scrapy.version_info < _OLDEST:
        return f"{what} needs Scrapy {_SUPPORTED}, and this is {version}."
    if missing := missing_engine_hooks():
        return f"{what} needs Scrapy {_SUPPORTED}, since {version} lacks {', '.join(missing)}."
    return None


def require_scrapy(what: str = "SiteSpider") -> None:
    """Raise HtmlqError unless `what` can run. Its modules may not even import otherwise."""
    if need := unmet_need(what):
        raise HtmlqError(need)


class UnsupportedSpider(scrapy.Spider):
    """Stands in for SiteSpider where that cannot run, so that a project's other spiders load."""

    @classmethod
    def from_crawler(cls, *args: Any, **kwargs: Any) -> NoReturn:
        need = unmet_need()
        logger.error("%s", need)
        raise HtmlqError(need)
