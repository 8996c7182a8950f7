"""Learn a wrapper from example values."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.fields import learn_field
from scrapy_htmlq.induction.learning.locate.examples import check_names, is_blank
from scrapy_htmlq.induction.learning.pages.index import PageIndex, Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.suggestions import propose
from scrapy_htmlq.induction.learning.template_marks import template_marks
from scrapy_htmlq.induction.wrappers.reading import fold
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.wrapper import Wrapper, node_of

if TYPE_CHECKING:
    from scrapy_htmlq.scrapers.scraper import Response

MOST_PAGES = 50

logger = logging.getLogger(__name__)


def learn(
    examples: Iterable[tuple[Node | Response, Mapping[str, Any]]] = (),
    pages: Iterable[Node | Response] = (),
) -> Wrapper:
    """A wrapper that gives each example's values from its page, and their like from others.

    A value is a string, a number, a list of those, or a list of dicts. None says that the page
    lacks the field. The first 50 unlabelled `pages` decide between rules that fit the examples.
    With no examples, the wrapper has the fields that the pages suggest, the likeliest first.
    """
    by_node: dict[Node, Sample] = {}

    def sample_of(page: Node | Response) -> Sample:
        node = node_of(page)
        if node not in by_node:
            by_node[node] = Sample(PageIndex(node))
        return by_node[node]

    known: dict[str, dict[Sample, Any]] = {}
    titles: dict[Sample, str] = {}
    for number, example in enumerate(examples, 1):
        is_pair = isinstance(example, tuple | list) and len(example) == 2
        if not is_pair or not isinstance(example[1], Mapping):
            raise TypeError("each example must be a pair: (page, {field: value})")
        sample = sample_of(example[0])
        titles[sample] = sample.root.node.document_url() or f"the page of example {number}"
        check_names(list(example[1]))
        for name, value in example[1].items():
            known.setdefault(name, {})[sample] = value
    for page in islice(pages, MOST_PAGES):
        sample_of(page)
    if not by_node:
        raise ExampleError("there is nothing to learn from: give examples, pages or both")

    samples = Samples(by_node.values())
    if known:
        fields = {name: learn_field(samples, name, known[name], titles) for name in known}
    elif not (fields := propose(samples)):
        raise ExampleError("no field stands out on these pages: give more pages, or examples")
    _warn_of_conflicts(fields, known, titles)
    return _finished(samples, fields, list(titles))


def _warn_of_conflicts(
    fields: Mapping[str, Field],
    known: Mapping[str, Mapping[Sample, Any]],
    titles: Mapping[Sample, str],
) -> None:
    for name, values in known.items():
        for sample, value in values.items():
            found = fields[name].read(sample.root.node, sample.page.scripts)
            if is_blank(value):
                differs = found is not None
            else:
                differs = isinstance(value, str) and fold(found or "") != fold(value)
            if differs:
                message = "field %r: no rules fit all examples; on %s these give %r, not %r"
                logger.warning(message, name, titles[sample], found, value)


def _finished(samples: Samples, fields: dict[str, Field], taught: list[Sample]) -> Wrapper:
    """Add the template's marks, and each field's hit rate on the pages that have them."""
    plain = Wrapper(fields)
    found = {
        sample: {name for name, value in plain(sample.root.node).items() if value is not None}
        for sample in samples.all
    }
    sure = taught or [max(samples.all, key=lambda sample: len(found[sample]))]
    marks = template_marks(samples, fields, sure)
    marked = Wrapper(fields, marks)
    members = [s for s in samples.all if s in sure or marked.matches(s.root.node)]
    rates = {name: sum(name in found[s] for s in members) / len(members) for name in fields}
    rated = {name: replace(field, hit_rate=round(rates[name], 2)) for name, field in fields.items()}
    return Wrapper(rated, marks)
