"""Parsing with the engine, kept clear of its depth cap.

Past 512 levels the engine moves content out of its element and can turn quadratic, in one call
that nothing can interrupt.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from itertools import accumulate, islice, repeat

import turbohtml
from turbohtml import Document, Element

from scrapy_htmlq.dom.parsing.budget import Budget

# The cap, less the levels that a path from the root does not count.
DEPTH_CAP = 508

# The worst page of this size costs about a second, so it needs no watching.
_SMALL_TAGS = 5_000
_SMALL_LENGTH = 2 * 2**20
_HUGE_LENGTH = 8 * 2**20
_SLICE_LENGTH = 4096
_MAX_CHUNK_LENGTH = 65_536
# A tag can cost as much as the number of tags before it. A chunk may cost what a small page may.
_MAX_CHUNK_WORK = _SMALL_TAGS**2 // 2
_SHORT_CHUNK_TAGS = 64
_SHORT_CHUNK = re.compile(rf"(?:[^<]*+<?){{{_SHORT_CHUNK_TAGS}}}")
# The pace of an ordinary page, with room to spare.
_HEAD_START_SECONDS = 0.2
_SECONDS_A_TAG = 1.5e-6
_SECONDS_A_CHARACTER = 30e-9
_PLAIN_ATTRIBUTE = r"""\s++(?!shadow)[^\s"'/<=>]++(?:="[^"<]*+"|='[^'<]*+'|=[^\s"'<>]++)?"""
# One quick search rules out both of the slow ones below.
_RARE_TAG = re.compile(
    rf"<(?=[sStT][eE])(?i:selectedcontent|template(?!(?:{_PLAIN_ATTRIBUTE})*+\s*+>))", re.ASCII
)
_SHADOW_ROOT = re.compile("[wW](?i:rootmode)")  # a rare first letter makes the search fast
_SELECTED_CONTENT = re.compile("<(?i:selectedcontent)")
_MAX_COPIES = 16
_MAX_COPIED_TAGS = 100_000
_NEAR_CAP = turbohtml.XPath("/".join("*" * 100))
_AT_CAP = turbohtml.XPath("/".join("*" * DEPTH_CAP))
_FORMATTING = "a b big code em font i nobr s small strike strong tt u".split()
_MAX_REPAIRED_LENGTH = 2**20

# Markup that puts a document's parser into the state in which a fragment's starts.
_OPENERS = {
    **dict.fromkeys(("table", "tbody", "thead", "tfoot", "tr", "colgroup"), "<table>"),
    **{name: f"<{name}>" for name in ("svg", "math", "template")},
    "html": "",
}


def parse_document(text: str, budget: Budget, encoded: bytes | None) -> Document | None:
    """The engine's tree, or None if the page is more than the engine can finish.

    `encoded` is the same text in one of the web's encodings, if the caller has it at hand.
    """
    if not _is_small(text, encoded):
        tag_counts = _tag_counts(text)
        if not _is_small_after_shallow_start(text, tag_counts, budget):
            return _parse_large(text, tag_counts, budget)
    return _parse_at_once(text, budget)


def _parse_at_once(text: str, budget: Budget) -> Document:
    document = turbohtml.parse(text, allow_declarative_shadow_roots=False)
    _open_templates(document, budget)
    return document


def _parse_large(text: str, tag_counts: list[int], budget: Budget) -> Document | None:
    rare = _RARE_TAG.search(text)
    if rare and _copies_too_much(text, sum(tag_counts)):
        return None
    document = _parse_in_chunks(text, tag_counts, budget)
    if document is None:
        return None
    # The incremental parser always hides declarative shadow roots.
    if rare and _SHADOW_ROOT.search(text, rare.start()):
        if _AT_CAP(document):
            return None
        del document
        budget.reserve(budget.seconds())
        return _parse_at_once(text, budget)
    _open_templates(document, budget)
    return document


def parse_in_context(text: str, context: str, budget: Budget) -> Element | None:
    """The same for a fragment."""
    if not _is_small(text, None):
        # Fragments cannot be parsed in chunks, so a document stands in to show the cost.
        page = _OPENERS.get(context.lower().partition(" ")[0], "<body>") + text
        tag_counts = _tag_counts(page)
        if _copies_too_much(page, sum(tag_counts)):
            return None
        if _parse_in_chunks(page, tag_counts, budget) is None:
            return None
        budget.reserve(budget.seconds())
    element = turbohtml.parse_fragment(text, context)
    _open_templates(element, budget)
    return element


def is_near_cap(root: Document | Element) -> bool:
    return bool(_NEAR_CAP(root))


def is_at_cap(root: Document | Element) -> bool:
    return bool(_AT_CAP(root))


def may_have_been_deeper(root: Document | Element, text: str) -> bool:
    """Whether a tree that ends below the cap may have met it on the way.

    A template counts as two levels while it is parsed. And the repair of misnested formatting
    lifts a block, leaving in it a copy of an element that began before it.
    """
    if root.select_one("template template"):
        return True
    if len(text) > _MAX_REPAIRED_LENGTH:
        return False
    for element in root.iter_elements(_FORMATTING):
        parent = element.parent
        if parent and parent.position and (element.position or (0, 0)) < parent.position:
            return True
    return False


def _tag_counts(text: str) -> list[int]:
    """The most tags that each slice of the text can hold."""
    starts = range(0, len(text), _SLICE_LENGTH)
    return [text.count("<", start, start + _SLICE_LENGTH) for start in starts]


def _is_small(text: str, encoded: bytes | None) -> bool:
    if len(text) <= 3 * _SMALL_TAGS:
        return True
    if len(text) > _SMALL_LENGTH:
        return False
    if encoded is None:
        return text.count("<") <= _SMALL_TAGS
    # Whether replacing that many reaches the last one, which is twice as fast as counting.
    return encoded.replace(b"<", b" ", _SMALL_TAGS)[encoded.rfind(b"<")] != ord("<")


def _is_small_after_shallow_start(text: str, tag_counts: list[int], budget: Budget) -> bool:
    """Whether the page is a small one that stays shallow, followed by another small one.

    It then costs little more than the second, and trying the first is cheaper than chunks.
    """
    excess = sum(tag_counts) - _SMALL_TAGS
    if excess > _SMALL_TAGS or len(text) > _SMALL_LENGTH:
        return False
    slices = bisect_left(list(accumulate(tag_counts)), excess) + 1
    if sum(tag_counts[:slices]) > _SMALL_TAGS:
        return False
    start = _parse_at_once(text[: slices * _SLICE_LENGTH], budget)
    return budget.check() < _HEAD_START_SECONDS and not is_near_cap(start)


def _copies_too_much(text: str, tags: int) -> bool:
    """Whether copying an <option> into <selectedcontent>, all in one step, could cost too much."""
    copies = len(list(islice(_SELECTED_CONTENT.finditer(text), _MAX_COPIES)))
    return copies * max(tags, len(text) // 200) > _MAX_COPIED_TAGS


def _chunks(text: str, tag_counts: list[int], max_work: int) -> Iterator[tuple[str, int]]:
    """The text in pieces, each with about how many tags there are up to its end."""
    start = end = tags = tags_so_far = 0
    for slice_tags in tag_counts:
        tags_so_far += slice_tags
        if start < end and (
            (tags + slice_tags) * tags_so_far > max_work or end - start >= _MAX_CHUNK_LENGTH
        ):
            yield text[start:end], tags_so_far
            start, tags = end, 0
        end += _SLICE_LENGTH
        tags += slice_tags
        if slice_tags > _SHORT_CHUNK_TAGS and tags * tags_so_far > max_work:
            yield from zip(_SHORT_CHUNK.findall(text, start, end), repeat(tags_so_far))
            start, tags = end, 0
    yield text[start:], tags_so_far


def _parse_in_chunks(
    text: str, tag_counts: list[int], budget: Budget, *, patient: bool = False
) -> Document | None:
    parser = turbohtml.IncrementalParser()
    scout = turbohtml.Tokenizer(capture_attributes=False) if len(text) > _HUGE_LENGTH else None
    position = token_start = 0
    # A patient parse goes on to the end of the budget, where no long chunk would fit.
    for chunk, tags in _chunks(text, tag_counts, 0 if patient else _MAX_CHUNK_WORK):
        position += len(chunk)
        if scout is None or deque(scout.feed(chunk), maxlen=1):
            token_start = position
        # A tag's attributes are all built in the step that ends it, so a long token needs room.
        unfinished = position - token_start
        parser.feed(chunk)
        seconds = budget.check(wanted_bytes=8 * unfinished if unfinished > _SMALL_LENGTH else 0)
        # Falling behind a linear pace suggests the cap. Looking ends this parser, but if the page
        # is deep it saves the budget for html5lib.
        pace = _HEAD_START_SECONDS + tags * _SECONDS_A_TAG + position * _SECONDS_A_CHARACTER
        if not patient and seconds > pace:
            if _AT_CAP(parser.close()):
                return None
            del parser, scout
            return _parse_in_chunks(text, tag_counts, budget, patient=True)
    return parser.close()


def _open_templates(root: Document | Element, budget: Budget) -> None:
    """Make each template's content its ordinary children."""
    for template in root.select("template"):  # builds the index that later queries use
        for child in template.children:
            if isinstance(child, turbohtml.DocumentFragment):
                child.unwrap()
        budget.step()
