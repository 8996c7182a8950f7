"""A worker's membership of a crawl in Redis, kept up through outages. Every call blocks."""

from __future__ import annotations

import json
import logging
from collections import deque
from secrets import token_hex
from typing import Any
from urllib.parse import quote, unquote

from scrapy_htmlq.ledger.clock import SYSTEM_CLOCK, Clock
from scrapy_htmlq.ledger.store.journal import FeedLockLost
from scrapy_htmlq.ledger.store.protocol import FORMAT, StateError
from scrapy_htmlq.ledger.store.redis_server import Outage, Refused, Server

logger = logging.getLogger(__name__)

_FIRST_WAIT = 5  # seconds; an address that never answered is probably wrong
_RETRY_PAUSE = 0.2
# Redis syncs its append-only file each second, and a replica lags by about as much.
_JOURNAL_SECONDS = 10


def crawl_names(url: str) -> list[str]:
    """The names of the crawls that a Redis holds."""
    server = Server(url, _FIRST_WAIT)
    try:
        keys = [key.split(":") for key in server.keys("htmlq:*:crawl")]
    except (Outage, Refused) as error:
        raise StateError(f"Cannot read {server.name}: {error}.") from None
    finally:
        server.disconnect()
    return [unquote(parts[1]) for parts in keys if len(parts) == 3]


