"""XPaths to an element or a location, each with a cost that says how easily it breaks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample, Text
from scrapy_htmlq.induction.learning.likeness import has_digit, is_amount, words
from scrapy_htmlq.induction.learning.locations import Location
from scrapy_htmlq.induction.learning.samples import COLONS, Samples, column_header
from scrapy_htmlq.induction.learning.surroundings import icon_of, is_aside, unit_of
from scrapy_htmlq.induction.xpath_text import attribute_test, element_test, has_class, literal

Way = tuple[str, float]

_NAMING_ATTRIBUTES = re.compile(
    r"id|itemprop|property|name|rel|itemtype|headers|for"
    r"|data-(test|qa|cy|auto|hook|field|feature|label|th$|title$|component|role|name|type)[\w-]*"
)
_UNIQUE_TAGS = ("h1", "title", "main", "time", "address", "article")
_TEXT = "text()[normalize-space()]"
_ANCHORS = 3
_FARTHEST_HEADING = 12


class Steps:
    """Steps and paths to the elements of one sample."""

    def __init__(self, samples: Samples, sample: Sample) -> None:
        self.samples, self.sample = samples, sample
        self.anywhere = "//" if sample.is_document else ".//"
        self.named = cache(lambda element: cheapest(self._named(element))[:3])
        self.child, self.anchored = cache(self._child), cache(self._anchored)

    def _named(self, element: Element) -> Iterator[Way]:
        """Steps that know an element by what the template calls it."""
        samples, names, tag = self.samples, self.sample.names, element_test(element.tag)
        if element.tag in _UNIQUE_TAGS and names["", element.tag] == 1:
            yield tag, weights.SOUND
        for name, value in element.attrs.items():
            if name in ("selected", "checked"):
                yield f"{tag}[@{name}]", weights.FIRM
            elif _NAMING_ATTRIBUTES.fullmatch(name) and samples.is_stable(name, value):
                cost = weights.FIRM if names[name, value] == 1 else weights.WEAK
                yield f"{tag}[@{name}={literal(value)}]", cost
        written = element.attrs.get("class", "")
        classes = [name for name in written.split() if samples.is_stable(".", name)]
        if classes == written.split() and samples.is_stable("class", written):
            cost = weights.FAIR * min(2, names["class", written])
            yield f"{tag}[@class={literal(written)}]", cost + weights.FIRM * (len(classes) - 1)
        for name in sorted(classes, key=lambda n: (names[".", n], -samples.name_share(".", n)))[:2]:
            if name != written or samples.name_share(".", name) > samples.name_share("class", name):
                cost = weights.WEAK if names[".", name] == 1 else weights.LOOSE
                yield f"{tag}[{has_class(name)}]", cost

    def _child(self, element: Element) -> list[Way]:
        """Steps from the parent: by name, by position, from the end, and among so many twins."""
        tag = element_test(element.tag)
        twins = [other for other in element.siblings() if other.tag == element.tag]
        position = twins.index(element) + 1
        cost = weights.WEAK if position == 1 else weights.COUNTED + min(position, 15) / 100
        counted = (f"{tag}[{position}]", cost) if len(twins) > 1 else (tag, weights.SOUND)
        ends = [(f"{tag}[last()]", weights.COUNTED), (f"{tag}[last() - 1]", weights.BRITTLE)]
        last = ends[len(twins) - position] if 1 < len(twins) <= position + 1 else counted
        names = [(step, weights.FIRM) for step, _ in self.named(element) if "[" in step]
        among = (f"{tag}[last() = {len(twins)}][{position}]", weights.BRITTLE)
        own = (way for way in names if not twins[1:] or not element.node.xpath(f"../{way[0]}[2]"))
        return [next(own, counted), counted, last, among if twins[1:] else counted]

    def down(self, top: Element, element: Element) -> list[Way]:
        """Paths from an ancestor, each with its leading slash."""
        chain = [*element.lineage(element.depth - top.depth)][::-1]
        ways = [self._chain(chain, manner) for manner in range(4 - self.sample.is_document)]
        # Skip to the innermost element that has a name, whatever wraps it.
        for depth in [n for n, link in enumerate(chain) if self.named(link)][-1:]:
            (rest, cost), slash = self._chain(chain[depth + 1 :], 0), "//" if depth else "/"
            ways += [(slash + s + rest, own / 2 + cost) for s, own in self.named(chain[depth])]
        loose = [(f"//{element_test(element.tag)}", weights.LOOSE)]  # a row's markup may vary
        return cheapest(ways + loose if chain and not self.sample.is_document else ways)

    def _chain(self, chain: list[Element], manner: int) -> Way:
        steps = [self.child(link)[manner] for link in chain]
        return "".join(f"/{step}" for step, _ in steps), sum(cost for _, cost in steps)

    def _anchored(self, element: Element) -> list[Way]:
        """Paths from the nearest ancestors that have a name, and from the sample's root."""
        root, is_page = self.sample.root, self.sample.is_document
        named = [e for e in element.lineage(element.depth - root.depth) if self.named(e)]
        firmest = [e for e in named if self.named(e)[0][1] < weights.SOUND][:1]
        ways = [
            (self.anywhere + step + path, own + rest + weights.FIRM * rank)
            for rank, top in enumerate(dict.fromkeys(named[:_ANCHORS] + firmest))
            for (step, own), (path, rest) in product(self.named(top), self.down(top, element))
        ]
        start, extra = ("", weights.BRITTLE) if is_page else (".", 0.0)
        return cheapest(ways + [(start + path, c + extra) for path, c in self.down(root, element)])

    def is_label(self, text: Text) -> str | None:
        """A test that the context node's string is this text, in any of its spellings."""
        if not re.sub("[\t\r\n\xa0]", " ", text.raw).isprintable():
            return None
        string = "normalize-space({})".format("translate(., '\xa0', ' ')" * ("\xa0" in text.raw))
        return " or ".join(f"{string}={literal(s)}" for s in self.samples.spellings(text.value))


