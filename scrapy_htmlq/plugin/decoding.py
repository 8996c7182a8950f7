"""What a response's headers say about its body, and the body as text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scrapy.http import HtmlResponse

from scrapy_htmlq.dom.parsing.encoding import decode, web_encoding
from scrapy_htmlq.plugin.internals import given_encoding

if TYPE_CHECKING:
    from scrapy.http import TextResponse

_CHARSET = re.compile(rb"""[;,\s]charset\s*=\s*["']?([^\s;,"']+)""", re.IGNORECASE)
_XHTML_TYPES = (b"application/xhtml+xml", b"application/vnd.wap.xhtml+xml")


def is_xhtml(response: TextResponse) -> bool:
    return _content_type(response).lstrip().lower().startswith(_XHTML_TYPES)


def decode_body(response: TextResponse, *, from_cache: bool) -> tuple[str, str]:
    """The text and its encoding: the given one, or else the one that a browser would pick."""
    given = given_encoding(response)
    # The HTTP cache stores Scrapy's guess as if it had been given, and a page must not read
    # differently on the second run.
    if given and from_cache and given == _stock_guess(response):
        given = None
    if not given:
        charset = _CHARSET.search(_content_type(response))
        return decode(response.body, charset[1].decode("latin-1") if charset else None)
    if web_encoding(given):
        return decode(response.body, given)[0], given
    return response.body.decode(given, "replace"), given  # one that only Python knows


def _stock_guess(response: TextResponse) -> str:
    return HtmlResponse(response.url, headers=response.headers, body=response.body).encoding


def _content_type(response: TextResponse) -> bytes:
    return response.headers.get(b"Content-Type") or b""
