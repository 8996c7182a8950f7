"""The places that feeds go to, by what can be done to a file there. Local files are in `local`."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto
from ftplib import FTP, FTP_TLS, error_perm
from pathlib import Path, PurePath
from shutil import copyfileobj
from ssl import create_default_context
from tempfile import TemporaryFile
from typing import IO, Any, cast
from urllib.parse import urlsplit

from scrapy.extensions.feedexport import FeedSlot, FileFeedStorage, FTPFeedStorage
from scrapy.utils.asyncio import run_in_thread
from scrapy.utils.defer import ensure_awaitable

from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.joining import Syntax
from scrapy_htmlq.feeds.manifest import ByteRange, Content, FeedFile, Spans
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

    def __init__(self, feed: Feed, *, inherits: bool = False) -> None:
        self.feed = feed
        self._inherits = inherits
        """A release without a journal began the crawl, so a file may hold its earlier items."""

    def address(self, batch: int) -> str:
        """What the notes call this run's file for a batch."""
        return without_password(self.feed.uri(batch))

    def may_change(self, file: FeedFile) -> bool:
        """Whether a name is like this run's. The state must not have just any file written to."""
        return _likeness(file.uri) == _likeness(self.address(file.batch))

    def has_file_to_overwrite(self) -> bool:
        """Whether a worker's feed is one file, which is there already and is not added to."""
        return False

    def inspect(self, file: FeedFile) -> Condition:
        """Look at a file, and settle a write that a kill left open."""
        return Condition.INTACT

    def can_replace(self, file: FeedFile) -> bool:
        """Whether items can be taken out of the file."""
        return self.may_change(file)

    def check(self, file: FeedFile, *, is_new: bool) -> None:  # noqa: B027
        """Raise now, before any page is requested, if writing the file is bound to fail."""

    def own_notes(self, known: Iterable[FeedFile]) -> Iterator[FeedFile]:
        """The notes that are kept beside the files, in case that the state goes back in time."""
        return iter(())

    def slot(self, file: FeedFile) -> FeedSlot:
        uri = self.feed.uri(file.batch) if file.uri == self.address(file.batch) else file.uri
        return self.feed.slot(uri, file.batch, self.feed.storage(uri))

    @abstractmethod
    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        """Make the file hold `more` as well."""

    async def close(self) -> None:  # noqa: B027
        pass

    async def _note_coming(self, file: FeedFile) -> None:
        await self.feed.note(file)

    def _kept(self, file: FeedFile, old: IO[bytes]) -> int:
        """How many of the old bytes stay before this crawl's."""
        byte_range = file.held.byte_range
        if byte_range and byte_range.is_alone_in(old):
            return byte_range.start
        if self.feed.options.get("overwrite") and not self._inherits:
            return 0
        if self._inherits and not byte_range and self.feed.syntax is Syntax.LINES:
            return self.feed.joiner.whole_lines(old)
        kept = self.feed.joiner.joint(old)
        remedy = "Move it away" if self._inherits else "Move it away, or overwrite it with -O"
        if kept != 0 and byte_range and byte_range.size:
            raise FeedError(f"it has changed since this crawl wrote it. {remedy}")
        if kept is None:
            raise FeedError(f"it is not empty, and would not parse with items added. {remedy}")
        return kept

    async def _compose(
        self, file: FeedFile, spans: Spans, slot: FeedSlot, old: IO[bytes], new: IO[bytes]
    ) -> None:
        """Write a file's next version to `new`, with the old one's foreign part, and note it."""
        kept = self._kept(file, old)
        with self.feed.spooling(slot, file.uri):
            content, exported = await self.feed.export(slot, spans)
            self.feed.joiner.join(old, kept, exported, new)
        file.coming, file.is_adding = replace(content, byte_range=ByteRange.of(new, kept)), False
        await self._note_coming(file)


class Stream(Destination):
    """What was written cannot be read or taken back, so it is noted afterwards."""

    def __init__(self, feed: Feed) -> None:
        super().__init__(feed)
        self.grows = feed.syntax is Syntax.LINES
        self._opened: dict[str, tuple[Any, IO[bytes]]] = {}
        self._written: dict[str, Content] = {}

    def inspect(self, file: FeedFile) -> Condition:
        file.held = self._written.get(file.key, file.held)  # the last note may have been refused
        return Condition.INTACT if file.key in self._opened else Condition.OUT_OF_REACH

    def can_replace(self, file: FeedFile) -> bool:
        return False

    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        if file.key not in self._opened:
            self._opened[file.key] = slot.storage, slot.storage.open(self.feed.spider)
        out = self._opened[file.key][1]
        with self.feed.spooling(slot, file.uri):
            more, exported = await self.feed.export(slot, more.spans)
            await self.feed.note(file)  # which fails if another worker has taken these items over
            exported.seek(0)
            copyfileobj(exported, out)
        out.flush()
        file.held = self._written[file.key] = file.held + more
        await self.feed.note(file)

    async def close(self) -> None:
        for storage, out in self._opened.values():
            await ensure_awaitable(storage.store(out))


