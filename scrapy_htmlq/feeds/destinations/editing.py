"""Changing a file that may hold more than this crawl's items."""

from __future__ import annotations

from dataclasses import replace
from typing import IO

from scrapy.extensions.feedexport import FeedSlot

from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.holdings import FeedFile
from scrapy_htmlq.feeds.joining import join, joint, whole_lines
from scrapy_htmlq.feeds.spans import Spans
from scrapy_htmlq.feeds.stretch import Stretch
from scrapy_htmlq.feeds.syntax import Syntax


class Editor:
    """Makes a file's next version from the old one, whose foreign part it keeps."""

    def __init__(self, feed: Feed, *, inherits: bool) -> None:
        self._feed = feed
        self._inherits = inherits
        """A release without a journal began the crawl, so a file may hold its earlier items."""
        self._overwrites = bool(feed.options.get("overwrite")) and not inherits

    def kept(self, file: FeedFile, old: IO[bytes]) -> int:
        """How many of the old bytes stay before this crawl's."""
        stretch = file.held.stretch
        if stretch and stretch.is_alone_in(old):
            return stretch.start
        if self._overwrites:
            return 0
        if self._inherits and not stretch and self._feed.syntax is Syntax.LINES:
            return whole_lines(old)
        kept = joint(old, self._feed.syntax)
        remedy = "Move it away" if self._inherits else "Move it away, or overwrite it with -O"
        if kept != 0 and stretch and stretch.size:
            raise FeedError(f"it has changed since this crawl wrote it. {remedy}")
        if kept is None:
            raise FeedError(f"it is not empty, and would not parse with items added. {remedy}")
        return kept

    async def compose(
        self, file: FeedFile, spans: Spans, slot: FeedSlot, old: IO[bytes], new: IO[bytes]
    ) -> None:
        """Write the next version to `new`, and note that it is coming."""
        kept = self.kept(file, old)
        with self._feed.spooling(slot, file.uri):
            content, exported = await self._feed.export(slot, spans)
            join(old, kept, exported, self._feed.syntax, new)
        file.coming, file.is_adding = replace(content, stretch=Stretch.of(new, kept)), False
        await self._feed.note(file)


def has_arrived(file: FeedFile, found: IO[bytes]) -> bool:
    """Whether what was coming is in the file."""
    return bool(file.coming and file.coming.stretch and file.coming.stretch.is_in(found))
