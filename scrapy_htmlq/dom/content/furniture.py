"""Tells what in a page's region is the site's, and not the author's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import Literal
from urllib.parse import urlsplit

from turbohtml import Element, Text

from scrapy_htmlq.dom.content.claims import Claims
from scrapy_htmlq.dom.content.listings import MAYBE_LISTING
from scrapy_htmlq.dom.content.measures import around, holds, link_length, weight
from scrapy_htmlq.dom.content.region import Region, is_manual
from scrapy_htmlq.dom.content.signs import HEADINGS, heading_in
from scrapy_htmlq.dom.content.survey import (
    ARTICLE_LENGTH,
    PARAGRAPH_LENGTH,
    PARTS_OF_TEXT,
    WHOLES,
    Block,
    Survey,
)

# Where a block stands: between two paragraphs, beside some, or among other containers.
Place = Literal["amid", "beside", "apart"]

SENTENCE_LENGTH = 40
LEAD_PROSE = 80  # an article's opening paragraph has more prose than this
BANNER_LENGTH = 200  # and what stands above the headline is the site's, if it is shorter than this
LINK_SHARE = 0.6  # a block with this share of its text in links is a list of links,
NAMED_LINK_SHARE = 0.5  # or with this share, if it has a sign against it
PROSE_LINK_SHARE = 0.2  # only with a smaller share does prose outweigh a name for furniture
MAX_SECOND_LOOKS = 3  # at blocks in doubt, one inside another

_FIELD = "textarea, input:not([type=checkbox], [type=hidden], [type=radio])"
_CONTROLS = ("button", "input", "label", "textarea")
_WORTH_A_LOOK = "a[href], button, img, input, nav"
_LAYOUT = ("div", "form", "table", "ul")
_FIGURES = ("blockquote", "iframe", "img", "math", "svg", "table", "video")
_WRITTEN = ("blockquote", "figcaption", "li", "p", "table")
_NEVER_IN_LINE = (*_LAYOUT, "aside", "button", "section")
_NEVER_PLUGS = (*HEADINGS, "dl", "li", "ol", "table", "tbody", "tr")


class Pruner:
    """Judges the blocks of a region. How far a name is believed depends on the kind of text."""

    def __init__(self, survey: Survey, region: Region, claims: Claims) -> None:
        self._survey = survey
        self._children = survey.children
        self._region = region
        self._url = claims.url
        self._around_headline = around([region.headline] if region.headline else [])
        self._around_text = around([region.text.element])
        self._is_manual = is_manual(region.text)
        self._has_manual = self._is_manual or (not region.is_story and is_manual(region.top))
        self._is_news = region.is_story and not self._is_manual
        # Authors and dates belong to the entries of a listing and to the posts of a thread.
        self._has_entries = region.is_listing or claims.genre == "thread"
        self._believes_names = (
            self._is_news
            or claims.genre in ("product", "thread")
            or (region.is_listing and not self._is_manual)
        )
        article = region.headline and region.headline.closest("article")
        self._around_article = around([article] if article else []) - {article}
        self._article = article if article and weight(article) > ARTICLE_LENGTH else None
        self._captions: set[str] = set()
        self._followed: dict[Block, set[Block]] = {}

    def furniture(self) -> Iterator[Block]:
        block, text = self._region.top, self._region.text
        around_text = self._around_text
        if self._region.headline:
            yield from self._above_headline(block)
        while block is not text:
            siblings = self._children[block]
            place = next(n for n, one in enumerate(siblings) if one.element in around_text)
            yield from self._in_margin(siblings[:place], is_after=False)
            yield from self._in_margin(siblings[place + 1 :], is_after=True)
            block = siblings[place]
        yield from self._in_text(text)

    def _above_headline(self, top: Block) -> Iterator[Block]:
        """The links that come before the headline, and the short blocks that start the page."""
        parent: Block | None = top
        around_text = self._around_text
        while parent:
            blocks = self._children.get(parent, [])
            before = list(takewhile(lambda one: one.element not in self._around_headline, blocks))
            if len(before) == len(blocks) or any(one.element in around_text for one in before):
                return
            prose = sum(block.prose for block in before)
            if prose > min(BANNER_LENGTH, top.prose - prose):  # the text has begun
                return
            for block in before:
                is_banner = parent.tag == "body" and block.text < BANNER_LENGTH
                is_menu = self._is_menu(block) and not self._region.is_listing
                is_named = block.is_doubted and block.kind == "furniture"
                if (is_banner or is_menu) and (is_named or not _has_exhibit(block.element)):
                    yield block
            parent = blocks[len(before)]

    def _in_margin(self, blocks: list[Block], is_after: bool) -> Iterator[Block]:
        for block in blocks:
            has_headline = block.element in self._around_headline and not block.is_doubted
            if not has_headline and self._is_marginal(block, is_after):
                yield block
            else:
                blocks += self._children.get(block, ())

    def _is_marginal(self, block: Block, is_after: bool) -> bool:
        """Whether a block beside the text is furniture. Here a sign is mostly enough."""
        if block.is_doubted:
            is_spared = _is_weak(block) and (self._has_entries or _has_exhibit(block.element))
            return not (is_spared or self._is_line_of_manual(block))
        if not self._region.is_story:
            is_text = block.tag in (*HEADINGS, "li", "p") or block.own - block.own_links > 0
            return not is_text and self._is_menu(block)
        is_lead = not is_after and (block.prose > LEAD_PROSE or _has_caption(block))
        return _is_links(block) or not (is_lead or _has_exhibit(block.element))

    def _in_text(self, text: Block) -> Iterator[Block]:
        children, is_news = self._children, self._is_news
        ahead = [(text, MAX_SECOND_LOOKS)]
        for parent, looks in ahead:
            blocks = children[parent]
            tail = self._tail(blocks) if not self._is_manual and _is_flow(parent, blocks) else ()
            is_around_article = parent.element in self._around_article
            before = places = None
            for block in blocks:
                if block.is_doubted:
                    places = places or _places(parent, blocks)
                    if self._is_as_named(block, parent, places[block]):
                        yield block
                    elif looks and _is_worth_a_look(block):
                        self._survey.look_again(block)
                        ahead.append((block, looks - 1))
                elif block in tail or (is_news and self._is_plug(block, before)):
                    yield block
                    if before and self._is_label(before):
                        yield before
                elif is_around_article and self._is_outline(block):
                    yield block
                elif block in children:
                    ahead.append((block, looks))
                if block.text:
                    before = block

    def _tail(self, blocks: list[Block]) -> set[Block]:
        """What follows the prose: rows of teasers, and links once the furniture has begun."""
        last = list(takewhile(lambda block: block.prose < SENTENCE_LENGTH, reversed(blocks)))
        if self._has_entries or len(last) == len(blocks):
            return set()
        rest = dropwhile(
            lambda block: not (block.kind == "furniture" and block.text), reversed(last)
        )
        links = {block for block in rest if _is_links(block) and block.tag not in HEADINGS}
        is_long = sum(block.prose for block in blocks) > ARTICLE_LENGTH
        return links | {block for block in last if block.is_deck and is_long}

    def _is_as_named(self, block: Block, parent: Block, place: Place) -> bool:
        """Whether the structure of a block in doubt bears out its sign."""
        element = block.element
        if block.kind in ("frame", "hidden"):
            return True
        if self._is_part_of_text(block, parent) or (_is_weak(block) and self._has_entries):
            return False
        if self._is_line_of_manual(block):
            return False
        if block.kind == "comments" and block.text > PARAGRAPH_LENGTH and place != "amid":
            return True
        if block.tag == "table" and holds(element, ["th"]) and parent.tag != "body":
            return False
        if parent.tag != "body" and element.select_one("[role=tab]"):
            return False
        links = link_length(element)
        if links > NAMED_LINK_SHARE * block.text:
            return not (block.kind == "wrapper" and block.text - links > SENTENCE_LENGTH)
        if _has_exhibit(element):
            return False
        if block.tag in ("button", "label") or element.select_one(_FIELD):
            return True
        return not self._is_authors(block, parent, links, place)

    def _is_part_of_text(self, block: Block, parent: Block) -> bool:
        """Whether it is a heading, code, a part of a table or words of a sentence."""
        if block.tag in (*HEADINGS, "code", "dt", "pre"):
            return True
        if block.tag == "span" and block.element.closest(MAYBE_LISTING):
            return True
        if block.tag == "span" and block.kind == "comments":  # in code that is set without a pre
            has_words = any(map(str.isalpha, block.element.text))
            return has_words and not holds(block.element, ("a", *_LAYOUT))
        if block.tag in ("td", "th", "tr"):
            return not holds(block.element, _LAYOUT)
        if block.tag in _NEVER_IN_LINE or parent.tag == "figcaption":
            return False
        # On a news page, a word or two before it only make a byline.
        is_strict = self._believes_names and parent.tag not in ("dd", "li")
        return parent.own - parent.own_links > (block.text if is_strict else 0)

    def _is_line_of_manual(self, block: Block) -> bool:
        """Whether it stands deep in one with words besides its links, as a doc comment does."""
        element, parent = block.element, block.parent
        if not (self._has_manual and parent):
            return False
        if self._is_outer(parent):  # readers' comments come last
            return block.kind == "comments" and block in self._before_prose(parent)
        if block.kind in ("frame", "hidden") or not _has_unlinked_words(element):
            return False
        if element.tag in _CONTROLS or holds(element, _CONTROLS):
            return _has_exhibit(element)  # with its button for copying
        # What stands above its section's heading is a bar such as "Next: ..., Up: ...".
        is_first = block is self._children[parent][0] and not parent.own
        if not is_first or block.kind == "comments":
            return True
        return heading_in(parent.element) == heading_in(element)

    def _before_prose(self, parent: Block) -> set[Block]:
        if parent not in self._followed:
            from_the_end = reversed(self._children[parent])
            self._followed[parent] = set(
                dropwhile(lambda b: b.prose < ARTICLE_LENGTH, from_the_end)
            )
        return self._followed[parent]

    def _is_menu(self, block: Block) -> bool:
        """One link with words beside it is a statement, unless it may be a byline."""
        if not _is_links(block):
            return False
        is_single = not self._believes_names and len(block.element.select("a[href]")) == 1
        return not (is_single and _has_unlinked_words(block.element))

    def _is_outer(self, block: Block) -> bool:
        """The outer blocks of a text may hold the site's footer too."""
        return block.element in self._around_text or block.element in self._around_headline

    def _is_authors(self, block: Block, parent: Block, links: int, place: Place) -> bool:
        """Whether a block in doubt that is just words, with no menu or form, is worth keeping."""
        element = block.element
        is_plain = block.text > 0 and not links and not holds(element, ["button"])
        if block.kind == "box":
            return block.tag == "p" or (is_plain and place != "apart") or weight(element) > 0
        has_heading = heading_in(element) is not None
        has_sentence = weight(element) - links > SENTENCE_LENGTH
        is_written = block.tag in _WRITTEN or holds(element, _WRITTEN)
        if (
            place == "amid"
            and is_plain
            and is_written
            and (has_sentence or not self._believes_names)
        ):
            return True
        if block.kind == "wrapper":
            return not self._believes_names or (has_heading and has_sentence)
        if self._believes_names:
            return False
        is_inside = place != "apart" or not self._is_outer(parent) or block.kind == "trimming"
        if self._is_manual and is_inside and block.text and not holds(element, ["button"]):
            return True
        if block.kind == "trimming":
            return has_sentence or has_heading
        is_prose = has_sentence and links < PROSE_LINK_SHARE * block.text
        return is_prose and (has_heading or place != "apart")

    def _is_plug(self, block: Block, before: Block | None) -> bool:
        """Whether a block without a sign is one of those that a news site sets into its stories."""
        element = block.element
        if block.tag in _NEVER_PLUGS or element in self._around_headline:
            return False
        if block.tag == "article" and self._article and self._article not in element.ancestors:
            return True
        if block.tag == "figure":  # of a video that a script would load
            return block.text > 0 and not holds(element, _FIGURES)
        if block.own and _is_caption(block):  # a gallery repeats them, whole or cut short
            caption = element.text.strip()[:PARAGRAPH_LENGTH]
            is_repeated = caption in self._captions
            self._captions.add(caption)
            return is_repeated
        if block.own - block.own_links > PARAGRAPH_LENGTH:
            return False
        if not (block.is_deck or _is_links(block)) or (before and _leads_on(before)):
            return False
        # A site plugs its own pages, where an author cites others.
        links = element.select("a[href]:not([href^='#'])")
        hosts = {_host(link.attr("href") or "") for link in links}
        own = _host(self._url)
        return not hosts.isdisjoint(("", own)) if own else bool(hosts)

    def _is_outline(self, block: Block) -> bool:
        """Whether a block beside the headline's `article` only links to places in it."""
        if not _is_links(block):
            return False
        links = block.element.select("a[href]")
        is_local = all((link.attr("href") or "").startswith("#") for link in links)
        return is_local and block.element not in self._around_headline

    def _is_label(self, block: Block) -> bool:
        """Whether it is a short heading, such as "Read more"."""
        is_heading = block.tag in HEADINGS and block.element != self._region.headline
        return is_heading and block.text < SENTENCE_LENGTH


