"""The very strings that stock Scrapy makes of links, without parsing the plain ones.

Scrapy parses each link five times, which takes three times as long as parsing the page.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import urljoin

from w3lib.url import safe_url_string

# No version of urljoin() or safe_url_string() changes these characters, as long as no part is
# empty and no segment starts with a dot, written out or escaped.
_SEGMENT = r"(?!\.|%2[eE])[\w~!$&()*+,=@%.:-]++"
_TEXT = r"[\w~!$&()*+,=@%.:;/?-]++"
_TAIL = rf"(?:{_SEGMENT}/)*+(?:{_SEGMENT})?+(?:\?{_TEXT})?+(?:#{_TEXT})?+"
_DOMAIN = r"(?:(?!xn--)[a-z0-9-]{1,63}+\.){0,3}[a-z]{2,20}+"
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_PORT = r"[1-5]\d{4}|[1-9]\d{3}"
_ORIGIN = rf"https?://(?:{_DOMAIN}|(?:{_BYTE}\.){{3}}{_BYTE})(?::(?:{_PORT}))?+"

_PLAIN_URL = re.compile(rf"{_ORIGIN}/{_TAIL}", re.ASCII)
_BARE_ORIGIN = re.compile(_ORIGIN, re.ASCII)
_AFTER_BARE_ORIGIN = safe_url_string("http://a.example").removeprefix("http://a.example")
# A head that leads to a folder, and a tail that is only appended to that.
_HEAD = r"(?:https?:)?//[\w.:-]++/|/|(?:\.\.?/)++|(?=[^?#])(?![^/?#]*:)"
_HEAD_AND_TAIL = re.compile(rf"({_HEAD})({_TAIL})", re.ASCII)
_FRAGMENT = re.compile(rf"#{_TEXT}", re.ASCII)
_FOLDER = re.compile(r"https?://[^/?#]++(?:/[^?#]*)?/")
_SAMPLE = "x"


class StockUrls:
    """Resolves the links of one page as Scrapy's LinkExtractor does."""

    def __init__(self, base: str, page_url: str, encoding: str) -> None:
        self._page = base, page_url, encoding
        # The pages of one folder share what a head leads to.
        self._folder = _folder_of(base), _folder_of(page_url), encoding

    def resolve(self, reference: str) -> str | None:
        """The URL of a link, or None if Scrapy skips it."""
        if _PLAIN_URL.fullmatch(reference):
            return reference
        if parts := _HEAD_AND_TAIL.fullmatch(reference):
            sample = _resolve(parts[1] + _SAMPLE, *self._folder)
            if sample and sample.endswith(f"/{_SAMPLE}"):
                return sample.removesuffix(_SAMPLE) + parts[2]
        elif _FRAGMENT.fullmatch(reference):
            sample = _resolve(f"#{_SAMPLE}", *self._page)
            return sample and sample.removesuffix(_SAMPLE) + reference[1:]
        elif _BARE_ORIGIN.fullmatch(reference):
            return reference + _AFTER_BARE_ORIGIN
        return _resolve(reference, *self._page)

    def resolve_through(self, process_value: Callable[[str], Any], reference: str) -> str | None:
        """The same for an extractor with a `process_value`."""
        base, page_url, encoding = self._page
        joined = _join(reference, base)
        processed = None if joined is None else process_value(joined)
        return None if processed is None else _make_safe(processed, page_url, encoding)


def _folder_of(url: str) -> str:
    folder = _FOLDER.match(url)
    return folder[0] if folder else url


@lru_cache(maxsize=256)
def _resolve(reference: str, base: str, page_url: str, encoding: str) -> str | None:
    joined = _join(reference, base)
    return None if joined is None else _make_safe(joined, page_url, encoding)


def _join(reference: str, base: str) -> str | None:
    try:
        return reference if _PLAIN_URL.fullmatch(reference) else urljoin(base, reference)
    except ValueError:
        return None


def _make_safe(url: str, page_url: str, encoding: str) -> str | None:
    if isinstance(url, str) and _PLAIN_URL.fullmatch(url):
        return url
    try:
        return urljoin(page_url, safe_url_string(url, encoding=encoding))
    except ValueError:
        return None
