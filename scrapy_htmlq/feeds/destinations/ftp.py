"""FTP feeds that are to be appended to."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from ftplib import FTP, FTP_TLS, error_perm
from ssl import create_default_context
from tempfile import TemporaryFile
from typing import IO, cast

from scrapy.extensions.feedexport import FeedSlot, FTPFeedStorage
from scrapy.utils.asyncio import run_in_thread
from scrapy.utils.defer import ensure_awaitable

from scrapy_htmlq.feeds.destinations.editing import Editor, has_arrived
from scrapy_htmlq.feeds.destinations.uploads import Uploads
from scrapy_htmlq.feeds.feed import Feed
from scrapy_htmlq.feeds.holdings import FeedFile


class AppendedFtpFiles(Uploads):
    """An append that a kill cuts short cannot be undone. So the file is downloaded, joined with
    the items, uploaded under another name and renamed."""

    def __init__(self, feed: Feed, *, inherits: bool) -> None:
        super().__init__(feed)
        self._editor = Editor(feed, inherits=inherits)

    async def _upload(self, file: FeedFile, slot: FeedSlot) -> None:
        storage = cast(FTPFeedStorage, slot.storage)
        draft = self.feed.storage(slot.uri, overwrite=True)
        folder, name = posixpath.split(storage.path)
        draft.path = posixpath.join(folder, f".{name}.part")
        with TemporaryFile() as old, draft.open(self.feed.spider) as new:
            await run_in_thread(_download, storage, old)
            if file.coming and has_arrived(file, old):
                file.held = replace(file.held, stretch=file.coming.stretch)
            await self._editor.compose(file, file.held.spans, slot, old, new)
            await ensure_awaitable(draft.store(new))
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
