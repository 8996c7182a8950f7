"""A folder that answers URLs as a static host would."""

from __future__ import annotations

import io
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from scrapy_htmlq.check.folder.redirects import FILE_NAME, REWRITE, Redirects
from scrapy_htmlq.check.publication import path_of
from scrapy_htmlq.dom import LimitError, resolve
from scrapy_htmlq.dom.parsing.budget import MAX_LENGTH
from scrapy_htmlq.web.urls import requestable

_PAGE_ENDINGS = (".html", ".htm", ".xhtml")
_INDEX_FILES = ("index.html", "index.htm")
_SAFE_IN_PATH = "/!$&()*+,;=:@"
_MOST_RULES = 20  # in a row, as many as browsers follow
_PATHS_TO_TRY, _DEEPEST_BASE = 500, 8


class Answer(NamedTuple):
    """The file at a URL, or where the URL redirects, or else why there is nothing."""

    file: str | None = None
    """Its path from the folder, with slashes."""
    location: str | None = None
    hint: str = ""
    status: int = 301
    """That of the redirect."""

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
        """For a URL that the folder `holds`. A redirect leads to a file, or out of the folder."""
        answer = self._by_files(url)
        return answer if answer.file or answer.location else self._by_rules(url) or answer

    def file_at(self, url: str) -> str | None:
        return self._by_files(url).file

    def path_built_for(self, paths: Sequence[str]) -> str | None:
        """The start, such as `/manual/`, without which most of these paths lead to files."""
        sample = paths[:: len(paths) // _PATHS_TO_TRY + 1]
        found: Counter[str] = Counter()
        for path in sample:
            for slash in islice(re.finditer("/", path), _DEEPEST_BASE):
                answer = self._by_files(self.base_url + path[slash.end() :])
                found[path[: slash.end()]] += bool(answer.file or answer.location)
        best = min(found, key=lambda start: (-found[start], len(start)), default="/")
        return best if found[best] * 2 >= max(len(sample), 1) else None

    def _by_rules(self, url: str) -> Answer | None:
        statuses: list[int] = []
        while len(statuses) < _MOST_RULES and (rule := self._redirects.first_for(path_of(url))):
            target = resolve(rule[0], url) or ""
            statuses.append(rule[1])
            if rule[1] >= HTTPStatus.BAD_REQUEST or not target:
                break
            status = next((status for status in statuses if status != REWRITE), None)
            if not self.holds(url := requestable(target)):
                return Answer(location=target, status=status or HTTPStatus.FOUND.value)
            answer = self._by_files(url)
            if answer.file or answer.location:
                location = answer.location or target
                return Answer(location=location, status=status) if status else answer
        return Answer(hint=f"its rule in {FILE_NAME} leads to none") if statuses else None

    @cached_property
    def _redirects(self) -> Redirects:
        is_there = self._listing("").get(FILE_NAME) is _Entry.FILE
        return Redirects(self.read(FILE_NAME).decode("utf-8-sig", "replace") if is_there else "")

    def _by_files(self, url: str) -> Answer:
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
            if self._by_files(location).file:
                return Answer(location=location)
        return self._missing(folder, last)

    def read(self, file: str) -> bytes:
        """Raises OSError, or LimitError for one that is too large."""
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
