"""What a page says of itself."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from turbohtml import Element, Node

from scrapy_htmlq.dom.tree import Tree

# In a thread, the comments are the content.
Genre = Literal["article", "product", "thread", None]

_THREAD_NAME = re.compile("forum|thread|topic|discussion", re.IGNORECASE)
_THREAD_ITEM = "[itemtype$=DiscussionForumPosting], [itemtype$=QAPage]"
_THREAD_URL = re.compile(r"/(?:forums?|threads?|topic|discuss(?:ions?)?|questions|comments)[./]")


class Claims(NamedTuple):
    """The kind, title and address that a page gives for itself."""

    genre: Genre
    title: str
    url: str


def claims_of(top: Node, mains: list[Element], tree: Tree) -> Claims:
    head = tree.root.select_one("head") or top

    def stated(selector: str, name: str) -> str:
        element = head.select_one(selector)
        return (element and element.attr(name)) or ""

    url = (
        tree.url
        or stated("link[rel=canonical]", "href")
        or stated('meta[property="og:url"]', "content")
    )
    title = head.select_one("title")
    kind = stated('meta[property="og:type"]', "content")
    genre: Genre = "product" if "product" in kind else "article" if kind == "article" else None
    data = tree.root.select('script[type="application/ld+json"]') if genre is None else ()
    if any("NewsArticle" in script.text for script in data):
        genre = "article"
    holders = [top, *(one for one in mains if one.tag == "main")]
    names = " ".join([one.attr("class") or "" for one in holders if isinstance(one, Element)])
    if _THREAD_NAME.search(names) or _THREAD_URL.search(url) or top.select_one(_THREAD_ITEM):
        genre = "thread"
    return Claims(genre, title.text if title else "", url)
