"""XPaths to a location: from named ancestors, from labels, and from the root."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import islice, product

from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.locate.surroundings import STRUCK_TAGS, is_aside
from scrapy_htmlq.induction.learning.pages.captions import icon_of, unit_of
from scrapy_htmlq.induction.learning.pages.index import HEADINGS, Element, Text, sole_holders
from scrapy_htmlq.induction.learning.pages.samples import Samples, column_header
from scrapy_htmlq.induction.learning.propose.steps import Steps, Way, cheapest
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.xpath_text import attribute_test, element_test, literal

_OWN_TEXT = "/text()[normalize-space()]"
_ANCHORS = 3
_SIGNS = re.compile(r"[^\w\s]")
_WORDS = re.compile(r"[^\W\d_]{2}")


class Routes:
    """The XPaths to one location. They lead to all the siblings of a `repeated` element too."""

    def __init__(
        self, samples: Samples, location: Location, repeated: Collection[Element] = ()
    ) -> None:
        self.samples = samples
        self.location = location
        self.sample = location.sample
        self.steps = Steps(samples, location.sample, repeated)
        self.anywhere = "//" if location.sample.is_document else ".//"

    def all(self) -> list[Way]:
        """The cheapest first."""
        location = self.location
        if location.element.tag == "script" and not location.attribute:
            return list(self._to_script())
        ways = []
        for element, tail, extra in self._targets():
            paths = [*self.anchored(element), *self._labelled(element)]
            ways += [(path + tail, cost + extra) for path, cost in paths]
        ways += self._beside_text()
        ways += self._by_own_words()
        ways += self._not_struck()
        ways += self._by_icon()
        return cheapest(
            [(path.removeprefix("./") if path[:3] != ".//" else path, cost) for path, cost in ways]
        )

    def _to_script(self) -> Iterator[Way]:
        element, script = self.location.element, f"{self.anywhere}script"
        kind = element.attrs.get("type", "")
        if self.location.json:
            if "ld+" not in kind:
                yield from ((self.anywhere + step, 0.0) for step, _ in self.steps.named(element))
            if kind.isprintable():
                yield f"{script}[@type={literal(kind)}]", 0.0 if "ld+" in kind else weights.LOOSE
            return
        marks = (trim.after for trim, _ in self.location.trims if _WORDS.search(trim.after))
        for mark in filter(str.isprintable, marks):
            yield f"{script}[contains(., {literal(mark)})]", weights.LOOSE
        yield from self.anchored(element)

    def _targets(self) -> Iterator[tuple[Element, str, float]]:
        """Elements to go to, with the step from there to the value."""
        location = self.location
        element, text = location.element, location.text
        if location.attribute:
            yield element, f"/{attribute_test(location.attribute)}", 0.0
        elif text is None:
            yield element, "", 0.0
        else:
            # Other pages may lack the link around a value, or put more beside it.
            inside = (e for e in sole_holders(text) if self._is_inside(e))
            for level, holder in enumerate(islice(inside, 3)):
                if level and holder.tag in ("body", "html"):
                    break
                yield holder, "", weights.PER_LEVEL * level
                if holder in self.steps.repeated:
                    break
            position = element.texts.index(text) + 1
            is_alone = element.end - element.start == 1
            if self.steps.repeated and not is_alone:
                yield element, _OWN_TEXT, weights.WEAK
            if len(element.texts) == 1:
                yield element, _OWN_TEXT, weights.WEAK if is_alone else weights.FIRM
                # Markup within words is part of them; after a price it is a remark.
                if is_alone and location.is_amount and not self.steps.repeated:
                    yield element, f"/{_OWN_TEXT}", -weights.FIRM
                return
            yield (
                element,
                f"{_OWN_TEXT}[{position}]",
                weights.FAIR if position == 1 else weights.BRITTLE,
            )
            if _SIGNS.match(text.value) and text.value[0].isprintable():
                lead = f"starts-with(normalize-space(), {literal(text.value[0])})"
                yield element, f"/text()[{lead}]", weights.LOOSE

    def _is_inside(self, element: Element) -> bool:
        return element.tag != "#document" and self.sample.root in element.lineage()

    def anchored(self, element: Element) -> list[Way]:
        """Paths from the nearest ancestors that have a name, and from the sample's root."""
        steps = self.steps
        ways: list[Way] = []
        anchors, has_id = 0, False
        for ancestor in element.lineage():
            if ancestor is self.sample.root:
                if self.sample.is_document:
                    return [
                        *ways,
                        *(
                            (path, cost + weights.BRITTLE)
                            for path, cost in steps.down(ancestor, element)
                            if path[:2] != "//"
                        ),
                    ]
                return ways + [(f".{path}", cost) for path, cost in steps.down(ancestor, element)]
            named = steps.named(ancestor)
            is_id = bool(named) and named[0][1] < weights.SOUND
            if named and (anchors < _ANCHORS or (is_id and not has_id)):
                paths = steps.down(ancestor, element)
                for step, own in named[: 3 if ancestor is element else 2]:
                    own += weights.FIRM * anchors
                    ways += [(self.anywhere + step + path, own + rest) for path, rest in paths]
                anchors += 1
                has_id = has_id or is_id
        return ways

    def _labels(self, index: int) -> Iterator[tuple[Text, float]]:
        """Texts of the template that are near enough to lean on."""
        samples, sample = self.samples, self.sample
        label = samples.label(sample, index)
        if label is not None:
            yield label, weights.LABEL
        found = 0
        for distance in range(1, 13):
            text = sample.text_at(index - distance)
            if text is None or text is label or not samples.is_fixed_text(text):
                continue
            if is_aside(text.parent) and not is_aside(self.location.element):
                continue  # a menu changes apart from the pages
            is_heading = any(e.tag in HEADINGS or e.tag == "th" for e in sole_holders(text))
            if (not found and distance <= 4) or is_heading:
                found += 1
                yield (
                    text,
                    self._rarity(text)
                    + weights.PER_LEVEL * distance
                    + weights.WEAK * (not is_heading),
                )
                if is_heading:
                    break
        end = index + 1 if self.location.text else self.location.element.end
        if (text := sample.text_at(end)) and samples.is_fixed_text(text):
            is_unit = any(
                e.holds(text) and e.end - e.start == 2 for e in self.location.element.lineage()
            )
            yield (
                text,
                (weights.SOUND if is_unit and label is None else weights.BRITTLE)
                + self._rarity(text),
            )

    def _rarity(self, text: Text) -> float:
        rarity = weights.LABEL_OF_DATA * (1 - self.samples.text_share(text.value))
        return rarity + weights.LOOSE * (not _is_wording(text.value))

    def _labelled(self, element: Element) -> Iterator[Way]:
        lineage = list(element.lineage())
        header = column_header(self.sample, element.start)
        cell = next((e for e in lineage if e.tag == "td"), None)
        if header and cell and not self.steps.repeated and (test := self.steps.is_label(header)):
            column = f"count(ancestor::table[1]//th[{test}]/preceding-sibling::*) + 1"
            start = f"{self.anywhere}th[{test}]/ancestor::table[1]/tbody/tr/td[{column}]"
            for path, cost in self.steps.down(cell, element)[:2]:
                yield start + path, cost + weights.LABEL
        for label, cost in self._labels(element.start):
            if element.holds(label):
                continue
            shared = next(e for e in lineage if e.holds(label))
            if not self._is_inside(shared):
                continue
            below = lineage[: lineage.index(shared)]
            if self.steps.repeated and not any(e in self.steps.repeated for e in below):
                continue
            branch = below[-1]
            for start, beside, own in self._from_label(label, shared):
                forward = label.index < element.start
                if isinstance(beside, Text) and not forward:
                    continue
                step, across = self.steps.across(beside, branch, forward)
                if branch in self.steps.repeated and isinstance(beside, Element):
                    # The run ends at the next label.
                    last = f"preceding-sibling::{element_test(beside.tag)}[1]"
                    twins = sum(e.tag == beside.tag for e in beside.siblings())
                    if beside.tag != branch.tag and (twins > 1 or beside.tag == "dt"):
                        step += f"[{last}[{self.steps.is_label(label)}]]"
                for path, rest in self.steps.down(branch, element)[:3]:
                    yield start + step + path, cost + own + across + rest

    def _from_label(self, label: Text, shared: Element) -> list[tuple[str, Element | Text, float]]:
        """The path to the child of `shared` that holds a label, if it can be written."""
        test = self.steps.is_label(label)
        if test is None:
            return []
        beside: Element | Text = label
        climb: list[Element] = []
        if label.parent is shared:
            path = f"{element_test(shared.tag)}/text()[{test}]"
        else:
            chain = list(label.parent.lineage())
            chain = chain[: chain.index(shared)]
            beside = chain[-1]
            alone = [e for e in chain if e.end - e.start == 1]
            # A test of every div's text is slow, so start from something rarer inside.
            holder = next(
                (e for e in alone[::-1] if e.tag != "div"), alone[0] if alone else chain[0]
            )
            name = element_test(holder.tag)
            if holder.tag in ("div", "span") and (named := self.steps.named(holder)):
                name = named[0][0]
            path = f"{name}[{test}]" if alone else f"{name}[text()[{test}]]"
            climb = chain[chain.index(holder) + 1 :]
            if climb:
                count = sum(e.tag == beside.tag for e in climb)
                path += f"/ancestor::{element_test(beside.tag)}[{count}]"
        return [(self.anywhere + path, beside, weights.PER_LEVEL * len(climb))]

    def _beside_text(self) -> Iterator[Way]:
        """Paths to a bare text from the label or the element that it is a sibling of."""
        text, parent = self.location.text, self.location.element
        if text is None or parent.end - parent.start == 1 or self.steps.repeated:
            return
        for label, cost in self._labels(text.index):
            if not parent.holds(label):
                continue
            low, high = sorted((label.index, text.index))
            between = sum(low < other.index < high for other in parent.texts)
            axis = "following-sibling" if label.index < text.index else "preceding-sibling"
            step = f"/{axis}::text()[normalize-space()][{between + 1}]"
            for start, _, _ in self._from_label(label, parent):
                if high - low == 1:
                    near = f"/{axis}::node()[normalize-space()][1][self::text()]"
                    yield start + near, cost
                yield start + step, cost + weights.SOUND
        after = next((e for e in parent.children if e.start > text.index and e.tag != "br"), None)
        if after is not None and after.start == text.index + 1:
            step = "/preceding-sibling::text()[normalize-space()][1]"
            yield from ((path + step, cost + weights.LOOSE) for path, cost in self.anchored(after))

    def _by_own_words(self) -> Iterator[Way]:
        """Paths to a text that names itself, as "Date: June 2010" and "3 beds" do."""
        location, prefix = self.location, self.location.prefix.strip()
        if location.attribute or self.steps.repeated:
            return
        if prefix and not self.sample.is_document and not prefix.endswith((":", "：")):
            rows = (r for r in self.samples.all if any(v.startswith(prefix) for v in r.values))
            if len(list(islice(rows, 2))) < min(2, len(self.samples.all)):
                return  # these words are one row's data
        tag = element_test(location.element.tag)
        is_part = location.text and location.element.end - location.element.start > 1
        step = f"{tag}/text()" if is_part else tag
        if is_root := location.element is self.sample.root:
            step = "text()" if is_part else "self::*"
        if len(prefix) <= 50 and prefix.isprintable() and _WORDS.search(prefix):
            step += f"[starts-with(normalize-space(), {literal(prefix)})]"
            cost = weights.LABEL if prefix.endswith((":", "：")) else weights.SOUND
            cost += weights.LABEL_OF_DATA * (not _is_wording(prefix))
            yield (
                self.anywhere * (not is_root) + step,
                cost + (weights.WEAK if tag == "div" else weights.FIRM),
            )
        elif (
            location.text
            and (unit := unit_of(location.text.value))
            and unit[0] in location.text.value
        ):
            step += f"[contains(., {literal(unit[0])})]"
            cost = weights.WEAK
        else:
            return
        if location.element.parent is not None and not is_root:
            for path, own in self.anchored(location.element.parent)[:2]:
                yield f"{path}/{step}", cost + own

    def _by_icon(self) -> Iterator[Way]:
        text = self.location.text
        icon = icon_of(text) if text and not self.steps.repeated else None
        if icon and icon.parent and self.sample.holds(icon.parent):
            line = element_test(icon.parent.tag)
            for step, cost in self.steps.named(icon):
                yield f"{self.anywhere}{line}[{step}]", cost + weights.SOUND

    def _not_struck(self) -> Iterator[Way]:
        """Paths to a price that hold with and without a struck one before it."""
        location = self.location
        if location.index is None or not (location.is_amount or location.trims[0][0].money):
            return
        tags = [tag for tag in STRUCK_TAGS if self.samples.name_share("", tag)]
        if not tags or self.steps.repeated:
            return
        test = f"[not({' or '.join(f'ancestor::{tag}' for tag in tags)})]"
        near = [e for e in islice(location.element.lineage(), 5) if e.end - e.start <= 8]
        named = [e for e in near if self.steps.named(e) and self._is_inside(e)]
        for box in named:
            steps = [_OWN_TEXT] * bool(location.text)
            if box is not named[0]:
                steps.append(f"/{self.steps.named(named[0])[0][0]}")
            for (path, cost), step in product(self.anchored(box)[:4], steps):
                yield f"{path}/{step}{test}", cost + weights.FAIR


def _is_wording(text: str) -> bool:
    """Figures change, and what stands before a separator is another value."""
    return not any(map(str.isdigit, text)) and not text.endswith(tuple(",|·•–—/-"))
