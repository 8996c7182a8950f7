"""Which responses are HTML pages."""

from __future__ import annotations

from scrapy.http import Headers, HtmlResponse, Response, XmlResponse

from scrapy_htmlq.plugin.response import wrap

_HTML_TYPES = (b"text/html", b"application/xhtml+xml")
_NO_CONTENT = (204, 205)


def as_page(response: Response) -> HtmlResponse | None:
    """The response if it is HTML. Scrapy goes by the URL's ending too, and trips on odd headers."""
    if response.status in _NO_CONTENT or not may_be_html(response.headers):
        return None
    if isinstance(response, HtmlResponse):
        return response
    is_markup = response.body[:1024].lstrip().startswith(b"<")
    if response.headers.get("Content-Type") or (
        is_markup and not isinstance(response, XmlResponse)
    ):
        parts = {name: getattr(response, name) for name in Response.attributes}
        return wrap(HtmlResponse(**parts))
    return None


def may_be_html(headers: Headers) -> bool:
    content_type = (headers.get("Content-Type") or b"").strip().lower()
    return not content_type or content_type.startswith(_HTML_TYPES)
