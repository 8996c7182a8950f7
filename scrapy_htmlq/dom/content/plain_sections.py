"""The sections of a manual that hold nothing to judge. They are most of it, and need no survey."""

from __future__ import annotations

from itertools import chain, islice
from typing import cast

from turbohtml import Element, XPath

from scrapy_htmlq.dom.content.measures import link_length
from scrapy_htmlq.dom.content.signs import HEADINGS, MARKING_TAGS, sign_of, sign_of_classes

MAX_LINK_SHARE = 0.4  # of the text of such a section
MAX_WRAPPERS = 4  # around its heading

_CLASSES = XPath(".//@class")
_MARKED = "div[id], [role]"
# By a section's heading, the tags that call for a look if they follow it.
_DOUBTFUL = {tag: (*HEADINGS[:rank], *MARKING_TAGS) for rank, tag in enumerate(HEADINGS, 1)}
_AT_HOME_IN_A_SECTION = ("box", "note")


def lengths_if_plain(element: Element) -> tuple[int, int] | None:
    """Those of its text and its links, if it opens with its one highest heading, and has code."""
    heading = _opening_heading(element)
    if heading is None or heading == "h1" or element.select_one("code, pre") is None:
        return None
    others = islice(element.iter_elements(_DOUBTFUL[heading]), 1, None)
    if next(others, None) or _has_signs(element):
        return None
    length, links = len(element.text.strip()), link_length(element)
    return (length, links) if links < MAX_LINK_SHARE * length else None


def _has_signs(element: Element) -> bool:
    signs = chain(
        map(sign_of_classes, set(cast("list[str]", _CLASSES(element)))),
        (sign_of(one, one.tag) for one in element.select(_MARKED)),
    )
    return any(sign.kind not in _AT_HOME_IN_A_SECTION for sign in filter(None, signs))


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
