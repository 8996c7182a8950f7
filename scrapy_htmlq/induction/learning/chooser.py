"""Choose a field's rules: the best one, then fallbacks for the pages that it misses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, product
from statistics import fmean
from typing import NamedTuple

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Sample
from scrapy_htmlq.induction.learning.judge import Hit, Judge, Reader
from scrapy_htmlq.induction.learning.likeness import has_letter
from scrapy_htmlq.induction.learning.locations import Location
from scrapy_htmlq.induction.learning.more_classes import value_with_more_classes
from scrapy_htmlq.induction.learning.routes import Routes, Steps
from scrapy_htmlq.induction.learning.samples import Samples, is_term
from scrapy_htmlq.induction.learning.surroundings import is_struck
from scrapy_htmlq.induction.wrappers.reading import fold, text_of, typed_text
from scrapy_htmlq.induction.wrappers.rules import Rule
from scrapy_htmlq.induction.wrappers.trim import SEPARATOR_AT_EDGE

# How many routes to try on every page, for an example's best location, its second best, and so on.
_QUOTAS = (10, 8, 6, 4, 3, 3, 2, 2, 2, 2)
_TOKEN = re.compile(r"[^\W\d]+|\d+|\W+")
_BROADEST = 40
_MOST_RULES = 5
_MOST_VARIANTS = 4


class _Candidate(NamedTuple):
    """A rule that reads an example at a location, with what it finds in each sample."""

    rule: Rule
    at: Location
    route_cost: float
    prior: float
    hits: dict[Sample, Hit]
    beliefs: dict[Sample, float]


class Chooser:
    """The search for one field that has a single value.

    `known` holds the examples, with None for a sample that is known to lack the field.
    """

    def __init__(self, samples: Samples, name: str, known: Mapping[Sample, str | None]) -> None:
        self._samples, self._hit = samples, Reader().hit
        self._known = {sample: value and fold(value) for sample, value in known.items()}
        self._judge = Judge(samples, name, [value for value in self._known.values() if value])
        self._steps = cache(lambda sample: Steps(samples, sample))
        self._candidates: dict[Rule, _Candidate] = {}

    def choose(self, locations: Mapping[Sample, Sequence[Location]]) -> tuple[Rule, ...]:
        """`locations` are the places of each example."""
        merit = self._judge.merit
        for sample, found in locations.items():
            for at, quota in zip(sorted(found, key=merit, reverse=True), _QUOTAS, strict=False):
                quota *= 1 if sample.is_document else 2  # a row is quick to search
                self._try(at, self._known[sample] or "", quota, merit(at))
        if not (chosen := self._cover()):
            return ()
        for at, value in islice(self._variants(chosen), _MOST_VARIANTS):
            self._try(at, value, _QUOTAS[2], min(chosen[0].prior, merit(at)))
        best, *_ = chosen = self._cover()
        if best.at.is_whole and not best.at.sample.is_document:
            self._samples.taken |= {hit.first for hit in best.hits.values() if hit.first}
        rules = tuple(map(_stripped, chosen))
        # Rows that lack the example's ending, such as " et al.", are read whole.
        whole = replace(rules[0], trim=replace(rules[0].trim, before="", before_last=""))
        is_refuted = any(self._hit(whole, s) for s, value in self._known.items() if value is None)
        is_optional = self._is_chance_ending(best.rule, best.at, best.hits) and not is_refuted
        rules = (*rules, whole) if is_optional else rules
        loose = value_with_more_classes(rules[0].xpath, self._samples.all)
        return (*rules, replace(rules[0], xpath=loose)) if loose else rules

    def _try(self, at: Location, value: str, quota: float, merit: float) -> None:
        """Add the cheapest rules that read the value at a location."""
        for xpath, cost in Routes(self._steps(at.sample), at).all():
            added = []
            for trim, extra in at.trims if len(at.sample.select(xpath)) <= _BROADEST else ():
                hit = self._hit(rule := Rule(xpath, at.json, at.spaced, trim), at.sample)
                if hit and hit.value == value and (hit.first in (at.first, None) or not at.first):
                    # A label makes a route sturdy, but says little for its location against others.
                    total = max(cost, cost / 5) + extra + weights.COUNTED * hit.rivals
                    added.append(self._add(rule, at, cost, merit - total))
            # A route that another example refutes may serve a variant, but hardly counts.
            fits = (all(it.beliefs.get(s, 0) >= 0 for s in self._known) for it in added)
            if (quota := quota - (1 if any(fits) else weights.SOME * bool(added))) <= 0:
                break

    def _add(self, rule: Rule, at: Location, route_cost: float, prior: float) -> _Candidate:
        hits = {s: hit for s in self._samples.all if (hit := self._hit(rule, s))}
        if len({hit.value for hit in hits.values()}) > 3 and has_letter(rule.trim.before):
            prior += weights.SOUND  # the comma that ends a value may be inside the next one
        beliefs = dict(self._beliefs(at, hits, self._is_chance_ending(rule, at, hits)))
        candidate = _Candidate(rule, at, route_cost, prior, hits, beliefs)
        return self._candidates.setdefault(rule, candidate)

    def _is_chance_ending(self, rule: Rule, at: Location, hits: Mapping[Sample, Hit]) -> bool:
        """Whether a rule cuts off the end of a row's text at a mark that many rows lack."""
        if at.sample.is_document or at.prefix or not (rule.trim.before or rule.trim.before_last):
            return False
        return len(hits) < weights.MOST * sum(bool(s.select(rule.xpath)) for s in self._samples.all)

    def _beliefs(
        self, at: Location, hits: Mapping[Sample, Hit], is_chance: bool
    ) -> Iterator[tuple[Sample, float]]:
        miscuts = {s: _miscut(hit, hits[at.sample], is_chance) for s, hit in hits.items()}
        # Where most values stand between the same words, one that does not is cut wrongly.
        if 2 * sum(map(bool, miscuts.values())) <= len(miscuts):
            miscuts = {sample: bool(miscut) for sample, miscut in miscuts.items()}
        # What never changes and has no name is more likely a menu's entry than the data.
        is_constant = len({hit.value for hit in hits.values()}) == 1 and len(hits) > 2
        is_named = self._judge.label(at.sample, at.first) or at.inline_label or at.json
        doubt = is_constant * (weights.NOTHING if is_named else weights.OF_DATA)
        is_usual = 2 * len(hits) > len(self._samples.all)
        for sample, hit in hits.items():
            if sample in self._known:
                yield sample, weights.RIGHT if hit.value == self._known[sample] else weights.WRONG
            else:
                belief = self._judge.verdict(hit, sample, at, is_usual) - weights.WEAK * hit.rivals
                least = weights.WRONG if is_chance else min(belief, 2 * weights.NOTHING)
                yield sample, max(least, belief - miscuts[sample]) - doubt

    def _variants(self, chosen: list[_Candidate]) -> Iterator[tuple[Location, str]]:
        """Likely values where the rules fail, to write more rules for: one for each layout."""
        judge, seen = self._judge, set()
        for sample, (rule, model, *_) in product(self._samples.all, chosen):
            belief = next((c.beliefs[sample] for c in chosen if sample in c.hits), weights.WRONG)
            if not model.first or sample in self._known or belief > weights.WRONG / 2:
                continue
            is_outdated = judge.is_outdated(model.sample, model.first)
            for text in filter(None, map(sample.text_at, self._other_places(sample, model))):
                element = text.parent if model.text else text.box()
                at = replace(model, sample=sample, element=element, text=model.text and text)
                whole = text.value if at.text else text_of(element.node, at.spaced)
                values = [typed_text(value) for value, _ in rule.trim.apply(whole, element.node)]
                is_alike = at.text or (at.first is text and element.size == model.element.size)
                is_alike = is_alike and judge.is_outdated(sample, text) == is_outdated
                if values and is_alike and judge.likeness(values[0]) > weights.MOST:
                    if (layout := (element.classes, judge.label(sample, text))) not in seen:
                        seen.add(layout)
                        yield replace(at, trims=[(rule.trim, 0.0)]), values[0]
                    break

    def _other_places(self, sample: Sample, model: Location) -> Iterator[int]:
        """Another layout keeps the label's words, or has the price beside a struck one."""
        label = self._judge.label(model.sample, model.first)
        after = (sample.text_at(text.index + 1) for text in sample.texts if text.value == label)
        yield from (text.index for text in after if text and not is_term(text))
        found = (c.hits[sample].first for c in self._candidates.values() if sample in c.hits)
        for text in dict.fromkeys(t for t in found if t and self._judge.is_outdated(sample, t)):
            yield from (text.index + step for step in (1, -1, 2, -2, 3, 4))
        # The example replaces a struck price. Elsewhere that one's element, or their box, has it.
        near = filter(None, (model.sample.text_at(model.element.start - n) for n in (1, -1, 2, 3)))
        for struck in (text for text in near if is_struck(text.parent) > is_struck(model.element)):
            box = next(e for e in model.element.lineage() if e.holds(struck))
            names = {n for n in struck.parent.classes | box.classes if sample.names[".", n] == 1}
            yield from (e.start + n for e in sample.elements if e.classes & names for n in range(3))

    def _cover(self) -> list[_Candidate]:
        """Rules in order; each is judged on the samples where the earlier ones find nothing."""
        chosen: list[_Candidate] = []
        among = set(self._samples.all)
        while useful := [c for c in self._candidates.values() if self._adds(c, chosen, among)]:
            chosen.append(max(useful, key=lambda candidate: self._score(candidate, among)))
            among -= chosen[-1].hits.keys()
        return chosen[: _MOST_RULES + len(self._known)]

    def _score(self, candidate: _Candidate, among: set[Sample]) -> tuple[bool, float]:
        """A rule that misreads one example comes after all that do not."""
        examples, beliefs = among & self._known.keys(), candidate.beliefs.items()
        taught = [belief for sample, belief in beliefs if sample in examples]
        guessed = sum(b - weights.NOTHING for s, b in beliefs if s in among and s not in examples)
        score = weights.EXAMPLES * sum(taught) / max(1, len(examples))
        score += guessed / (len(among) - len(examples) + 1) + weights.PRIOR * candidate.prior
        return weights.WRONG not in taught, score

    def _adds(self, candidate: _Candidate, chosen: list[_Candidate], among: set[Sample]) -> bool:
        """Whether a rule reads an open example, or is sound enough to be a fallback."""
        beliefs = {s: belief for s, belief in candidate.beliefs.items() if s in among}
        if taught := [belief for sample, belief in beliefs.items() if sample in self._known]:
            return weights.RIGHT in taught
        if not chosen or not beliefs or candidate.route_cost > weights.BRITTLE:
            return False
        least = weights.FALLBACK_BELIEF
        is_believed = fmean(beliefs.values()) >= least and min(beliefs.values()) >= -least
        if not is_believed or candidate.prior < chosen[0].prior - weights.FALLBACK_PRIOR:
            return False
        # Where the others find something too, it must be the same.
        firsts = {s: hit.value for other in reversed(chosen) for s, hit in other.hits.items()}
        same = [hit.value == firsts[s] for s, hit in candidate.hits.items() if s in firsts]
        return sum(same) >= weights.MOST * len(same)


def _stripped(candidate: _Candidate) -> Rule:
    """Written by hand, the comma between two values is now inside a tag and now outside."""
    rule, home = candidate.rule, candidate.at.sample
    stray = {s for s, hit in candidate.hits.items() if SEPARATOR_AT_EDGE.search(hit.value)}
    is_needed = len(stray) > 1 and home not in stray and not home.is_document
    return replace(rule, trim=replace(rule.trim, strip=True)) if is_needed else rule


def _miscut(hit: Hit, model: Hit, is_chance: bool) -> float:
    """Where a trim cuts at the right place, the words beside the value are the example's again."""
    if is_chance or hit.around == model.around:
        return float(hit.around[1].lower() != model.around[1].lower())
    return weights.MISCUT * sum(a != b for a, b in zip(_beside(hit), _beside(model), strict=True))


def _beside(hit: Hit) -> list[list[str]]:
    """For each side of a value: the pattern of the nearest two tokens, and their words."""
    sides = [_TOKEN.findall(side[:40])[:2] for side in (hit.around[0][::-1], hit.around[1])]
    patterns = [["a" if t.isalpha() else "9" if t.isdigit() else t for t in side] for side in sides]
    return patterns + [[token for token in side if token.isalpha()] for side in sides]
