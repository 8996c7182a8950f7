"""Where a page's content is: its densest block, widened to the whole text and to the headline."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from turbohtml import Element, Node

from scrapy_htmlq.dom.content.claims import Claims, Genre
from scrapy_htmlq.dom.content.headline import Headlines
from scrapy_htmlq.dom.content.measures import around, holds
from scrapy_htmlq.dom.content.signs import heading_in
from scrapy_htmlq.dom.content.survey import (
    ARTICLE_LENGTH,
    PARAGRAPH_LENGTH,
    PARTS_OF_TEXT,
    Block,
    Survey,
    is_main,
)

# What a character costs the block around it, where one of prose earns 1.
FRAGMENT_COST = 0.2
LINK_COST = 0.3
DOUBTED_COST = 0.05
# Factors on a block's score.
BODY_BONUS = 1.5
LANDMARK_BONUS = 1.1
TITLE_BONUS = 1.1
STORY_BONUS = 2  # in an article, within the least block that has the title and a long text
ESSAY_BONUS = 1.2  # for a long text whose paragraphs stand side by side,
ESSAY_SHARE = 0.8  # and make up this share of its prose

LISTING_PROSE_SHARE = 0.4  # with a smaller share of prose, a page is a listing
WHOLE_SHARE = 0.98  # a child with this share of a listing is the listing
SENTENCE_PROSE = 20  # the prose of a short sentence

_MAX_BONUS = TITLE_BONUS * STORY_BONUS * max(BODY_BONUS, ESSAY_BONUS * LANDMARK_BONUS)


class Region(NamedTuple):
    """The block that holds the content, the text within it, and what sort of page it is."""

    top: Block
    text: Block  # all in it is the author's, unless shown otherwise; the rest of `top` is margin
    headline: Element | None
    is_listing: bool
    is_story: bool  # an article whose text ends where its body does


def find_region(survey: Survey, claims: Claims) -> Region:
    headlines = Headlines(survey, claims.title)
    core, is_listing = _densest(survey, claims.genre, headlines.around_likely)
    is_story = not is_listing and _is_article(core, claims.genre)
    is_story = is_story and (core.kind == "body" or not is_manual(core))
    # Where all texts are short, the longest row scores best, but is no content by itself.
    while core.parent and core.text < PARAGRAPH_LENGTH and core.kind not in ("body", "landmark"):
        core = core.parent
    while is_listing and (inner := _whole_listing(core, survey, headlines.around_any)):
        core = inner
    path = [core]
    while parent := path[-1].parent:
        path.append(parent)
    headline = headlines.nearest(path)
    titled = around([headline] if headline else [])
    main = next((block for block in path if is_main(block.element)), None)
    if main:
        del path[path.index(main) + 1 :]

    text = core
    for inner, outer in pairwise(path):
        if _goes_on(text, inner, survey.children[outer], inner.element in titled, is_story):
            text = outer
    home = next((block for block in path if block.element in titled), text)
    top = max(text, home, key=path.index)
    if main and not is_story:
        top = main
        if main.element in titled and (is_listing or main.prose < ARTICLE_LENGTH):
            text = main
    return Region(top, text, headline, is_listing, is_story)


def is_manual(block: Block) -> bool:
    """Code, or sections that can be linked to, mark a manual, whatever the page calls itself."""
    return block.element.select_one("code, pre, h2[id], h3[id], section[id] > h2") is not None


def _whole_listing(block: Block, survey: Survey, titled: set[Node]) -> Block | None:
    """The child that has the title and nearly all of a listing. The rest are the site's links."""
    for child in survey.children.get(block, ()):
        if (
            child.element in titled
            and child.text > WHOLE_SHARE * block.text
            and not child.is_doubted
        ):
            return child
    return None


def _is_article(block: Block, genre: Genre) -> bool:
    return block.prose > ARTICLE_LENGTH and (genre == "article" or block.kind == "body")


