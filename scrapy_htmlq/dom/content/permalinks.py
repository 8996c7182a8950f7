"""The links that a generator adds to a heading, which are none of its words."""

from __future__ import annotations

import re

from turbohtml import Element, Node

EDIT_LINK = "span.mw-editsection"  # MediaWiki's

# Icon fonts draw theirs in Unicode's private area, or in place of a word.
_SIGN = re.compile("[\\s¶#§🔗⚓∞\u200b\ufe0f\ue000-\uf8ff]+|\\s*+(?P<word>[Pp]ermalink|link)\\s*+")
_MAY_BE_WORD = re.compile("[#§∞]")
_ICON = "[class*=icon], [class*=symbols]"
_CLASS = re.compile("header-?link|permalink|anchor|hash-link|id_link")


def is_permalink(link: Element, text: str) -> bool:
    """Whether a link to a fragment, with this text, is only the sign beside a heading or a term."""
    sign = _SIGN.fullmatch(text)
    if not sign or link.select_one("img"):
        return False
    is_named = _CLASS.search(link.attr("class") or "") is not None
    if is_named and not sign["word"]:
        return True
    heading = link.closest("h1, h2, h3, h4, h5, h6, dt")
    if heading is None or not (sign["word"] or _MAY_BE_WORD.search(sign[0])):
        return heading is not None
    is_icon = link.matches(_ICON) or link.select_one(_ICON)
    if sign["word"] and not is_icon and (sign["word"] == "link" or not is_named):
        return False
    # It stands at one edge. With no words on either side, it is the heading.
    return _has_text(link, heading, after=False) != _has_text(link, heading, after=True)


def _has_text(link: Element, heading: Element, after: bool) -> bool:
    node: Node | None = link
    while node is not None and node != heading:
        siblings = node.next_siblings if after else node.previous_siblings
        if any(one.text.strip() for one in siblings):
            return True
        node = node.parent
    return False
