"""What a store does for feeds: it keeps every item, and notes on which file holds which."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

BLANK = ""
"""What stands at the position of an item that was withdrawn."""

_ITEMS_AT_ONCE = 200


class FeedLockLost(Exception):
    """What this worker knows of the feeds may be out of date. The next lock gives all notes."""


@dataclass(slots=True)
class Addition:
    """What one visit changes in the journal. It is committed with the visit's outcome.

    If another worker was first, the items are left blank and nothing else changes. That is so if it
    has finished the job, or, without a stored job, if it has changed `earlier`.
    """

    key: str
    job_id: int | str | None
    """Of the visit's job, if that is stored."""
    earlier: list[int]
    """The key's provisional positions before this."""
    first: int
    """The position of the first of `items`."""
    items: list[str]
    withdrawn: list[int]
    provisional: list[int]
    """The positions of the key's items that a later visit may replace."""


class Journal(Protocol):
    """Items as text, each at a position that never changes. A worker's positions run on from
    `first_free()`, and are no other worker's."""

    @property
    def crawl_id(self) -> str | None:
        """Of a crawl in a store that may come back with an older state than it has confirmed."""

    async def first_free(self) -> int: ...

    async def provisional(self, keys: Collection[str]) -> dict[str, list[int]]:
        """What the last Addition said, for those of the keys that have such items."""

    async def read(self, positions: range) -> list[str]: ...

    async def withdrawn(self) -> list[int]:
        """The positions that are blank."""

    async def extent(self, *, with_orphans: bool) -> list[range]:
        """The positions of this worker's items. Orphans are those of workers that have left or
        died, and everybody's once no job is left."""

    async def whole(self) -> list[range]:
        """The positions of all workers' items."""

    async def lock_feeds(self) -> dict[str, Any] | None:
        """Become the one worker that writes feeds, or return None if another is.

        Gives the notes on files that this worker has not seen as they are now. Raises
        FeedLockLost if those that it has seen may be gone.
        """

    async def check_feed_lock(self) -> None:
        """Raise FeedLockLost if another worker has had the lock since this one took it."""

    async def note_file(self, key: str, note: Any) -> None:
        """Keep a note, or drop it for None. It and the items before it outlast a power cut.

        The feed lock is checked in the same step.
        """

    async def unlock_feeds(self) -> None: ...


async def pages_of(journal: Journal, runs: Iterable[range]) -> AsyncIterator[dict[int, str]]:
    """The items at these positions, a few at a time."""
    for run in runs:
        for start in run[::_ITEMS_AT_ONCE]:
            positions = range(start, min(start + _ITEMS_AT_ONCE, run.stop))
            yield dict(zip(positions, await journal.read(positions), strict=True))
