"""Where a crawl keeps what it has seen, has yet to do and has found."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from scrapy_htmlq.spiders.store.protocol import Batch, Claim, Job, Place, StateError, Store
from scrapy_htmlq.spiders.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

__all__ = ["Batch", "Claim", "Job", "Place", "SqliteStore", "StateError", "Store", "store_for"]


def store_for(crawler: Crawler) -> Store:
    """The store that the settings ask for."""
    folder = crawler.settings.get("JOBDIR")
    return SqliteStore(Path(folder) if folder else None)