def _densest(survey: Survey, genre: Genre, titled: set[Node]) -> tuple[Block, bool]:
    """The block with the most prose and the least else, and whether that is a listing."""
    blocks = [block for block in survey.blocks if block.text and not block.is_doubted]
    best = best_listing = survey.blocks[0]
    best_score = best_listing_score = float("-inf")
    # A product is nothing without its name and price, however long its description.
    needs_title = genre == "product" and bool(titled)
    story = _story(blocks, titled) if genre == "article" else set()
    for block in blocks:
        prose, links = block.prose, block.links
        most = (prose + block.teasers) * _MAX_BONUS
        if block.tag in PARTS_OF_TEXT or (most < best_score and most < best_listing_score):
            continue
        has_title = block.element in titled
        if needs_title and not has_title:
            continue
        gain = prose - DOUBTED_COST * block.doubted
        bonus = _bonus(block, genre) * (TITLE_BONUS if has_title else 1)
        bonus *= STORY_BONUS if block in story else 1
        fragments = max(block.text - prose - links, 0)
        # The innermost wins a tie.
        if (score := bonus * (gain - FRAGMENT_COST * fragments - LINK_COST * links)) >= best_score:
            best, best_score = block, score
        score = bonus * (gain + block.teasers - LINK_COST * max(links - block.teasers, 0))
        if score >= best_listing_score:
            best_listing, best_listing_score = block, score
    if _is_article(best, genre) or best.prose >= LISTING_PROSE_SHARE * best_listing.text:
        return best, False
    return best_listing, True


def _story(blocks: list[Block], titled: set[Node]) -> set[Block]:
    homes = [block for block in blocks if block.prose > ARTICLE_LENGTH and block.element in titled]
    story = set(([block for block in homes if block.tag == "article"] or homes)[-1:])
    for block in blocks:
        if block.parent in story:
            story.add(block)
    return story


def _bonus(block: Block, genre: Genre) -> float:
    if genre == "thread":  # where the longest post must not win alone
        return 1
    if block.kind == "body":
        return BODY_BONUS
    is_essay = block.paragraphs > ARTICLE_LENGTH and block.paragraphs > ESSAY_SHARE * block.prose
    return (ESSAY_BONUS if is_essay else 1) * (LANDMARK_BONUS if block.kind == "landmark" else 1)


def _goes_on(
    text: Block, inner: Block, siblings: list[Block], has_headline: bool, is_story: bool
) -> bool:
    """Whether the text that was found in `inner` goes on beside it."""
    if (is_story or has_headline) and inner.prose > text.prose + PARAGRAPH_LENGTH:
        return False
    others = [one for one in siblings if one is not inner and one.text and not one.is_doubted]
    names = inner.element.attr("class")
    if inner.tag in ("section", "li") or (names and not has_headline):
        for other in others:
            if (
                other.tag == inner.tag
                and other.links < other.text
                and other.element.attr("class") == names
            ):
                return True
    if is_story:
        return False
    loose = sum(other.prose for other in others if other.tag in ("dl", "p", "pre"))
    if has_headline:
        after = siblings[siblings.index(inner) + 1 :]
        if inner.text < ARTICLE_LENGTH and any(one.text and not one.is_doubted for one in after):
            return True  # so far there was only the headline, or an introduction
        return loose > PARAGRAPH_LENGTH or any(map(_is_section_of_manual, after))
    return loose > SENTENCE_PROSE or _starts_with(inner.element, heading_in(inner.element))


def _is_section_of_manual(block: Block) -> bool:
    element = block.element
    return (
        block.prose > SENTENCE_PROSE
        and holds(element, ("code", "pre"))
        and _starts_with(element, heading_in(element))
    )


def _starts_with(element: Element, heading: Element | None) -> bool:
    first = next(element.stripped_strings, None)
    return heading is not None and first == next(heading.stripped_strings, "")
