"""The HTMLQ_* settings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from scrapy_htmlq.dom.parsing.parsers import PARSERS

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.settings import BaseSettings

DEFAULT_PARSER = "html5"
STOCK_PARSER = "lxml"
FOR_THE_LEDGER = ("HTMLQ_FRONTIER", "HTMLQ_MAX_FAILED", "HTMLQ_MAX_HOST_PAGES", "HTMLQ_MAX_PAGES")
"""Without it they do nothing, which a crawl's result would not show."""
_CHOICES = (*PARSERS, STOCK_PARSER)


@dataclass(frozen=True, slots=True)
class Options:
    """The settings, read and checked once."""

    parser: str = DEFAULT_PARSER
    compare: bool = False

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        parser = settings.get("HTMLQ_PARSER", DEFAULT_PARSER)
        try:
            compare = settings.getbool("HTMLQ_COMPARE")
        except ValueError as error:
            raise ValueError(f"The HTMLQ_COMPARE setting is wrong: {error}") from None
        return cls(parser=_checked_parser(parser, "The HTMLQ_PARSER setting"), compare=compare)

    def parser_for(self, request: Request) -> str:
        parser = request.meta.get("htmlq_parser")
        return self.parser if parser is None else _checked_parser(parser, 'meta["htmlq_parser"]')


def has_rounds(settings: BaseSettings) -> bool:
    return settings.get("HTMLQ_ROUND") not in (None, "") or bool(settings.get("HTMLQ_CHANGES"))


def _checked_parser(parser: str, source: str) -> str:
    if parser not in _CHOICES:
        choices = ", ".join(map(repr, _CHOICES))
        raise ValueError(f"{source} must be one of {choices}, not {parser!r}")
    return parser
