"""Joining a reference to a response's URL, both as stock Scrapy and as a browser does it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scrapy.http import TextResponse
from scrapy.utils.response import get_base_url
from w3lib.url import safe_url_string

from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.dom.urls import resolve

if TYPE_CHECKING:
    from scrapy_htmlq.plugin.parsed import ParsedResponse

# Few HTTP clients and URL libraries read it as a browser does.
_BACKSLASH_FOR_SLASH = re.compile(r"[^?#]*\\")


def join(response: ParsedResponse, reference: str) -> tuple[str, str]:
    """The URL that the reference leads to, and stock's string or error for it.

    Where a browser sees no URL, Scrapy's answer stands: the text, or an exception.
    """
    text = reference or ""
    browser = resolve(text, base_of(response), response.encoding) if isinstance(text, str) else None
    try:
        stock = TextResponse.urljoin(response, reference)
    except ValueError as error:
        if browser is None:
            raise
        return browser, f"ValueError: {error}"
    return stock if browser is None or _is_same_url(stock, browser) else browser, stock


def _is_same_url(stock: str, browser: str) -> bool:
    """By the standard, and also to whoever requests it."""
    if stock == browser:
        return True
    if _BACKSLASH_FOR_SLASH.match(stock):
        return False
    try:
        return resolve(stock, None) == browser and _requested(stock) == _requested(browser)
    except ValueError:
        return False


def _requested(url: str) -> str | None:
    return resolve(safe_url_string(url), None)


def base_of(response: ParsedResponse) -> str:
    """The URL of the document's `<base>`, or else the response's."""
    try:
        return response.document.base_url() or response.url
    except LimitError:
        return get_base_url(response)
