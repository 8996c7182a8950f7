"""The browser's HTML5 tree for Scrapy."""

from scrapy_htmlq.dom import HtmlqError, LimitError, Node, SelectorError, parse, parse_fragment

__all__ = ["HtmlqError", "LimitError", "Node", "SelectorError", "parse", "parse_fragment"]
