"""Mistakes in a page's markup, in words for its author."""

from scrapy_htmlq.dom.validation.problems import MarkupError
from scrapy_htmlq.dom.validation.scanner import markup_errors

__all__ = ["MarkupError", "markup_errors"]
