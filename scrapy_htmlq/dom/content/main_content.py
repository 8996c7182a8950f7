"""A page's own content, without what the site puts around it.

Losing the author's words is far worse than keeping a menu. So the region is chosen generously, and
in it goes only what its structure shows to be furniture.
"""

from __future__ import annotations

from copy import deepcopy

from turbohtml import Document, Element, Node

from scrapy_htmlq.dom.content.claims import Claims, claims_of
from scrapy_htmlq.dom.content.furniture import Pruner
from scrapy_htmlq.dom.content.measures import link_length
from scrapy_htmlq.dom.content.permalinks import EDIT_LINK
from scrapy_htmlq.dom.content.region import find_region
from scrapy_htmlq.dom.content.revealing import moves_parts, reveal
from scrapy_htmlq.dom.content.survey import ARTICLE_LENGTH, Survey, main_landmarks
from scrapy_htmlq.dom.tree import Tree

MAIN_SHARE = 0.5
# Within lines and around code, where the survey does not look: permalinks, words for screen
# readers, and the language badge, line numbers and buttons of a listing.
_SMALL_FURNITURE = f"""a.headerlink, span:is(.screen-reader-text, .sr-only, .visually-hidden),
    {EDIT_LINK}, span.lang:has(+ pre), pre + div[aria-hidden=true], pre > button"""


def main_content(root: Node, tree: Tree) -> Tree:
    """A tree of its own, whose root holds the content found in `root`."""
    if isinstance(root, Document) or (isinstance(root, Element) and root.tag == "html"):
        root = root.select_one("body") or root.select_one("*") or root
    mains = main_landmarks(root)
    content = _extract(_copy(_sole_landmark(root, mains) or root), claims_of(root, mains, tree))
    if not any(map(str.strip, content.strings)):
        content = _copy(root)
    if (base := tree.base_url()) != tree.url:
        content.insert(0, Element("base", {"href": base}))
    return Tree(content, url=tree.url, encoding=tree.encoding, base_url=base)


def _sole_landmark(root: Node, mains: list[Element]) -> Element | None:
    """The page's `main`, if it has the headline and most paragraphs. Then only it is read."""
    if len(mains) != 1 or not mains[0].select_one("h1") or moves_parts(root):
        return None
    inside, in_all = (sum([len(p.text) for p in one.select("p")]) for one in (mains[0], root))
    return mains[0] if inside > max(ARTICLE_LENGTH, MAIN_SHARE * in_all) else None


def _copy(root: Node) -> Element:
    top = deepcopy(root)
    return top if isinstance(top, Element) else Element("div", children=list(top) or [top])


def _is_missing(headline: Element, content: Element) -> bool:
    """Whether the content lacks its headline. A link that stands apart is the site's name."""
    is_link = headline.closest("a") or link_length(headline) >= len(headline.text.strip())
    return not (is_link or content == headline or content in headline.ancestors)


def _extract(top: Element, claims: Claims) -> Element:
    reveal(top)
    survey = Survey(top, wants_comments=claims.genre == "thread")
    region = find_region(survey, claims)
    for block in list(Pruner(survey, region, claims).furniture()):
        block.element.extract()
    content = region.top.element.extract()
    if region.headline and _is_missing(region.headline, content):
        content.insert(0, region.headline)
    content.remove(_SMALL_FURNITURE)
    return content
