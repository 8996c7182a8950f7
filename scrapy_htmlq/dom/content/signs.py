"""What an element's tag, role and names say about its part in the page."""

from __future__ import annotations

import re
from functools import lru_cache, reduce
from typing import Literal, NamedTuple, get_args

from turbohtml import Element

from scrapy_htmlq.dom.content.layout import shows_content

# Of an element's signs, the first in this order counts.
Kind = Literal[
    "hidden",
    "note",  # set beside the text, and yet a part of it
    "frame",  # the same on every page: menus, the footer, dialogs
    "furniture",  # what a site sets around content: sidebars, related links, offers to share
    "comments",
    "body",  # the very text of an article
    "trimming",  # goes with the content, as a byline does, or has a name that says little
    "region",  # the page's main part, or one piece in it
]
_ORDER = get_args(Kind)


class Sign(NamedTuple):
    """What an element seems to be, and the tag, role or name that says so."""

    kind: Kind
    source: str


def _all(kind: Kind, words: str) -> dict[str, Sign]:
    return {word: Sign(kind, word) for word in words.split()}


HIDDEN = Sign("hidden", "")
_TAGS = {
    "noscript": HIDDEN,
    **_all("frame", "dialog footer nav"),
    **_all("furniture", "aside button label"),
    **_all("trimming", "figcaption form header"),
    **_all("region", "article main"),
}
_ROLES = {
    **_all("note", "doc-endnotes doc-footnote note"),
    **_all("frame", "alertdialog contentinfo dialog menu menubar navigation search"),
    **_all("furniture", "banner complementary status toolbar tooltip"),
    **_all("region", "article main"),
}
_WORDS = {
    **_all("hidden", "headerlink offscreen sr visually visuallyhidden"),
    **_all("note", "admonition footnote footnotes"),
    **_all(
        "frame",
        """colophon consent cookie cookies flyout footer gdpr megamenu navbar submenu subnav
        topbar""",
    ),
    **_all(
        "furniture",
        """ad ads advert advertisement advertising announcement breadcrumb breadcrumbs copyright
        drawer dropdown facet facets filter filters login masthead menu modal nav navigation
        newsletter pager pagination popover popular popup promo recent recommendations recommended
        related respond reviews share sharing sidebar signature signin signup skip social sponsor
        sponsored subscribe subscription testimonials toolbar tooltip trending upsell upsells""",
    ),
    **_all("comments", "comment commentlist comments"),
    **_all(
        "trimming",
        """actions aside author authors banner bio btn button buttons byline caption credit cta
        date disclaimer disclosure feedback gallery header latest legal meta metadata more next
        overlay prev previous print tags timestamp widget""",
    ),
}
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BODY_WORDS = ("body", "content", "text")
_BODY_NAMES = tuple(
    owner + word for owner in ("article", "blog", "entry", "post", "story") for word in _BODY_WORDS
)
_TELLING_WORDS = {
    word.encode() for word in (*_WORDS, *_BODY_WORDS, *_BODY_NAMES, "hidden", "hide", "none")
}
_ONLY_LETTERS = bytes(code if chr(code).isalpha() else ord(" ") for code in range(256))
# What follows one of these tells what an element has or is filed under, not what it is.
_REMARKS = frozenset("category has is no tag with without".split())
# A name for a state or a screen size, as in "md:sr-only", and one for a quoted post.
_NO_SIGN = re.compile(r"[:\[]|embed|tweet")
_MAYBE_HIDDEN = "[hidden], [style*=none i], [style*=hidden i]"
_HIDING_CLASSES = frozenset(("d-none", "hidden", "hide", "is-hidden"))
_SHOWING_CLASS = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_HIDDEN_BY_CLASS = Sign("hidden", "class")
_ARTICLE_BODY = Sign("body", "")

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def sign_of(element: Element, tag: str) -> Sign | None:
    sign = _sign_of_classes(classes) if (classes := element.attr("class")) else None
    if tag in _TAGS:
        sign = _stronger(sign, _TAGS[tag])
    if not element.matches("[id], [style], [role], [hidden], [itemprop]"):  # quicker than attr()
        return sign
    if element.matches(_MAYBE_HIDDEN) and not shows_content(element):
        return HIDDEN
    if element.matches("[itemprop=articleBody]"):
        return _ARTICLE_BODY
    if role := element.attr("role"):
        sign = _stronger(sign, _ROLES.get(role))
    if (name := element.attr("id")) and _may_tell(name) and (named := _sign_of_name(name)):
        return sign if _is_anchor(element, name) else _stronger(sign, named)
    return sign


def _may_tell(names: str) -> bool:
    """A quick test that rules out most names."""
    words = names.encode("ascii", "replace").translate(_ONLY_LETTERS).split()
    return not (names.islower() and _TELLING_WORDS.isdisjoint(words))


def heading_in(element: Element) -> Element | None:
    return next(element.iter_elements(HEADINGS, include_self=True), None)


def _is_anchor(element: Element, name: str) -> bool:
    """Whether an id is made from a heading, as for a manual's section on cookies."""
    heading, name = heading_in(element), name.lower()
    if heading is None or _WORD.findall(heading.text.lower()) != _WORD.findall(name):
        return element.tag in (*HEADINGS, "dt")
    return name != "comments" or heading.select_one("a") is not None


@lru_cache(maxsize=4096)
def _sign_of_classes(classes: str) -> Sign | None:
    if not _may_tell(classes):
        return None
    names = classes.split()
    if not _HIDING_CLASSES.isdisjoint(names) and not _SHOWING_CLASS.search(classes):
        return _HIDDEN_BY_CLASS
    return reduce(_stronger, filter(None, map(_sign_of_name, names)), None)


@lru_cache(maxsize=8192)
def _sign_of_name(name: str) -> Sign | None:
    if not _may_tell(name) or _NO_SIGN.search(name):
        return None
    sign, proper = None, ""
    for word in map(str.lower, _WORD.findall(name)):
        if word in _REMARKS:
            break
        proper += word
        if word in _WORDS:
            sign = _stronger(sign, _WORDS[word])
    if sign:
        return Sign(sign.kind, proper)
    return _ARTICLE_BODY if proper.endswith(_BODY_NAMES) else None


def _stronger(one: Sign | None, other: Sign | None) -> Sign | None:
    if one is None or other is None:
        return one or other
    return one if _ORDER.index(one.kind) < _ORDER.index(other.kind) else other
