"""XPath steps to an element, each with a cost that says how easily it breaks."""

from __future__ import annotations

import re
from collections.abc import Collection

from scrapy_htmlq.induction.learning.pages.index import Element, Sample, Text
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.xpath_text import element_test, literal

Way = tuple[str, float]

_NAMING_ATTRIBUTES = re.compile(
    r"itemprop|property|name|rel|itemtype|headers|for"
    r"|data-(test|qa|cy|auto|hook|field|feature|label|th$|title$|component|role|name|type)[\w-]*"
)
_STATES = ("selected", "checked")
_UNIQUE_TAGS = ("h1", "title", "main", "time", "address", "article")
_XML_SPACE = re.compile(r"[ \t\r\n]+")
_INDEX = "[{}]".format


class Steps:
    """Steps within one sample. No step counts the position of a `repeated` element."""

    def __init__(self, samples: Samples, sample: Sample, repeated: Collection[Element] = ()):
        self.samples = samples
        self.sample = sample
        self.repeated = repeated
        self._named: dict[Element, list[Way]] = {}

    def named(self, element: Element) -> list[Way]:
        """Steps that know an element by what the template calls it, the best first."""
        if element not in self._named:
            tag = element_test(element.tag)
            ways = [(f"{tag}[{test}]", cost) for test, cost in self._tests(element)]
            if element.tag in _UNIQUE_TAGS and self.sample.names["", element.tag] == 1:
                ways.append((tag, weights.SOUND))
            self._named[element] = sorted(ways, key=lambda way: way[1])[:3]
        return self._named[element]

    def _tests(self, element: Element) -> list[Way]:
        samples, names = self.samples, self.sample.names
        tests = []
        for name, value in element.attrs.items():
            if element in self.repeated and any(e.attrs.get(name) != value for e in _kin(element)):
                continue
            if (name == "id" or _NAMING_ATTRIBUTES.fullmatch(name)) and samples.is_stable(
                name, value
            ):
                tests.append(
                    (
                        f"@{name}={literal(value)}",
                        weights.FIRM if names[name, value] == 1 else weights.WEAK,
                    )
                )
        if element not in self.repeated:
            tests += [(f"@{name}", weights.FIRM) for name in _STATES if name in element.attrs]
        written = element.attrs.get("class", "")
        classes = [name for name in written.split() if samples.is_stable(".", name)]
        if element in self.repeated:  # not what tells one item from the next, such as "odd"
            kin = [other.attrs.get("class", "").split() for other in _kin(element)]
            classes = [name for name in classes if all(name in names for names in kin)]
        if classes == written.split() and samples.is_stable("class", written):
            cost = weights.FAIR if names["class", written] == 1 else weights.SHARED_CLASS
            # Beside another class, one with a number tells a state, as in "stars stars-4".
            cost += sum(
                weights.SOUND if name[-1].isdigit() else weights.PER_CLASS for name in classes[1:]
            )
            tests.append((f"@class={literal(written)}", cost))
        classes.sort(key=lambda name: (names[".", name], -samples.name_share(".", name)))
        for name in classes[:2]:
            if name != written or samples.name_share(".", name) > samples.name_share("class", name):
                tests.append(
                    (
                        self._has_class(name),
                        weights.WEAK if names[".", name] == 1 else weights.LOOSE,
                    )
                )
        return tests

    def _has_class(self, name: str) -> str:
        if self.samples.classes.count(name) == 1:
            return f"contains(@class, {literal(name)})"
        return f"contains(concat(' ', normalize-space(@class), ' '), {literal(f' {name} ')})"

    def child(self, element: Element, *, by_name: bool = True, from_end: bool = False) -> Way:
        """The step from the parent."""
        tag = element_test(element.tag)
        twins = [other for other in element.siblings() if other.tag == element.tag]
        named = [way for way in self.named(element) if "[" in way[0]] if by_name else []
        if element in self.repeated:
            return (named[0][0], weights.FIRM) if named else (tag, weights.SOUND)
        if named and not from_end:
            traits = _traits(element)
            if sum(_traits(twin) == traits for twin in twins) == 1:
                return named[0][0], weights.FIRM
        if len(twins) == 1:
            return tag, weights.SOUND
        position = twins.index(element) + 1
        if from_end and position == len(twins):
            return f"{tag}[last()]", weights.COUNTED
        if from_end and position == len(twins) - 1:
            return f"{tag}[last() - 1]", weights.BRITTLE
        return tag + _INDEX(position), weights.WEAK if position == 1 else weights.COUNTED + min(
            position, 15
        ) / 100

    def down(self, top: Element, element: Element) -> list[Way]:
        """Paths from an ancestor, each with its leading slash."""
        chain = []
        for link in element.lineage():
            if link is top:
                break
            chain.append(link)
        if not chain:
            return [("", 0.0)]
        chain.reverse()
        ways = [
            self._chain(chain),
            self._chain(chain, by_name=False),
            self._chain(chain, from_end=True),
        ]
        # Skip to the innermost element that has a name, whatever wraps it.
        for depth in range(len(chain) - 1, -1, -1):
            if named := self.named(chain[depth]):
                rest, cost = self._chain(chain[depth + 1 :])
                if not any(link in self.repeated for link in chain[:depth]) or depth:
                    slash = "//" if depth else "/"
                    ways += [(f"{slash}{step}{rest}", own / 2 + cost) for step, own in named]
                break
        if len(chain) > 1:
            ways.append((f"//{element_test(element.tag)}", weights.LOOSE))
        return cheapest(ways)

    def _chain(self, chain: list[Element], **options: bool) -> Way:
        steps = [self.child(link, **options) for link in chain]
        return "".join(f"/{step}" for step, _ in steps), sum(cost for _, cost in steps)

    def is_label(self, text: Text) -> str | None:
        """As `has_text`, but for the label's other spellings too."""
        test = has_text(text)
        others = (f"normalize-space()={literal(s)}" for s in self.samples.spellings(text.value))
        return test and " or ".join([test, *others])

    def across(self, start: Element | Text, element: Element, forward: bool = True) -> Way:
        """The step to a sibling. Next door, it does not run on if that sibling is missing."""
        axis = "following-sibling" if forward else "preceding-sibling"
        tag, siblings = element_test(element.tag), element.siblings()
        if isinstance(start, Text):
            before = siblings[: element.position]
            between = [other for other in before if other.start > start.index]
        else:
            low, high = sorted((start.position, element.position))
            between = siblings[low + 1 : high]
        if element in self.repeated:
            return f"/{axis}::{self.child(element)[0]}", weights.SOUND
        if not between and element.tag != "td":
            return f"/{axis}::*[1][self::{tag}]", 0.0
        count = sum(other.tag == element.tag for other in between)
        return f"/{axis}::{tag}[{count + 1}]", weights.PER_SIBLING * count


