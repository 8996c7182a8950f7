"""Pages from files, URLs and standard input."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from scrapy_htmlq.cli.output import CommandError, describe, report
from scrapy_htmlq.dom import HtmlqError, LimitError, Node
from scrapy_htmlq.dom.parsing.budget import MAX_LENGTH
from scrapy_htmlq.dom.parsing.encoding import codec_name
from scrapy_htmlq.dom.parsing.parsers import PARSERS, parse_response

T = TypeVar("T")

STANDARD_INPUT = "(standard input)"
_GZIP = b"\x1f\x8b"


class Page(NamedTuple):
    """An input, parsed."""

    name: str  # as the user typed it, but for a password
    document: Node  # only a fetched page has a `document_url()`


class Source(NamedTuple):
    """An input as it was read, before it is parsed."""

    name: str
    body: bytes
    url: str | None
    encoding: str | None
    is_xhtml: bool

    def parse(self, parser: str) -> Node:
        return parse_response(
            self.body, url=self.url, encoding=self.encoding, parser=parser, xhtml=self.is_xhtml
        )


class Inputs:
    """The pages that a command names, read one at a time; standard input if it names none.

    One that cannot be read is reported in one line and skipped, and `failed` becomes true.
    """

    def __init__(
        self, sources: Sequence[str], encoding: str | None = None, parser: str = "html5"
    ) -> None:
        if not sources and sys.stdin is not None and sys.stdin.isatty():
            raise CommandError("no input: name a file or a URL, or pipe a page in")
        self.sources = list(sources) or ["-"]
        self.failed = False
        self._encoding = encoding
        self._parser = parser

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Inputs:
        """The inputs of a parser that `add_input_arguments` has prepared."""
        return cls(arguments.inputs, arguments.encoding, arguments.parser)

    def __iter__(self) -> Iterator[Page]:
        return self.each(lambda source: Page(source.name, source.parse(self._parser)))

    def each(self, use: Callable[[Source], T]) -> Iterator[T]:
        """What `use` makes of each input. One on which it fails is skipped in the same way."""
        for source in self.sources:
            try:
                result = read_input(source, self._encoding, use)
            except CommandError as error:
                report(str(error))
                self.failed = True
            else:
                yield result


def add_input_arguments(
    parser: argparse.ArgumentParser, metavar: str = "INPUT", *, several: bool = True
) -> None:
    """Add the positional `inputs` (`input` if not `several`), --encoding and --parser."""
    parser.add_argument(
        "inputs" if several else "input",
        nargs="*" if several else "?",
        default=[] if several else None,
        metavar=metavar,
        help="a file, gzipped or not, an http(s) URL, or - for standard input (the default)",
    )
    parser.add_argument(
        "--encoding",
        type=_known_encoding,
        metavar="NAME",
        help="read pages in this encoding, whatever they declare",
    )
    parser.add_argument("--parser", choices=PARSERS, default="html5", help="default: html5")


def read_input(source: str, encoding: str | None, use: Callable[[Source], T]) -> T:
    """What `use` makes of one input. A CommandError names it and the cause."""
    name = STANDARD_INPUT if source == "-" else source
    url, is_xhtml = None, False
    try:
        if source.lower().startswith(("http://", "https://")):
            from scrapy_htmlq.cli.fetching import fetch
            from scrapy_htmlq.web.urls import without_password

            name = without_password(source)
            body, url, served_as = fetch(source)
            encoding, is_xhtml = encoding or served_as.encoding, served_as.is_xhtml
        else:
            body = _read_local(source)
            is_xhtml = source.lower().removesuffix(".gz").endswith(".xhtml")
        if body.startswith(_GZIP):
            body = _unzip(body)
        if len(body) > MAX_LENGTH:
            raise LimitError(f"the page has more than {MAX_LENGTH:,} bytes, which is the limit")
        return use(Source(name, body, url, encoding, is_xhtml))
    except (HtmlqError, OSError, UnicodeError) as error:
        raise CommandError(f"{name}: {describe(error)}") from error


def _read_local(source: str) -> bytes:
    if source == "-":
        if sys.stdin is None:
            raise CommandError("it is closed")
        return sys.stdin.buffer.read(MAX_LENGTH + 1)
    if "://" in source and not Path(source).exists():
        raise CommandError("only http and https URLs can be read")
    with Path(source).open("rb") as file:
        return file.read(MAX_LENGTH + 1)


def _unzip(body: bytes) -> bytes:
    import gzip
    import zlib

    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_LENGTH + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise CommandError(f"damaged gzip data: {error}") from error


def _known_encoding(label: str) -> str:
    try:
        codec_name(label)
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return label
