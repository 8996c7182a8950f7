"""Choose a field's rules: the best one, then fallbacks for the pages that it misses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from scrapy_htmlq.induction.reading import fold
from scrapy_htmlq.induction.rules import Rule
from scrapy_htmlq.induction.search.judging import WRONG, Hit, Judge, Reader, is_struck
from scrapy_htmlq.induction.search.routes import Routes
from scrapy_htmlq.induction.search.samples import Sample, Samples
from scrapy_htmlq.induction.search.spots import Spot

# How many rules to try on every page, for an example's best spot, its second best, and so on.
_QUOTAS = (16, 12, 10, 8, 6, 5, 4, 4, 3, 3)
_MOST_RULES = 5
_MOST_VARIANTS = 4
_COST_WEIGHT = 0.5
_STURDY = 0.3  # a route that costs more counts positions, and shifts with the layout


@dataclass(eq=False)
class Candidate:
    rule: Rule
    spot: Spot
    route_cost: float
    prior: float
    hits: dict[Sample, Hit] = field(default_factory=dict)
    beliefs: dict[Sample, float] = field(default_factory=dict)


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
        self, spots: Mapping[Sample, Sequence[Spot]], quota: int = _QUOTAS[0]
    ) -> tuple[Rule, ...]:
        for sample, found in spots.items():
            ranked = self.judge.ranked(found)
            for spot, most in zip(ranked, _QUOTAS, strict=False):
                self._try(spot, self.known[sample] or "", min(most, quota))
        self._weigh()
        chosen = self._cover()
        if chosen and self._try_variants(chosen):
            self._weigh()
            chosen = self._cover()
        return tuple(candidate.rule for candidate in chosen + self._spares(chosen))

    def _try(self, spot: Spot, value: str, quota: int, merit: float | None = None) -> None:
        """Add the cheapest rules that read the value at a spot."""
        merit = self.judge.merit(spot) if merit is None else merit
        routes = Routes(self.samples, spot).all()
        left = float(quota)
        for rank, (xpath, cost) in enumerate(routes):
            if left <= 0 or (left < quota and rank > 4 * quota):
                break
            found = []
            for cut, extra in spot.cuts:
                rule = Rule(xpath, spot.json, spot.spaced, cut)
                hit = self.reader.hit(rule, spot.sample)
                if hit is not None and hit.value == value and _is_at(hit, spot):
                    total = cost + extra + 0.25 * hit.rivals
                    found.append(Candidate(rule, spot, cost, merit - total))
            if not found:
                continue
            # Rules that another example refutes are kept for variant layouts, but count less.
            left -= 1 if any(map(self._fits_examples, found)) else 0.5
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
            values = {hit.value for hit in candidate.hits.values()}
            is_constant = len(values) == 1 and len(candidate.hits) > 2
            for sample, hit in candidate.hits.items():
                if sample in self.known:
                    belief = 1.2 if hit.value == self.known[sample] else 2 * WRONG
                else:
                    belief = self.judge.verdict(hit, sample, candidate.spot)
                    if is_constant:
                        belief -= 0.25
                    elif belief > WRONG / 2:
                        belief += 0.15 * min(2, len(places[sample, hit.value]) - 1)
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
            if (guard := self._guard(best, open_samples)) is not None:
                best = guard
            chosen.append(best)
            open_samples -= best.hits.keys()
        return chosen

    def _score(self, candidate: Candidate, among: set[Sample]) -> float:
        beliefs = [(s, belief) for s, belief in candidate.beliefs.items() if s in among]
        taught = sum(belief for sample, belief in beliefs if sample in self.known)
        guessed = sum(belief for sample, belief in beliefs if sample not in self.known)
        examples = len(among & self.known.keys())
        evidence = 1.5 * taught / max(1, examples) + guessed / (len(among) - examples + 1)
        return evidence + _COST_WEIGHT * candidate.prior

    def _adds(self, candidate: Candidate, chosen: list[Candidate], among: set[Sample]) -> bool:
        beliefs = {s: belief for s, belief in candidate.beliefs.items() if s in among}
        if any(belief > 0 for sample, belief in beliefs.items() if sample in self.known):
            return True
        if not chosen or not beliefs or beliefs.keys() & self.known.keys():
            return False
        if min(beliefs.values()) < -0.4 or _mean(beliefs.values()) < 0.4:
            return False
        if candidate.route_cost > _STURDY or candidate.prior < chosen[0].prior - 0.9:
            return False
        return self._agreement(candidate, chosen) >= 0.8

    def _guard(self, best: Candidate, among: set[Sample]) -> Candidate | None:
        """A rule to put first, since it finds a value only where `best` goes wrong."""
        wrong = {s for s, belief in best.beliefs.items() if s in among and belief <= WRONG}
        guards = []
        for other in self.candidates.values() if wrong else ():
            differing = {
                sample
                for sample, hit in other.hits.items()
                if sample in among
                and (sample not in best.hits or best.hits[sample].value != hit.value)
            }
            mends = differing & wrong
            is_sturdy = other.route_cost <= _STURDY or mends & self.known.keys()
            spoils = (differing & best.hits.keys()) - wrong
            is_believed = all(other.beliefs[sample] > 0.3 for sample in differing)
            if mends and is_sturdy and is_believed and not spoils:
                guards.append((len(mends), other.prior, other))
        return max(guards, key=lambda guard: guard[:2])[2] if guards else None

    def _agreement(self, candidate: Candidate, chosen: list[Candidate]) -> float:
        """Where both find a value, how often it is the same."""
        pairs = ((hit, _first_hit(chosen, sample)) for sample, hit in candidate.hits.items())
        same = [hit.value == other[0].value for hit, other in pairs if other]
        return _mean(same) if same else 1.0

    def _try_variants(self, chosen: list[Candidate]) -> bool:
        """Where the rules fail, take a likely value as an example and write rules for it."""
        tried = 0
        seen: set[object] = set()
        for sample in self.samples.all:
            found = _first_hit(chosen, sample)
            if sample in self.known or (found and found[1].beliefs[sample] > WRONG / 2):
                continue
            spot, value, source = self._likely_spot(sample, found) or (None, "", None)
            if spot is None or source is None:
                continue
            look = (spot.element.attrs.get("class"), self.judge.label_of(sample, spot.index))
            if look not in seen and tried < _MOST_VARIANTS:
                seen.add(look)
                tried += 1
                self._try(spot, value, 6, min(source.prior, self.judge.merit(spot)))
        return bool(tried)

    def _likely_spot(
        self, sample: Sample, found: tuple[Hit, Candidate] | None
    ) -> tuple[Spot, str, Candidate] | None:
        if found and found[0].element and found[0].index is not None:
            hit, source = found
            if hit.element and is_struck(hit.element):
                return self._beside_struck(sample, hit, source)
        if moved := self._under_same_label(sample):
            return moved
        options = [
            c
            for c in self.candidates.values()
            if c.beliefs.get(sample, 0) > 0.55
            and c.hits[sample].index is not None
            and all(c.beliefs.get(s, 1) > 0 for s in self.known)
            and self._is_variant(c.hits[sample], sample, c.spot)
        ]
        if not options:
            return None
        source = max(options, key=lambda c: c.beliefs[sample] + _COST_WEIGHT * c.prior)
        hit = source.hits[sample]
        assert hit.element is not None
        text = hit.text
        if text is None and hit.element.end - hit.element.start == 1:
            text = sample.text_at(hit.element.start)
        spot = _moved(source, sample, replace(hit, text=text))
        return spot, hit.value, source

    def _under_same_label(self, sample: Sample) -> tuple[Spot, str, Candidate] | None:
        """Another layout often keeps the label's words."""
        for source in sorted(self.candidates.values(), key=lambda c: -c.prior)[:20]:
            label = self.judge.label_of(source.spot.sample, source.spot.index)
            if label not in sample.values or source.spot.sample not in self.known:
                continue
            for text in sample.texts:
                after = sample.text_at(text.index + 1) if text.value == label else None
                if after is None or self.judge.label_of(sample, after.index) != label:
                    continue
                for value in source.rule.cut.apply(after.value, sample.root.node):
                    if self.judge.looks_right(fold(value)):
                        hit = Hit(fold(value), after.parent, after, False)
                        return _moved(source, sample, hit), hit.value, source
        return None

    def _is_variant(self, hit: Hit, sample: Sample, spot: Spot) -> bool:
        """A line with another label is another field, unless the labels are much alike."""
        label = self.judge.label_of(sample, hit.index)
        expected = self.judge.label_of(spot.sample, spot.index)
        return self.judge.are_synonyms(label, expected)

    def _beside_struck(
        self, sample: Sample, hit: Hit, source: Candidate
    ) -> tuple[Spot, str, Candidate] | None:
        """The value that replaces a struck one stands right beside it."""
        for distance in (1, -1, 2, -2, 3):
            text = sample.text_at((hit.index or 0) + distance)
            if text is None or is_struck(text.parent):
                continue
            for value in source.rule.cut.apply(text.value, sample.root.node):
                if self.judge.looks_right(fold(value)):
                    moved = Hit(fold(value), text.parent, text, False)
                    return _moved(source, sample, moved), moved.value, source
        return None

    def _spares(self, chosen: list[Candidate]) -> list[Candidate]:
        """Rules for layouts that learning did not see: other places that always agreed."""
        spares: list[Candidate] = []
        if not chosen:
            return spares
        ranked = sorted(self.candidates.values(), key=lambda c: (-len(c.hits) // 2, -c.prior))
        for candidate in ranked:
            if len(spares) == 2 or len(chosen) + len(spares) >= _MOST_RULES:
                break
            values = {hit.value for hit in candidate.hits.values()}
            if len(values) < 2 or candidate.route_cost > 0.2 or candidate.prior < -0.3:
                continue
            pairs = [(hit, s, _first_hit(chosen, s)) for s, hit in candidate.hits.items()]
            if any(
                not found or found[0].value != hit.value or hit.rivals for hit, _, found in pairs
            ):
                continue
            if all(
                _place(hit, candidate) != _place(other.hits[sample], other)
                for hit, sample, _ in pairs
                for other in chosen + spares
                if sample in other.hits
            ):
                spares.append(candidate)
        return spares


def _moved(source: Candidate, sample: Sample, hit: Hit) -> Spot:
    assert hit.element is not None
    element = hit.text.parent if hit.text else hit.element
    cuts = [(source.rule.cut, 0.0)]
    return replace(source.spot, sample=sample, element=element, text=hit.text, cuts=cuts, prefix="")


def _is_at(hit: Hit, spot: Spot) -> bool:
    return spot.index is None or hit.index is None or hit.index == spot.index


def _place(hit: Hit, candidate: Candidate) -> object:
    """Equal for hits that read the same part of a page."""
    spot = candidate.spot
    if spot.index is not None and hit.index is not None:
        return hit.index
    return spot.json or (spot.attribute, spot.element.tag, spot.element.attrs.get("name"))


def _first_hit(chosen: list[Candidate], sample: Sample) -> tuple[Hit, Candidate] | None:
    return next(((c.hits[sample], c) for c in chosen if sample in c.hits), None)


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / len(listed)
