"""What the pages of a template have in common, and which of their texts are labels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from scrapy_htmlq.induction.learning.pages.index import Element, Sample, Text, sole_holders
from scrapy_htmlq.induction.learning.score import weights

_LABEL_TAGS = frozenset("th dt label legend".split())
_BOLD_TAGS = frozenset({"b", "strong"})
_LONGEST_LABEL = 50
_LARGEST_HEADED_TABLE = 80
_LETTER = re.compile(r"[^\W\d_]")
_GENERATED = re.compile(r"\d{3}|\d[a-zA-Z]+\d|\d$")
_COLONS = (":", "：")


class Samples:
    """Samples of one template. What several of them share is the template's own."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self.all = list(samples)
        self._holders: dict[str, int] = defaultdict(int)  # a bit for each sample
        for bit, sample in enumerate(self.all):
            for value in sample.values:
                self._holders[value] |= 1 << bit
        self._shares: dict[tuple[str, str], float] = {}
        self._spellings: dict[str, list[str]] = {}

    def text_share(self, value: str) -> float:
        return self._holders.get(value, 0).bit_count() / len(self.all)

    def occur_together(self, one: str, other: str) -> bool:
        return bool(self._holders.get(one, 0) & self._holders.get(other, 0))

    def spellings(self, label: str) -> list[str]:
        """Forms of a label that stand in its place on other pages, as "Authors:" for "Author:"."""
        if label not in self._spellings:
            stem = label.rstrip(": ")
            start = stem[: max(4, len(stem) - (3 if len(stem) > 7 else 1))]
            near = (
                t
                for t in self._holders
                if t.startswith(start) and len(t.split()) == len(label.split())
            )
            self._spellings[label] = sorted(
                text
                for text in near
                if 0 < abs(len(text) - len(label)) <= 3
                and text.isprintable()
                and text.endswith(":") == label.endswith(":")
                and not any(map(str.isdigit, text))
                and not self.occur_together(text, label)
            )[:2]
        return self._spellings[label]

    def name_share(self, key: str, value: str) -> float:
        name = (key, value)
        if name not in self._shares:
            self._shares[name] = sum(name in sample.names for sample in self.all) / len(self.all)
        return self._shares[name]

    def is_stable(self, key: str, value: str) -> bool:
        """Whether an id, class or other attribute comes from the template and not from the data."""
        if not value or len(value) > 100 or not value.isprintable():
            return False
        if not _GENERATED.search(value):
            return True
        return len(self.all) > 1 and self.name_share(key, value) > max(
            weights.USUAL_SHARE, 1 / len(self.all)
        )

    @cached_property
    def classes(self) -> str:
        """Every class name, one a line."""
        return "\n".join({name for s in self.all for key, name in s.names if key == "."})

    def is_fixed_text(self, text: Text) -> bool:
        """Whether a text is short and seems to be the template's, so that a rule may lean on it."""
        value = text.value
        if len(value) > _LONGEST_LABEL or not _LETTER.search(value):
            return False
        tags = {element.tag for element in sole_holders(text)}
        if not self.all[0].is_document:
            # Rows repeat their dates and categories too, so a label must look like one.
            is_marked = tags & (_LABEL_TAGS | _BOLD_TAGS) or "label" in text.parent.attrs.get(
                "class", ""
            )
            is_steady = self.text_share(value) == 1 and not tags & {"td", "a"}
            is_worded = (
                len(self.all) > 1 and self.is_usual(value) and not any(map(str.isdigit, value))
            )
            return value.endswith(_COLONS) or (is_worded and bool(is_marked or is_steady))
        if value.endswith(_COLONS) or tags & {"dt", "label"}:
            return True
        if ": " in value:
            return False
        if len(self.all) == 1:
            return bool(tags & {"th", "b", "strong"}) or _starts_row(text)
        if self.is_usual(value) or self._stands_among_labels(text):
            return True
        return _starts_row(text) and (self.is_repeated(value) or len(self.all) < 4)

    def is_repeated(self, value: str) -> bool:
        return self._holders.get(value, 0).bit_count() > 1

    def is_usual(self, value: str) -> bool:
        return self.text_share(value) > max(weights.USUAL_SHARE, 1 / len(self.all))

    def _stands_among_labels(self, text: Text) -> bool:
        """A rare label starts its line as the usual ones start theirs."""
        own = [*sole_holders(text)][-1:]
        line = own[0].parent if own else None
        if (
            line is None
            or line.start != text.index
            or line.end - line.start > 4
            or own[0].tag == "a"
        ):
            return False
        near = line.siblings()[max(0, line.position - 3) : line.position + 4]
        firsts = (other.children[0] for other in near if other is not line and other.children)
        kind = (own[0].tag, own[0].attrs.get("class"))
        alike = (e for e in firsts if (e.tag, e.attrs.get("class")) == kind)
        return any(self.is_usual(e.texts[0].value) for e in alike if e.texts)

    def label(self, sample: Sample, index: int) -> Text | None:
        """The text that names the value which starts at a text, such as "Price:" before it."""
        if header := column_header(sample, index):
            return header
        value, label = sample.text_at(index), sample.text_at(index - 1)
        if label is not None and len(label.value) <= 3 and not _LETTER.search(label.value):
            label = sample.text_at(index - 2)  # past a colon or a currency sign
        if value is None or label is None or not self.is_fixed_text(label):
            return None
        if value.value.endswith(_COLONS) or any(e.tag in ("dt", "th") for e in sole_holders(value)):
            return None  # the next label, where this one has no value
        around = list(sole_holders(label))
        tags = {element.tag for element in around}
        shared = next(element for element in label.parent.lineage() if element.holds(value))
        if label.value.endswith(_COLONS):
            return label
        if shared.tag in ("html", "body", "ul", "ol", "select") or tags & {"a", "button"}:
            return None
        if shared.tag in ("table", "tbody"):  # it ends another row
            return None
        if tags & _LABEL_TAGS or _starts_row(label) or self._alternates(shared, label, sample):
            return label
        is_pair = shared.start == label.index and shared.end - shared.start <= 4
        is_marked = tags & _BOLD_TAGS or any(
            "label" in element.attrs.get("class", "") for element in around
        )
        return label if is_pair or (is_marked and shared is around[-1].parent) else None

    def _alternates(self, grid: Element, label: Text, sample: Sample) -> bool:
        """Whether an element's children are labels and values by turns, and this is a label."""
        size = grid.end - grid.start
        if size != len(grid.children) or size % 2 or (label.index - grid.start) % 2:
            return False
        cells = sample.page.texts[grid.start : grid.end][:40]
        usual = [self.is_usual(text.value) for text in cells]
        return sum(usual[::2]) > max(size // 4, 2 * sum(usual[1::2]))


def column_header(sample: Sample, index: int) -> Text | None:
    """The header above a text's cell, in a table of one row of headers and one of values."""
    text = sample.text_at(index)
    cell = (
        next((e for e in islice(text.parent.lineage(), 3) if e.tag == "td"), None) if text else None
    )
    table = next((e for e in cell.lineage() if e.tag == "table"), None) if cell else None
    if cell is None or table is None or table.end - table.start > _LARGEST_HEADED_TABLE:
        return None
    rows = [row for part in table.children for row in part.children if row.tag == "tr"]
    if len(rows) != 2 or rows[1] is not cell.parent or len(rows[1].children) < 2:
        return None
    headers = rows[0].children
    if len(headers) != len(rows[1].children) or any(header.tag != "th" for header in headers):
        return None
    header = headers[cell.position]
    return sample.text_at(header.start) if header.end - header.start == 1 else None


def _starts_row(text: Text) -> bool:
    return any(e.tag in ("td", "th") and e.position == 0 for e in sole_holders(text))
