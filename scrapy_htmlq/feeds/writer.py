"""Decides which items go into which file of a feed."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from scrapy.extensions.feedexport import FeedSlot

from scrapy_htmlq.feeds.destinations import Condition, Destination
from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.manifest import Content, FeedFile, FeedManifest, Spans
from scrapy_htmlq.ledger.store.journal import FeedLockLost

logger = logging.getLogger(__name__)


class FeedWriter:
    """Brings one feed up to the journal: it writes the items that none of its files holds.

    Its files are those written under its name, and those of its kind whose name is not in use.
    """

    def __init__(self, destination: Destination, names_in_use: Collection[str]) -> None:
        self.feed = destination.feed
        self._destination, self._names_in_use = destination, names_in_use
        self._size = self.feed.batch_size or math.inf
        self._unannounced: dict[str, FeedSlot] = {}
        self.unlearn()

    def unlearn(self) -> None:
        """Know nothing of the files, until `learn` tells of them all."""
        self._files = FeedManifest(self._size)
        self._given_up: set[str] = set()
        self._last_batch = 0
        self._gathered = Content()
        """The items that wait for their batch to fill."""

    def learn(self, files: Mapping[str, FeedFile | None]) -> None:
        """Take note of what earlier runs and other workers have written."""
        for key, file in files.items():
            if file is None:
                self._files.drop(key)
                self._given_up.add(key)
            elif self._is_ours(file):
                self._keep(file)

    async def check(self) -> None:
        """Find out what has become of the files of earlier runs, and fail now rather than later."""
        for file in self._destination.own_notes(self._files):
            await self._roll_back(file)
        for file in self._files:
            await self._review(file)
        file = await self._open_file()
        self._destination.check(file, is_new=file not in self._files)

    async def begin(self) -> None:
        """A file that grows is there from the start, for its readers."""
        if self._destination.grows:
            await self._store_empty()

    async def advance(self, extent: Spans, *, is_last: bool = False) -> None:
        """Write what can be written: lines, full batches, and at the end of the run all."""
        takes_any = is_last or self._destination.grows
        if not (takes_any or self.feed.batch_size):
            return
        await self._review_open_writes()
        while extent - self._files.spans:
            file = await self._open_file()
            room = self._size - file.held.items
            more = await self._gather(extent - self._files.spans, room)
            if not more.items or not (takes_any or more.items >= room):
                return
            await self._write(file, more)

    async def finish(self, extent: Spans, withdrawn: Sequence[int]) -> None:
        """Leave every file whole, and without the items that were withdrawn."""
        await self._review_open_writes()
        for file in self._files:
            count = file.held.spans.count(withdrawn) - file.held.blanks
            self._withdraw(file, count, "a later visit to their page has replaced")
            if not self._needs_rewriting(file):
                continue
            if not self._destination.may_change(file):
                await self._forget(file, "is not whole")
            elif not self._has_our_name(file):
                try:
                    await self._write(file, Content())
                except FeedLockLost:
                    raise
                except Exception as error:  # which may be why its name was given up
                    await self._forget(file, f"cannot be written again ({error})")
        await self.advance(extent, is_last=True)
        for file in filter(self._needs_rewriting, self._files):
            await self._write(file, Content())
        await self._store_empty()
        await self._destination.close()
        for file in self._files.unfinished():
            if self._taken_over(file):
                logger.warning(
                    "A worker died while it wrote %s, which cannot be seen from here. That file may"
                    " end in half an item, or in items that another file has too. To mend it, run"
                    " that worker's command again on its machine.",
                    file.uri,
                )
        for key in list(self._unannounced):
            await self.feed.announce(self._unannounced.pop(key), is_stored=True)

    async def _roll_back(self, file: FeedFile) -> None:
        """If the state has forgotten a write, its items will come again, so the file loses them."""
        noted = self._files.get(file.key)
        is_ahead = file.version > (noted.version if noted else 0) and file.key not in self._given_up
        if not (is_ahead and self._is_ours(file) and self._is_in_reach(file)):
            return
        if not self._destination.can_replace(file):
            raise FeedError(
                "the crawl's state has gone back in time, and the items that it has lost cannot"
                f" be taken out of {file.uri}, which something else has changed. Move it away,"
                " and add a feed of another format, which gets all items"
            )
        logger.warning("The crawl's state is older than %s, which is taken back to it", file.uri)
        file.held = replace(noted.held if noted else Content(), byte_range=file.held.byte_range)
        file.is_stale = True
        self._keep(file)
        await self.feed.note(file)

    async def _store_empty(self) -> None:
        # Another worker's file is no reason to leave an earlier round's under our name.
        is_outdated = self._destination.has_file_to_overwrite()
        own = filter(self._is_current if is_outdated else self._has_our_name, self._files)
        if self.feed.options["store_empty"] and not any(map(self._is_in_reach, own)):
            await self._write(await self._open_file(), Content())

    def _withdraw(self, file: FeedFile, count: int, why: str) -> None:
        if count and self._destination.can_replace(file):
            file.is_stale = True
        elif count:
            logger.warning("%s still holds %d items that %s", file.uri, count, why)

    def _keep(self, file: FeedFile) -> None:
        self._files.keep(file)
        if self.feed.batch_size and self._has_our_name(file):
            self._last_batch = max(self._last_batch, file.batch)

    def _is_ours(self, file: FeedFile) -> bool:
        is_renamed = file.kind == self.feed.kind and file.feed not in self._names_in_use
        return file.feed == self.feed.name or is_renamed

    def _has_our_name(self, file: FeedFile) -> bool:
        return file.feed == self.feed.name or self._is_current(file)

    def _is_current(self, file: FeedFile) -> bool:
        """Whether this run calls the file's batch the same, with `%(time)s` filled in."""
        return file.uri == self._destination.address(file.batch)

    def _is_in_reach(self, file: FeedFile) -> bool:
        return self._destination.inspect(file) is not Condition.OUT_OF_REACH

    def _needs_rewriting(self, file: FeedFile) -> bool:
        return file.is_stale and self._is_in_reach(file)

    def _taken_over(self, file: FeedFile) -> Spans:
        """The part of an unconfirmed write that a worker has since written to another file."""
        return (file.coming.spans - file.held.spans) & self._files.spans if file.coming else Spans()

    async def _review_open_writes(self) -> None:
        """Another worker may have died over one."""
        for file in self._files.unfinished():
            if file.coming:
                await self._review(file)

    async def _review(self, file: FeedFile) -> bool:
        """Whether the file can be written to."""
        before, taken_over = file.to_json(), self._taken_over(file)
        condition = self._destination.inspect(file)
        if twice := taken_over & file.held.spans:
            self._withdraw(file, len(twice), "another file has too")
            file.held = replace(file.held, spans=file.held.spans - twice)
        if condition is Condition.DAMAGED:
            if not (file.held.items and self._is_current(file)):
                await self._forget(file, "is missing or has changed")
                return False
            file.is_stale = True
        if file.to_json() != before:
            self._keep(file)
            await self.feed.note(file)
        return condition is not Condition.OUT_OF_REACH

    async def _forget(self, file: FeedFile, reason: str) -> None:
        if file.held.items:
            message = "%s %s, so its %d items are written to %s"
            logger.warning(message, file.uri, reason, file.held.items, self.feed.name)
        self._files.drop(file.key)
        await self.feed.journal.note_file(file.key, None)
        if file.batch == self._last_batch and not file.held.items:
            own = filter(self._has_our_name, self._files)
            self._last_batch = max((other.batch for other in own), default=0)

    async def _open_file(self) -> FeedFile:
        """The file that the next item belongs in."""
        for file in self._files.unfinished():
            if file.held.items < self._size and self._is_current(file) and await self._review(file):
                return file
        batch = self._last_batch + 1
        return FeedFile(self.feed.name, self.feed.kind, batch, self._destination.address(batch))

    async def _gather(self, due: Spans, room: float) -> Content:
        known = self._gathered
        if known.spans - due or known.items > room:
            known = Content()
        if known.items < room:
            known += await self.feed.select(due - known.spans, room - known.items)
        self._gathered = known
        return known

    async def _write(self, file: FeedFile, more: Content) -> None:
        slot = self._destination.slot(file)
        try:
            await self._destination.write(file, more, slot)
        except FeedLockLost:
            raise
        except Exception:
            await self.feed.journal.check_feed_lock()  # another worker may have stopped this write
            await self.feed.announce(slot, is_stored=False)
            raise
        finally:
            self._keep(file)
        slot.itemcount = file.held.items
        self._unannounced[file.key] = slot
        if not self._destination.grows or file.held.items >= self._size:
            await self.feed.announce(self._unannounced.pop(file.key), is_stored=True)
