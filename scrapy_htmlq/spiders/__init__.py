"""Spiders that crawl a whole site."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Blocked", "CheckSpider", "Finding", "Referrer", "SiteSpider", "StateError"]

# Names load on first use, so that the check of a folder need not import Scrapy.
_MODULES = {
    "Blocked": "hooks",
    "CheckSpider": "check.spider",
    "Finding": "findings",
    "Referrer": "findings",
    "SiteSpider": "site",
    "StateError": "queue.store",
}

if TYPE_CHECKING:
    from scrapy_htmlq.spiders.check.spider import CheckSpider
    from scrapy_htmlq.spiders.findings import Finding, Referrer
    from scrapy_htmlq.spiders.hooks import Blocked
    from scrapy_htmlq.spiders.queue.store import StateError
    from scrapy_htmlq.spiders.site import SiteSpider
else:  # hidden from type checkers, so that they still report a misspelt name

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name.endswith("Spider"):
            requirements = import_module(f"{__name__}.requirements")
            if requirements.unmet_need():
                return requirements.UnsupportedSpider
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
