"""Scrapy's file storage, for a crawl that can be resumed."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

from scrapy.extensions.feedexport import FileFeedStorage

from scrapy_htmlq.spiders.crawl import crawl_of
from scrapy_htmlq.spiders.feeds.files import _drop_half_line, _is_lines, _numbered
from scrapy_htmlq.spiders.queue.store import StateError

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)


class ResumableFileStorage(FileFeedStorage):
    """Scrapy's storage, but `-O` overwrites only on a crawl's first run."""

    options: dict[str, Any]

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any]) -> Self:
        storage = cls(uri, feed_options=feed_options)
        storage.options = feed_options
        return storage

    def open(self, spider: Spider) -> IO[bytes]:
        crawl = crawl_of(spider.crawler)
        frontier = crawl.frontier
        if not frontier.store.durable:
            return super().open(spider)
        path, mode = Path(self.path), self.write_mode
        path.parent.mkdir(parents=True, exist_ok=True)
        is_resumed = any(options is self.options for options in crawl.feeds.resumed)
        if is_resumed and path.is_file() and path.stat().st_size:
            if _is_lines(self.options):
                _drop_half_line(path)
                mode = "ab"
            elif mode == "wb":
                path = next(name for name in _numbered(path) if not name.exists())
                logger.warning("%s holds an earlier run's items; writing to %s", self.path, path)
        try:
            if frontier.shared:
                return crawl.feeds.open_own(path, self.options, frontier.shared.began)
            return crawl.feeds.open(path, mode)
        except OSError as error:
            frontier.fail(StateError(f"Cannot write the feed {path}: {error.strerror}."))
            raise
