"""One blocking connection to Redis: its address, its scripts, and its errors in words."""

from __future__ import annotations

import re
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from redis import ConnectionPool, exceptions

from scrapy_htmlq.ledger.store.protocol import StateError

_SOCKET_TIMEOUT = 10
# A script with such a first line is refused whole by a full Redis, unless a flag lets it run.
_SCRIPTS = {
    "join": ("", ["join"]),
    "commit": ("", ["common", "journal", "commit"]),
    "feed_lock": (" flags=allow-oom", ["common", "feed_lock"]),
    "extent": (" flags=no-writes", ["common", "extent"]),
    "claim": ("", ["common", "leases", "claim"]),
    "renew": (" flags=allow-oom", ["common", "leases", "renew"]),
    "leave": (" flags=allow-oom", ["common", "leases", "leave"]),
    "turn": (" flags=allow-oom", ["common", "turn"]),
    "reserve": ("", ["common", "reserve"]),
    "migrated": (" flags=allow-oom", ["common", "migrated"]),
    "restart": (" flags=allow-oom", ["common", "restart"]),
    "sweep": (" flags=allow-oom", ["common", "sweep"]),
    "read": (" flags=no-writes", ["common", "read"]),
}
_PASSING = (
    exceptions.ConnectionError,  # LOADING too
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,  # after a failover
    exceptions.MasterDownError,
    OSError,
)
_PASSING_REPLIES = ("BUSY ", "NOREPLICAS ")


class Outage(Exception):
    """Redis cannot answer now, but may later."""


class Refused(Exception):
    """An error reply."""


class Server:
    """A connection to Redis. Its errors hold no password, and no cause that might."""

    def __init__(self, url: str, timeout: float) -> None:
        timeout = min(timeout, _SOCKET_TIMEOUT)
        try:
            _check_url(url)
            pool = ConnectionPool.from_url(
                url, protocol=2, socket_timeout=timeout, socket_connect_timeout=timeout
            )
            self._connection: Any = pool.make_connection()
        except (ValueError, TypeError, exceptions.RedisError):
            raise StateError(
                "The address of Redis (HTMLQ_FRONTIER) must be a URL like"
                " redis://:password@host:6379/0,"
                " rediss://… or unix://…, with any / ? # or % in the password percent-encoded."
            ) from None
        options = pool.connection_kwargs
        self._password = options.get("password")
        address = options.get("path") or f"{options['host']}:{options.get('port', 6379)}"
        self.name = f"Redis at {address}"

    def script(self, name: str, key: str, *args: str | int) -> Any:
        source, digest = _script(name)
        try:
            return self.command("EVALSHA", digest, 1, key, *args)
        except Refused as error:
            if not str(error).startswith("No matching script"):
                raise
        return self.command("EVAL", source, 1, key, *args)

    def info(self) -> dict[str, str]:
        """Empty if this user may not ask."""
        try:
            return dict(re.findall(r"(\w+):(\S*)", self.command("INFO").decode(errors="replace")))
        except Refused:
            return {}

    def eviction_settings(self) -> tuple[str, str] | None:
        """Its maxmemory and its policy, or None if this user may not ask."""
        if "maxmemory_policy" in (info := self.info()):
            return info.get("maxmemory", ""), info["maxmemory_policy"]
        try:
            most, policy = (
                self.command("CONFIG", "GET", name)[1].decode()
                for name in ("maxmemory", "maxmemory-policy")
            )
        except (Refused, IndexError):
            return None
        return most, policy

    def keys(self, pattern: str) -> list[str]:
        found, cursor = set(), None
        while cursor != b"0":
            cursor, some = self.command("SCAN", int(cursor or 0), "MATCH", pattern, "COUNT", 10_000)
            found.update(some)
        return sorted(key.decode(errors="replace") for key in found)

    def command(self, *words: str | int) -> Any:
        failure: Exception
        try:
            self._connection.send_command(*words)
            return self._connection.read_response()
        except exceptions.AuthenticationError:
            failure = StateError(f"{self.name} does not accept the user and password given.")
        except exceptions.OutOfMemoryError:
            failure = StateError(
                f"{self.name} is full. Raise its maxmemory and run the same command again."
            )
        except (exceptions.RedisError, OSError) as error:
            text = str(error).replace(self._password, "***") if self._password else str(error)
            if isinstance(error, _PASSING) or text.startswith(_PASSING_REPLIES):
                self.disconnect()
                failure = Outage(text.rstrip("."))
            else:
                failure = Refused(text.rstrip("."))
        raise failure

    def disconnect(self) -> None:
        self._connection.disconnect()


def _check_url(url: str) -> None:
    """redis-py would take part of a password for the address, and a wrong database for 0."""
    parts = urlsplit(url)
    if parts.scheme != "unix" and not (
        parts.hostname and re.fullmatch(r"/?\d*", parts.path) and not parts.fragment
    ):
        raise ValueError
    if "@" in parts.query.partition("=")[0]:
        raise ValueError


@cache
def _script(name: str) -> tuple[str, str]:
    flags, parts = _SCRIPTS[name]
    folder = files(__package__) / "lua"
    source = f"#!lua{flags}\n" + "".join((folder / f"{part}.lua").read_text() for part in parts)
    return source, sha1(source.encode(), usedforsecurity=False).hexdigest()
