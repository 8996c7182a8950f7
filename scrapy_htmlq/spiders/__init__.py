"""Spiders that crawl a whole site."""

from scrapy_htmlq.spiders.check.spider import CheckSpider
from scrapy_htmlq.spiders.findings import Finding, Referrer
from scrapy_htmlq.spiders.queue.store import StateError
from scrapy_htmlq.spiders.site import SiteSpider

__all__ = ["CheckSpider", "Finding", "Referrer", "SiteSpider", "StateError"]
