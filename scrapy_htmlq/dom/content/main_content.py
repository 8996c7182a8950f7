"""A page's own content, without what the site puts around it.

Three steps, on a copy:

1. Survey the page, and put aside each element whose signs speak against it.
2. Choose the element with the most prose and the least else. A page with little prose is a
   listing, where the text of links counts too.
3. Take out what was put aside and, in prose, the blocks that are mostly links.
"""

from __future__ import annotations

import re
from copy import deepcopy
from itertools import islice
from typing import Literal

from turbohtml import Document, Element, Node

from scrapy_htmlq.dom.content.shadow import flatten
from scrapy_htmlq.dom.content.signs import HEADINGS
from scrapy_htmlq.dom.content.survey import ARTICLE_LENGTH, PARAGRAPH_LENGTH, Part, Survey
from scrapy_htmlq.dom.tree import Tree

# What a page declares itself to be. In a thread, the comments are the content.
Genre = Literal["article", "product", "thread", None]

TEASER_LENGTH = 60  # a block that is a link counts only in part if it has fewer characters
TEASER_LINK_SHARE = 0.5  # a block is a link if this share of its own text is
CARD_LINK, CARD_PROSE = 10, 400  # a card has more of a teaser, and less prose, than this
DECK_CARDS, DECK_SHARE = 3, 0.8  # so many cards, with this share of the prose, are all teasers

# What a character costs the element around it, where one of prose earns 1.
FRAGMENT_COST = 0.2
LINK_COST = 0.3
PUT_ASIDE_COST = 0.05
# Factors on an element's score.
BODY_BONUS = 1.5
REGION_BONUS = 1.1
TITLE_BONUS = 1.1
STORY_BONUS = 2  # in an article, within the least element that has the title and a long text
ESSAY_BONUS = 1.2  # for a long text whose paragraphs stand side by side,
ESSAY_SHARE = 0.8  # and make up this share of its prose

LISTING_PROSE_SHARE = 0.4  # with a smaller share of prose, a page is a listing
LINK_LIST_SHARE = 0.6  # in prose, an element with this share of its text in links is taken out,
LINK_LIST_PROSE = 120  # unless it holds this much prose too,
LEAD_LENGTH = 40  # or a sentence this long leads to it with a colon

_NEVER_CONTENT = """script, style, template, svg, iframe, select, textarea, input, link, meta,
    title, video, audio, canvas, object, noembed, noframes, datalist, [popover]"""
_MAX_BONUS = TITLE_BONUS * STORY_BONUS * max(BODY_BONUS, ESSAY_BONUS * REGION_BONUS)
_PARTS_OF_TEXT = {*HEADINGS, *"li ol p pre table tbody ul".split()}
_KEPT_WITH_LINKS = {*HEADINGS, *"dd dt li pre table tbody thead tr".split()}
_THREAD_NAME = re.compile("forum|thread|topic|discussion", re.IGNORECASE)
_THREAD_ITEM = "[itemtype$=DiscussionForumPosting], [itemtype$=QAPage]"
_THREAD_URL = re.compile(r"/(?:forums?|threads?|topic|discuss(?:ions?)?|questions|comments)[./]")


def main_content(root: Node, tree: Tree) -> Tree:
    """A tree of its own, whose root holds the content found in `root`."""
    content = _extract(_copy(root), tree)
    if not content.text.strip():
        content = _copy(root)
    if (base := tree.base_url()) != tree.url:
        content.insert(0, Element("base", {"href": base}))
    return Tree(content, url=tree.url, encoding=tree.encoding)


def _copy(root: Node) -> Element:
    if isinstance(root, Document) or (isinstance(root, Element) and root.tag == "html"):
        root = root.select_one("body") or root.select_one("*") or root
    top = deepcopy(root)
    return top if isinstance(top, Element) else Element("div", children=list(top) or [top])


def _extract(top: Element, tree: Tree) -> Element:
    flatten(top)
    top.remove(_NEVER_CONTENT)
    genre = _genre(top, tree)
    survey = Survey(top, wants_comments=genre == "thread")
    _add_up(survey)
    chosen, is_listing = _choose(survey, genre)
    chosen = _more_than_a_scrap(chosen)

    for sign, places in survey.aside.items():
        # Authors and dates belong to the entries of a listing and to the posts of a thread.
        if sign.kind != "trimming" or not (is_listing or genre == "thread"):
            for place in places:
                place.element.extract()
    content = chosen.element.extract()
    is_index = chosen.tag == "main" and chosen.prose < ARTICLE_LENGTH  # a few words, and links
    if not (is_listing or is_index):
        _drop_link_lists(survey.parts, chosen)
    if genre != "article" and chosen.kind != "body" and content.select_one("h1") is None:
        titles = (part for part in survey.parts if part.tag == "h1" and part.text > part.links)
        if title := next(titles, None):
            content.insert(0, title.element)
    for details in content.iter_elements("details", include_self=True):
        details.attrs["open"] = ""
    return content


