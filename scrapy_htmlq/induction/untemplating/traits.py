"""What tells a place from its siblings on every page of a template, as XPath predicates.

Whatever a predicate selects has it among its traits, so groups made from traits have exact paths.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum

from scrapy_htmlq.induction.untemplating.outline import NAMING_ATTRIBUTES, Place, is_telling
from scrapy_htmlq.induction.xpath_text import is_state_class, literal

_SPACES = re.compile("[ \t\r\n]+")
_CLASS_NAMES = re.compile("[^ \t\r\n\f]+")
_PLAIN_CLASS = re.compile(r"[^\s'\"]+")
_FROM_A_NUMBER_ON = re.compile(r"(?:(?<=[-_])[a-f]+)?\d.*")
_LABEL_LENGTH = 48
_MAX_STEMS = 64
_HEADINGS = frozenset({"dt", "h1", "h2", "h3", "h4", "h5", "h6"})
_INLINE_CAPTIONS = frozenset({"b", "div", "em", "font", "label", "span", "strong", "td", "th"})


class Kind(IntEnum):
    """What a trait rests on, in order of preference."""

    NAME = 0
    ID = 1
    CLASSES = 2
    CLASS = 3
    STEM = 4  # the steady part of an id or a class
    UNSTEADY = 5  # selects, but is no reason to group
    PREFIX = 6  # "Weight:" at the start of the text
    FIRST_CHILD = 7
    CAPTION = 8  # a heading or a label before the place
    SECOND_CHILD = 9  # a caption below its figure
    TEXT = 10


Traits = dict[str, Kind]


class Describer:
    """Lists the traits of the places of some pages."""

    def __init__(self, places: Sequence[Place], unmangle: Sequence[re.Pattern[str]]) -> None:
        self._unmangle = unmangle
        self._leads = _leads(places)
        self._labels: dict[Place, Traits] = {}

    def unmangled(self, value: str) -> str:
        return " ".join(self._cut(value, "").split())

    def _cut(self, value: str, mark: str) -> str:
        for pattern in self._unmangle:
            value = pattern.sub(lambda match: match[0] and mark, value)
        return value

    def text(self, place: Place) -> str:
        """The start of `normalize-space()`."""
        return self._leads[place].strip(" ")[:_LABEL_LENGTH]

    def attributes(self, place: Place) -> Traits:
        traits: Traits = {}
        for name, predicate in place.telling().items():
            value = place.attributes[name]
            if name in NAMING_ATTRIBUTES:
                traits[predicate] = Kind.NAME
            elif self._cut(value, "") != value or (name == "class" and is_state_class(value)):
                traits[predicate] = Kind.UNSTEADY
            else:
                traits[predicate] = Kind.ID if name == "id" else Kind.CLASSES
        if classes := place.attributes.get("class"):
            kept = _CLASS_NAMES.findall(self._cut(classes, "\0"))
            steady = {name for name in kept if not is_state_class(name)}
            for name in _CLASS_NAMES.findall(classes):
                if _PLAIN_CLASS.fullmatch(name) and is_telling(name):
                    kind = Kind.CLASS if name in steady else Kind.UNSTEADY
                    traits[f"[has-class('{name}')]"] = kind
        return traits

    def add_stems(self, traits: dict[Place, Traits], runs: Sequence[Sequence[Place]]) -> None:
        """Let siblings whose ids or classes vary, as `post-1839` does, go by the steady part."""
        for name in ("id", "class"):
            families: dict[str, dict[int, list[Place]]] = defaultdict(lambda: defaultdict(list))
            for number, run in enumerate(runs):
                for place in run:
                    if stem := self._stem(place.attributes.get(name, "")):
                        families[stem][number].append(place)
            varying: Counter[str] = Counter()
            for stem, family in families.items():
                spellings = {tuple(p.attributes[name] for p in run) for run in family.values()}
                if len(spellings) > 1 or len(family) == 1:
                    for place in (place for run in family.values() for place in run):
                        varying[stem] += 1
                        if whole := place.telling().get(name):
                            traits[place][whole] = Kind.UNSTEADY
            for stem, _ in varying.most_common(_MAX_STEMS):
                values = {p: v for p in traits if stem in (v := p.attributes.get(name, ""))}
                is_start = all(value.startswith(stem) for value in values.values())
                test = f"[{'starts-with' if is_start else 'contains'}(@{name},{literal(stem)})]"
                for place in values:
                    traits[place][test] = Kind.STEM

    def _stem(self, value: str) -> str | None:
        cut = self._cut(value, "\0")
        if cut == value:
            cut = _FROM_A_NUMBER_ON.sub("\0", value)
        stem = max(cut.split("\0"), key=len)
        return stem if cut != value and stem and is_telling(stem) else None

    def labels(self, place: Place) -> Traits:
        """The traits that texts give. Of its captions, the nearest comes first."""
        if place not in self._labels:
            assert place.parent is not None
            self._label_siblings(place.parent.children)
        return self._labels[place]

    def _first_text(self, place: Place) -> str:
        while place.value is None:
            place = next(c for c in place.children if not c.is_attribute and self.text(c))
        return self.text(place)

    def _label_siblings(self, siblings: Iterable[Place]) -> None:
        captions: dict[str, str] = {}
        for place in siblings:
            if place.is_attribute and place.value is not None:
                continue
            self._labels[place] = traits = {}
            text, parts = self.text(place), [c for c in place.children if c.value is None]
            prefix, colon, _ = text.partition("：" if "：" in text else ":")
            if colon and _is_label(prefix):
                # Not the scheme of a link, nor a heading that runs on into other texts.
                is_own = self._first_text(place).startswith(prefix.rstrip())
                is_label = is_own and "{" not in prefix and not prefix.endswith(("http", "https"))
                kind = Kind.PREFIX if is_label else Kind.UNSTEADY
                traits[f"[starts-with(normalize-space(),{literal(prefix + colon)})]"] = kind
            if parts and _is_label(first := self.text(parts[0])):
                traits[f"[normalize-space(*[1])={literal(first)}]"] = Kind.FIRST_CHILD
            if len(parts) > 1 and _is_label(second := self.text(parts[1])):
                is_below = len(parts) == 2 and place.name != "tr"
                kind = Kind.SECOND_CHILD if is_below else Kind.UNSTEADY
                traits[f"[normalize-space(*[2])={literal(second)}]"] = kind
            traits.update(dict.fromkeys(reversed(captions.values()), Kind.CAPTION))
            if text.isprintable() and any(map(str.isalpha, text)):
                is_whole = len(text) < _LABEL_LENGTH
                test = "normalize-space()={}" if is_whole else "starts-with(normalize-space(),{})"
                traits.setdefault(f"[{test.format(literal(text))}]", Kind.TEXT)
            captions.pop(place.name, None)
            is_inline = place.name in _INLINE_CAPTIONS and text.endswith((":", "："))
            if (place.name in _HEADINGS or is_inline) and _is_label(text):
                step = f"preceding-sibling::{place.name}[1]"
                captions[place.name] = f"[{step}[normalize-space()={literal(text)}]]"


def _is_label(text: str) -> bool:
    return len(text) < _LABEL_LENGTH and text.isprintable() and any(map(str.isalpha, text))


def _leads(places: Sequence[Place]) -> dict[Place, str]:
    """The start of each place's text, with runs of whitespace as one space."""
    leads: dict[Place, str] = {}
    enough = _LABEL_LENGTH + 3
    for place in reversed(places):
        lead = place.value or ""
        for child in place.children:
            if child.value is None or not child.is_attribute:
                lead += leads[child].lstrip(" ") if lead.endswith(" ") else leads[child]
                if len(lead) >= enough:
                    break
        leads[place] = _SPACES.sub(" ", lead)[:enough]
    return leads
