"""Where a picture or an embedded player gets its content, also if a script would load it late."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from turbohtml import Element

from scrapy_htmlq.dom.urls import SRCSET_CANDIDATE

# The names that lazy loaders use. Others, like data-hover-src, may be of another picture.
_LAZY = re.compile(r"data-(?:(?:lazy-?|orig-|original-|actual)?src(?:set)?|original|lazy|lazyload)")
_OTHER = re.compile(r"data-[\w-]+src(?:set)?")
_TEMPLATE = re.compile(r"\{\w+\}|%7B\w+%7D", re.I)  # for a script to fill in, as in {width}
_FLAG = re.compile(r"\d?|true|false|on|off|yes|no|lazy|load\w*|done")
_PREVIEW = re.compile("low|lqip|thumb|placeholder|fallback|error")
_STAND_IN = re.compile(
    r"(?:^|/)(?:1x1|blank|empty|lazy|loading|pixel|placeholder|spacer|transparent)[^/]*$", re.I
)
_SIZE = re.compile(r"\d+(?:\.\d+)?")
_NO_SIZE = ("0", "1", "0px", "1px")


def picture_sources(image: Element) -> Iterator[str]:
    """The references that an `img` may stand for, the best first."""
    yield from _late_sources(image, _LAZY)
    source = image.attr("src") or ""
    if source and not _is_stand_in(source):
        yield source
    yield from _largest_first(image.attr("srcset") or "")
    parent = image.parent
    if isinstance(parent, Element) and parent.tag == "picture" and parent.find("img") == image:
        for choice in parent.select("source"):
            yield from _late_sources(choice, _LAZY)
            yield from _largest_first(choice.attr("srcset") or "")
    after = next((node for node in image.next_siblings if isinstance(node, Element)), None)
    if after and after.tag == "noscript":
        yield from filter(None, (other.attr("src") for other in after.select("img")))
    yield from _late_sources(image, _OTHER)
    if source:
        yield source


def player_sources(player: Element) -> Iterator[str]:
    """The same for a frame, a video or the like. One without a size only counts visitors."""
    if player.attr("width") in _NO_SIZE or player.attr("height") in _NO_SIZE:
        return
    for element in (player, *player.select("source")):
        yield from _late_sources(element, _LAZY)
        if source := element.attr("src"):
            yield source
        yield from _late_sources(element, _OTHER)


@lru_cache(maxsize=64)  # icons repeat
def _is_stand_in(source: str) -> bool:
    return _STAND_IN.search(source) is not None


def _late_sources(element: Element, kind: re.Pattern[str]) -> Iterator[str]:
    if not (names := list(filter(kind.fullmatch, element.attrs))):
        return
    for name in sorted(names, key=lambda name: (name.endswith("set"), len(name))):
        value = element.attr(name) or ""
        if _TEMPLATE.search(value):
            continue
        if name.endswith("set"):
            yield from _largest_first(value)
        elif not _FLAG.fullmatch(value) and not _PREVIEW.search(name):
            yield value


def _largest_first(srcset: str) -> list[str]:
    def size(candidate: tuple[str, str]) -> float:
        found = _SIZE.search(candidate[1])
        return float(found[0]) if found else 1

    return [url for url, _ in sorted(SRCSET_CANDIDATE.findall(srcset), key=size, reverse=True)]
