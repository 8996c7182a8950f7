"""Spiders that crawl a whole site."""

from scrapy_htmlq.spiders.check import CheckSpider
from scrapy_htmlq.spiders.findings import Finding, Referrer
from scrapy_htmlq.spiders.site import SiteSpider
from scrapy_htmlq.spiders.store import StateError

__all__ = ["CheckSpider", "Finding", "Referrer", "SiteSpider", "StateError"]
