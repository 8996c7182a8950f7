"""The one line of settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from scrapy_htmlq.plugin.middleware import Html5Middleware
from scrapy_htmlq.plugin.playwright.capture import CaptureMiddleware
from scrapy_htmlq.plugin.playwright.chromium import launch_options
from scrapy_htmlq.plugin.settings import FOR_THE_LEDGER, Options, has_rounds

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.settings import BaseSettings, Settings

# Responses come here after the cache, redirects, decompression and retries,
# and before a project's own middlewares, which Scrapy's template puts at 543.
MIDDLEWARE_PRIORITY = 545
# After every other: the HTTP cache (900) stores the DOM, and retries copy the user's own meta.
_CAPTURE_PRIORITY = 10_000
_INSTALL_LEDGER = "scrapy_htmlq.crawl.setup.install_for_any_spider"
_GO_WITHOUT_LEDGER = "scrapy_htmlq.crawl.setup.go_without_ledger"
_INSTALL_ARCHIVES = "scrapy_htmlq.crawl.archiving.install_archives"
_BROWSER_PROVIDER = "scrapy_htmlq.plugin.playwright.provider.BrowserProvider"


class Addon:
    """Gives every HTML response the browser's tree: `ADDONS = {"scrapy_htmlq.Addon": 500}`."""

    _crawler: Crawler | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        addon = cls()
        addon._crawler = crawler
        return addon

    def update_settings(self, settings: Settings) -> None:
        Options.from_settings(settings)  # a wrong value stops the start
        add_component(settings, "DOWNLOADER_MIDDLEWARES", Html5Middleware, MIDDLEWARE_PRIORITY)
        _prepare_for_playwright(settings)
        if self._crawler and (settings.get("HTMLQ_ARCHIVE") or settings.get("HTMLQ_REPLAY")):
            load_object(_INSTALL_ARCHIVES)(self._crawler)
        if self._crawler and (settings.getbool("HTMLQ_LEDGER") or has_rounds(settings)):
            load_object(_INSTALL_LEDGER)(self._crawler)
        elif self._crawler and any(map(settings.get, ("JOBDIR", *FOR_THE_LEDGER))):
            load_object(_GO_WITHOUT_LEDGER)(self._crawler)


def add_component(settings: BaseSettings, name: str, component: type, priority: int) -> None:
    """List a component in a setting such as DOWNLOADER_MIDDLEWARES, unless the project has.

    Scrapy's setdefault_in_component_priority_dict() would import the project's components now,
    before the reactor that they may import has been chosen.
    """
    spellings = {component, global_object_name(component), f"scrapy_htmlq.{component.__name__}"}
    if spellings.isdisjoint(settings[name]):
        settings[name][component] = priority


def _prepare_for_playwright(settings: Settings) -> None:
    add_component(settings, "DOWNLOADER_MIDDLEWARES", CaptureMiddleware, _CAPTURE_PRIORITY)
    settings.set("PLAYWRIGHT_BROWSER_PROVIDER", _BROWSER_PROVIDER, "addon")
    is_chromium = (settings.get("PLAYWRIGHT_BROWSER_TYPE") or "chromium") == "chromium"
    if settings.get("HTMLQ_CHROMIUM") and is_chromium:
        settings.set("PLAYWRIGHT_LAUNCH_OPTIONS", launch_options(settings), settings.maxpriority())
