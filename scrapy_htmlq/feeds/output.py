"""A crawl's feeds, taken over from Scrapy's extension and written from the journal."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.extensions.feedexport import (
    FeedExporter,
    FileFeedStorage,
    FTPFeedStorage,
    StdoutFeedStorage,
)
from scrapy.utils.asyncio import sleep
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from scrapy.utils.misc import load_object
from twisted.internet.defer import Deferred, DeferredLock

from scrapy_htmlq.feeds.destinations import AppendedFtpFiles, Destination, Stream, Uploads
from scrapy_htmlq.feeds.errors import FeedError, reason_of
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.items import codec_for, key_fields
from scrapy_htmlq.feeds.local import LocalFiles
from scrapy_htmlq.feeds.manifest import FeedFile, Spans
from scrapy_htmlq.feeds.recording import Recorder
from scrapy_htmlq.feeds.writer import FeedWriter
from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.ledger.store.journal import FeedLockLost, Journal

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

Work = Callable[[], Awaitable[None]]

_PAUSE = 0.25  # seconds in which items gather for one write
_LOCK_POLL = 0.1


class Output:
    """Writes all feeds: a moment after the journal has grown, and when the run ends."""

    def __init__(
        self,
        crawler: Crawler,
        extension: FeedExporter | None,
        journal: Journal,
        fail: Callable[[Exception], None],
    ) -> None:
        """Call it before `spider_opened`, with what `take_over` gave."""
        codec = codec_for(crawler)
        self._feeds: list[Feed] = []
        if extension:
            for template in extension.feeds:
                kinds = {feed.kind for feed in self._feeds}
                self._feeds.append(Feed(template, extension, journal, codec, kinds))
        self.recorder = Recorder(journal, codec, self._feeds, key_fields(crawler.settings))
        self._journal, self._fail = journal, fail
        self._writers: list[FeedWriter] = []
        self._is_behind = self._is_closing = self._has_failed = self._must_check = False
        self._following: Deferred[None] | None = None
        self._closing = DeferredLock()

    async def open(self, *, is_shared: bool, inherits: bool) -> None:
        """At `spider_opened`, which is when Scrapy fills in the names.

        With `inherits`, a release without a journal began the crawl, and wrote to its files.
        """
        names = {feed.name for feed in self._feeds}
        try:
            for feed in self._feeds:
                with _explained(feed):
                    destination = _destination_of(feed, inherits=inherits, is_shared=is_shared)
                self._writers.append(FeedWriter(destination, names))
            await self._locked(self._begin)
        except Exception as error:
            self._writers.clear()
            self._fail(error)

    def follow(self) -> None:
        """The journal has grown."""
        self._is_behind = True
        if self._following is None and not self._is_closing:
            self._following = deferred_from_coro(self._follow())

    async def catch_up(self) -> None:
        await self._locked(self._advance)

    async def close(self) -> None:
        """Write all that is left. One feed's failure does not keep the others from it."""
        await maybe_deferred_to_future(self._closing.acquire())
        try:
            if self._is_closing and not self._is_behind:
                return
            self._is_closing = True
            if self._writers:  # an upload may take long
                logger.info("Completing the feeds")
            if self._following:
                await maybe_deferred_to_future(self._following)
            self._is_behind = False
            await self._locked(self._finish)
        except Exception as error:
            self._fail(error)
        finally:
            self._closing.release()

    async def write_changes(self, before: Work, after: Work) -> None:
        """After `close`, and as one piece of work under the feed lock."""

        async def work() -> None:
            await before()
            await self._finish(of_changes=True)
            if not self._has_failed:
                await after()

        try:
            await self._locked(work)
        except Exception as error:
            self._fail(error)

    async def _follow(self) -> None:
        try:
            while self._is_behind:
                await sleep(_PAUSE)
                if self._is_closing:
                    break
                self._is_behind = False
                await self.catch_up()
        except Exception as error:
            self._fail(error)
        self._following = None

    async def _begin(self) -> None:
        for step in (FeedWriter.check, FeedWriter.begin):  # a refusal touches no file
            for writer in self._writers:
                with _explained(writer.feed):
                    await step(writer)

    async def _advance(self) -> None:
        extent = Spans(await self._journal.extent(with_orphans=False))
        await self._each(lambda writer: writer.advance(extent), of_changes=False)

    async def _finish(self, *, of_changes: bool = False) -> None:
        extent = Spans(await self._journal.extent(with_orphans=True))
        withdrawn = sorted(await self._journal.withdrawn())
        await self._each(lambda writer: writer.finish(extent, withdrawn), of_changes=of_changes)

    async def _each(
        self, step: Callable[[FeedWriter], Awaitable[None]], *, of_changes: bool | None = None
    ) -> None:
        for writer in [w for w in self._writers if of_changes in (None, w.feed.is_of_changes)]:
            try:
                with _explained(writer.feed):
                    await step(writer)
            except FeedError as error:
                self._writers.remove(writer)
                if self._has_failed:  # the crawl reports its first error alone
                    logger.error("%s", error)
                self._has_failed = True
                self._fail(error)

    async def _locked(self, work: Work) -> None:
        """Work as the one worker that writes feeds. If that ends unasked, look at all again."""
        while True:
            try:
                while (notes := await self._journal.lock_feeds()) is None:
                    await sleep(_LOCK_POLL)
                files = {key: note and FeedFile.from_json(note) for key, note in notes.items()}
                for writer in self._writers:
                    writer.learn(files)
                if self._must_check:
                    await self._each(FeedWriter.check)
                    self._must_check = False
                return await work()
            except FeedLockLost as lost:
                logger.info("%s, so the feeds are looked at again", lost)
                self._must_check = True
                for writer in self._writers:
                    writer.unlearn()
            finally:
                await self._journal.unlock_feeds()


