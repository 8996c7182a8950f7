"""The notes on which file holds which items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any, Self

from scrapy_htmlq.feeds.spans import Spans
from scrapy_htmlq.feeds.stretch import Stretch


@dataclass(frozen=True, slots=True)
class Content:
    """A feed's view of a part of the journal."""

    spans: Spans = field(default_factory=Spans)
    items: int = 0
    """How many of the positions had an item for the feed."""
    blanks: int = 0
    """How many were blank. If there are more now, the file has items that were withdrawn."""
    stretch: Stretch | None = None
    """Where it stands in its file, if that can be read."""

    def __add__(self, more: Content) -> Content:
        stretch = self.stretch or more.stretch
        if self.stretch and more.stretch:
            stretch = self.stretch + more.stretch
        return Content(
            self.spans | more.spans, self.items + more.items, self.blanks + more.blanks, stretch
        )

    def to_json(self) -> list[Any]:
        runs = [(run.start, run.stop) for run in self.spans]
        return [runs, self.items, self.blanks, self.stretch and self.stretch.to_json()]

    @classmethod
    def from_json(cls, note: list[Any]) -> Self:
        runs, items, blanks, stretch = note
        spans = Spans(range(*run) for run in runs)
        return cls(spans, items, blanks, stretch and Stretch.from_json(stretch))


@dataclass(slots=True, eq=False)
class FeedFile:
    """A file that some run of the crawl wrote, or began to.

    Each write is noted before it is made, so that the next run can find out how far it got.
    """

    feed: str
    """The name of its feed."""
    kind: str
    batch: int
    uri: str
    """Without a password. A local file's is its absolute path."""
    held: Content = field(default_factory=Content)
    coming: Content | None = None
    """What is being added to `held`, or is to take its place."""
    is_adding: bool = False
    is_stale: bool = False
    """The file has to be written again before it holds `held`."""
    key: str = field(default_factory=lambda: token_hex(8))

    def confirm(self) -> None:
        """What was coming is in the file."""
        assert self.coming
        self.held = self.held + self.coming if self.is_adding else self.coming
        self.coming, self.is_stale = None, False

    def to_json(self) -> dict[str, Any]:
        note = {name: getattr(self, name) for name in self.__slots__}
        return note | {"held": self.held.to_json(), "coming": self.coming and self.coming.to_json()}

    @classmethod
    def from_json(cls, note: dict[str, Any]) -> Self:
        coming = note["coming"] and Content.from_json(note["coming"])
        values: dict[str, Any] = note | {"held": Content.from_json(note["held"]), "coming": coming}
        return cls(**values)


class Holdings:
    """The files of one feed. There may be one for each item, so no write looks at them all."""

    def __init__(self, batch_size: float) -> None:
        self._batch_size = batch_size
        self._all: dict[str, FeedFile] = {}
        self._unfinished: dict[str, FeedFile] = {}
        self._spans: Spans | None = None

    def __iter__(self) -> Iterator[FeedFile]:
        return iter(list(self._all.values()))

    @property
    def spans(self) -> Spans:
        """The positions that some file holds."""
        if self._spans is None:
            self._spans = Spans(run for file in self for run in file.held.spans)
        return self._spans

    def unfinished(self) -> list[FeedFile]:
        """Those that have room, or a write that was not confirmed; the latest batch first."""
        return sorted(self._unfinished.values(), key=lambda file: -file.batch)

    def keep(self, file: FeedFile) -> None:
        self._all[file.key] = self._unfinished[file.key] = file
        if file.held.items >= self._batch_size and not file.coming:
            del self._unfinished[file.key]
        if self._spans is not None:
            self._spans |= file.held.spans

    def drop(self, key: str) -> None:
        if self._all.pop(key, None):
            self._unfinished.pop(key, None)
            self._spans = None