def has_text(text: Text) -> str | None:
    """A test that the context node's string is this text; None if it cannot be written."""
    written = _XML_SPACE.sub(" ", text.raw).strip(" ")
    if written.isprintable():
        return f"normalize-space()={literal(written)}"
    if written.replace("\xa0", " ").isprintable():
        return f"normalize-space(translate(., '\xa0', ' '))={literal(text.value)}"
    part = max(re.split(r"[^\w :.#/()-]+", written), key=len).strip()
    return f"contains(normalize-space(), {literal(part)})" if part else None


def _kin(element: Element) -> list[Element]:
    """Nearby siblings that share a class with an element, or else what it is built of."""
    names = set(element.attrs.get("class", "").split())
    build = [(child.tag, child.attrs.get("class")) for child in element.children]
    return [
        other
        for other in element.siblings()[max(0, element.position - 8) : element.position + 9]
        if other.tag == element.tag
        and (
            names & set(other.attrs.get("class", "").split())
            or (len(build) > 1 and build == [(c.tag, c.attrs.get("class")) for c in other.children])
        )
    ]


def _traits(element: Element) -> list[tuple[str, str]]:
    attrs = element.attrs.items()
    return [
        (k, v)
        for k, v in attrs
        if k in ("id", "class", *_STATES) or _NAMING_ATTRIBUTES.fullmatch(k)
    ]


def cheapest(ways: list[Way]) -> list[Way]:
    """Each path once, at its lowest cost, the cheapest first."""
    costs: dict[str, float] = {}
    for path, cost in sorted(ways, key=lambda way: way[1]):
        costs.setdefault(path, cost)
    return list(costs.items())
