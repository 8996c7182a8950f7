"""The journal of a crawl with many workers. Each run of a worker fills a list of its own."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from secrets import randbits
from typing import Any, NoReturn

from scrapy_htmlq.ledger.job import digest
from scrapy_htmlq.ledger.store.journal import BLANK, Addition, FeedLockLost
from scrapy_htmlq.ledger.store.protocol import Batch, to_json
from scrapy_htmlq.ledger.store.redis_records import payload
from scrapy_htmlq.ledger.store.redis_session import Session
from scrapy_htmlq.ledger.store.redis_thread import CallThread

# A position is the number of a list times this, plus an index.
_LIST_SIZE = 2**40
_KEYS_AT_ONCE = 1000
_OVERTAKEN = "This worker was paused for longer than its lease"


class RedisJournal:
    """A Journal beside a RedisStore."""

    def __init__(self, session: Session, thread: CallThread) -> None:
        self._session, self._thread = session, thread
        self._list = randbits(64)
        self._notes_seen, self._outages = "0", 0

    @property
    def crawl_id(self) -> str | None:
        return self._session.crawl_id

    def rows(self, additions: Sequence[Addition]) -> list[dict[str, Any]]:
        """What commit.lua takes. Lua would round a position, so it gets text."""
        return [
            {
                "list": str(self._list),
                "digest": digest(addition.key),
                "job": addition.job_id or "",
                "earlier": to_json(addition.earlier),
                "items": addition.items,
                "withdrawn": [list(map(str, divmod(at, _LIST_SIZE))) for at in addition.withdrawn],
                "provisional": to_json(addition.provisional),
            }
            for addition in additions
        ]

    async def first_free(self) -> int:
        return self._list * _LIST_SIZE

    async def provisional(self, keys: Collection[str]) -> dict[str, list[int]]:
        listed, rows = list(keys), []
        for start in range(0, len(listed), _KEYS_AT_ONCE):
            digests = map(digest, listed[start : start + _KEYS_AT_ONCE])
            rows += await self._call("read", ["HMGET", "provisional-items", *digests])
        return {key: json.loads(row) for key, row in zip(listed, rows, strict=True) if row}

    async def read(self, positions: range) -> list[str]:
        number, first = divmod(positions.start, _LIST_SIZE)
        last = first + len(positions) - 1
        rows = await self._call("read", ["LRANGE", f"items:{number}", first, last])
        # What a restart of Redis lost of a dead worker's list, it lost along with those pages.
        return [row.decode() for row in rows] + [BLANK] * (len(positions) - len(rows))

    async def withdrawn(self) -> list[int]:
        rows = await self._call("read", ["SMEMBERS", "withdrawn-items"])
        return [_position(*row.split()) for row in rows]

    async def extent(self, *, with_orphans: bool) -> list[range]:
        return await self._extent({"list": str(self._list), "with_orphans": with_orphans})

    async def whole(self) -> list[range]:
        return await self._extent({"with_orphans": True, "is_whole": True})

    async def _extent(self, arguments: dict[str, Any]) -> list[range]:
        rows = await self._call("extent", arguments)
        return [range(_position(number, 0), _position(number, size)) for number, size in rows]

    async def lock_feeds(self) -> dict[str, Any] | None:
        taken = await self._call("feed_lock", {"since": self._notes_seen})
        if self._outages != self._session.outages:
            self._outages = self._session.outages
            self._lose_feed_lock("Redis was away")
        if taken is None:
            return None
        self._session.has_feed_lock, self._notes_seen = True, taken[0].decode()
        return {key.decode(): json.loads(note) for key, note in taken[1]}

    async def check_feed_lock(self) -> None:
        if not await self._call("feed_lock", {}):
            self._lose_feed_lock(_OVERTAKEN)

    async def note_file(self, key: str, note: Any) -> None:
        """As a commit, which is repeated if Redis loses it, whoever has the lock by then."""
        changes = payload(Batch(), []) | {"files": {key: to_json(note)}}
        checked = changes | {"needs_feed_lock": True}
        try:
            await self._thread.run(self._session.commit, to_json(checked), to_json(changes))
        except FeedLockLost:
            self._lose_feed_lock(_OVERTAKEN)

    async def unlock_feeds(self) -> None:
        self._session.has_feed_lock = False
        await self._call("feed_lock", {"is_dropping": True})

    def _lose_feed_lock(self, reason: str) -> NoReturn:
        self._notes_seen = "0"
        raise FeedLockLost(reason)

    async def _call(self, script: str, arguments: Any) -> Any:
        return await self._thread.run(self._session.call, script, arguments)


def _position(number: bytes, index: bytes | int) -> int:
    return int(number) * _LIST_SIZE + int(index)
