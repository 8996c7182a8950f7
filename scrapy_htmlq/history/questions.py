"""What an archive knows a request by."""

from __future__ import annotations

from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

from scrapy.http import Headers

from scrapy_htmlq.history.credentials import (
    asks_for_tokens,
    clean_url,
    is_secret_header,
    without_passwords,
)
from scrapy_htmlq.web.urls import http_url, key_of

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.settings import BaseSettings

# These differ from run to run, and do not say what is asked for.
_INCIDENTAL = (b"Accept-Encoding", b"Content-", b"Origin", b"Referer", b"Sec-", b"User-Agent")


class Question(NamedTuple):
    """A request, without its credentials."""

    url: str
    action: str
    """See `action_of`."""
    variant: str
    """A digest of its cookie jar, and of its own cookies and headers. Most have none."""
    asks_for_tokens: bool


class Questions:
    """Makes a crawl's requests Questions."""

    def __init__(self, settings: BaseSettings) -> None:
        self._usual = dict(Headers(settings.getdict("DEFAULT_REQUEST_HEADERS")).items())

    def of(self, request: Request) -> Question:
        own = [
            (name, values)
            for name, values in request.headers.items()
            if values != self._usual.get(name)
            and not (name.startswith(_INCIDENTAL) or is_secret_header(name))
        ]
        traits = sorted(own), request.cookies or None, request.meta.get("cookiejar")
        variant = _digest(ascii(traits).encode(), 4) if traits != ([], None, None) else ""
        body = request.body and without_passwords(request.body)
        url = clean_url(request.url.partition("#")[0])
        has_password = body != request.body
        may_get_tokens = has_password or asks_for_tokens(request.url, request.body)
        return Question(url, action_of(request.method, body), variant, may_get_tokens)


def action_of(method: str, body: bytes) -> str:
    """The method, and a digest of the body, which has no passwords. Empty for a plain GET."""
    if body:
        return f"{method} {_digest(body, 16)}"
    return "" if method == "GET" else method


def place_of(url: str) -> str:
    """What all tools' spellings of a clean URL share."""
    return key_of(http_url(url) or url)


def _digest(data: bytes, size: int) -> str:
    return blake2b(data, digest_size=size).hexdigest()
