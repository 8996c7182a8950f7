"""What the markup around a value says about it."""

from __future__ import annotations

import re
from itertools import islice

from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import Element, Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples

STRUCK_TAGS = ("del", "s", "strike")
_STRUCK = re.compile(r"strike|line-?through|crossed|(?<![a-z])(old|was)(?![a-z])", re.IGNORECASE)
ASIDE_TAGS = frozenset("nav footer aside select".split())


def is_elsewhere(element: Element, model: Element, sample: Sample) -> bool:
    """Whether an element is in a block that `sample` has too, but not around its `model`."""
    around = {pair for ancestor in model.lineage() for pair in ancestor.attrs.items()}
    parts = (("itemprop", e.attrs.get("itemprop", "")) for e in islice(element.lineage(), 8))
    return any(part[1] and part in sample.names and part not in around for part in parts)


def is_outside_home(element: Element, model: Element, samples: Samples) -> bool:
    """Whether the `model` is in an element with an id, and this one is not."""
    ids = (e.attrs.get("id", "") for e in islice(model.lineage(), 3))
    home = next((name for name in ids if samples.is_stable("id", name)), None)
    return home is not None and all(e.attrs.get("id") != home for e in element.lineage())


def is_in_card(location: Location) -> bool:
    """Whether a place is in one of a row of blocks that are built alike and link to other pages."""
    for block in islice(location.element.lineage(), 10):
        if block is location.sample.root or block.end - block.start > 25:
            break
        if block.end - block.start > 1 and len(block.siblings()) > 2:
            build = _build(block)
            has_link = any(tag == "a" for tag, _ in build)
            start = max(0, block.position - 3)
            twins = [e for e in block.siblings()[start : start + 7] if _build(e) == build]
            # Lines of details also look alike, but the template names each of them.
            if (
                has_link
                and len(twins) > 2
                and build[0][0] not in ("tr", "dd")
                and not _is_line(location, block)
            ):
                return True
    return False


def _is_line(location: Location, block: Element) -> bool:
    texts = location.sample.page.texts[block.start : block.end]
    return texts[0].value.endswith(":") or (
        len(texts) == 2 and texts[0].parent.tag in ("b", "strong")
    )


def _build(block: Element) -> list[tuple[str, str]]:
    """The tags and first classes of a block's first elements."""
    parts, index = [block], 0
    while index < len(parts) < 12:
        parts += parts[index].children[:4]
        index += 1
    return [(part.tag, "".join(part.attrs.get("class", "").split()[:1])) for part in parts]


def is_struck(element: Element) -> bool:
    """Whether the page shows this as no longer valid, like a price before a sale."""
    near = (e for e in islice(element.lineage(), 5) if e.end - e.start <= 5)
    return any(
        e.tag in STRUCK_TAGS or _STRUCK.search(f"{names_of(e)} {e.attrs.get('style', '')}")
        for e in near
    )


def is_struck_at(location: Location) -> bool:
    return location.index is not None and is_struck(
        location.sample.page.texts[location.index].parent
    )


def names_of(element: Element) -> str:
    attrs = element.attrs
    keys = [k for k in attrs if k in ("id", "class", "itemprop", "name", "property") or "test" in k]
    return " ".join([*(attrs[key] for key in keys), element.tag if element.tag != "title" else ""])


def is_aside(element: Element) -> bool:
    return any(ancestor.tag in ASIDE_TAGS for ancestor in element.lineage())
