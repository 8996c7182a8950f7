"""Where a crawl keeps what it has seen, has yet to do and has found."""

from __future__ import annotations

import math
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy_htmlq.spiders.queue.store.protocol import (
    Batch,
    Claim,
    Entry,
    Offer,
    SharedStore,
    StateError,
    Store,
)
from scrapy_htmlq.spiders.queue.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

__all__ = [
    "Batch",
    "Claim",
    "Entry",
    "Offer",
    "SharedStore",
    "SqliteStore",
    "StateError",
    "Store",
    "require_redis",
    "store_for",
]


def store_for(settings: BaseSettings, spider_name: str) -> Store:
    """The store that the settings ask for."""
    if not (url := settings.get("HTMLQ_FRONTIER")):
        folder = settings.get("JOBDIR")
        return SqliteStore(Path(folder) if folder else None)
    require_redis()
    from scrapy_htmlq.spiders.queue.store.redis import RedisStore

    return RedisStore(
        str(url),
        str(settings.get("HTMLQ_FRONTIER_NAME") or spider_name),
        lease=_seconds(settings, "HTMLQ_FRONTIER_LEASE", 30),
        timeout=_seconds(settings, "HTMLQ_FRONTIER_TIMEOUT", 60),
    )


def require_redis() -> None:
    if not find_spec("redis"):
        raise StateError('A crawl in Redis needs redis-py: pip install "scrapy-htmlq[redis]"')


def _seconds(settings: BaseSettings, name: str, default: float) -> float:
    try:
        seconds = settings.getfloat(name, default)
    except (TypeError, ValueError):
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise StateError(f"The {name} setting must be seconds above 0, not {settings[name]!r}")
    return seconds
