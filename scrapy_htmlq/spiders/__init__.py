"""Spiders that crawl a whole site."""

from importlib import import_module
from typing import TYPE_CHECKING

from scrapy_htmlq.lazy import lazy_names

__all__ = ["Blocked", "CheckSpider", "Finding", "Referrer", "SiteSpider", "StateError"]

_MODULES = {
    "Blocked": "download.log_in",
    "CheckSpider": "check.spider",
    "Finding": "ledger.findings",
    "Referrer": "ledger.findings",
    "SiteSpider": "spiders.site",
    "StateError": "ledger.store",
}

if TYPE_CHECKING:
    from scrapy_htmlq.check.spider import CheckSpider
    from scrapy_htmlq.download.log_in import Blocked
    from scrapy_htmlq.ledger.findings import Finding, Referrer
    from scrapy_htmlq.ledger.store import StateError
    from scrapy_htmlq.spiders.site import SiteSpider
else:  # hidden from type checkers, so that they still report a misspelt name
    _load, __dir__ = lazy_names(__name__, _MODULES)

    def __getattr__(name):
        if name in ("CheckSpider", "SiteSpider"):
            requirements = import_module("scrapy_htmlq.crawl.requirements")
            if requirements.unmet_need():
                return requirements.UnsupportedSpider
        return _load(name)