class Session:
    """Runs a worker's scripts, waits for a Redis that is away, and repeats what it has lost."""

    def __init__(
        self,
        url: str,
        name: str,
        lease: float,
        timeout: float,
        clock: Clock = SYSTEM_CLOCK,
        *,
        is_writing: bool = True,
    ) -> None:
        """One that is not writing leaves the crawl as it finds it, in an older format too."""
        self._server = Server(url, timeout)
        self._clock, self._is_writing = clock, is_writing
        self._name, self._lease, self._timeout = name, lease, timeout
        self.prefix = f"htmlq:{quote(name, safe='')}:"
        self.has_feed_lock = False
        """Whether this worker is the one that writes feeds."""
        self.outages = 0
        self._worker = token_hex(8)
        self.crawl_id: str | None = None
        self._commits = 0
        self._journal: deque[tuple[float, str]] = deque()
        self._has_lease = self._has_claimed = False
        self._failure: StateError | None = None

    def call(self, script: str, arguments: Any) -> Any:
        result = self._persist(script, json.dumps(arguments))
        self._has_lease |= script == "claim"
        self._has_claimed |= script == "claim"
        return result

    def commit(self, payload: str, repeat_as: str | None = None) -> list[int]:
        duplicates: list[int] = self._persist("commit", payload)
        self._commits += 1
        self._journal.append((self._clock.now(), repeat_as or payload))
        while self._journal[0][0] < self._clock.now() - _JOURNAL_SECONDS:
            self._journal.popleft()
        return duplicates

    def restart(self, arguments: dict[str, Any]) -> bool:
        """It waits for the leases of workers that have died."""
        self._sweep()  # what a kill has left of the last time
        deadline = None
        while (wait := self.call("restart", arguments | {"id": token_hex(4)})) > 0:
            if deadline is None:
                deadline = self._clock.now() + wait / 1000 + _RETRY_PAUSE
                logger.info("Waiting %.0f s for the last round's workers to end", wait / 1000)
            elif self._clock.now() > deadline:
                raise StateError(
                    f"Workers are still at the last round of the crawl {self._name!r}."
                    " Wait for them to end, or stop them."
                )
            self._clock.sleep(_RETRY_PAUSE)
        self._sweep()
        return bool(wait == 0)

    def _sweep(self) -> None:
        cursor = self.call("sweep", "0")
        while cursor != b"0":
            cursor = self.call("sweep", cursor.decode())

    def keep_lease(self) -> None:
        try:
            if self.has_feed_lock:
                self.call("feed_lock", {})
            if self._has_lease:
                self.call("renew", {"was_outage": False})
                self.check_eviction()
        except StateError as error:
            self._failure = error  # for the next call to raise

    def check_eviction(self) -> None:
        """The policy can be changed at any time."""
        try:
            self._refuse_eviction()
        except Outage:
            self.outages += 1

    def leave(self) -> None:
        if self._has_lease and not self._failure:
            self._has_lease = False
            try:
                self.call("leave", {})
            except StateError as error:
                logger.warning("This worker's pages wait for its lease to end. %s", error)

    def close(self) -> None:
        self.leave()
        self._server.disconnect()

    def _persist(self, script: str, payload: str) -> Any:
        """Run a script, waiting for Redis if it is away."""
        if self._failure:
            raise StateError(*self._failure.args)
        server, since = self._server, None
        while True:
            started = self._clock.now()
            try:
                if self.crawl_id is None:
                    self._join()
                if since is not None and (self._has_lease or script == "claim"):
                    self._run("renew", '{"was_outage": true}')
                result = self._run(script, payload)
            except Refused as refusal:
                raise self._explain(str(refusal)) from None
            except Outage as outage:
                is_known = self.crawl_id is not None or "loading" in str(outage)
                wait = self._timeout if is_known else min(self._timeout, _FIRST_WAIT)
                if since is None:
                    since = started
                    self.outages += 1
                    logger.warning("%s is away; waiting up to %g s: %s", server.name, wait, outage)
                if self._clock.now() - since >= wait:
                    self._failure = StateError(
                        f"{server.name} did not answer for {wait:g} s: {outage}."
                        " Run the same command when it is back."
                    )
                    raise self._failure from None
                self._clock.sleep(_RETRY_PAUSE)
            else:
                if since is not None:
                    logger.info("%s is back", server.name)
                    self._journal = deque((started, payload) for _, payload in self._journal)
                return result

    def _run(self, script: str, payload: str) -> Any:
        try:
            return self._script(script, payload, self._commits)
        except Refused as refusal:
            code, _, kept = str(refusal).partition(" ")
            if code == "RESTARTED" and not self._has_claimed:  # it has yet to begin, in any round
                self._commits = 0
                self._journal.clear()
                self._join()
                return self._run(script, payload)
            if code != "BEHIND":
                raise
        lost = self._commits - int(kept)
        if lost > len(self._journal):
            self._failure = StateError(
                f"{self._server.name} came back with an old state of the crawl {self._name!r}."
                " Run the same command to go on from there, and turn appendonly on."
            )
            raise self._failure
        logger.warning("%s lost its last writes; repeating %d", self._server.name, lost)
        for number, (_, batch) in enumerate(list(self._journal)[-lost:], int(kept)):
            self._script("commit", batch, number)
        return self._script(script, payload, self._commits)

    def _script(self, script: str, payload: str, commits: int) -> Any:
        assert self.crawl_id is not None
        common = self.crawl_id, self._worker, commits, round(self._lease * 1e6)
        return self._server.script(script, f"{self.prefix}crawl", *common, payload)

    def _join(self) -> None:
        server = self._server
        server.command("EXISTS", f"{self.prefix}crawl")  # a wrong database is no denied INFO
        info = server.info()
        version = info.get("redis_version", "7")
        if int(version.partition(".")[0]) < 7:
            raise StateError(f"{server.name} is version {version}, and 7 or later is needed.")
        if self._is_writing:
            self._refuse_eviction()
            found, crawl_id = server.script("join", f"{self.prefix}crawl", FORMAT, token_hex(4))
        else:
            found, crawl_id = server.command("HMGET", f"{self.prefix}crawl", "format", "id")
        if not crawl_id:
            raise self._explain("GONE")
        if int(found) > FORMAT:
            raise StateError(
                f"The crawl {self._name!r} in {server.name} has format {int(found)}, and this"
                f" release of scrapy_htmlq reads formats up to {FORMAT}."
                " Upgrade scrapy_htmlq, or set another HTMLQ_FRONTIER_NAME."
            )
        if int(found) < FORMAT and self._is_writing:
            raise StateError(
                f"An earlier release of scrapy_htmlq is working on the crawl {self._name!r} in"
                f" {server.name}. Stop its workers, and let their leases end."
            )
        self.crawl_id = crawl_id.decode()
        logger.info("Working on the crawl %r in %s", self._name, server.name)
        if self._is_writing and info.get("aof_enabled") == "0":
            logger.warning("%s has appendonly off: a restart can lose the crawl", server.name)

    def _refuse_eviction(self) -> None:
        if (found := self._server.eviction_settings()) is None:
            raise StateError(
                f"{self._server.name} does not tell this user whether it drops keys when it is"
                " full, which would lose pages. Allow the command INFO: ACL SETUSER NAME +info"
            )
        most, policy = found
        if policy.startswith("allkeys") and most != "0":
            raise StateError(
                f"{self._server.name} drops keys when it is full ({policy}), and so would lose"
                " pages. Set its maxmemory-policy to noeviction."
            )

    def _explain(self, reply: str) -> Exception:
        server, crawl = self._server.name, f"the crawl {self._name!r}"
        if reply.startswith("UNLOCKED"):
            return FeedLockLost()
        if reply.startswith("RESTARTED"):
            self._failure = StateError(f"Another worker has begun the next round of {crawl}.")
            return self._failure
        if reply.startswith("GONE"):
            self._failure = StateError(
                f"{server} no longer holds {crawl}, which is not finished: it was deleted,"
                " or Redis restarted with appendonly off."
            )
            return self._failure
        if reply.startswith(("DAMAGED", "NOGROUP")):
            return StateError(
                f"{server} has lost part of {crawl}: keys were evicted or deleted."
                f" Delete the keys {self.prefix}* to start afresh."
            )
        return StateError(f"Cannot use {crawl} in {server}: {reply}.")
