"""Learn a wrapper from example values: its fields, and the marks that its pages are known by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice, zip_longest
from typing import Any

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.examples import difference, leaves
from scrapy_htmlq.induction.learning.fields import Known, learn_field
from scrapy_htmlq.induction.learning.index import Element, PageIndex, Sample
from scrapy_htmlq.induction.learning.judge import Reader
from scrapy_htmlq.induction.learning.lists.columns import described
from scrapy_htmlq.induction.learning.lists.records import ITEM, Rivals
from scrapy_htmlq.induction.learning.main_list import main_list
from scrapy_htmlq.induction.learning.routes import Steps
from scrapy_htmlq.induction.learning.samples import Samples
from scrapy_htmlq.induction.learning.suggestions import suggest_fields
from scrapy_htmlq.induction.learning.unclosed import unclosed_items
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.wrapper import Wrapper, closed, node_of
from scrapy_htmlq.induction.xpath_text import element_test
from scrapy_htmlq.scrapers.scraper import Response

MOST_PAGES = 50
_MOST_MARKS = 12
_FEWEST_MARKS = 3  # with fewer, one missing line would make a page foreign
_MOST_TRIED = 60
_COMPARED_PAGES = 6
_FRAME_TAGS = ("header", "footer", "nav", "aside", "head")


def learn(
    examples: Iterable[tuple[Node | Response, Mapping[str, Any]]] = (),
    pages: Iterable[Node | Response] = (),
) -> Wrapper:
    """A wrapper that gives each example's values from its page, and their like from others.

    A value is a string, a number, a list of those, or a list of dicts. None says that the page
    lacks the field. The first 50 unlabelled `pages` decide between rules that fit the examples.
    With no examples, the wrapper has the pages' main list as `rows`, or else likely fields.
    """
    sample_of = cache(lambda node: PageIndex(node).whole)
    known: dict[str, dict[Sample, Any]] = {}
    titles: dict[Sample, str] = {}
    for number, example in enumerate(examples, 1):
        is_pair = isinstance(example, tuple | list) and len(example) == 2
        if not is_pair or not isinstance(example[1], Mapping):
            raise TypeError("each example must be a pair: (page, {field: value})")
        sample = sample_of(node_of(example[0]))
        titles[sample] = sample.root.node.document_url() or f"the page of example {number}"
        leaves(example[1])  # checks the names
        for name, value in example[1].items():
            known.setdefault(name, {})[sample] = value
    others = (sample_of(node_of(page)) for page in islice(pages, MOST_PAGES))
    every = list(dict.fromkeys([*titles, *others]))
    if unclosed := unclosed_items(every):
        mended = {sample: sample_of(closed(sample.root.node, unclosed)) for sample in every}
        titles = {mended[sample]: title for sample, title in titles.items()}
        known = {name: {mended[s]: value for s, value in known[name].items()} for name in known}
        every = list(mended.values())
    samples = Samples(every)
    if not samples.all:
        raise ExampleError("there is nothing to learn from: give examples, pages or both")

    fields = {n: learn_field(samples, n, known[n], titles, _rivals(n, known)) for n in known}
    if not (fields := fields or main_list(samples) or suggest_fields(samples)):
        raise ExampleError("no field stands out on these pages: give more pages, or examples")
    wrapper = _finished(samples, fields, list(titles))
    for name, values in known.items():
        for sample, value in values.items():
            if problem := difference(value, sample.read(wrapper.fields[name])):
                problem = f"on {titles[sample]} these give {problem}"
                raise ExampleError(f"field {name!r}: no rules fit all examples; {problem}")
    return Wrapper(wrapper.fields, wrapper.template, unclosed)


def _rivals(name: str, known: Mapping[str, Known]) -> Rivals:
    """The first record of each other list, by its page."""
    lists = [pair for other in known if other != name for pair in known[other].items()]
    firsts = [(s, value[0]) for s, value in lists if isinstance(value, list | tuple) and value]
    return [(s, first if isinstance(first, Mapping) else {ITEM: first}) for s, first in firsts]


def _finished(samples: Samples, fields: dict[str, Field], taught: list[Sample]) -> Wrapper:
    """Add the template's marks, and describe each field by the pages that have them."""
    counts = {s: sum(s.read(field) is not None for field in fields.values()) for s in samples.all}
    sure = taught or [max(counts, key=counts.__getitem__)]
    marks = _marks(Steps(samples, sure[0]), fields.values())
    marks = [mark for mark in marks if all(sample.select(mark) for sample in sure)]
    # Keep the marks that most pages have which have the fields, or the marks nearest to them.
    nearest = marks[:_MOST_MARKS]
    hits = {sample: sum(bool(sample.select(mark)) for mark in nearest) for sample in samples.all}
    members = [s for s in hits if (2 + (counts[s] == len(fields))) * hits[s] >= len(nearest)]
    least = weights.MOST * len(members)
    usual = (mark for mark in marks if sum(bool(s.select(mark)) for s in members) > least)
    marks = list(islice(usual, _MOST_MARKS))
    marked = Wrapper(fields, marks if len(marks) >= _FEWEST_MARKS else ())
    members = [s for s in samples.all if s in sure or marked.matches(s.root.node)]
    return Wrapper({n: described(field, members) for n, field in fields.items()}, marked.template)


def _marks(steps: Steps, fields: Iterable[Field]) -> list[str]:
    """XPaths to what is around the fields, nearest first. Every page has the site's frame."""
    hits = (Reader().hit(field.rules[0], steps.sample) for field in fields)
    homes = [hit.element for hit in hits if hit and hit.first and hit.element]
    homes = [home for home in homes if home.tag != "title"]
    homes = homes or [element for element in steps.sample.elements if element.tag == "h1"][-1:]
    rings = zip_longest(*(_rings(steps, home) for home in homes), fillvalue=())
    return [*dict.fromkeys(m for ring in rings for marks in ring for m in marks)][:_MOST_TRIED]


def _rings(steps: Steps, home: Element) -> Iterator[list[str]]:
    """Marks by their distance from a field: its label, and a few for each ancestor."""

    def holders(mark: str) -> int:
        return sum(bool(sample.select(mark)) for sample in steps.samples.all[:_COMPARED_PAGES])

    label = steps.samples.label(steps.sample, home.start)
    if label and label.parent.size == 1 and (test := steps.is_label(label)):
        yield [f"{steps.anywhere}{element_test(label.parent.tag)}[{test}]"]
    for block in home.lineage(max(0, home.depth - 2 * steps.sample.is_document)):
        near = [block, *(e for e in block.children if e.tag not in _FRAME_TAGS and block != home)]
        named = ([steps.anywhere + step for step, _ in steps.named(e) if "[" in step] for e in near)
        # Of "price sale" and "price", the one that more pages have.
        yield [max(marks, key=holders) for marks in islice(filter(None, named), 3)]
