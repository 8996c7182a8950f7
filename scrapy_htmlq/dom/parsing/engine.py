"""Parsing with the engine, kept clear of its depth cap.

Past 512 levels the engine moves content out of its element and can turn quadratic, in one call
that nothing can interrupt.
"""

from __future__ import annotations

import re
from collections import deque
from itertools import islice

import turbohtml
from turbohtml import Document, Element

from scrapy_htmlq.dom.parsing.budget import Budget

# The cap, less the levels that a path from the root does not count.
DEPTH_CAP = 508

# The worst page of this size costs about a second, so it needs no watching.
_SMALL_TAGS = 5_000
_SMALL_LENGTH = 2 * 2**20
_HUGE_LENGTH = 8 * 2**20
_CHUNK = re.compile(r"(?:[^<]{0,2048}+<?){64}")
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


def parse_document(text: str, budget: Budget) -> Document | None:
    """The engine's tree, or None if the page is more than the engine can finish."""
    document = None
    if not _is_small(text):
        document = _parse_in_chunks(text, budget)
        if document is None:
            return None
        # The incremental parser always hides declarative shadow roots.
        if _SHADOW_ROOT.search(text):
            if _AT_CAP(document):
                return None
            document = None
            budget.reserve(budget.seconds())
    if document is None:
        document = turbohtml.parse(text, allow_declarative_shadow_roots=False)
    _open_templates(document, budget)
    return document


def parse_in_context(text: str, context: str, budget: Budget) -> Element | None:
    """The same for a fragment."""
    if not _is_small(text):
        # Fragments cannot be parsed in chunks, so a document stands in to show the cost.
        opener = _OPENERS.get(context.lower().partition(" ")[0], "<body>")
        if _parse_in_chunks(opener + text, budget) is None:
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


def _is_small(text: str) -> bool:
    length = len(text)
    return length <= 3 * _SMALL_TAGS or (length <= _SMALL_LENGTH and text.count("<") <= _SMALL_TAGS)


def _copies_too_much(text: str) -> bool:
    """Whether copying an <option> into <selectedcontent>, all in one step, could cost too much."""
    copies = len(list(islice(_SELECTED_CONTENT.finditer(text), _MAX_COPIES)))
    return copies > 0 and copies * max(text.count("<"), len(text) // 200) > _MAX_COPIED_TAGS


def _parse_in_chunks(text: str, budget: Budget, *, patient: bool = False) -> Document | None:
    if not patient and _copies_too_much(text):
        return None
    parser = turbohtml.IncrementalParser()
    scout = turbohtml.Tokenizer(capture_attributes=False) if len(text) > _HUGE_LENGTH else None
    token_start = 0
    for number, chunk in enumerate(_CHUNK.finditer(text)):
        if scout is None or deque(scout.feed(chunk[0]), maxlen=1):
            token_start = chunk.end()
        # A tag's attributes are all built in the step that ends it, so a long token needs room.
        unfinished = chunk.end() - token_start
        parser.feed(chunk[0])
        budget.check(wanted_bytes=8 * unfinished if unfinished > _SMALL_LENGTH else 0)
        # Falling behind a linear pace suggests the cap. Looking ends this parser, but if the page
        # is deep it saves the budget for html5lib.
        if not patient and budget.seconds() > 0.2 + number * 100e-6 + chunk.end() * 30e-9:
            if _AT_CAP(parser.close()):
                return None
            del parser, scout
            return _parse_in_chunks(text, budget, patient=True)
    return parser.close()


def _open_templates(root: Document | Element, budget: Budget) -> None:
    """Make each template's content its ordinary children."""
    for template in root.select("template"):  # builds the index that later queries use
        for child in template.children:
            if isinstance(child, turbohtml.DocumentFragment):
                child.unwrap()
        budget.step()
