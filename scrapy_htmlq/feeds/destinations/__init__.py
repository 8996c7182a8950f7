"""The places that feeds go to, by what can be done to a file there."""

from __future__ import annotations

from pathlib import Path

from scrapy.extensions.feedexport import FileFeedStorage, FTPFeedStorage, StdoutFeedStorage

from scrapy_htmlq.feeds.destinations.base import Destination
from scrapy_htmlq.feeds.destinations.ftp import AppendedFtpFiles
from scrapy_htmlq.feeds.destinations.local import LocalFiles
from scrapy_htmlq.feeds.destinations.stream import Stream
from scrapy_htmlq.feeds.destinations.uploads import OwnFileStorage, Uploads
from scrapy_htmlq.feeds.feed import Feed


def destination_of(feed: Feed, *, inherits: bool, is_shared: bool) -> Destination:
    storage = feed.storage(feed.uri(1))
    if isinstance(storage, StdoutFeedStorage):
        return Stream(feed)
    if type(storage) is FileFeedStorage:
        path = Path(storage.path)
        if path.exists() and not (path.is_file() or path.is_dir()):
            return Stream(feed)
        return LocalFiles(feed, inherits=inherits, is_shared=is_shared)
    if isinstance(storage, FileFeedStorage):
        return OwnFileStorage(feed)
    if isinstance(storage, FTPFeedStorage) and (inherits or not storage.overwrite):
        return AppendedFtpFiles(feed, inherits=inherits)
    return Uploads(feed)
