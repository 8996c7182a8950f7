"""The HTML5 tree for web-poet's page objects and responses. web-poet itself stays optional.

It has no hook for the selector, so `serve_page_objects` patches the property that they all inherit.
"""

from __future__ import annotations

import json
import sys
import weakref
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from scrapy.http import HtmlResponse, Response, TextResponse
from scrapy.responsetypes import responsetypes

from scrapy_htmlq.plugin.internals import given_encoding
from scrapy_htmlq.plugin.response import Html5Response
from scrapy_htmlq.plugin.settings import DEFAULT_PARSER, STOCK_PARSER

if TYPE_CHECKING:
    from collections.abc import Callable

    from scrapy_htmlq.plugin.compare.differences import Differences
    from scrapy_htmlq.plugin.selector import Selector

_RESPONSE, _SELECTOR = "_htmlq_response", "_htmlq_selector"


@dataclass(frozen=True, eq=False)
class Reading:
    """How a crawl, or one request of it, wants its pages read."""

    parser: str = DEFAULT_PARSER
    comparison: Differences | None = None


# web-poet's responses do not lead back to Scrapy's, so those that are alive are found by URL.
_downloads: weakref.WeakValueDictionary[tuple[str, int | None], Response]
_downloads = weakref.WeakValueDictionary()
_readings: weakref.WeakKeyDictionary[Response, Reading] = weakref.WeakKeyDictionary()
_running: list[Callable[[], Reading]] = []


def is_web_poet_in_use() -> bool:
    return "web_poet.mixins" in sys.modules


def serve_page_objects(reading: Callable[[], Reading]) -> Callable[[], None]:
    """Give page objects the HTML5 tree, until the function that this returns is called.

    `reading()` holds for those that belong to no download.
    """
    _patch_selector()
    _running.append(reading)
    return lambda: _running.remove(reading)


def remember(response: Response, reading: Reading) -> None:
    """Let page objects that are made from this response share its tree and its parser."""
    _downloads[response.url, len(response.body)] = _downloads[response.url, None] = response
    _readings[response] = reading


def is_page_input(value: object) -> bool:
    """Whether it is one of web-poet's responses or page objects."""
    return is_web_poet_in_use() and isinstance(
        value, sys.modules["web_poet.mixins"].SelectableMixin
    )


def html5_response_of(value: Any) -> Html5Response:
    """The response with the tree for a page input: that of the download if it has the same text."""
    value = _innermost(value)
    known = vars(value).get(_RESPONSE)
    response: Html5Response | None = known() if isinstance(known, weakref.ref) else known
    if response:
        return response
    own = _rebuilt(value)
    download = _download_at(own)
    if isinstance(download, Html5Response) and _read_alike(download, own):
        # Weakly, since its request holds the page object.
        vars(value)[_RESPONSE] = weakref.ref(download)
        return download
    reading = _reading_of(own)
    own._parser = DEFAULT_PARSER if reading.parser == STOCK_PARSER else reading.parser
    own._comparison = reading.comparison
    vars(value)[_RESPONSE] = own
    if is_page_input(html := getattr(value, "html", None)):
        vars(html).setdefault(_RESPONSE, own)
    return own


@cache
def _patch_selector() -> None:
    from web_poet.mixins import SelectableMixin

    stock = vars(SelectableMixin)["selector"].fget

    def selector(self: Any) -> Any:
        if _SELECTOR not in vars(self):
            vars(self)[_SELECTOR] = _html5_selector(self) if _running else None
        found = vars(self)[_SELECTOR]
        return stock(self) if found is None else found

    SelectableMixin.selector = property(selector, doc=stock.__doc__)  # type: ignore[assignment,method-assign]


def _innermost(value: Any) -> Any:
    """The response that a page object or an AnyResponse reads, unless it changes the markup."""
    inner: Any = getattr(value, "response", None)
    if is_page_input(inner) and inner._selector_input() == value._selector_input():
        return _innermost(inner)
    return value


def _rebuilt(value: Any) -> Html5Response:
    """Only from what a fixture saves, so that a test reads what the crawl read."""
    from web_poet import HttpResponse

    url = str(getattr(value, "url", "about:blank"))
    if not isinstance(value, HttpResponse):
        body = value._selector_input().encode(errors="replace")
        return Html5Response(
            url, headers={"Content-Type": "text/html"}, body=body, encoding="utf-8"
        )
    types = value.headers.getall("Content-Type", None)
    headers = {"Content-Type": types} if types else {}
    return Html5Response(url, headers=headers, body=bytes(value.body), encoding=value._encoding)


def _download_at(response: Response) -> Response | None:
    return _downloads.get((response.url, len(response.body))) or _downloads.get(
        (response.url, None)
    )


def _reading_of(response: Response) -> Reading:
    download = response if response in _readings else _download_at(response)
    return _readings[download] if download else _running[-1]() if _running else Reading()


def _read_alike(download: Html5Response, own: Html5Response) -> bool:
    if given_encoding(download) == given_encoding(own):
        return download.body == own.body
    return download.text == own.text


def _html5_selector(value: Any) -> Selector | None:
    response = html5_response_of(value)
    is_wanted = _reading_of(response).parser != STOCK_PARSER and _is_html(response)
    return response._unedited_selector() if is_wanted else None


def _is_html(response: Html5Response) -> bool:
    """JSON, XML and plain text keep web-poet's selector, as they keep Scrapy's."""
    kind = responsetypes.from_args(response.headers, response.url, body=response.body)
    is_unlabelled = kind is TextResponse and not response.headers.get("Content-Type")
    return (kind is HtmlResponse or is_unlabelled) and not _is_json(response.text)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
