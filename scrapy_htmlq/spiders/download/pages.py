"""Which responses are HTML pages."""

from __future__ import annotations

from typing import Any, TypeVar

from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes

from scrapy_htmlq.plugin.response import wrap
from scrapy_htmlq.web.content_type import content_type, looks_like_html

SNIFFED_BYTES = 5000  # as many as Scrapy looks at
_NO_CONTENT = (204, 205)

_Response = TypeVar("_Response", bound=Response)


def is_html_by_headers(headers: Headers) -> bool | None:
    """None if only the body can tell."""
    named = content_type(headers.getlist("Content-Type"))
    return None if named.needs_sniffing(headers.get("X-Content-Type-Options")) else named.is_html


def is_html_by_content(url: str, start: bytes) -> bool:
    """What either a browser or stock Scrapy would take for HTML."""
    return looks_like_html(start) or responsetypes.from_args(url=url, body=start) is HtmlResponse


def is_page(response: Response) -> bool:
    is_html = is_html_by_headers(response.headers)
    if is_html is None and "download_stopped" not in response.flags:
        is_html = is_html_by_content(response.url, response.body)
    return bool(is_html) and response.status not in _NO_CONTENT


def as_page(response: Response) -> HtmlResponse | None:
    """The response if it is HTML. Scrapy's own choice of a class trips on odd headers."""
    if not is_page(response):
        return None
    return response if isinstance(response, HtmlResponse) else wrap(recast(response, HtmlResponse))


def recast(response: Response, cls: type[_Response], **changes: Any) -> _Response:
    """Unlike `replace`, this does not guess an encoding and then hold it for a given one."""
    return cls(**{name: getattr(response, name) for name in Response.attributes} | changes)
