"""Choose a field's rules: the best one, then fallbacks for the pages that it misses."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from scrapy_htmlq.induction.learning.choose.variants import Variants
from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.routes import Routes
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.learning.score.hits import Candidate, Hit, Reader
from scrapy_htmlq.induction.learning.score.judge import Judge
from scrapy_htmlq.induction.wrappers.reading import fold
from scrapy_htmlq.induction.wrappers.rules import Rule
from scrapy_htmlq.induction.wrappers.trim import SEPARATOR_AT_EDGE

# How many rules to try on every page, for an example's best location, its second best, and so on.
_QUOTAS = (16, 12, 10, 8, 6, 5, 4, 4, 3, 3)
_NEAR = re.compile(r"[^\W\d]+|\d+|\W+")
_WORD = 3
_BROADEST = 40
_MOST_RULES = 5
_MOST_VARIANTS = 4


class Chooser:
    """The search for one field that has a single value.

    `known` holds the examples, with None for a sample that is known to lack the field.
    """

    def __init__(self, samples: Samples, name: str, known: Mapping[Sample, str | None]) -> None:
        self.samples = samples
        self.known = {sample: value and fold(value) for sample, value in known.items()}
        self.judge = Judge(samples, name, [value for value in self.known.values() if value])
        self.reader = Reader()
        self.candidates: dict[Rule, Candidate] = {}

    def choose(
        self, locations: Mapping[Sample, Sequence[Location]], quota: int = _QUOTAS[0]
    ) -> tuple[Rule, ...]:
        for sample, found in locations.items():
            ranked = self.judge.ranked(found)
            for location, most in zip(ranked, _QUOTAS, strict=False):
                self._try(location, self.known[sample] or "", min(most, quota))
        self._weigh()
        chosen = self._cover()
        if chosen:
            self._drop_other_fields(chosen[0].location)
            self._try_variants(self._cover())
            self._weigh()
            chosen = self._cover()
        rules = tuple(map(self._stripped, chosen))
        return self._wordier(chosen[0]) + rules + self._untrimmed(chosen) if chosen else rules

    def _drop_other_fields(self, best: Location) -> None:
        """A value that the example's page also has under another label is equal by chance."""
        own = self.judge.label_at(best)
        for rule, candidate in list(self.candidates.items()) if own else ():
            at = candidate.location
            label = self.judge.label_at(at) if at.sample is best.sample else None
            if label not in (None, own) and not self.judge.are_synonyms(label, own):
                del self.candidates[rule]

    def _is_chance_ending(self, candidate: Candidate) -> bool:
        """Whether a rule cuts off the end of a row's text at a mark that many rows lack."""
        trim = candidate.rule.trim
        if candidate.location.sample.is_document or trim.after or trim.after_last:
            return False
        texts = sum(bool(sample.select(candidate.rule.xpath)) for sample in self.samples.all)
        return (
            bool(trim.before or trim.before_last)
            and len(candidate.hits) < weights.AGREEMENT * texts
        )

    def _stripped(self, candidate: Candidate) -> Rule:
        """Written by hand, the comma between two values is now inside a tag and now outside."""
        rule, model = candidate.rule, candidate.hits[candidate.location.sample]
        if (
            candidate.location.sample.is_document
            or rule.trim.number
            or SEPARATOR_AT_EDGE.search(model.value)
        ):
            return rule
        lead = model.around[0]
        if lead and SEPARATOR_AT_EDGE.fullmatch(lead) and rule.trim.after:
            return replace(rule, trim=replace(rule.trim, after="", strip=True))
        is_needed = any(SEPARATOR_AT_EDGE.search(hit.value) for hit in candidate.hits.values())
        return replace(rule, trim=replace(rule.trim, strip=is_needed))

    def _wordier(self, best: Candidate) -> tuple[Rule, ...]:
        """A rule to put first: the comma that ends each row's value may be inside the next one."""
        mark = best.rule.trim.before
        follows = {hit.around[1][: len(mark) + _WORD] for hit in best.hits.values()}
        if len(best.hits) <= 3 or len(follows) > 1 or not mark or mark.strip() not in ",-":
            return ()
        longer = follows.pop().rstrip()
        is_worded = longer[len(mark) :].strip()[:1].isalpha()
        return (replace(best.rule, trim=replace(best.rule.trim, before=longer)),) * is_worded

    def _untrimmed(self, chosen: list[Candidate]) -> tuple[Rule, ...]:
        """The first rule for the rows that lack its example's ending, such as " et al."."""
        rule = chosen[0].rule
        whole = replace(rule, trim=replace(rule.trim, before="", before_last=""))
        lacking = (s for s, value in self.known.items() if value is None)
        if self._is_chance_ending(chosen[0]) and not any(
            self.reader.hit(whole, s) for s in lacking
        ):
            return (whole,)
        return ()

    def _try(self, location: Location, value: str, quota: int, merit: float | None = None) -> None:
        """Add the cheapest rules that read the value at a location."""
        merit = self.judge.merit(location) if merit is None else merit
        routes = Routes(self.samples, location).all()
        left = float(quota)
        for rank, (xpath, cost) in enumerate(routes):
            if left <= 0 or (left < quota and rank > 4 * quota):
                break
            if rank and len(location.sample.select(xpath)) > _BROADEST:
                continue
            found = []
            for trim, extra in location.trims:
                rule = Rule(xpath, location.json, location.spaced, trim)
                hit = self.reader.hit(rule, location.sample)
                if hit is not None and hit.value == value and _is_at(hit, location):
                    # A label makes a route sturdy, but says little for its location against others.
                    total = (
                        max(cost, weights.LABEL_AGAINST_LOCATIONS * cost)
                        + extra
                        + weights.RIVAL_MATCHES * hit.rivals
                    )
                    found.append(Candidate(rule, location, cost, merit - total))
            if not found:
                continue
            # Rules that another example refutes are kept for variant layouts, but count less.
            left -= 1 if any(map(self._fits_examples, found)) else 1 / 2
            for candidate in found:
                self._add(candidate)

    def _fits_examples(self, candidate: Candidate) -> bool:
        hits = ((self.reader.hit(candidate.rule, s), value) for s, value in self.known.items())
        return all((hit and hit.value) == value for hit, value in hits)

    def _add(self, candidate: Candidate) -> None:
        if twin := self.candidates.get(candidate.rule):
            twin.prior = max(twin.prior, candidate.prior)
            return
        self.candidates[candidate.rule] = candidate
        for sample in self.samples.all:
            if hit := self.reader.hit(candidate.rule, sample):
                candidate.hits[sample] = hit

    def _weigh(self) -> None:
        """Set each hit's belief. A value gains when other places of its page repeat it."""
        places: dict[tuple[Sample, str], set[object]] = defaultdict(set)
        for candidate in self.candidates.values():
            for sample, hit in candidate.hits.items():
                places[sample, hit.value].add(_place(hit, candidate))
        for candidate in self.candidates.values():
            at, values = candidate.location, {hit.value for hit in candidate.hits.values()}
            is_chance = self._is_chance_ending(candidate)
            miscuts = {s: _miscut(candidate, hit, is_chance) for s, hit in candidate.hits.items()}
            # Where most values stand between the same words, one that does not is cut wrongly.
            strictness = (
                1
                if 2 * sum(map(bool, miscuts.values())) > len(miscuts)
                else weights.MISCUT_AMONG_EQUALS
            )
            is_constant = len(values) == 1 and len(candidate.hits) > 2
            for sample, hit in candidate.hits.items():
                if sample in self.known:
                    belief = weights.RIGHT if hit.value == self.known[sample] else 2 * weights.WRONG
                else:
                    belief = self.judge.verdict(hit, sample, at)
                    least = weights.WRONG if is_chance else min(belief, 2 * weights.NOTHING)
                    belief = max(least, belief - min(1.0, strictness * miscuts[sample]))
                    if is_constant:
                        # Without a label it is more likely a menu's entry than the data.
                        is_named = self.judge.label_at(at) or at.inline_label or at.json
                        belief -= weights.CONSTANT_WITH_LABEL if is_named else weights.CONSTANT
                    elif belief > weights.WRONG / 2:
                        belief += weights.PER_ECHO * min(2, len(places[sample, hit.value]) - 1)
                candidate.beliefs[sample] = belief

    def _cover(self) -> list[Candidate]:
        """Rules in order; each is judged on the samples where the earlier ones find nothing."""
        chosen: list[Candidate] = []
        open_samples = set(self.samples.all)
        while open_samples and len(chosen) < _MOST_RULES + len(self.known):
            useful = [c for c in self.candidates.values() if self._adds(c, chosen, open_samples)]
            if not useful:
                break
            best = max(useful, key=lambda candidate: self._score(candidate, open_samples))
            chosen.append(best)
            open_samples -= best.hits.keys()
        return chosen

    def _score(self, candidate: Candidate, among: set[Sample]) -> float:
        beliefs = [(s, belief) for s, belief in candidate.beliefs.items() if s in among]
        taught = sum(belief for sample, belief in beliefs if sample in self.known)
        guessed = sum(
            belief - weights.NOTHING for sample, belief in beliefs if sample not in self.known
        )
        examples = len(among & self.known.keys())
        evidence = weights.EXAMPLES * taught / max(1, examples) + guessed / (
            len(among) - examples + 1
        )
        return evidence + weights.PRIOR * candidate.prior

    def _adds(self, candidate: Candidate, chosen: list[Candidate], among: set[Sample]) -> bool:
        beliefs = {s: belief for s, belief in candidate.beliefs.items() if s in among}
        if any(belief > 0 for sample, belief in beliefs.items() if sample in self.known):
            return True
        if not chosen or not beliefs or beliefs.keys() & self.known.keys():
            return False
        if (
            min(beliefs.values()) < -weights.FALLBACK_BELIEF
            or fmean(beliefs.values()) < weights.FALLBACK_BELIEF
        ):
            return False
        if (
            candidate.route_cost > weights.BRITTLE
            or candidate.prior < chosen[0].prior - weights.FALLBACK_PRIOR
        ):
            return False
        return self._agrees(candidate, chosen)

    def _agrees(self, candidate: Candidate, chosen: list[Candidate]) -> bool:
        """Whether it finds the same as the others where both find something, and not by chance."""
        firsts = {s: hit.value for other in reversed(chosen) for s, hit in other.hits.items()}
        both = [(hit.value, firsts[s]) for s, hit in candidate.hits.items() if s in firsts]
        same = [value for value, other in both if value == other]
        is_no_chance = candidate.location.is_whole or not both or len(set(same)) > 1
        return len(same) >= weights.AGREEMENT * len(both) and is_no_chance

    def _try_variants(self, chosen: list[Candidate]) -> None:
        """Where the rules fail, take a likely value as an example and write rules for it."""
        finder = Variants(self.judge, list(self.candidates.values()))
        seen: set[object] = set()
        for sample in self.samples.all:
            failed = next((candidate for candidate in chosen if sample in candidate.hits), None)
            if sample in self.known or (failed and failed.beliefs[sample] > weights.WRONG / 2):
                continue
            if len(seen) < _MOST_VARIANTS and (variant := finder.find(sample, failed)):
                location, value, prior = variant
                layout = (location.element.attrs.get("class"), self.judge.label_at(location))
                if layout not in seen:
                    seen.add(layout)
                    self._try(location, value, 6, min(prior, self.judge.merit(location)))