class Uploads(Destination):
    """Storage that can only replace a file: FTP, S3, GCS and a project's own.

    A file counts as stale from before its upload begins until that has succeeded.
    """

    def __init__(self, feed: Feed, *, inherits: bool = False, is_on_disk: bool = False) -> None:
        """On disk is a subclass of FileFeedStorage, which may do anything to the bytes."""
        super().__init__(feed, inherits=inherits)
        self._options = {"overwrite": True} if is_on_disk else {}
        self._unconfirmed: str | None = None

    def inspect(self, file: FeedFile) -> Condition:
        if file.key == self._unconfirmed:  # it may have ended after another worker's later one
            file.is_stale, self._unconfirmed = True, None
        return Condition.INTACT

    def check(self, file: FeedFile, *, is_new: bool) -> None:
        if not (self._options and is_new) or self.feed.options.get("overwrite"):
            return
        storage = cast(FileFeedStorage, self.slot(file).storage)
        if (path := Path(storage.path)).is_file() and path.stat().st_size:
            raise FeedError(
                f"it is not empty, and {type(storage).__name__} can only write it anew."
                " Move it away, or overwrite it with -O"
            )

    def slot(self, file: FeedFile) -> FeedSlot:
        uri = self._uri(file)
        return self.feed.slot(uri, file.batch, self.feed.storage(uri, **self._options))

    async def write(self, file: FeedFile, more: Content, slot: FeedSlot) -> None:
        file.held += more
        file.is_stale = True
        await self.feed.note(file)
        self._unconfirmed = file.key
        await self._upload(file, slot)
        file.confirm()
        await self.feed.note(file)
        self._unconfirmed = None

    async def _upload(self, file: FeedFile, slot: FeedSlot) -> None:
        file.coming, exported = await self.feed.export(slot, file.held.spans)
        await ensure_awaitable(slot.storage.store(exported))

    def _uri(self, file: FeedFile) -> str:
        """With today's password, if it is for that host."""
        scheme, _, rest = file.uri.partition("://")
        user, at, host = urlsplit(self.feed.uri(file.batch)).netloc.rpartition("@")
        is_same_host = at and urlsplit(file.uri).netloc == host
        return f"{scheme}://{user}@{rest}" if is_same_host else file.uri


class AppendedFtpFiles(Uploads):
    """An append that a kill cuts short cannot be undone. So the file is downloaded, joined with
    the items, uploaded under another name and renamed."""

    async def _upload(self, file: FeedFile, slot: FeedSlot) -> None:
        storage = cast(FTPFeedStorage, slot.storage)
        draft = self.feed.storage(slot.uri, overwrite=True)
        folder, name = posixpath.split(storage.path)
        draft.path = posixpath.join(folder, f".{name}.part")
        with TemporaryFile() as old, draft.open(self.feed.spider) as new:
            await run_in_thread(_download, storage, old)
            if file.coming and file.has_arrived_in(old):
                file.held = replace(file.held, byte_range=file.coming.byte_range)
            await self._compose(file, file.held.spans, slot, old, new)
            await ensure_awaitable(draft.store(new))
        await self.feed.journal.check_feed_lock()
        await run_in_thread(_rename, storage, draft.path)


def _download(storage: FTPFeedStorage, out: IO[bytes]) -> None:
    with _connection(storage) as ftp:
        try:
            ftp.retrbinary(f"RETR {storage.path}", out.write)
        except error_perm:  # the same for a file that is missing and one that may not be read
            if _exists(ftp, storage.path):
                raise


def _exists(ftp: FTP, path: str) -> bool:
    folder, name = posixpath.split(path)
    try:
        ftp.cwd(folder)
    except error_perm:
        return False
    try:
        return name in ftp.nlst()
    except error_perm as error:
        if "no files" in str(error).lower():  # how some servers list an empty folder
            return False
        raise


def _rename(storage: FTPFeedStorage, draft: str) -> None:
    with _connection(storage) as ftp:
        ftp.rename(draft, storage.path)


@contextmanager
def _connection(storage: FTPFeedStorage) -> Iterator[FTP]:
    with FTP_TLS(context=create_default_context()) if storage.tls else FTP() as ftp:
        ftp.connect(storage.host, storage.port)
        ftp.login(storage.username, storage.password)
        if isinstance(ftp, FTP_TLS):
            ftp.prot_p()
        ftp.set_pasv(not storage.use_active_mode)
        yield ftp


def _likeness(uri: str) -> tuple[str, object]:
    path = PurePath(uri)
    return urlsplit(uri).scheme, path.suffix if path.suffix[1:].isalnum() else path.parent