def _destination_of(feed: Feed, *, inherits: bool, is_shared: bool) -> Destination:
    storage = feed.storage(feed.uri(1))
    if isinstance(storage, StdoutFeedStorage):
        return Stream(feed)
    if type(storage) is FileFeedStorage:
        path = Path(storage.path)
        if path.exists() and not (path.is_file() or path.is_dir()):
            return Stream(feed)
        return LocalFiles(feed, inherits=inherits, is_shared=is_shared)
    if isinstance(storage, FileFeedStorage):
        return Uploads(feed, is_on_disk=True)
    if isinstance(storage, FTPFeedStorage) and (inherits or not storage.overwrite):
        return AppendedFtpFiles(feed, inherits=inherits)
    return Uploads(feed)


@contextmanager
def _explained(feed: Feed) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # storages and exporters raise what they like
        if type(error) in (StateError, FeedLockLost):
            raise
        logger.debug("Writing the feed %s failed", feed.name, exc_info=True)
        raise FeedError(
            f"Cannot write the feed {feed.name}: {reason_of(error)}."
            " No item is lost: the next run writes it."
        ) from None


def feed_extension(crawler: Crawler) -> FeedExporter | None:
    """Scrapy's, if there are feeds. It switches itself off if it cannot use one of them."""
    extension = crawler.get_extension(FeedExporter)
    if extension is None:
        listed = crawler.settings.get_component_priority_dict_with_base("EXTENSIONS")
        is_wanted = any(
            load_object(path) is FeedExporter for path, order in listed.items() if order is not None
        )
        if is_wanted and crawler.settings.getdict("FEEDS"):
            raise FeedError("Scrapy cannot use one of the feeds, and has logged why above.")
    return extension


def take_over(crawler: Crawler) -> FeedExporter | None:
    """Scrapy's extension has read the settings. It is left to send `feed_exporter_closed`."""
    if (extension := feed_extension(crawler)) is None:
        return None
    for name in ("open_spider", "item_scraped"):
        if getattr(type(extension), name) is not getattr(FeedExporter, name):
            raise FeedError(
                f"{type(extension).__name__} overrides {name}, which is not called when feeds are"
                " written from a crawl's state. Use a pipeline, item_filter or uri_params instead."
            )
    crawler.signals.disconnect(extension.open_spider, signals.spider_opened)
    crawler.signals.disconnect(extension.item_scraped, signals.item_scraped)
    return extension
