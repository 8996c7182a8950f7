"""The settings that a SiteSpider needs, those that it prefers, and its own."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

from scrapy.settings import default_settings
from scrapy.utils.python import global_object_name

from scrapy_htmlq.plugin.addon import Addon

if TYPE_CHECKING:
    from collections.abc import Callable

    from scrapy.settings import BaseSettings

_REQUIRED = {
    "SCHEDULER": "scrapy_htmlq.spiders.queue.scheduler.SiteScheduler",
    # A refresh is a link here. The middleware would pass the scope by, and decodes every page.
    "METAREFRESH_ENABLED": False,
}
_PREFERRED = {
    "DOWNLOAD_TIMEOUT": 30,
    "DOWNLOAD_MAXSIZE": 32 * 1024 * 1024,
    "CONCURRENT_ITEMS": 10,  # Scrapy starts this many tasks for each response
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",  # the finding says it
}
# Responses come here before they are decompressed (590) or retried (550).
_MIDDLEWARE_PRIORITY = 595
_CACHE_GUARD_PRIORITY = 910  # before the cache (900)
_URL_LENGTH = "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware"
_WHOLE_NUMBER = re.compile(r"^CONCURRENT_|(_TIMES|SIZE|_LIMIT|COUNT)$")


@dataclass(frozen=True, slots=True)
class Limits:
    """The HTMLQ_MAX_* settings. Zero turns one off."""

    depth: float = 5000
    path_depth: float = 50
    repeats: float = 5
    echoes: float = 2
    variants: float = 1_000_000
    suspects: float = 1000
    links: float = 100_000
    retry_after: float = 60
    outage: float = 60

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        values = {}
        for field in fields(cls):
            name = f"HTMLQ_MAX_{field.name.upper()}"
            given = settings.get(name, field.default)
            try:
                value = float(given)
            except (TypeError, ValueError):
                value = math.nan
            if not value >= 0:
                raise ValueError(f"The {name} setting must be a number from 0 up, not {given!r}")
            values[field.name] = value or math.inf
        return cls(**values)


def configure(settings: BaseSettings) -> None:
    """Set a crawler up for a SiteSpider, whatever its own `custom_settings` hold."""
    _check_values(settings)
    prefer(settings, _PREFERRED)
    settings.setdict(_REQUIRED, priority=settings.maxpriority())
    addons = settings["ADDONS"]
    if {Addon, "scrapy_htmlq.Addon", global_object_name(Addon)}.isdisjoint(addons):
        addons[Addon] = 500
    middleware = "scrapy_htmlq.spiders.download.middleware.SiteMiddleware"
    settings["DOWNLOADER_MIDDLEWARES_BASE"][middleware] = _MIDDLEWARE_PRIORITY
    if settings.getbool("HTTPCACHE_ENABLED"):
        guard = "scrapy_htmlq.spiders.download.middleware.CacheGuard"
        settings["DOWNLOADER_MIDDLEWARES_BASE"][guard] = _CACHE_GUARD_PRIORITY
    settings["SPIDER_MIDDLEWARES_BASE"][_URL_LENGTH] = None  # here, the limit makes a finding
    for scheme in ("", "file"):
        settings["FEED_STORAGES_BASE"][scheme] = (
            "scrapy_htmlq.spiders.feeds.files.ResumableFileStorage"
        )


def _check_values(settings: BaseSettings) -> None:
    """Scrapy's own errors name no setting, and without a download slot it waits for ever."""
    for name, default in vars(default_settings).items():
        if type(default) not in (bool, int, float) or not isinstance(settings.get(name), str):
            continue
        read: Callable[[str], object] = settings.getfloat
        kind = "a number"
        if type(default) is bool:
            read, kind = settings.getbool, "True or False"
        elif _WHOLE_NUMBER.search(name):
            read, kind = settings.getint, "a whole number"
        try:
            read(name)
        except ValueError:
            raise ValueError(f"The {name} setting must be {kind}, not {settings[name]!r}") from None
    name = "CONCURRENT_REQUESTS_PER_DOMAIN"
    counts = {name: settings.getint(name), "CONCURRENT_ITEMS": settings.getint("CONCURRENT_ITEMS")}
    for key, slot in settings.getdict("DOWNLOAD_SLOTS").items():
        counts[f"DOWNLOAD_SLOTS[{key!r}]['concurrency']"] = int(slot.get("concurrency", 1))
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"The {name} setting must be 1 or more, not {count}")


def prefer(settings: BaseSettings, values: dict[str, Any]) -> None:
    """Replace Scrapy's defaults, but nothing that a project, a spider or a command has set."""
    settings.setdict(values, priority="addon")
