"""What an element's tag, role and names hint at. Its structure has the last word."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache, reduce
from itertools import chain, islice
from typing import Literal, NamedTuple, get_args

from turbohtml import Element, Node

# Of an element's signs, the first in this order counts.
Kind = Literal[
    "hidden",  # by a class that means the same everywhere, since no stylesheet is read
    "note",  # set beside the text, and yet a part of it
    "frame",  # declared by its tag or role to be the site's: menus, the footer, dialogs
    "comments",
    "signature",  # a poster's in a thread, and elsewhere a function's
    "furniture",  # named as what a site sets around content: related links, offers to share
    "box",  # beside the content, or a box within it
    "body",  # the very text of an article
    "trimming",  # goes with the content, as a byline does
    "wrapper",  # has a name that says little
    "landmark",  # the page's main part, or one piece in it
]
_ORDER = get_args(Kind)


class Sign(NamedTuple):
    """What an element seems to be, and the tag, role or name that says so."""

    kind: Kind
    source: str


def _all(kind: Kind, words: str) -> dict[str, Sign]:
    return {word: Sign(kind, word) for word in words.split()}


_TAGS = {
    **_all("frame", "dialog footer nav"),
    **_all("furniture", "button label"),
    **_all("box", "aside"),
    **_all("trimming", "form"),
    **_all("wrapper", "header"),
    **_all("landmark", "article main"),
}
_ROLES = {
    **_all("note", "doc-endnotes doc-footnote doc-toc note tab tablist"),
    **_all("frame", "alertdialog contentinfo dialog menu menubar navigation search"),
    **_all("furniture", "banner status toolbar tooltip"),
    **_all("box", "complementary"),
    **_all("landmark", "article main"),
}
_WORDS = {
    **_all("note", "admonition footnote footnotes"),
    **_all(
        "furniture",
        """ad ads advert advertisement advertising announcement breadcrumb breadcrumbs colophon
        consent cookie cookies copyright drawer dropdown facet facets filter filters flyout footer
        gdpr login masthead megamenu menu modal nav navbar navfooter navheader navigation
        newsletter pager pagination popover popular popup promo recent recommendations recommended
        related respond reviews share sharing signin signup skip social sponsor sponsored
        submenu subnav subscribe subscription testimonials toolbar tooltip topbar trending upsell
        upsells""",
    ),
    **_all("hidden", "offscreen sr visually visuallyhidden"),
    **_all("signature", "signature"),
    **_all("box", "sidebar"),
    **_all("comments", "comment commentlist comments"),
    **_all(
        "trimming",
        """actions aside author authors banner bio btn button buttons byline credit cta
        date disclaimer disclosure feedback latest legal meta metadata more next
        overlay prev previous print tags timestamp""",
    ),
    **_all("wrapper", "gallery header widget"),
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
_HIDING_CLASSES = frozenset(("d-none", "hidden", "hide", "is-hidden", "screen-reader-text"))
_SHOWING_CLASS = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_HIDDEN = Sign("hidden", "class")
_ARTICLE_BODY = Sign("body", "")
_NOTE = Sign("note", "")
_BYLINE = Sign("trimming", "byline")
_BYLINE_PROPERTIES = ("author", "dateModified", "datePublished", "keywords")

# The question of an accordion, the source of a quotation, the contents that an author asks for, and
# the tick of a task.
_AUTHORS_OWN = """button:is([aria-controls], [aria-expanded]):not([aria-haspopup]),
    :is(blockquote, figure) > footer, nav.contents,
    li > label:has(> [type=checkbox]):has(+ div > p), li > button[role=checkbox],
    label:is([class*=tab i], [class*=tab i] > *, [type=radio] + *),
    button:is(.tab, .tabs > *, [class*=accordion i], [class*=faq i], [class*=faq i] > *)"""

# An element that is none of these has only the sign of its classes.
MARKED = "[id], [role], [itemprop], [rel~=tag]"
MARKING_TAGS = frozenset((*_TAGS, "details"))
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


class Panels:
    """Knows which hidden elements of a page the reader can open, such as tabs and answers."""

    def __init__(self, top: Node) -> None:
        self._top = top

    def has(self, element: Element) -> bool:
        return (
            element.attr("role") in ("tabpanel", "region")
            or element.attr("hidden") == "until-found"
            or (bool(name := element.attr("id")) and name in self._controlled_ids)
        )

    @cached_property
    def _controlled_ids(self) -> set[str | None]:
        return {button.attr("aria-controls") for button in self._top.select("[aria-controls]")}


def sign_of(element: Element, tag: str) -> Sign | None:
    """The strongest of an element's signs."""
    sign = sign_of_classes(element.attr("class"))
    if tag in _TAGS:
        sign = _stronger(sign, _TAGS[tag])
        if tag in ("button", "footer", "label", "nav") and element.matches(_AUTHORS_OWN):
            return _NOTE
    elif tag == "details" and sign and element.select_one("a[href], input") is None:
        return _NOTE
    if (prop := element.attr("itemprop")) == "articleBody":
        return _ARTICLE_BODY
    if prop in _BYLINE_PROPERTIES or (tag == "a" and element.matches("[rel~=tag]")):
        sign = _stronger(sign, _BYLINE)
    if role := element.attr("role"):
        sign = _stronger(sign, _ROLES.get(role))
    if (name := element.attr("id")) and (named := _sign_of_name(name)):
        return sign if _is_anchor(element, name) else _stronger(sign, named)
    return sign


def heading_in(element: Element) -> Element | None:
    return next(element.iter_elements(HEADINGS, include_self=True), None)


def _may_tell(names: str) -> bool:
    """A quick test that rules out most names."""
    words = names.encode("ascii", "replace").translate(_ONLY_LETTERS).split()
    return not (names.islower() and _TELLING_WORDS.isdisjoint(words))


def _is_anchor(element: Element, name: str) -> bool:
    """Whether an id is there to be linked to, as for a manual's section on cookies."""
    heading = heading_in(element)
    if heading is None:
        return element.tag in ("a", "span") and not element.attr("class")
    links = chain(heading.iter_elements("a"), islice(element.iter_elements("a"), 2))
    if heading == element or any(link.attr("href") == f"#{name}" for link in links):
        return True
    if _is_like_a_neighbour(element):
        return True
    words = _WORD.findall(name.lower())
    if words == ["comments"]:  # those of readers are headed so too
        return False
    is_plain_section = element.tag == "section" and not element.attr("class")
    return is_plain_section or words == _WORD.findall(heading.text.lower())


def _is_like_a_neighbour(element: Element) -> bool:
    names = element.attr("class")
    if not names and element.tag != "section":
        return False
    nodes = chain(islice(element.previous_siblings, 2), islice(element.next_siblings, 2))
    return any(
        isinstance(node, Element) and (node.tag, node.attr("class")) == (element.tag, names)
        for node in nodes
    )


@lru_cache(maxsize=4096)
def sign_of_classes(classes: str | None) -> Sign | None:
    if not classes or not _may_tell(classes):
        return None
    names = classes.split()
    if not _HIDING_CLASSES.isdisjoint(names) and not _SHOWING_CLASS.search(classes):
        return _HIDDEN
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
