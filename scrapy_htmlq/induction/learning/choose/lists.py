"""Rules for a repeated field."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from scrapy_htmlq.induction.learning.locate.examples import Typed
from scrapy_htmlq.induction.learning.locate.locations import Location
from scrapy_htmlq.induction.learning.pages.index import Sample
from scrapy_htmlq.induction.learning.pages.likeness import likeness, words
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.routes import Routes
from scrapy_htmlq.induction.learning.propose.steps import Way
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.learning.score.hits import Reader
from scrapy_htmlq.induction.learning.score.judge import Judge
from scrapy_htmlq.induction.wrappers.reading import fold, text_of, typed_text
from scrapy_htmlq.induction.wrappers.rules import Rule
from scrapy_htmlq.induction.wrappers.trim import WHOLE, Trim

_SEPARATORS = (", ", ",", ";", "|", "/", "·", "•", ">", "›", "»", " - ")
_ANDS = (" and ", " & ")
_LIKELY_SEPARATORS = (", ", "; ", " / ", " | ", " · ")  # after a label and a single item
_LOCATIONS = 6
_ROUTES = 14
_LEVELS = 6


def list_rules(
    samples: Samples, typed: Typed, known: Mapping[Sample, Sequence[object]]
) -> tuple[Rule, ...]:
    """An example may leave out the end of its list, but a rule that gives just that list wins."""
    wanted = {sample: [typed_text(value) for value in values] for sample, values in known.items()}
    judge = Judge(samples, typed.name, [value for values in wanted.values() for value in values])
    candidates: dict[Rule, tuple[Location, float]] = {}
    for sample, values in known.items():
        if not values:
            continue
        locations = judge.ranked(typed.require(sample, values[0]))
        fitting = 0
        for location in locations[: 5 * _LOCATIONS]:
            rules = [
                (rule, cost)
                for rule, cost in _rules_at(samples, location, wanted[sample])
                if _fit(_values(rule, sample), wanted[sample]) > 0
            ]
            for rule, cost in sorted(rules, key=lambda pair: pair[1])[:_ROUTES]:
                candidates.setdefault(rule, (location, judge.merit(location) - cost))
            fitting += bool(rules)
            if fitting == _LOCATIONS:
                break
        if not fitting:
            for value in values:
                typed.require(sample, value)
            raise typed.error(
                f"the values are on {typed.where(sample)}, but not as one list in this order"
            )

    reader = Reader()

    def score(rule: Rule, among: list[Sample]) -> float:
        location, prior = candidates[rule]
        taught = [_fit(_values(rule, s), wanted[s]) for s in among if s in wanted]
        beliefs = []
        for sample in among:
            if sample not in wanted and (hit := reader.hit(rule, sample)):
                likenesses = [
                    max(likeness(value, known) for known in judge.values)
                    for value in _values(rule, sample)[:20]
                ]
                verdict = judge.verdict(replace(hit, rivals=False), sample, location)
                beliefs.append(verdict + min(likenesses) - weights.LIST_DOUBT)
        guessed = sum(beliefs) / (len(among) - len(taught) + 1)
        return (
            weights.EXAMPLES * sum(taught) / max(1, len(taught)) + guessed + weights.PRIOR * prior
        )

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
        t for match in sample.select(rule.xpath) for t in rule.texts(match, sample.page.reading)
    )
    return [
        typed_text(value) for text in texts for value, _ in rule.trim.apply(text, sample.root.node)
    ]


def _fit(found: list[str], wanted: list[str]) -> float:
    """Above 0 if the wanted values are all there, in order."""
    if found == wanted:
        return 1.0
    if not found:
        return 0.0
    rest = iter(found)
    if not wanted or not all(value in rest for value in wanted):
        return weights.LIST_WRONG
    if found[: len(wanted)] != wanted:
        return weights.LIST_FROM_MIDDLE
    return (
        weights.LIST_FROM_START if len(wanted) > 1 else 1.0
    )  # one value says nothing of the list's length


def _rules_at(
    samples: Samples, location: Location, wanted: list[str]
) -> Iterator[tuple[Rule, float]]:
    keys = tuple(step for step in location.json if not isinstance(step, int))
    for xpath, cost in repeating_routes(samples, location):
        for trim, extra in location.trims[:3]:
            yield Rule(xpath, keys, location.spaced, trim), cost + extra
    if location.trims[0][0] != WHOLE:
        routes = Routes(samples, location).all()[:_ROUTES]
        for trim, extra in _splits(location, wanted):
            for xpath, cost in routes:
                yield Rule(xpath, keys, location.spaced, trim), cost + extra


def _splits(location: Location, wanted: list[str]) -> Iterator[tuple[Trim, float]]:
    """Trims for a list that is written as one text."""
    trims = (trim for trim, _ in location.trims if not trim.split)
    leads = dict.fromkeys(replace(trim, before="", before_last="", like="") for trim in trims)
    trails = "".join(trim.before for trim, _ in location.trims)
    separators = [separator for separator in _SEPARATORS if separator.strip() in trails]
    if not separators and len(wanted) == 1 and words(location.prefix):
        separators = list(_LIKELY_SEPARATORS)
    text = text_of(location.element.node)
    last = re.search(r",?( \S{1,4} )".join(map(re.escape, wanted[-2:])), fold(text))
    # Only "A, B" shows that a list does without the "and".
    lasts = [last[1]] if last and len(wanted) > 1 else []
    lasts += [word for word in _ANDS if len(wanted) == 1 and words(location.prefix)]
    for lead in leads:
        for separator in separators:
            yield replace(lead, split=separator), -weights.SEPARATOR_LENGTH * min(2, len(separator))
        for separator, word in product((", ", "; "), lasts):
            yield (
                replace(lead, split=separator, split_last=word),
                -weights.SEPARATOR_AND if len(wanted) > 1 else 0.0,
            )


def repeating_routes(samples: Samples, location: Location) -> Iterator[Way]:
    """XPaths to a location and its kin, for each ancestor that could be the list's item."""
    if location.json:
        yield from Routes(samples, location).all()
        return
    for level, element in enumerate(islice(location.element.lineage(), _LEVELS)):
        if element is location.sample.root or element.tag in ("body", "html"):
            break
        has_twins = sum(other.tag == element.tag for other in element.siblings()) > 1
        if has_twins or level < 2:
            ways = Routes(samples, location, [element]).all()[:_ROUTES]
            extra = weights.PER_LEVEL * level + weights.NO_TWINS * (not has_twins)
            yield from ((xpath, cost + extra) for xpath, cost in ways)
