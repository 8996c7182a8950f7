"""What a page says of itself, for the rows of `scrapy-htmlq crawl`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.dom.reading import one_line
from scrapy_htmlq.web.urls import HTTP, without_password

if TYPE_CHECKING:
    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.plugin.response import Html5Response

FACTS = ("title", "language", "description", "published", "canonical", "noindex")

_DATE_NAMES = ("article:published_time", "dcterms.issued", "dc.date.issued", "dc.date", "date")
_REMARKS = ("Comment", "Review", "Answer")  # their dates are not the page's
# In the header, "name:" starts the rules for one crawler.
_FOR_ONE_CRAWLER = re.compile(r"(?:^|,)\s*(?!max-|unavailable_after)[\w-]+\s*:.*", re.IGNORECASE)


def facts_of(response: Html5Response) -> dict[str, Any]:
    """The title, and those of the other `FACTS` that the page gives."""
    page, metas = response.document, _metas(response.document)
    named = page.select("title:not(svg *)")[:1] + page.select("h1")[:1]

    def meta(*names: str) -> str:
        return next((value for name in names for value in metas.get(name, ())), "")

    def header(name: str) -> list[str]:
        return [value.decode("latin-1") for value in response.headers.getlist(name)]

    robots = metas.get("robots", []) + [_FOR_ONE_CRAWLER.sub("", v) for v in header("X-Robots-Tag")]
    facts = {
        "language": _language(page)
        or meta("content-language")
        or ", ".join(header("Content-Language")),
        "description": meta("description", "og:description"),
        "published": meta(_DATE_NAMES[0]) or _published(page) or meta(*_DATE_NAMES),
        "canonical": _canonical(page),
        "noindex": not {"noindex", "none"}.isdisjoint(_rules_in(robots)),
    }
    title = next(filter(None, map(one_line, named)), "")
    return {"title": title} | {name: value for name, value in facts.items() if value}


def _metas(page: Node) -> dict[str, list[str]]:
    metas: dict[str, list[str]] = {}
    for meta in page.select("meta[content]:not(template *)"):
        if content := " ".join((meta.attr("content") or "").split()):
            for name in filter(None, map(meta.attr, ("name", "property", "http-equiv"))):
                metas.setdefault(name.strip().lower(), []).append(content)
    return metas


def _rules_in(values: list[str]) -> Iterator[str]:
    """`max-image-preview: none` is one rule, and not `none`."""
    for value in values:
        yield from re.findall(r"[\w-]+(?:\s*:\s*[\w-]+)?", value.lower())


def _language(page: Node) -> str:
    html = page.select_first("html")
    return ((html and (html.attr("lang") or html.attr("xml:lang"))) or "").strip()


def _published(page: Node) -> str:
    """A page that lists things of several dates has none of its own."""
    things = [thing for thing in page.structured_data() if thing.get("@type") not in _REMARKS]
    dates = [day.strip() for thing in things if isinstance(day := thing.get("datePublished"), str)]
    return dates[0] if len({day[: len("2000-01-01")] for day in dates}) == 1 else ""


def _canonical(page: Node) -> str:
    link = page.select_first("link[rel~=canonical i][href]")
    url = (link and link.url()) or ""
    return without_password(url) if url.startswith(HTTP) else ""
