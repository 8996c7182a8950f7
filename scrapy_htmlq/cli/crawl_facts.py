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

_DATE_NAMES = "dcterms.issued dc.date.issued dcterms.date dc.date date".split()
_REMARKS = ("Comment", "Review", "Answer")  # their dates are not the page's
_ASIDES = ":is(aside, nav, footer:not(article *))"  # nor are those of the teasers in these
_LOOSE_DATES = f""":is([itemprop~=datePublished]:not([itemscope] *),
    time:is(.published, .dt-published, [pubdate])):not({_ASIDES} *, template *)"""
_HEADING = "h1, h2, h3, h4, h5, h6"
_MOST_LOOSE_DATES = 20  # a page with more is a listing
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
        "published": meta("article:published_time")
        or _one_day(_structured_dates(page))
        or meta(*_DATE_NAMES)
        or _one_day(_loose_dates(page)),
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


def _one_day(values: list[Any]) -> str:
    """A page that lists things of several dates has none of its own."""
    dates = [date.strip() for date in values if isinstance(date, str)]
    return dates[0] if len({date[: len("2000-01-01")] for date in dates}) == 1 else ""


def _structured_dates(page: Node) -> list[Any]:
    teasers = {
        repr(thing)
        for aside in page.select(f"{_ASIDES}:not({_ASIDES} *):has([itemprop~=datePublished])")
        for thing in aside.structured_data()
    }
    dates = []
    for thing in page.structured_data():
        if teasers and repr(thing) in teasers:
            continue
        if "datePublished" not in thing and isinstance(thing.get("mainEntity"), dict):
            thing = thing["mainEntity"]
        if thing.get("@type") not in _REMARKS:
            dates.append(thing.get("datePublished"))
    return dates


def _loose_dates(page: Node) -> list[str | None]:
    """Nothing says what these are the dates of, so they must be in the head or by the h1."""
    marked = page.select(_LOOSE_DATES)
    if len(marked) > _MOST_LOOSE_DATES:
        return []
    own = [date for date in marked if date.closest("head") or _is_by_headline(date)]
    return [date.attr("datetime") or date.attr("content") for date in own]


def _is_by_headline(date: Node) -> bool:
    part = date.closest(f"article, :has({_HEADING})")
    heading = part and part.select_first(_HEADING)
    return heading is not None and heading.matches("h1")


def _canonical(page: Node) -> str:
    link = page.select_first("link[rel~=canonical i][href]")
    url = (link and link.url()) or ""
    return without_password(url) if url.startswith(HTTP) else ""
