"""`document()`: the tree of a response of any kind."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol
from weakref import WeakKeyDictionary

from scrapy.http import Response, TextResponse

from scrapy_htmlq.dom.parsing.parsers import PARSERS
from scrapy_htmlq.plugin.page_objects import html5_response_of, is_page_input
from scrapy_htmlq.plugin.parsed import ParsedResponse, parse_or_refuse, root_of
from scrapy_htmlq.plugin.settings import DEFAULT_PARSER

if TYPE_CHECKING:
    from scrapy_htmlq.dom import Node

_documents: WeakKeyDictionary[Response, Node | str] = WeakKeyDictionary()


class PageInput(Protocol):
    """One of web-poet's responses or page objects, for type checkers that lack web-poet."""

    def _selector_input(self) -> str: ...


def document(response: Response | PageInput) -> Node:
    """The root Node of any text response, Scrapy's or web-poet's, parsed once."""
    if isinstance(response, ParsedResponse):
        return response.document
    if is_page_input(response):
        return html5_response_of(response).document
    if not isinstance(response, TextResponse):
        raise TypeError(f"document() needs a text response, not {type(response).__name__}")
    if response not in _documents:
        parser = response.request.meta.get("htmlq_parser") if response.request else None
        parser = parser if parser in PARSERS else DEFAULT_PARSER
        _documents[response] = parse_or_refuse(response, response.text, response.encoding, parser)
    return root_of(_documents[response])