def _miscut(candidate: Candidate, hit: Hit, is_chance: bool) -> float:
    """Where a trim cuts at the right place, the words beside the value are the example's again."""
    model = candidate.hits.get(candidate.location.sample, hit)
    if is_chance and hit.around[1].lower() != model.around[1].lower():
        return 1.0
    befores = [_NEAR.findall(it.around[0][::-1][:40])[:2] for it in (hit, model)]
    afters = [_NEAR.findall(it.around[1][:40])[:2] for it in (hit, model)]
    return weights.MISCUT * sum(_unlike(*pair) for pair in (befores, afters))


def _unlike(one: list[str], other: list[str]) -> float:
    shapes = [
        [token.isalpha() or token.isdigit() * 2 or token for token in it] for it in (one, other)
    ]
    words = [[token for token in it if token.isalpha()] for it in (one, other)]
    return ((shapes[0] != shapes[1]) + (words[0] != words[1])) / 2


def _is_at(hit: Hit, location: Location) -> bool:
    return location.index is None or hit.index is None or hit.index == location.index


def _place(hit: Hit, candidate: Candidate) -> object:
    """Equal for hits that read the same part of a page."""
    at = candidate.location
    if at.index is not None and hit.index is not None:
        return hit.index
    return at.json or (at.attribute, at.element.tag, at.element.attrs.get("name"))