def _genre(top: Element, tree: Tree) -> Genre:
    head = tree.root.select_one("head") or top
    canonical = head.select_one("link[rel=canonical]")
    url = tree.url or (canonical and canonical.attr("href")) or ""
    names = " ".join([element.attr("class") or "" for element in (top, *top.select("main"))])
    if _THREAD_NAME.search(names) or _THREAD_URL.search(url) or top.select_one(_THREAD_ITEM):
        return "thread"
    declared = head.select_one('meta[property="og:type"]')
    kind = (declared and declared.attr("content")) or ""
    return "product" if "product" in kind else "article" if kind == "article" else None


def _add_up(survey: Survey) -> None:
    for part in reversed(survey.parts):
        if own := part.own:
            part.text += own
            part.links += part.own_links
            if part.own_links < TEASER_LINK_SHARE * own:
                prose = own if own > PARAGRAPH_LENGTH else own * own / PARAGRAPH_LENGTH
                part.prose += prose
                part.paragraphs += prose
            else:
                part.teasers += own if own > TEASER_LENGTH else own * own / TEASER_LENGTH
        if part.cards >= DECK_CARDS and part.card_prose > DECK_SHARE * part.prose:
            part.prose -= part.card_prose
            part.teasers += part.card_prose
            part.links += int(part.card_prose)
        if (up := part.parent) is not None:
            up.put_aside += part.put_aside
            if part.text:
                up.text += part.text
                up.links += part.links
                up.prose += part.prose
                up.teasers += part.teasers
                if own == part.text or part.tag in _PARTS_OF_TEXT:
                    up.paragraphs += part.prose
                if part.teasers > CARD_LINK and part.prose < CARD_PROSE:
                    up.cards += 1
                    up.card_prose += part.prose


def _choose(survey: Survey, genre: Genre) -> tuple[Part, bool]:
    """The part that holds the content, and whether that is a listing."""
    best = best_listing = survey.parts[0]
    best_score = best_listing_score = float("-inf")
    titled = survey.around_title
    # A product is nothing without its name and price, however long its description.
    needs_title = genre == "product" and bool(titled)
    homes = [
        part for part in survey.parts if part.prose > ARTICLE_LENGTH and part.element in titled
    ]
    homes = [part for part in homes if part.tag == "article"] or homes
    story = set(homes[-1:] if genre == "article" else ())
    for part in survey.parts:
        if part.parent in story:
            story.add(part)
        prose, links = part.prose, part.links
        most = (prose + part.teasers) * _MAX_BONUS
        if not part.text or (most < best_score and most < best_listing_score):
            continue
        has_title = part.element in titled
        if part.tag in _PARTS_OF_TEXT or (needs_title and not has_title):
            continue
        gain = prose - PUT_ASIDE_COST * part.put_aside
        bonus = _bonus(part, genre) * (TITLE_BONUS if has_title else 1)
        bonus *= STORY_BONUS if part in story else 1
        fragments = max(part.text - prose - links, 0)
        # The innermost wins a tie.
        if (score := bonus * (gain - FRAGMENT_COST * fragments - LINK_COST * links)) >= best_score:
            best, best_score = part, score
        score = bonus * (gain + part.teasers - LINK_COST * max(links - part.teasers, 0))
        if score >= best_listing_score:
            best_listing, best_listing_score = part, score
    is_article = best.prose > ARTICLE_LENGTH and (genre == "article" or best.kind == "body")
    if is_article or best.prose >= LISTING_PROSE_SHARE * best_listing.text:
        return _with_its_like(best, survey), False
    return best_listing, True


def _bonus(part: Part, genre: Genre) -> float:
    if genre == "thread":  # where the longest post must not win alone
        return 1
    if part.kind == "body":
        return BODY_BONUS
    is_essay = part.paragraphs > ARTICLE_LENGTH and part.paragraphs > ESSAY_SHARE * part.prose
    return (ESSAY_BONUS if is_essay else 1) * (REGION_BONUS if part.kind == "region" else 1)


def _with_its_like(best: Part, survey: Survey) -> Part:
    """The parent, if the best part is one of several sections or posts that are set alike."""
    unit = best
    while unit.parent is not None and unit.parent.prose == best.prose:
        unit = unit.parent
    names, parent = unit.element.attr("class"), unit.parent
    if parent and (unit.tag == "section" or (names and unit.element not in survey.around_title)):
        for part in survey.parts:
            is_sibling = part.parent is parent and part is not unit and part.tag == unit.tag
            if is_sibling and part.prose and part.element.attr("class") == names:
                return parent
    return best


def _more_than_a_scrap(part: Part) -> Part:
    """Where all texts are short, the longest row scores best, but is no content by itself."""
    while part.parent and part.text < PARAGRAPH_LENGTH and part.kind not in ("body", "region"):
        part = part.parent
    return part


def _drop_link_lists(parts: list[Part], chosen: Part) -> None:
    for part in parts:
        is_links = part.links > LINK_LIST_SHARE * part.text and part.prose < LINK_LIST_PROSE
        if is_links and part.tag not in _KEPT_WITH_LINKS and part is not chosen:
            before = islice(part.element.previous_siblings, 2)  # a space may stand between
            leads = (node.text.strip() for node in before)
            if not any(len(lead) > LEAD_LENGTH and lead.endswith(":") for lead in leads):
                part.element.extract()
    # The headings of what was taken out from the end are left over.
    for heading in reversed(chosen.element.select("h2, h3, h4, h5, h6")):
        if any(node.text.strip() or node.matches("img") for node in heading.following):
            return
        heading.extract()
