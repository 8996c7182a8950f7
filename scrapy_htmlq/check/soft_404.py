"""Pages that say "not found" with status 200, known by their likeness to that of a made-up URL."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote

from scrapy_htmlq.dom import Node

# Words with a digit are left out, as clocks and request ids are.
_WORD = re.compile(r"\b[^\W\d_]+\b")
# "Loading…" and the like.
_MOST_WORDS_OF_A_SHELL = 3


@dataclass(frozen=True, slots=True)
class MissingPage:
    """What a site shows for a URL that does not exist."""

    words: frozenset[str]
    """Those that every such page has."""
    others: frozenset[str]
    """Those that some have."""
    slack: int
    """How many more it may have, such as those of random suggestions."""

    @classmethod
    def of(cls, samples: Sequence[Node]) -> Self:
        each = list(map(_words, samples))
        common = frozenset(set.intersection(*each))
        constant = common - _words_of_url(samples[0])
        slack = 2 * max(len(words - common) for words in each)
        return cls(constant, frozenset(set.union(*each)) - constant, slack)

    def is_like(self, root: Node) -> bool:
        words = _words(root)
        more = words - self.words - self.others - _words_of_url(root)
        return self.words <= words and len(more) <= self.slack

    def to_json(self) -> list[Any]:
        return [sorted(self.words), sorted(self.others), self.slack]

    @classmethod
    def from_json(cls, data: list[Any]) -> Self:
        return cls(frozenset(data[0]), frozenset(data[1]), data[2])


def is_shell(root: Node) -> bool:
    """Whether a page is blank, or an app's frame that scripts fill by its URL."""
    count = len(root.visible_text().split())
    has_app = root.select_first("script") and not root.select_first("h1, h2")
    return count <= (_MOST_WORDS_OF_A_SHELL if has_app else 0)


def _words(root: Node) -> set[str]:
    parts = [root.visible_text(), *root.xpath("//title/text() | //img/@src | //iframe/@src")]
    return set(_WORD.findall(unquote(" ".join(map(str, parts))).lower()))


def _words_of_url(root: Node) -> set[str]:
    """A page may quote the URL that it could not find."""
    return set(_WORD.findall(unquote(root.document_url() or "").lower()))
