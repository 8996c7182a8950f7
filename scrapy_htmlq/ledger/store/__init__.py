"""Where a crawl keeps what it has seen, has yet to do and has found."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy_htmlq.ledger.limits import number_setting
from scrapy_htmlq.ledger.store.protocol import (
    Batch,
    Budget,
    Claim,
    Entry,
    Line,
    Mark,
    Offer,
    Room,
    SharedStore,
    StateError,
    Store,
    Wanted,
)
from scrapy_htmlq.ledger.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

__all__ = [
    "Batch",
    "Budget",
    "Claim",
    "Entry",
    "Line",
    "Mark",
    "Offer",
    "Room",
    "SharedStore",
    "SqliteStore",
    "StateError",
    "Store",
    "Wanted",
    "require_redis",
    "store_for",
]

_LEAST_SECONDS = 0.001  # the unit in which Redis lets keys expire


def store_for(settings: BaseSettings, spider_name: str) -> Store:
    """The store that the settings ask for."""
    if not (url := settings.get("HTMLQ_FRONTIER")):
        folder = settings.get("JOBDIR")
        return SqliteStore(Path(folder) if folder else None)
    require_redis()
    from scrapy_htmlq.ledger.store.redis import RedisStore

    return RedisStore(
        str(url),
        str(settings.get("HTMLQ_FRONTIER_NAME") or spider_name),
        lease=number_setting(settings, "HTMLQ_FRONTIER_LEASE", 30, least=_LEAST_SECONDS),
        timeout=number_setting(settings, "HTMLQ_FRONTIER_TIMEOUT", 60, least=_LEAST_SECONDS),
    )


def require_redis() -> None:
    if not find_spec("redis"):
        raise StateError('A crawl in Redis needs redis-py: pip install "scrapy-htmlq[redis]"')
