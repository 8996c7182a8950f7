"""What a response's headers say about its body, and the body as text."""

from __future__ import annotations

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from typing import TYPE_CHECKING

from scrapy.http import HtmlResponse

from scrapy_htmlq.dom.parsing.encoding import decode, web_encoding
from scrapy_htmlq.plugin.internals import decoded_text, given_encoding
from scrapy_htmlq.web.content_type import ContentType, content_type

if TYPE_CHECKING:
    from scrapy.http import TextResponse

_BYTE_ORDER_MARKS = BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE


def is_xhtml(response: TextResponse) -> bool:
    return _content_type(response).is_xhtml


def decode_body(response: TextResponse, *, from_cache: bool) -> tuple[str, str]:
    """The text and its encoding: the given one, or else the one that a browser would pick."""
    given = given_encoding(response)
    # The HTTP cache stores Scrapy's guess as if it had been given, and a page must not read
    # differently on the second run.
    if given and from_cache and given == _stock_guess(response):
        given = None
    if not given:
        return decode(response.body, _content_type(response).encoding, response.url)
    if web_encoding(given):
        return decode(response.body, given)[0], given
    return response.body.decode(given, "replace"), given  # one that only Python knows


def decoded_by_stock(response: TextResponse) -> tuple[str, str] | None:
    """What `decode_body` would give, if Scrapy has made that already: of UTF-8 served as such."""
    text = decoded_text(response)
    if text is None or response.encoding != "utf-8" or given_encoding(response):
        return None
    is_plain = "\ufffd" not in text and not response.body.startswith(_BYTE_ORDER_MARKS)
    label = _content_type(response).encoding
    return (text, "utf-8") if is_plain and label and label.lower() == "utf-8" else None


def _stock_guess(response: TextResponse) -> str:
    return HtmlResponse(response.url, headers=response.headers, body=response.body).encoding


def _content_type(response: TextResponse) -> ContentType:
    return content_type(response.headers.getlist(b"Content-Type"))
