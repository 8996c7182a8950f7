"""The settings that a SiteSpider needs, and those that it prefers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scrapy_htmlq.crawl.setup import LAST
from scrapy_htmlq.plugin.addon import Addon, add_component
from scrapy_htmlq.spiders.download.address_guard import ResourceGuard, SitemapGuard
from scrapy_htmlq.spiders.download.credentials import (
    CredentialsMiddleware,
    RedirectedHeadersMiddleware,
)
from scrapy_htmlq.spiders.download.middleware import BodyMiddleware
from scrapy_htmlq.spiders.download.robots import RobotsExtension
from scrapy_htmlq.spiders.rendering.options import RENDER_SLOT
from scrapy_htmlq.web.trust import provide_trusted_roots

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

# Responses pass the downloader middlewares from the highest number down.
_RENDER_PRIORITY = 547  # after retries (550), and before the tree is attached (545)
_CREDENTIALS_PRIORITY = 594  # a request comes here when the project's headers are set
_BODY_PRIORITY = 595  # before decompression (590)
GUARD_PRIORITY = 760  # a request comes here after its proxy is chosen (750)
_URL_LENGTH = "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware"


def configure(settings: BaseSettings) -> None:
    """Set a crawler up for a SiteSpider, whatever its own `custom_settings` hold."""
    prefer(settings, {"CONCURRENT_ITEMS": 10})  # Scrapy starts this many tasks for each response
    if settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        provide_trusted_roots()
    # A refresh is a link here. The middleware would pass the scope by, and decodes every page.
    settings.set("METAREFRESH_ENABLED", False, settings.maxpriority())
    add_the_addon(settings)
    add_component(settings, "EXTENSIONS", RobotsExtension, 0)
    add_downloader_middleware(settings, RedirectedHeadersMiddleware, -LAST)
    add_downloader_middleware(settings, CredentialsMiddleware, _CREDENTIALS_PRIORITY)
    add_downloader_middleware(settings, SitemapGuard, GUARD_PRIORITY)
    add_downloader_middleware(settings, BodyMiddleware, _BODY_PRIORITY)
    settings["SPIDER_MIDDLEWARES"].setdefault(_URL_LENGTH, None)  # the limit makes a finding here


def add_the_addon(settings: BaseSettings) -> None:
    add_component(settings, "ADDONS", Addon, 500)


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
