"""The sections of a manual that hold nothing to judge. They are most of it, and need no survey."""

from __future__ import annotations

from functools import cached_property
from itertools import compress, islice
from operator import methodcaller

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.measures import around, link_length
from scrapy_htmlq.dom.content.signs import HEADINGS, MARKING_TAGS, Sign, sign_of, sign_of_classes

MAX_LINK_SHARE = 0.4  # of the text of such a section, or of a box in it
MAX_WRAPPERS = 4  # around its heading

_NAMED = "div[class], ul[class], table[class], p[class]"
_MARKED = "div[id], [role]"
_CLASS = methodcaller("attr", "class")


class PlainSections:
    """One opens with a subheading that outranks all others in it, has code, and has no sign."""

    def __init__(self, top: Element) -> None:
        self._top = top

    def lengths_of(self, element: Element) -> tuple[int, int] | None:
        """Those of its text and of its links, if it is one."""
        heading = _opening_heading(element)
        if heading is None or heading == "h1" or element.select_one("code, pre") is None:
            return None
        rivals = islice(element.iter_elements(HEADINGS[: HEADINGS.index(heading) + 1]), 1, None)
        if element in self._around_signs or next(rivals, None):
            return None
        return _lengths_of_prose(element)

    @cached_property
    def _around_signs(self) -> set[Node]:
        named = self._top.select(_NAMED)
        marked = [
            *compress(named, map(sign_of_classes, map(_CLASS, named))),
            *self._top.select(_MARKED),
            *self._top.iter_elements(MARKING_TAGS),
        ]
        return around(one for one in marked if _tells(sign_of(one, one.tag), one))


def _tells(sign: Sign | None, element: Element) -> bool:
    """A note or a box of prose would stay anyway."""
    if sign is None or sign.kind == "note":
        return False
    return sign.kind != "box" or _lengths_of_prose(element) is None


def _lengths_of_prose(element: Element) -> tuple[int, int] | None:
    length, links = len(element.text.strip()), link_length(element)
    return (length, links) if links < MAX_LINK_SHARE * length else None


def _opening_heading(element: Element) -> str | None:
    """The tag of the heading that has the first text."""
    for _ in range(MAX_WRAPPERS + 1):
        for child in element:
            if isinstance(child, Element):
                if len(child):
                    break
            elif child.text.strip():
                return None
        else:
            return None
        element = child
        if (tag := element.tag) in HEADINGS:
            return tag
    return None
