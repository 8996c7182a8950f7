"""A response's body as the browser's tree."""

from __future__ import annotations

from scrapy.http import HtmlResponse, TextResponse

from scrapy_htmlq.dom import LimitError, Node
from scrapy_htmlq.dom.parsing.parsers import parse_response
from scrapy_htmlq.dom.parsing.snapshot import from_snapshot
from scrapy_htmlq.plugin.decoding import decode_body, is_xhtml
from scrapy_htmlq.plugin.rendered import RenderedResponse
from scrapy_htmlq.plugin.settings import DEFAULT_PARSER


class ParsedResponse(HtmlResponse):
    """The part of an Html5Response that selectors stand on: its text and its tree."""

    # No __slots__ and no __init__: this class mixes with other handlers' subclasses.
    _parser = DEFAULT_PARSER
    _from_cache = False
    _decoded: tuple[str, str] | None = None
    _parsed: Node | str | None = None

    @property
    def document(self) -> Node:
        """The root of the tree. Raises LimitError for a page past the parser's limits."""
        if self._parsed is None:
            self._parsed = parse_or_refuse(self, self.text, self.encoding, self._parser)
        return root_of(self._parsed)

    @property
    def text(self) -> str:
        return (self._decoded or self._decode())[0]

    @property
    def encoding(self) -> str:
        return (self._decoded or self._decode())[1]

    def _decode(self) -> tuple[str, str]:
        self._decoded = decode_body(self, from_cache=self._from_cache)
        return self._decoded


def read_as_browser(response: TextResponse) -> tuple[Node, str]:
    """The tree and the text that a stock response would have as an Html5Response."""
    text, encoding = decode_body(response, from_cache="cached" in response.flags)
    return root_of(parse_or_refuse(response, text, encoding, DEFAULT_PARSER)), text


def parse_or_refuse(response: TextResponse, text: str, encoding: str, parser: str) -> Node | str:
    """The root, or the reason for refusing the page.

    A refusal can take seconds, so it is kept too; as text, since a traceback holds the response.
    """
    snapshot = response.snapshot if isinstance(response, RenderedResponse) else None
    try:
        if snapshot is not None and (root := from_snapshot(snapshot)):
            return root
        return parse_response(
            text,
            url=response.url,
            encoding=encoding,
            parser=parser,
            xhtml=is_xhtml(response),
            encoded=response.body,
        )
    except LimitError as error:
        return f"{response.url}: {error}"


def root_of(parsed: Node | str) -> Node:
    if isinstance(parsed, str):
        raise LimitError(parsed)
    return parsed