def _has_unlinked_words(element: Element) -> bool:
    texts = (node for node in element.descendants if isinstance(node, Text))
    holders = (text.parent for text in texts if any(map(str.isalpha, text.data)))
    return any(holder and not holder.closest("a[href]") for holder in holders)


def _is_flow(parent: Block, blocks: list[Block]) -> bool:
    tags = [block.tag for block in blocks if not block.is_doubted]
    return parent.tag != "body" and not PARTS_OF_TEXT.isdisjoint(tags)


def _places(parent: Block, blocks: list[Block]) -> dict[Block, Place]:
    places: dict[Block, Place]
    places = dict.fromkeys(blocks, "beside" if _is_flow(parent, blocks) else "apart")
    if lines := [n for n, block in enumerate(blocks) if block.tag == "p" and block.prose]:
        places.update(dict.fromkeys(blocks[lines[0] + 1 : lines[-1]], "amid"))
    return places


def _is_worth_a_look(block: Block) -> bool:
    return block.tag not in WHOLES and block.element.select_one(_WORTH_A_LOOK) is not None


def _is_weak(block: Block) -> bool:
    return block.kind in ("trimming", "wrapper")


def _has_exhibit(element: Element) -> bool:
    """Whether it holds code, a formula or a table of data."""
    return holds(element, ("math", "pre", "th"))


def _is_links(block: Block) -> bool:
    return block.links > LINK_SHARE * block.text and block.prose < PARAGRAPH_LENGTH


def _has_caption(block: Block) -> bool:
    return block.tag == "figcaption" or holds(block.element, ["figcaption"])


def _is_caption(block: Block) -> bool:
    return block.tag == "figcaption" or "caption" in (block.element.attr("class") or "").lower()


def _leads_on(block: Block) -> bool:
    """Whether it is a sentence that ends with a colon."""
    return block.text > SENTENCE_LENGTH and block.element.text.rstrip().endswith(":")


def _host(url: str) -> str:
    with suppress(ValueError):
        return (urlsplit(url).hostname or "").removeprefix("www.")
    return ""
