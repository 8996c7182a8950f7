"""A folder that answers URLs as a static host would."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.dom.parsing.budget import MAX_LENGTH

_PAGE_ENDINGS = (".html", ".htm", ".xhtml")
_INDEX_FILES = ("index.html", "index.htm")
_SAFE_IN_PATH = "/!$&()*+,;=:@"


class Answer(NamedTuple):
    """The file at a URL, or where the URL redirects, or else why there is nothing."""

    file: str | None = None
    """Its path from the folder, with slashes."""
    location: str | None = None
    hint: str = ""

    @property
    def message(self) -> str:
        return f"No such file{self.hint and ': '}{self.hint}"


class _Entry(Enum):
    """What a name in a folder stands for."""

    FILE = auto()
    FOLDER = auto()
    LINKED_FOLDER = auto()
    LINK_OUT = auto()


class StaticHost:
    """Names are looked up in listings, so letter case counts on every file system."""

    def __init__(self, folder: Path, base_url: str, *, clean_urls: bool = False) -> None:
        self.folder, self.base_url = folder, base_url
        self.unreadable: dict[str, OSError] = {}
        """The folders that could not be listed, by URL."""
        self._real = folder.resolve()
        self._clean_urls = clean_urls
        self._listings: dict[str, dict[str, _Entry]] = {}

    def holds(self, url: str) -> bool:
        return url.startswith(self.base_url)

    def pages(self) -> Iterator[tuple[str, str]]:
        """The URL and the file of each HTML page, in a fixed order."""
        folders = [""]
        for folder in folders:
            listing = self._listing(folder)
            index = _index_of(listing)
            for name, entry in sorted(listing.items()):
                if entry is _Entry.FOLDER:
                    folders.append(f"{folder}{name}/")
                elif entry is _Entry.FILE and is_page(name):
                    yield self._url_of(folder if name == index else folder + name), folder + name

    def answer(self, url: str) -> Answer:
        """For a URL that the folder `holds`."""
        path, mark, query = url[len(self.base_url) :].partition("?")
        *parents, last = (os.fsdecode(unquote_to_bytes(part)) for part in path.split("/"))
        folder = ""
        for name in filter(None, parents):
            entry = self._listing(folder).get(name)
            if entry not in (_Entry.FOLDER, _Entry.LINKED_FOLDER):
                return self._missing(folder, name)
            folder = f"{folder}{name}/"
            if entry is _Entry.LINKED_FOLDER:
                inner = (self._real / folder).resolve().relative_to(self._real)
                folder = "".join(f"{part}/" for part in inner.parts)
        listing = self._listing(folder)
        if not last:
            index = _index_of(listing)
            return Answer(folder + index) if index else Answer(hint="the folder has no index.html")
        entry = listing.get(last)
        if entry is _Entry.FILE:
            return Answer(folder + last)
        if self._clean_urls and listing.get(f"{last}.html") is _Entry.FILE:
            return Answer(f"{folder}{last}.html")
        if entry in (_Entry.FOLDER, _Entry.LINKED_FOLDER):
            location = f"{self.base_url}{path}/{mark}{query}"
            if self.answer(location).file:
                return Answer(location=location)
        return self._missing(folder, last)

    def read(self, file: str) -> bytes:
        """A page or a stylesheet. Raises OSError, or LimitError for one that is too large."""
        with io.FileIO(f"{self._real}/{file}") as opened:
            if (size := os.fstat(opened.fileno()).st_size) > MAX_LENGTH:
                raise LimitError(f"the file has {size:,} bytes; the limit is {MAX_LENGTH:,}")
            return opened.readall()

    def _url_of(self, path: str) -> str:
        return self.base_url + quote(os.fsencode(path), _SAFE_IN_PATH)

    def _missing(self, folder: str, name: str) -> Answer:
        listing = self._listing(folder)
        if listing.get(name) is _Entry.LINK_OUT:
            return Answer(hint=f"{name} is a symbolic link to nothing in the folder")
        if f"{name}.html" in listing and not self._clean_urls:
            return Answer(hint=f"with --clean-urls it would be {name}.html")
        if name in listing:
            is_file = listing[name] is _Entry.FILE
            return Answer(
                hint=f"{name} is no folder" if is_file else "the folder has no index.html"
            )
        folded = name.casefold()
        alike = sorted(other for other in listing if other.casefold() == folded)
        return Answer(hint=f"the letter case differs from {alike[0]}" if alike else "")

    def _listing(self, folder: str) -> dict[str, _Entry]:
        if folder not in self._listings:
            listing = self._listings.setdefault(folder, {})
            try:
                with os.scandir(self._real / folder) as entries:
                    listing.update((e.name, kind) for e in entries if (kind := self._kind_of(e)))
            except OSError as error:
                self.unreadable[self._url_of(folder)] = error
        return self._listings[folder]

    def _kind_of(self, entry: os.DirEntry[str]) -> _Entry | None:
        """None for a pipe or a device, which no host serves."""
        if not entry.is_symlink():
            return _Entry.FILE if entry.is_file() else _Entry.FOLDER if entry.is_dir() else None
        real = Path(os.path.realpath(entry))  # unlike Path.resolve, it takes a loop of links
        if not real.is_relative_to(self._real) or not real.exists():
            return _Entry.LINK_OUT
        return _Entry.FILE if real.is_file() else _Entry.LINKED_FOLDER if real.is_dir() else None


def is_page(file: str) -> bool:
    return file.lower().endswith(_PAGE_ENDINGS)


def is_xhtml(file: str) -> bool:
    return file.lower().endswith(".xhtml")


def _index_of(listing: dict[str, _Entry]) -> str | None:
    return next((name for name in _INDEX_FILES if listing.get(name) is _Entry.FILE), None)