def cheapest(ways: Iterable[Way]) -> list[Way]:
    """Each path once, at its lowest cost, the cheapest first."""
    costs: dict[str, float] = {}
    for path, cost in sorted(ways, key=lambda way: way[1]):
        costs.setdefault(re.sub(r"^\./(?!/)", "", path), cost)
    return list(costs.items())


class Routes:
    """The XPaths to one location: from named ancestors, from labels, and by its own marks."""

    def __init__(self, steps: Steps, location: Location) -> None:
        self._steps, self._at = steps, location
        self._samples, self._sample, self._anywhere = steps.samples, steps.sample, steps.anywhere

    def all(self) -> list[Way]:
        """The cheapest first."""
        if self._at.element.tag == "script" and not self._at.attribute:
            return cheapest(self._to_script())
        ways = [*self._beside_text(), *self._by_own_marks()]
        for element, tail, extra in self._targets():
            paths = [*self._steps.anchored(element), *self._labelled(element)]
            ways += [(path + tail, cost + extra) for path, cost in paths]
        return cheapest(ways)

    def _to_script(self) -> Iterator[Way]:
        script, kind = f"{self._anywhere}script", self._at.element.attrs.get("type", "")
        if self._at.json and kind.isprintable():
            yield f"{script}[@type={literal(kind)}]", weights.LOOSE * ("ld+" not in kind)
        for trim, _ in self._at.trims:
            if not self._at.json and words(trim.after) and trim.after.isprintable():
                yield f"{script}[contains(., {literal(trim.after)})]", weights.LOOSE
        yield from self._steps.anchored(self._at.element) if "ld+" not in kind else ()

    def _targets(self) -> Iterator[tuple[Element, str, float]]:
        """Elements to go to, with the step from there to the value."""
        element, text, attribute = self._at.element, self._at.text, self._at.attribute
        if text is None:
            yield element, attribute and f"/{attribute_test(attribute)}", 0.0
            return
        # Other pages may lack the link around a value, or put more beside it.
        holders = (e for e in text.sole_holders()[:5] if e.tag not in ("body", "html"))
        for level, holder in enumerate(filter(self._sample.holds, holders)):
            yield holder, "", weights.SOUND * level
        if len(element.texts) > 1:
            number = element.texts.index(text) + 1
            yield element, f"/{_TEXT}[{number}]", weights.FAIR if number == 1 else weights.BRITTLE
        elif element.size == 1 and is_amount(text.value) and not self._at.trims[0][0].number:
            yield element, f"//{_TEXT}", -weights.FIRM  # markup after a price is a remark
        else:
            yield element, f"/{_TEXT}", weights.WEAK if element.size == 1 else weights.FIRM

    def _labels(self, index: int) -> Iterator[tuple[Text, float]]:
        """The label, the nearest text of the template, the heading above and a caption below."""
        samples, sample, element = self._samples, self._sample, self._at.element
        if label := samples.label(sample, index):
            yield label, weights.LABEL
        end = index + 1 if self._at.text else element.end
        near = filter(None, map(sample.text_at, (*range(index - _FARTHEST_HEADING, index), end)))
        is_menu = is_aside(element.lineage())  # a menu changes apart from the pages
        fixed = [text for text in near if text is not label and samples.is_fixed_text(text, sample)]
        fixed = [text for text in fixed if is_menu or not is_aside(text.parent.lineage())]
        before = [text for text in fixed if text.index < index]
        for text in [t for t in before if t.is_heading][-1:] + fixed[max(0, len(before) - 1) :]:
            cost = weights.WEAK * (not text.is_heading) + weights.SOUND * (index - text.index)
            if text.index > index:
                is_caption = not label and (text.box().start, text.box().size) == (index, 2)
                cost = weights.SOUND if is_caption else weights.BRITTLE
            share = samples.count(text.value) / len(samples.all) * _is_wording(text.value)
            yield text, cost + weights.OF_DATA * (1 - share)

    def _labelled(self, element: Element) -> Iterator[Way]:
        header = self._at.first and column_header(self._sample, self._at.first)
        cell = next((e for e in element.lineage(4) if e.tag == "td"), None)
        if header and cell and (test := self._steps.is_label(header)):
            column = f"count(ancestor::table[1]//th[{test}]/preceding-sibling::*) + 1"
            start = f"{self._anywhere}th[{test}]/ancestor::table[1]/tbody/tr/td[{column}]"
            yield start + self._steps.down(cell, element)[0][0], weights.LABEL
        for label, cost in self._labels(element.start):
            around = {*label.parent.lineage()}
            below = [e for e in element.lineage() if e not in around]
            if below and (shared := below[-1].parent) and self._sample.holds(shared):
                step, across = _across(label, below[-1])
                paths = self._steps.down(below[-1], element)[:3]
                for (start, own), (path, rest) in product(self._from_label(label, shared), paths):
                    yield start + step + path, cost + own + across + rest

    def _from_label(self, label: Text, shared: Element) -> Iterator[Way]:
        """The path to the child of `shared` that holds a label, if it can be written."""
        # A test of every div's text is slow, so start from something rarer inside.
        alone = [e for e in label.sole_holders() if e.depth > shared.depth]
        holder = next((e for e in alone[::-1] if e.tag != "div"), label.parent)
        named = self._steps.named(holder) if holder.tag in ("div", "span") and alone else []
        step = (named[0][0] if named else element_test(holder.tag)) + "/text()" * (not alone)
        climb = holder.depth - shared.depth - bool(alone)
        if test := self._steps.is_label(label):
            yield f"{self._anywhere}{step}[{test}]{'/..' * climb}", weights.SOUND * climb

    def _beside_text(self) -> Iterator[Way]:
        """Paths to a bare text from the label or the element that it is a sibling of."""
        text, parent = self._at.text, self._at.element
        if text is None or parent.size == 1:
            return
        for label, cost in self._labels(text.index):
            between = sum(label.index < other.index < text.index for other in parent.texts)
            is_before = parent.start <= label.index < text.index
            for start, _ in self._from_label(label, parent) if is_before else ():
                step = f"{_TEXT}[{between + 1}]"
                if label.index + 1 == text.index:  # do not run on if the value is missing
                    step = "node()[normalize-space()][1][self::text()]"
                yield f"{start}/following-sibling::{step}", cost + weights.SOUND * between
        for child in (e for e in parent.children if e.size and text.index in (e.start - 1, e.end)):
            axis = "following-sibling" if child.end == text.index else "preceding-sibling"
            for path, cost in self._steps.anchored(child)[:2]:
                yield f"{path}/{axis}::{_TEXT}[1]", cost + weights.LOOSE

    def _by_own_marks(self) -> Iterator[Way]:
        """Paths to a text that names itself: "Date: June 2010", "3 beds", or one after an icon."""
        text, element, prefix = self._at.text, self._at.element, self._at.prefix.strip()
        if text and (icon := icon_of(text)) and icon.parent and self._sample.holds(icon.parent):
            for step, cost in self._steps.named(icon):
                yield f"{self._anywhere}{element_test(icon.parent.tag)}[{step}]", cost
        parent = None if element is self._sample.root else element.parent
        step = element_test(element.tag) if parent else "self::*"
        step += "/text()" if text and element.size > 1 else ""
        if self._at.first and len(prefix) <= 50 and prefix.isprintable() and words(prefix):
            step += f"[starts-with(normalize-space(), {literal(prefix)})]"
            cost = weights.LABEL if prefix.endswith(COLONS) else weights.SOUND
            cost += weights.OF_DATA * (not _is_wording(prefix))
            yield self._anywhere * bool(parent) + step, cost + weights.FIRM
        elif text and (unit := unit_of(text.value)) and unit[0] in text.value:
            step, cost = f"{step}[contains(., {literal(unit[0])})]", weights.WEAK
        else:
            return
        for path, own in self._steps.anchored(parent)[:2] if parent else ():
            yield f"{path}/{step}", cost + own


def _across(label: Text, element: Element) -> Way:
    """The step from a label to its sibling. Next door, it does not run on if that is missing."""
    tag, siblings, position = element_test(element.tag), element.siblings(), element.position
    between = [e for e in siblings[:position] if e.start > label.index]
    between += [e for e in siblings[position + 1 :] if e.end <= label.index]
    axis = "following-sibling" if label.index < element.start else "preceding-sibling"
    if not between and element.tag != "td":
        return f"/{axis}::*[1][self::{tag}]", 0.0
    count = sum(other.tag == element.tag for other in between)
    return f"/{axis}::{tag}[{count + 1}]", weights.WEAK * count


def _is_wording(text: str) -> bool:
    """Figures change, and what stands before a separator is another value."""
    return not has_digit(text) and not text.endswith(tuple(",|·•–—/-"))
