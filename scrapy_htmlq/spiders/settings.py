"""The settings that a SiteSpider needs, and those that it prefers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scrapy_htmlq.plugin.addon import Addon, add_component
from scrapy_htmlq.spiders.download.address_guard import ResourceGuard, SitemapGuard
from scrapy_htmlq.spiders.download.caching import CacheGuard
from scrapy_htmlq.spiders.download.credentials import (
    CredentialsMiddleware,
    RedirectedHeadersMiddleware,
)
from scrapy_htmlq.spiders.download.judging import JudgingMiddleware
from scrapy_htmlq.spiders.download.middleware import BodyMiddleware
from scrapy_htmlq.spiders.download.robots import RobotsExtension
from scrapy_htmlq.spiders.download.shared_delay import SharedDelayMiddleware
from scrapy_htmlq.spiders.middleware import ExceptionMiddleware, OutputMiddleware
from scrapy_htmlq.spiders.rendering.options import RENDER_SLOT
from scrapy_htmlq.web.trust import provide_trusted_roots

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

_REQUIRED = {
    "SCHEDULER": "scrapy_htmlq.spiders.queue.scheduler.SiteScheduler",
    # A refresh is a link here. The middleware would pass the scope by, and decodes every page.
    "METAREFRESH_ENABLED": False,
}
_PREFERRED = {
    "CONCURRENT_ITEMS": 10,  # Scrapy starts this many tasks for each response
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",  # the finding says it
}
# Responses pass the downloader middlewares from the highest number down.
_RENDER_PRIORITY = 547  # after retries (550), and before the tree is attached (545)
_CREDENTIALS_PRIORITY = 594  # a request comes here when the project's headers are set
_BODY_PRIORITY = 595  # before decompression (590)
_JUDGING_PRIORITY = 610  # before redirects (600)
GUARD_PRIORITY = 760  # a request comes here after its proxy is chosen (750)
_CACHE_GUARD_PRIORITY = 910  # before the cache (900)
_LAST = 20_000
_URL_LENGTH = "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware"


def configure(settings: BaseSettings) -> None:
    """Set a crawler up for a SiteSpider, whatever its own `custom_settings` hold."""
    prefer(settings, _PREFERRED)
    if settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        provide_trusted_roots()
    settings.setdict(_REQUIRED, priority=settings.maxpriority())
    add_component(settings, "ADDONS", Addon, 500)
    add_component(settings, "EXTENSIONS", RobotsExtension, 0)
    add_downloader_middleware(settings, RedirectedHeadersMiddleware, -_LAST)
    add_downloader_middleware(settings, CredentialsMiddleware, _CREDENTIALS_PRIORITY)
    add_downloader_middleware(settings, SitemapGuard, GUARD_PRIORITY)
    add_downloader_middleware(settings, BodyMiddleware, _BODY_PRIORITY)
    add_downloader_middleware(settings, JudgingMiddleware, _JUDGING_PRIORITY)
    if settings.getbool("HTTPCACHE_ENABLED"):
        add_downloader_middleware(settings, CacheGuard, _CACHE_GUARD_PRIORITY)
    if settings.get("HTMLQ_FRONTIER"):
        add_downloader_middleware(settings, SharedDelayMiddleware, _LAST)
    add_component(settings, "SPIDER_MIDDLEWARES", OutputMiddleware, -_LAST)
    add_component(settings, "SPIDER_MIDDLEWARES", ExceptionMiddleware, _LAST)
    settings["SPIDER_MIDDLEWARES"].setdefault(_URL_LENGTH, None)  # the limit makes a finding here


def configure_rendering(settings: BaseSettings, *, is_guarded: bool) -> None:
    from scrapy_htmlq.spiders.rendering.middleware import RenderMiddleware  # it needs Playwright

    add_downloader_middleware(settings, RenderMiddleware, _RENDER_PRIORITY)
    if not is_guarded:
        add_downloader_middleware(settings, ResourceGuard, GUARD_PRIORITY)
    # Like a browser's, a page's own requests do not wait for DOWNLOAD_DELAY.
    slots = {RENDER_SLOT: {"concurrency": 64, "delay": 0}} | settings.getdict("DOWNLOAD_SLOTS")
    settings.set("DOWNLOAD_SLOTS", slots, settings.maxpriority())


def add_downloader_middleware(settings: BaseSettings, middleware: type, priority: int) -> None:
    add_component(settings, "DOWNLOADER_MIDDLEWARES", middleware, priority)


def prefer(settings: BaseSettings, values: dict[str, Any]) -> None:
    """Replace Scrapy's defaults, but nothing that a project, a spider or a command has set."""
    settings.setdict(values, priority="addon")
