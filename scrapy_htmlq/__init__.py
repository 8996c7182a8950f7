"""The browser's HTML5 tree for Scrapy."""

from importlib import import_module
from typing import TYPE_CHECKING

from scrapy_htmlq.dom import HtmlqError, LimitError, Node, SelectorError, parse, parse_fragment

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

# These import Scrapy, which takes most of a second, so they load on first use.
_PLUGIN_MODULES = {
    "Addon": "addon",
    "Html5Middleware": "middleware",
    "Html5Response": "response",
    "LinkExtractor": "link_extractor",
    "Selector": "selector",
    "current_response": "current_response",
    "document": "documents",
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

    def __getattr__(name):
        if name not in _PLUGIN_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}.plugin.{_PLUGIN_MODULES[name]}")
        globals()[name] = value = getattr(module, name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
