"""Storage that can only replace a file: FTP, S3, GCS and a project's own."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy.extensions.feedexport import FeedSlot
from scrapy.utils.defer import ensure_awaitable

from scrapy_htmlq.feeds.destinations.base import Destination
from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.holdings import Content, FeedFile


class Uploads(Destination):
    """A file counts as stale from before its upload begins until that has succeeded."""

    def slot(self, file: FeedFile) -> FeedSlot:
        uri = self._uri(file)
        return self.feed.slot(uri, file.batch, self._storage(uri))

    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        file.held += more
        file.is_stale = True
        await self.feed.note(file)
        await self._upload(file, slot)
        file.confirm()
        await self.feed.note(file)

    async def _upload(self, file: FeedFile, slot: FeedSlot) -> None:
        file.coming, exported = await self.feed.export(slot, file.held.spans)
        await ensure_awaitable(slot.storage.store(exported))

    def _storage(self, uri: str) -> Any:
        return self.feed.storage(uri)

    def _uri(self, file: FeedFile) -> str:
        """With today's password, if it is for that host."""
        scheme, _, rest = file.uri.partition("://")
        user, at, host = urlsplit(self.feed.uri(file.batch)).netloc.rpartition("@")
        is_same_host = at and urlsplit(file.uri).netloc == host
        return f"{scheme}://{user}@{rest}" if is_same_host else file.uri


class OwnFileStorage(Uploads):
    """A project's subclass of FileFeedStorage, which may do anything to the bytes."""

    def check(self, file: FeedFile, *, is_new: bool) -> None:
        storage = self._storage(self._uri(file))
        path = Path(storage.path)
        is_kept = is_new and not self.feed.options.get("overwrite")
        if is_kept and path.is_file() and path.stat().st_size:
            raise FeedError(
                f"it is not empty, and {type(storage).__name__} can only write it anew."
                " Move it away, or overwrite it with -O"
            )

    def _storage(self, uri: str) -> Any:
        return self.feed.storage(uri, overwrite=True)
