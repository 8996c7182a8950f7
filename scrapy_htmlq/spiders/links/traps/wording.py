"""Whether a page says anything that earlier ones did not."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from scrapy_htmlq.dom import Node

_PLAIN_WORD = re.compile(r"\b[^\W\d]+\b")
_REMEMBERED_PAIRS = 50_000
# A token of letters makes two new pairs, and a rotating teaser a small share.
_STRAY_PAIRS, _STRAY_SHARE = 4, 0.1


def shown_text(root: Node) -> str:
    return " ".join(root.xpath("//text()[not(parent::script or parent::style)]"))


class Wording:
    def __init__(self) -> None:
        self._pairs: set[int] = set()

    def is_stale(self, text: str, url: str) -> bool:
        """Whether its pairs of words were met before, but for its URL and words with digits."""
        own = set(_PLAIN_WORD.findall(unquote(url).lower()))
        words = [word for word in _PLAIN_WORD.findall(text.lower()) if word not in own]
        pairs = set(map(hash, pairwise(words)))
        new = pairs - self._pairs
        if len(self._pairs) > _REMEMBERED_PAIRS:
            self._pairs.clear()
        self._pairs |= pairs
        return len(new) <= max(_STRAY_PAIRS, len(pairs) * _STRAY_SHARE)
