"""One page from an http or https URL."""

from __future__ import annotations

import time
from http.client import HTTPException, HTTPResponse
from typing import NamedTuple
from urllib import request
from urllib.error import HTTPError, URLError

from scrapy_htmlq.cli.output import CommandError, describe
from scrapy_htmlq.dom import resolve
from scrapy_htmlq.dom.parsing.budget import MAX_LENGTH

TIMEOUT = 30

# urllib's own set would follow a redirect to ftp.
_HANDLERS = (
    request.ProxyHandler,
    request.HTTPHandler,
    request.HTTPSHandler,
    request.UnknownHandler,
    request.HTTPRedirectHandler,
    request.HTTPErrorProcessor,
    request.HTTPDefaultErrorHandler,
)
_HEADERS = {"User-Agent": "scrapy-htmlq", "Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


class Fetched(NamedTuple):
    body: bytes  # cut off soon after MAX_LENGTH
    url: str  # after redirects
    media_type: str
    charset: str | None


def fetch(address: str) -> Fetched:
    url = resolve(address, None)
    if url is None:
        raise CommandError("not a valid URL")
    opener = request.OpenerDirector()
    for handler in _HANDLERS:
        opener.add_handler(handler())
    try:
        with opener.open(request.Request(url, headers=_HEADERS), timeout=TIMEOUT) as response:
            kind = response.headers.get_content_type(), response.headers.get_content_charset()
            return Fetched(_read(response), response.url, *kind)
    except HTTPError as error:
        error.close()
        raise CommandError(" ".join(f"HTTP {error.code} {error.reason}".split())) from error
    except URLError as error:
        cause = error.reason
        raise CommandError(cause if isinstance(cause, str) else describe(cause)) from error
    except (HTTPException, ValueError) as error:
        raise CommandError(f"cannot fetch it: {describe(error)}") from error


def _read(response: HTTPResponse) -> bytes:
    # The socket's timeout alone would wait for ever on a server that drips.
    deadline = time.monotonic() + TIMEOUT
    body = bytearray()
    while chunk := response.read1(1 << 16):
        body += chunk
        if len(body) > MAX_LENGTH:
            return bytes(body)
        if time.monotonic() > deadline:
            raise CommandError("timed out")
    if response.length:
        raise CommandError(f"the connection closed with {response.length:,} bytes still to come")
    return bytes(body)
