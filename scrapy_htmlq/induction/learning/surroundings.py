"""What the markup around a value says about it: its captions, its block, and whether it counts."""

from __future__ import annotations

import re
from collections.abc import Iterable

from scrapy_htmlq.induction.learning.index import Element, Sample, Text
from scrapy_htmlq.induction.learning.likeness import has_digit, words
from scrapy_htmlq.induction.learning.samples import is_term

_LONGEST_QUANTITY = 30
_NEAR = 8
_ASIDE = re.compile(
    r"(?i)(?:^| )(?:nav|footer|aside|select|sidebar)(?: |$)"
    r"|related|recommend|similar|popular|viewed|\balso\b|sponsored|filters|facet|clone"
)
_STRUCK = re.compile(r"(?i)strike|line-?through|crossed|(?<![a-z])(old|was)(?![a-z])| (del|s)$")


def is_another_line(sample: Sample, text: Text, home: Sample, model: Text) -> bool:
    """Whether a text is captioned unlike its `model` in `home`, and one page has both captions.

    That is what a rule finds when it counts positions and an optional line is missing.
    """
    own, expected = _captions(sample, text), _captions(home, model)
    # A caption that a neighbour of the model has too says nothing about the model.
    lacking = {caption for caption in expected - own if not _is_near({caption}, home, model)}
    return _is_near(own - expected, home, model) or _is_near(lacking, sample, text)


def _is_near(captions: set[tuple[str, object]], sample: Sample, text: Text) -> bool:
    near = filter(None, map(sample.text_at, range(text.index - _NEAR, text.index + _NEAR + 1)))
    return bool(captions) and any(captions & _captions(sample, it) for it in near if it is not text)


def _captions(sample: Sample, text: Text) -> set[tuple[str, object]]:
    before, after = sample.text_at(text.index - 1), sample.text_at(text.index + 1)
    icon, box = icon_of(text), text.box()
    found: dict[str, object] = {"unit": unit_of(text.value), "icon": icon and icon.attrs["class"]}
    if ": " in text.value[:_LONGEST_QUANTITY]:
        found["lead"] = text.value.partition(":")[0]
    if before and before.is_heading:
        found["heading"] = before.value
    if after and (box.start, box.size) == (text.index, 2) and not has_digit(after.value):
        is_next_item = len({(t.parent.tag, t.parent.classes) for t in (text, after)}) == 1
        found["below"] = not is_next_item and after.value
    return {pair for pair in found.items() if pair[1]}


def unit_of(text: str) -> tuple[str, ...]:
    """The words of a quantity, as in "3 beds" or "Serves 4", without a plural's s."""
    if len(text) > _LONGEST_QUANTITY or not has_digit(text):
        return ()
    unit, is_name = words(text), sum(part[0].isupper() for part in text.split()) > 1
    return () if is_name or len(unit) > 2 else tuple(word.removesuffix("s") for word in unit)


def icon_of(text: Text) -> Element | None:
    """The empty element that starts a text's line."""
    firsts = (line.children[0] for line in text.sole_holders()[:3] if line.children)
    icons = (e for e in firsts if e.tag in ("i", "span", "svg") and "class" in e.attrs)
    return next((icon for icon in icons if icon.end == text.index), None)


def is_in_card(sample: Sample, element: Element) -> bool:
    """Whether a place is in one of a row of blocks that are built alike and link to other pages."""
    for block in element.lineage(10):
        if block is sample.root or block.size > 25:
            break
        # Lines of details also look alike, but the template names each of them.
        if block.size > 1 and block.tag != "tr" and not is_term(sample.page.texts[block.start]):
            build, start = _build(block), max(0, block.position - 3)
            twins = sum(_build(other) == build for other in block.siblings()[start : start + 7])
            if twins > 2 and any(tag == "a" for tag, _ in build):
                return True
    return False


def _build(block: Element) -> list[tuple[str, list[str]]]:
    """The tags and first classes of a block's first elements."""
    parts = [block]
    for part in parts:
        parts += part.children[:4] if len(parts) < 12 else ()
    return [(part.tag, part.attrs.get("class", "").split()[:1]) for part in parts]


def is_another_part(element: Element, model: Element, home: Sample) -> bool:
    """Whether an element is in a block that `home` has too, but not around its `model`."""
    around = {name for ancestor in model.lineage() for name in _names(ancestor)}
    own = next(filter(None, map(_names, element.lineage(2))), set())
    blocks = (("itemprop", e.attrs.get("itemprop", "")) for e in element.lineage(8))
    is_known = own and all(name in home.names for name in own) and own.isdisjoint(around)
    return bool(is_known) or any(name in home.names and name not in around for name in blocks)


def _names(element: Element) -> set[tuple[str, str]]:
    names = {(".", name) for name in element.attrs.get("class", "").split()}
    return names | {pair for pair in element.attrs.items() if pair[0] == "itemprop"}


def is_struck(element: Element) -> bool:
    """Whether the page shows this as no longer valid, like a price before a sale."""
    near = (e for e in element.lineage(5) if e.size <= 5)
    return any(_STRUCK.search(f"{e.attrs.get('style', '')} {names_of(e)}") for e in near)


def names_of(element: Element) -> str:
    attrs = element.attrs
    keys = [k for k in attrs if k in ("id", "class", "itemprop", "name", "property") or "test" in k]
    return " ".join([*(attrs[key] for key in keys), element.tag if element.tag != "title" else ""])


def is_aside(blocks: Iterable[Element], heading: str = "") -> bool:
    """Whether what is in these blocks is a menu, or a suggestion beside the page's own content."""
    inner = (block for block in blocks if block.tag not in ("html", "body"))
    return any(map(_ASIDE.search, (heading, *map(names_of, inner))))
