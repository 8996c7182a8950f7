"""What the pages of a template have in common, and which of their texts are labels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample, Text
from scrapy_htmlq.induction.learning.likeness import has_digit, has_letter

COLONS = (":", "：")
_LABEL_TAGS = frozenset("th dt label legend".split())
_LONGEST_LABEL = 50
_GENERATED = re.compile(r"\d{3}|\d[a-zA-Z]+\d|\d$")
_ENDING = re.compile(r"(?:\(s\)|ies|y|e?[sn]|e)?(?=\W*$)")


class Samples:
    """Samples of one template. What several of them share is the template's own."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self.all = list(samples)
        self._holders: dict[str, set[Sample]] = defaultdict(set)
        for sample in self.all:
            for value in sample.values:
                self._holders[value].add(sample)
        self.taken: set[Text] = set()  # the values of other fields, in rows
        self.label, self.spellings = cache(self._label), cache(self._spellings)
        self.name_share = cache(self._name_share)

    def count(self, value: str) -> int:
        """How many samples have a text."""
        return len(self._holders.get(value, ()))

    def is_usual(self, value: str) -> bool:
        return self.count(value) > max(weights.USUAL * len(self.all), 1)

    def occur_together(self, one: str, other: str) -> bool:
        return not self._holders.get(one, set()).isdisjoint(self._holders.get(other, ()))

    def _spellings(self, label: str) -> list[str]:
        """A label, and the forms that stand in its place elsewhere, as "Authors:" for "Author:"."""
        stem = _ENDING.sub("", label)
        near = [t for t in self._holders if t[:3] == stem[:3] and _ENDING.sub("", t) == stem]
        others = (t for t in near if t.isprintable() and not self.occur_together(t, label))
        return [label, *sorted(others)]

    def _name_share(self, key: str, value: str) -> float:
        return sum((key, value) in sample.names for sample in self.all) / len(self.all)

    def is_stable(self, key: str, value: str) -> bool:
        """Whether an id, class or other attribute comes from the template and not from the data."""
        if not value or len(value) > 100 or not value.isprintable():
            return False
        least = max(weights.USUAL, 1 / len(self.all))
        return not _GENERATED.search(value) or self.name_share(key, value) > least

    def is_fixed_text(self, text: Text, sample: Sample) -> bool:
        """Whether a text is short and seems to be the template's, so that a rule may lean on it."""
        value, tags = text.value, {element.tag for element in text.sole_holders()}
        if len(value) > _LONGEST_LABEL or not has_letter(value) or ": " in value:
            return False
        if value.endswith(COLONS):
            return True
        if not sample.is_document:
            # Rows repeat their dates and categories too, so a label must look like one.
            is_steady = not tags or (self.count(value) == len(self.all) and not tags & {"td", "a"})
            return (is_steady or _is_marked(text)) and self.is_usual(value) and not has_digit(value)
        if len(self.all) == 1:
            return _is_marked(text) or _starts_row(text)
        is_line = text.box().start == text.index and "a" not in tags and not has_digit(value)
        is_rare_label = is_line and self._alternates(text, sample)
        return self.is_usual(value) or bool(tags & {"dt", "label"}) or is_rare_label

    def _alternates(self, text: Text, sample: Sample) -> bool:
        """Whether labels and values come by turns here, and this text has a label's turn."""
        near = filter(None, (sample.text_at(text.index + step) for step in (-2, 2)))
        kind = (text.parent.tag, text.parent.classes, text.parent.depth)
        alike = (t for t in near if (t.parent.tag, t.parent.classes, t.parent.depth) == kind)
        return any(self.is_usual(other.value) for other in alike)

    def _label(self, sample: Sample, index: int) -> Text | None:
        """The text that names the value which starts at a text, such as "Price:" before it."""
        value, label = sample.text_at(index), sample.text_at(index - 1)
        if value is None or (header := column_header(sample, value)):
            return value and header
        if label is not None and len(label.value) <= 3 and not has_letter(label.value):
            label = sample.text_at(index - 2)  # past a colon or a currency sign
        if label is None or not self.is_fixed_text(label, sample) or is_term(value):
            return None
        if label.value.endswith(COLONS):
            return label
        shared = next(element for element in label.parent.lineage() if element.holds(value))
        is_link = any(element.tag in ("a", "button") for element in label.sole_holders())
        if is_link or shared.tag in ("html", "body", "ul", "ol", "select", "table", "tbody"):
            return None
        is_pair = shared.start == label.index and shared.size <= 4
        is_in_grid = not self.is_usual(value.value) and self._alternates(label, sample)
        is_beside = label.box() is shared and (is_in_grid or _is_marked(label))
        return label if is_pair or is_beside or _starts_row(label) else None


def heads_of(table: Element | None) -> list[Element]:
    """The head cells of a table's columns."""
    groups = table.children[:3] if table and table.tag == "table" else ()
    rows = (row.children for group in groups for row in group.children[:3] if row.tag == "tr")
    return next((cells for cells in rows if cells[1:] and {e.tag for e in cells} == {"th"}), [])


def column_header(sample: Sample, text: Text) -> Text | None:
    """The header above a text's cell, in a table of one row of headers and one of values."""
    cell = next((e for e in text.parent.lineage(3) if e.tag == "td"), None)
    table = [*cell.lineage(4)][-1] if cell else None
    if not cell or not table or len(heads := heads_of(table)) != len(cell.siblings()):
        return None
    rows, head = sum(len(e.children) for e in table.children if e.size), heads[cell.position]
    return sample.text_at(head.start) if rows == 2 and head.size == 1 else None


def is_term(text: Text) -> bool:
    """Whether a text is written as the name of a value, and not as one."""
    return text.value.endswith(COLONS) or any(e.tag in ("dt", "th") for e in text.sole_holders())


def _is_marked(text: Text) -> bool:
    marks = {name for e in text.sole_holders() for name in (e.tag, *e.classes)}
    return any(mark in _LABEL_TAGS or mark in ("b", "strong") or "label" in mark for mark in marks)


def _starts_row(text: Text) -> bool:
    return any(e.tag in ("td", "th") and e.position == 0 for e in text.sole_holders())
