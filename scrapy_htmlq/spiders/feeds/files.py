"""Local feed files that a crawl can be resumed into."""

from __future__ import annotations

import io
import logging
import mmap
import os
import sys
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from scrapy.extensions.feedexport import FeedExporter, FileFeedStorage

from scrapy_htmlq.spiders.queue.store import StateError

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from scrapy_htmlq.spiders.queue.frontier import Frontier

logger = logging.getLogger(__name__)

_JSON_LINES = ("jsonlines", "jsonl", "jl")
_WHOLE = ("json", "xml")  # one document a file


class FeedFiles:
    """The local files that a crawl with durable state writes its items to."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        frontier.before_commit = self.flush
        self.resumed: list[dict[str, Any]] = []
        """The options of the feeds that an earlier run of this crawl wrote to."""
        self._files: list[_WatchedFile] = []

    async def adopt(self, crawler: Crawler) -> None:
        """Learn which feeds are resumed. Runs before the feed exporter opens any."""
        frontier = self._frontier
        exporter = crawler.get_extension(FeedExporter) if frontier.store.durable else None
        for template, options in exporter.feeds.items() if exporter else ():
            is_local = "://" not in template or template.startswith("file:")
            if not is_local or template.startswith("stdout:") or not _is_lines(options):
                logger.warning(
                    "The %s feed may lose items if this crawl is killed:"
                    " only a local, uncompressed JSON Lines file is safe from that",
                    options["format"],
                )
            if not is_local or frontier.shared:
                continue
            path = Path(FileFeedStorage(template).path).absolute()
            # By name alone, so that the project can move with its state and its feed.
            if await frontier.store.note(f"feed {path.name}"):
                self.resumed.append(options)
                continue
            if options.get("overwrite") and path.is_file():
                path.write_bytes(b"")  # Scrapy waits for the first item, which may be next run's
            elif _is_lines(options) and path.is_file():
                _end_last_line(path)  # or a resumed run would take it for half of one
            frontier.write().notes[f"feed {path.name}"] = True

    def open(self, path: Path, mode: str) -> IO[bytes]:
        self._files.append(file := _WatchedFile(io.FileIO(path, mode)))
        return file

    def open_own(self, wanted: Path, options: dict[str, Any], began: float) -> IO[bytes]:
        """One worker's file: the first of `wanted` and its numbered names that no other writes to.

        Only what is older than the crawl is overwritten.
        """
        for path in chain([wanted], _numbered(wanted)):
            file = io.FileIO(path, "ab")
            if not path.is_file() or (_lock(file) and _make_ready(path, options, began)):
                break
            file.close()
        if path != wanted:
            logger.warning("%s is taken by another run of this crawl; writing to %s", wanted, path)
        self._files.append(watched := _WatchedFile(file))
        return watched

    def flush(self) -> None:
        """Hand every item so far to the operating system, or raise StateError."""
        for file in self._files:
            try:
                if file.error:
                    raise file.error
                if not file.closed:
                    file.flush()
            except OSError as error:
                raise StateError(
                    f"Cannot write the feed {file.name}: {error.strerror}."
                    " Free some space and run the same command again."
                ) from None
        self._files = [file for file in self._files if not file.closed]


class _WatchedFile(io.BufferedWriter):
    """Remembers a failed write, which Scrapy logs and then goes on from."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        if self.error:  # more would continue half a line
            raise self.error
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            raise

    def close(self) -> None:
        try:
            super().close()
        except OSError as error:
            self.error = error
            raise


def _is_lines(options: dict[str, Any]) -> bool:
    return options["format"] in _JSON_LINES and not options.get("postprocessing")


def _numbered(path: Path) -> Iterator[Path]:
    return (path.with_stem(f"{path.stem}.{number}") for number in count(2))


def _lock(file: io.FileIO) -> bool:
    """Whether the file is now this process's, until it closes it or dies."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _make_ready(path: Path, options: dict[str, Any], began: float) -> bool:
    """Prepare a file for more items. False if it holds some of this crawl's and can take none."""
    status = path.stat()
    if not status.st_size:
        return True
    if status.st_mtime >= began:
        if _is_lines(options):
            _drop_half_line(path)
        return _is_lines(options) or not (options.get("overwrite") or options["format"] in _WHOLE)
    if options.get("overwrite"):
        os.truncate(path, 0)
    elif _is_lines(options):
        _end_last_line(path)
    return True


def _drop_half_line(path: Path) -> None:
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            end = content.rfind(b"\n") + 1
        file.truncate(end)


def _end_last_line(path: Path) -> None:
    with path.open("r+b") as file:
        file.seek(max(0, path.stat().st_size - 1))
        if file.read() not in (b"", b"\n"):
            file.write(b"\n")
