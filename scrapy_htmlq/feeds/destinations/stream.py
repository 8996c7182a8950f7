"""Standard output, pipes and devices."""

from __future__ import annotations

from shutil import copyfileobj
from typing import IO, Any

from scrapy.extensions.feedexport import FeedSlot
from scrapy.utils.defer import ensure_awaitable

from scrapy_htmlq.feeds.destinations.base import Condition, Destination
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.holdings import Content, FeedFile
from scrapy_htmlq.feeds.syntax import Syntax


class Stream(Destination):
    """What was written cannot be read or taken back, so it is noted afterwards."""

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self.grows = feed.syntax is Syntax.LINES
        self._opened: dict[str, tuple[Any, IO[bytes]]] = {}

    def inspect(self, file: FeedFile) -> Condition:
        return Condition.INTACT if file.key in self._opened else Condition.OUT_OF_REACH

    def can_replace(self, file: FeedFile) -> bool:
        return False

    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        if file.key not in self._opened:
            self._opened[file.key] = slot.storage, slot.storage.open(self.feed.spider)
        out = self._opened[file.key][1]
        with self.feed.spooling(slot, file.uri):
            more, exported = await self.feed.export(slot, more.spans)
            exported.seek(0)
            copyfileobj(exported, out)
        out.flush()
        file.held += more
        await self.feed.note(file)

    async def close(self) -> None:
        for storage, out in self._opened.values():
            await ensure_awaitable(storage.store(out))
