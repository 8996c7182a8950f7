"""What every kind of destination does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum, auto
from pathlib import PurePath
from urllib.parse import urlsplit

from scrapy.extensions.feedexport import FeedSlot

from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.holdings import Content, FeedFile
from scrapy_htmlq.web.urls import without_password


class Condition(Enum):
    """What has become of a file."""

    INTACT = auto()
    DAMAGED = auto()
    """It is missing, or is no longer what was written."""
    OUT_OF_REACH = auto()
    """It cannot be seen from here, and is taken to hold its items."""


class Destination(ABC):
    """Where a feed's files go. Each write leaves notes from which a kill can be made good."""

    grows = False
    """Whether items can be added to a file as they come."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed

    def address(self, batch: int) -> str:
        """What the notes call this run's file for a batch."""
        return without_password(self.feed.uri(batch))

    def may_change(self, file: FeedFile) -> bool:
        """Whether a name is like this run's. The state must not have just any file written to."""
        return _likeness(file.uri) == _likeness(self.address(file.batch))

    def inspect(self, file: FeedFile) -> Condition:
        """Look at a file, and settle a write that a kill left open."""
        return Condition.INTACT

    def can_replace(self, file: FeedFile) -> bool:
        """Whether items can be taken out of the file."""
        return self.may_change(file)

    def check(self, file: FeedFile, *, is_new: bool) -> None:  # noqa: B027
        """Raise now, before any page is requested, if writing the file is bound to fail."""

    def slot(self, file: FeedFile) -> FeedSlot:
        uri = self.feed.uri(file.batch) if file.uri == self.address(file.batch) else file.uri
        return self.feed.slot(uri, file.batch, self.feed.storage(uri))

    @abstractmethod
    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        """Make the file hold `more` as well."""

    async def close(self) -> None:  # noqa: B027
        pass


def _likeness(uri: str) -> tuple[str, object]:
    path = PurePath(uri)
    return urlsplit(uri).scheme, path.suffix if path.suffix[1:].isalnum() else path.parent
