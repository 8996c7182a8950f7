"""The browser's HTML5 tree for Scrapy."""

from typing import TYPE_CHECKING

from scrapy_htmlq.dom import HtmlqError, LimitError, Node, SelectorError, parse, parse_fragment
from scrapy_htmlq.lazy import lazy_names

__all__ = [
    "Addon",
    "Html5Middleware",
    "Html5Response",
    "HtmlqError",
    "LimitError",
    "LinkExtractor",
    "Node",
    "Selector",
    "SelectorError",
    "current_response",
    "document",
    "parse",
    "parse_fragment",
]

_MODULES = {
    "Addon": "plugin.addon",
    "Html5Middleware": "plugin.middleware",
    "Html5Response": "plugin.response",
    "LinkExtractor": "plugin.link_extractor",
    "Selector": "plugin.selector",
    "current_response": "plugin.current_response",
    "document": "plugin.documents",
}

if TYPE_CHECKING:
    from scrapy_htmlq.plugin.addon import Addon
    from scrapy_htmlq.plugin.current_response import current_response
    from scrapy_htmlq.plugin.documents import document
    from scrapy_htmlq.plugin.link_extractor import LinkExtractor
    from scrapy_htmlq.plugin.middleware import Html5Middleware
    from scrapy_htmlq.plugin.response import Html5Response
    from scrapy_htmlq.plugin.selector import Selector
else:  # hidden from type checkers, so that they still report a misspelt name
    __getattr__, __dir__ = lazy_names(__name__, _MODULES)
