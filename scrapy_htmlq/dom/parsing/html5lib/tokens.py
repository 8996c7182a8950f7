"""html5lib's tokenizer, with source lines and its work counted."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import Any

from html5lib._tokenizer import HTMLTokenizer
from html5lib.constants import tokenTypes

from scrapy_htmlq.dom.parsing.budget import Budget

_PARSE_ERROR = tokenTypes["ParseError"]
_START_TAG = tokenTypes["StartTag"]


@cache
def _run_of(characters: frozenset[str] | tuple[str, ...] | str, inside: bool) -> re.Pattern[str]:
    return re.compile(f"[{'' if inside else '^'}{re.escape(''.join(characters))}]*")


class _Stream:
    """Text for the tokenizer. Every loop of the tokenizer reads it, so it can stop them all."""

    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.offset = 0
        self._step = budget.step

    def char(self) -> str | None:
        self._step()
        try:
            char = self.text[self.offset]
        except IndexError:
            return None
        self.offset += 1
        return char

    def charsUntil(self, characters: Any, opposite: bool = False) -> str:
        run = _run_of(characters, opposite).match(self.text, self.offset)
        assert run is not None
        self.offset = run.end()
        return run[0]

    def unget(self, char: str | None) -> None:
        if char is not None:
            self.offset -= 1

    charEncoding = (None, "certain")


class Tokenizer(HTMLTokenizer):  # type: ignore[misc]
    """Its start tags carry a "line", and it reports no errors."""

    def __init__(self, text: str, parser: object, budget: Budget) -> None:
        super().__init__("", parser)
        self.stream = _Stream(text, budget)
        self._tag_offset = 0

    def tagOpenState(self) -> bool:
        self._tag_offset = self.stream.offset
        return bool(HTMLTokenizer.tagOpenState(self))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        queue: deque[dict[str, Any]] = deque()
        self.tokenQueue = queue
        line, counted = 1, 0
        while self.state():
            while queue:
                token = queue.popleft()
                if token["type"] == _START_TAG:
                    line += self.stream.text.count("\n", counted, self._tag_offset)
                    counted = self._tag_offset
                    token["line"] = line
                if token["type"] != _PARSE_ERROR:
                    yield token
