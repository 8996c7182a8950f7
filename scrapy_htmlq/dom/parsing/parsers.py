"""From markup to a tree."""

from __future__ import annotations

import time

import turbohtml

from scrapy_htmlq.dom.errors import LimitError
from scrapy_htmlq.dom.node import Node
from scrapy_htmlq.dom.parsing import engine, table_fragments
from scrapy_htmlq.dom.parsing.budget import Budget, check_length
from scrapy_htmlq.dom.parsing.encoding import codec_name, decode, web_encoding
from scrapy_htmlq.dom.tree import Tree

PARSERS = ("html5", "html5lib")


def parse(
    source: str | bytes,
    *,
    url: str | None = None,
    encoding: str | None = None,
    parser: str = "html5",
) -> Node:
    """Parse a page as a browser does and return its root.

    `encoding` stands for the charset of a Content-Type header: only a byte order mark outranks it.
    For a str it only says how queries in the page's links are encoded.

    Malformed markup never raises. A page that costs too much to parse raises LimitError.
    """
    _check_parser(parser)
    text, codec, budget = _read(source, encoding, url)
    return _root(_build(text, parser, budget, encoded=_web_bytes(source, codec)), url, codec)


def parse_fragment(source: str, context: str, *, parser: str = "html5") -> Node:
    """Parse markup as the content of a `context` element and return that element.

    The context is a tag name such as "tr", or "svg path" or "math mi" for a foreign element.
    """
    _check_parser(parser)
    if not isinstance(source, str):
        raise TypeError(f"a fragment must be a str, not {type(source).__name__}")
    check_length(source)
    turbohtml.parse_fragment("", context)  # refuses an unknown context
    return _root(_build(source, parser, Budget(source), context), None, "utf-8")


def parse_response(
    source: str | bytes,
    *,
    url: str | None = None,
    encoding: str | None = None,
    parser: str = "html5",
    xhtml: bool = False,
    encoded: bytes | None = None,
) -> Node:
    """Like `parse`, but bare table parts are kept, and well-formed `xhtml` is read as XML.

    A caller that decoded `source` itself saves a little time by passing the `encoded` bytes too.
    """
    _check_parser(parser)
    text, codec, budget = _read(source, encoding, url)
    if table_fragments.is_bare_rows(text):
        tree = _build(table_fragments.wrap(text, budget), parser, budget)
        table_fragments.imply_table(tree)
    else:
        encoded = _web_bytes(encoded or source, codec)
        tree = (xhtml and _build_xhtml(text, budget)) or _build(text, parser, budget, None, encoded)
    return _root(tree, url, codec)


def _check_parser(parser: str) -> None:
    if parser not in PARSERS:
        raise ValueError(f"unknown parser {parser!r}: use {' or '.join(map(repr, PARSERS))}")


def _read(source: str | bytes, encoding: str | None, url: str | None) -> tuple[str, str, Budget]:
    start = time.thread_time()  # guessing the encoding of a huge page takes a second
    if not isinstance(source, (str, bytes, bytearray)):
        raise TypeError(f"a page must be str or bytes, not {type(source).__name__}")
    if encoding is not None and not isinstance(encoding, str):
        raise TypeError(f"encoding must be a str, not {type(encoding).__name__}")
    check_length(source)
    codec = codec_name(encoding or "utf-8")
    if isinstance(source, str):
        # A file read as UTF-8 keeps its byte order mark, which would push the head into the body.
        text = source.removeprefix("\ufeff")
    elif encoding and not web_encoding(encoding):
        text = source.decode(codec, "replace")
    else:
        text, codec = decode(bytes(source), encoding, url)
    return text, codec, Budget(text, start)


def _web_bytes(source: str | bytes, codec: str) -> bytes | None:
    """The bytes, if their encoding is the web's: in each of those, every `<` shows."""
    return source if isinstance(source, bytes) and web_encoding(codec) else None


def _root(tree: Tree, url: str | None, codec: str) -> Node:
    tree.url = url
    tree.encoding = codec
    return Node(tree.root, tree)


def _build(
    text: str, parser: str, budget: Budget, context: str | None = None, encoded: bytes | None = None
) -> Tree:
    if parser == "html5lib" and (tree := _build_with_html5lib(text, context, budget)):
        return tree
    root: turbohtml.Document | turbohtml.Element | None
    if context is None:
        root = engine.parse_document(text, budget, encoded)
        # The engine lets a stray </col> end its group, where the standard ignores it.
        if root is not None and root.select_one("colgroup + colgroup"):
            mended = table_fragments.without_col_end_tags(text, budget)
            if len(mended) < len(text):
                del root
                budget.reserve(budget.seconds())
                root = engine.parse_document(mended, budget, encoded)
    else:
        root = engine.parse_in_context(text, context, budget)
    if root is not None:
        if not engine.is_near_cap(root):
            return Tree(root)
        if not engine.is_at_cap(root):
            if engine.may_have_been_deeper(root, text):
                return _build_with_html5lib(text, context, budget, engine.DEPTH_CAP) or Tree(root)
            return Tree(root)
    del root
    if tree := _build_with_html5lib(text, context, budget):
        return tree
    raise LimitError(
        "the page is too deep or too costly for the html5 parser, and html5lib fails on its markup"
    )


def _build_with_html5lib(
    text: str, context: str | None, budget: Budget, min_depth: int = 0
) -> Tree | None:
    from scrapy_htmlq.dom.parsing.html5lib import build

    element = None if context is None else turbohtml.parse_fragment("", context)
    built = build(text, element, budget, min_depth)
    return built and Tree(built.root, lines=built.lines)


def _build_xhtml(text: str, budget: Budget) -> Tree | None:
    from scrapy_htmlq.dom.parsing.xhtml import parse_xhtml

    built = parse_xhtml(text, budget)
    return built and Tree(built[0], lines=built[1])
