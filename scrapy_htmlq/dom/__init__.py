"""The HTML5 tree. Only this package knows the parser engine, and it never imports Scrapy."""

from scrapy_htmlq.dom.css import check_css
from scrapy_htmlq.dom.errors import HtmlqError, LimitError, SelectorError
from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.parsing.parsers import parse, parse_fragment
from scrapy_htmlq.dom.urls import resolve

__all__ = [
    "HtmlqError",
    "LimitError",
    "Node",
    "SelectorError",
    "check_css",
    "parse",
    "parse_fragment",
    "resolve",
]
