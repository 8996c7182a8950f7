"""What names a value that has no label: its unit, its icon, a caption below, a heading above."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

from scrapy_htmlq.induction.learning.pages.index import (
    HEADINGS,
    Element,
    Sample,
    Text,
    sole_holders,
)
from scrapy_htmlq.induction.learning.pages.likeness import words

_LONGEST_QUANTITY = 30
_NEAR = 8
_ICON_TAGS = ("i", "span", "svg")

_Caption = Callable[[Sample, Text], object]


def is_another_line(sample: Sample, index: int, home: Sample, model: int) -> bool:
    """Whether a text is captioned unlike its `model` in `home`, and one page has both captions.

    That is what a rule finds when it counts positions and an optional line is missing.
    """
    for caption in _CAPTIONS:
        own = caption(sample, sample.page.texts[index])
        expected = caption(home, home.page.texts[model])
        if own != expected and (
            _is_near(home, model, caption, own) or _is_near(sample, index, caption, expected)
        ):
            return True
    return False


def _is_near(sample: Sample, index: int, caption: _Caption, wanted: object) -> bool:
    near = (sample.text_at(index + distance) for distance in range(-_NEAR, _NEAR + 1))
    return bool(wanted) and any(text and caption(sample, text) == wanted for text in near)


def unit_of(text: str) -> tuple[str, ...]:
    """The words of a quantity, as in "3 beds" or "Serves 4", without a plural's s."""
    if len(text) > _LONGEST_QUANTITY or not any(map(str.isdigit, text)):
        return ()
    unit = words(text)
    is_name = sum(part[0].isupper() for part in text.split()) > 1
    if is_name or len(unit) > 2:
        return ()
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in unit)


def icon_of(text: Text) -> Element | None:
    """The empty element that starts a text's line."""
    firsts = (line.children[0] for line in islice(sole_holders(text), 3) if line.children)
    return next((e for e in firsts if e.tag in _ICON_TAGS and e.end == text.index), None)


def _icon(sample: Sample, text: Text) -> str | None:
    icon = icon_of(text)
    return icon.attrs.get("class") if icon else None


def _caption_below(sample: Sample, text: Text) -> str | None:
    box = next((e for e in text.parent.lineage() if e.end - e.start > 1), None)
    is_pair = box is not None and (box.start, box.end) == (text.index, text.index + 2)
    caption = sample.text_at(text.index + 1) if is_pair else None
    if caption is None or any(map(str.isdigit, caption.value)):
        return None
    kinds = {(e.tag, e.attrs.get("class")) for e in (text.parent, caption.parent)}
    return caption.value if len(kinds) > 1 else None  # or else it is a list's next item


def _heading_above(sample: Sample, text: Text) -> str | None:
    before = sample.text_at(text.index - 1)
    is_heading = before and any(e.tag in HEADINGS for e in sole_holders(before))
    return before.value if before and is_heading else None


_CAPTIONS: tuple[_Caption, ...] = (
    lambda sample, text: unit_of(text.value),
    _icon,
    _caption_below,
    _heading_above,
)
