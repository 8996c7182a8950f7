"""Learn a wrapper from example values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.errors import ExampleError
from scrapy_htmlq.induction.learning.fields import learn_field
from scrapy_htmlq.induction.learning.locate.examples import check_names, difference
from scrapy_htmlq.induction.learning.main_list import main_list
from scrapy_htmlq.induction.learning.pages.index import PageIndex, Sample
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.score.hits import described
from scrapy_htmlq.induction.learning.suggestions import suggest
from scrapy_htmlq.induction.learning.template_marks import template_marks
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.wrappers.wrapper import Wrapper, node_of

if TYPE_CHECKING:
    from scrapy_htmlq.scrapers.scraper import Response

MOST_PAGES = 50


def learn(
    examples: Iterable[tuple[Node | Response, Mapping[str, Any]]] = (),
    pages: Iterable[Node | Response] = (),
) -> Wrapper:
    """A wrapper that gives each example's values from its page, and their like from others.

    A value is a string, a number, a list of those, or a list of dicts. None says that the page
    lacks the field. The first 50 unlabelled `pages` decide between rules that fit the examples.
    With no examples, the wrapper has the pages' main list as `rows`, or else likely fields.
    """
    by_node: dict[Node, Sample] = {}

    def sample_of(page: Node | Response) -> Sample:
        node = node_of(page)
        if node not in by_node:
            by_node[node] = PageIndex(node).whole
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
        fields = {n: learn_field(samples, n, known[n], titles, _rivals(n, known)) for n in known}
    elif rows := main_list(samples):
        fields = {"rows": rows}
    elif not (fields := suggest(samples)):
        raise ExampleError("no field stands out on these pages: give more pages, or examples")
    wrapper = _finished(samples, fields, list(titles))
    for name, values in known.items():
        for sample, value in values.items():
            if problem := difference(value, sample.read(wrapper.fields[name])):
                raise ExampleError(
                    f"field {name!r}: no rules fit all examples; "
                    f"on {titles[sample]} these give {problem}"
                )
    return wrapper


def _rivals(name: str, known: Mapping[str, Mapping[Sample, Any]]) -> dict[Sample, list[Any]]:
    rivals: dict[Sample, list[Any]] = {}
    for sample, value in (pair for n in known if n != name for pair in known[n].items()):
        if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
            rivals.setdefault(sample, []).append(value[0])
    return rivals


def _finished(samples: Samples, fields: dict[str, Field], taught: list[Sample]) -> Wrapper:
    """Add the template's marks, and describe each field by the pages that have them."""
    sure = taught or [
        max(samples.all, key=lambda s: sum(s.read(field) is not None for field in fields.values()))
    ]
    marks = template_marks(samples, fields, sure)
    marked = Wrapper(fields, marks)
    members = [s for s in samples.all if s in sure or marked.matches(s.root.node)]
    return Wrapper({name: described(field, members) for name, field in fields.items()}, marks)
