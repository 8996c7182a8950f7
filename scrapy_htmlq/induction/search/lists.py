"""Rules for a repeated field."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from scrapy_htmlq.induction.reading import fold
from scrapy_htmlq.induction.rules import WHOLE, Cut, Rule
from scrapy_htmlq.induction.search.examples import Typed
from scrapy_htmlq.induction.search.hits import Reader
from scrapy_htmlq.induction.search.judging import Judge
from scrapy_htmlq.induction.search.looks import likeness, words
from scrapy_htmlq.induction.search.pages import Element, Sample
from scrapy_htmlq.induction.search.routes import Routes
from scrapy_htmlq.induction.search.samples import Samples
from scrapy_htmlq.induction.search.spots import Spot
from scrapy_htmlq.induction.search.steps import Way

_SEPARATORS = (", ", ",", ";", "|", "/", "·", "•", ">", "›", "»", " - ", " and ")
_LIKELY_SEPARATORS = (", ", "; ", " / ", " | ", " · ")  # after a label and a single item
_SPOTS = 6
_ROUTES = 14
_LEVELS = 6


def list_rules(
    samples: Samples, typed: Typed, known: Mapping[Sample, Sequence[object]]
) -> tuple[Rule, ...]:
    """An example may leave out the end of its list, but a rule that gives just that list wins."""
    wanted = {sample: [typed.text(value) for value in values] for sample, values in known.items()}
    judge = Judge(samples, typed.name, [value for values in wanted.values() for value in values])
    candidates: dict[Rule, tuple[Spot, float]] = {}
    for sample, values in known.items():
        if not values:
            continue
        spots = judge.ranked(typed.require(sample, values[0]))
        fitting = 0
        for spot in spots[: 5 * _SPOTS]:
            rules = [
                (rule, cost)
                for rule, cost in _rules_at(samples, spot, wanted[sample])
                if _fit(_values(rule, sample), wanted[sample]) > 0
            ]
            for rule, cost in sorted(rules, key=lambda pair: pair[1])[:_ROUTES]:
                candidates.setdefault(rule, (spot, judge.merit(spot) - cost))
            fitting += bool(rules)
            if fitting == _SPOTS:
                break
        if not fitting:
            for value in values:
                typed.require(sample, value)
            raise typed.error(
                f"the values are on {typed.where(sample)}, but not as one list in this order"
            )

    reader = Reader()

    def score(rule: Rule, among: list[Sample]) -> float:
        spot, prior = candidates[rule]
        taught = [_fit(_values(rule, s), wanted[s]) for s in among if s in wanted]
        beliefs = []
        for sample in among:
            if sample not in wanted and (hit := reader.hit(rule, sample)):
                looks = [
                    max(likeness(value, known) for known in judge.values)
                    for value in _values(rule, sample)[:20]
                ]
                verdict = judge.verdict(replace(hit, rivals=False), sample, spot)
                is_constant = _values(rule, sample) == _values(rule, spot.sample)
                beliefs.append(verdict + min(looks) - 1.25 - 0.25 * is_constant)
        guessed = sum(beliefs) / (len(among) - len(taught) + 1)
        return 1.5 * sum(taught) / max(1, len(taught)) + guessed + prior / 2

    chosen: list[Rule] = []
    among = list(samples.all)
    while useful := [
        rule
        for rule in candidates
        if any(wanted.get(s) and _fit(_values(rule, s), wanted[s]) > 0 for s in among)
    ]:
        chosen.append(max(useful, key=lambda rule: score(rule, among)))
        among = [sample for sample in among if not _values(chosen[-1], sample)]
    return tuple(chosen)


def _values(rule: Rule, sample: Sample) -> list[str]:
    texts = (
        t for match in sample.select(rule.xpath) for t in rule.texts(match, sample.page.scripts)
    )
    return [fold(value) for text in texts for value in rule.cut.apply(text, sample.root.node)]


def _fit(found: list[str], wanted: list[str]) -> float:
    """Above 0 if the wanted values are all there, in order."""
    if found == wanted:
        return 1.0
    if not found:
        return 0.0
    rest = iter(found)
    if not wanted or not all(value in rest for value in wanted):
        return -2.0
    if found[: len(wanted)] != wanted:
        return 0.4
    return 0.8 if len(wanted) > 1 else 1.0  # one value says nothing of the list's length


def _rules_at(samples: Samples, spot: Spot, wanted: list[str]) -> Iterator[tuple[Rule, float]]:
    keys = tuple(step for step in spot.json if not isinstance(step, int))
    for xpath, cost in repeating_routes(samples, spot):
        for cut, extra in spot.cuts[:3]:
            yield Rule(xpath, keys, spot.spaced, cut), cost + extra
    if spot.cuts[0][0] != WHOLE:
        routes = Routes(samples, spot).all()[:_ROUTES]
        for cut, extra in _splits(spot, wanted):
            for xpath, cost in routes:
                yield Rule(xpath, keys, spot.spaced, cut), cost + extra


def _splits(spot: Spot, wanted: list[str]) -> Iterator[tuple[Cut, float]]:
    """Cuts for a list that is written as one text."""
    leads = dict.fromkeys(replace(cut, before="", before_last="", like="") for cut, _ in spot.cuts)
    trails = "".join(cut.before for cut, _ in spot.cuts)
    separators = [separator for separator in _SEPARATORS if separator.strip() in trails]
    if not separators and len(wanted) == 1 and words(spot.prefix):
        separators = list(_LIKELY_SEPARATORS)
    for separator, lead in product(separators, leads):
        yield replace(lead, split=separator), -0.01 * min(2, len(separator))


def repeating_routes(samples: Samples, spot: Spot) -> Iterator[Way]:
    """XPaths to a spot and its kin, for each ancestor that could be the list's item."""
    if spot.json:
        yield from Routes(samples, spot).all()
        return
    repeated: list[Element] = []
    for level, element in enumerate(islice(spot.element.lineage(), _LEVELS)):
        if element in spot.sample.tops or element.tag in ("body", "html"):
            break
        has_twins = sum(other.tag == element.tag for other in element.siblings()) > 1
        if has_twins or level < 2:
            options = [[element]]
            if has_twins and repeated:
                options.append([*repeated, element])  # a grid: items in rows
            for option in options:
                ways = Routes(samples, spot, option).all()[:_ROUTES]
                yield from (
                    (xpath, cost + 0.03 * level + 0.15 * (not has_twins)) for xpath, cost in ways
                )
        if has_twins:
            repeated.append(element)
