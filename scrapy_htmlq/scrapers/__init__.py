"""Small scrapers that compose, and say why they failed. See docs/scrapers.md."""

from scrapy_htmlq.scrapers.errors import ScrapeError
from scrapy_htmlq.scrapers.records import record
from scrapy_htmlq.scrapers.scopes import each, position, sections, within
from scrapy_htmlq.scrapers.scraper import Scraper
from scrapy_htmlq.scrapers.values import attr, attrs, inner_html, outer_html, text, texts

__all__ = [
    "ScrapeError",
    "Scraper",
    "attr",
    "attrs",
    "each",
    "inner_html",
    "outer_html",
    "position",
    "record",
    "sections",
    "text",
    "texts",
    "within",
]
