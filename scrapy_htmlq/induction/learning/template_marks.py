"""What tells a template's pages from the rest of a site."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.learning.pages.index import Element, Sample, sole_holders
from scrapy_htmlq.induction.learning.pages.samples import Samples
from scrapy_htmlq.induction.learning.propose.steps import Steps, has_text
from scrapy_htmlq.induction.learning.score import weights
from scrapy_htmlq.induction.learning.score.hits import Reader
from scrapy_htmlq.induction.wrappers.rules import Field
from scrapy_htmlq.induction.xpath_text import element_test

_MOST_MARKS = 12
_FEWEST_MARKS = 3
_MOST_TRIED = 60
_COMPARED = 6
_FRAME_TAGS = ("header", "footer", "nav", "aside", "head")


def template_marks(
    samples: Samples, fields: Mapping[str, Field], sure: Sequence[Sample]
) -> list[str]:
    """XPaths that match in all of `sure`, and in most samples that are like those.

    Every page of a site has its header and footer, so the marks are taken from around the fields.
    """
    rings = _rings(samples, sure[0], _homes(sure[0], fields))
    tried = list(dict.fromkeys(mark for ring in rings for mark in ring))[:_MOST_TRIED]
    tried = [mark for mark in tried if all(sample.select(mark) for sample in sure)]
    nearest = tried[:_MOST_MARKS]
    members = [sample for sample in samples.all if _is_member(sample, nearest, fields)]
    usual = (
        m
        for m in tried
        if sum(bool(s.select(m)) for s in members) >= weights.MARK_SHARE * len(members)
    )
    marks = list(islice(usual, _MOST_MARKS))
    # With fewer, one missing line would make a page foreign.
    return marks if len(marks) >= _FEWEST_MARKS else []


def _is_member(sample: Sample, marks: list[str], fields: Mapping[str, Field]) -> bool:
    count = sum(bool(sample.select(mark)) for mark in marks)
    values = (sample.read(field) for field in fields.values())
    has_fields = 3 * count >= len(marks) and all(value is not None for value in values)
    return has_fields or 2 * count >= len(marks)


def _homes(sample: Sample, fields: Mapping[str, Field]) -> list[Element]:
    """The visible elements that the fields are read from."""
    reader, homes = Reader(), []
    for field in fields.values():
        hits = (reader.hit(rule, sample) for rule in field.rules)
        visible = (hit.element for hit in hits if hit and hit.index is not None and hit.element)
        homes += [element for element in visible if element.tag != "title"][:1]
    headings = (sample.page.elements.get(n) for n in sample.select(".//h1") if isinstance(n, Node))
    return homes or [heading for heading in headings if heading][-1:]


def _rings(samples: Samples, sample: Sample, homes: list[Element]) -> Iterator[list[str]]:
    """Marks by their distance from the fields: a few for each field and ancestor."""
    steps, anywhere = Steps(samples, sample), "//" if sample.is_document else ".//"
    lineages = [[e for e in home.lineage() if sample.holds(e)] for home in homes]
    own = {element for lineage in lineages for element in lineage}

    def holders(mark: str) -> int:
        return sum(bool(other.select(mark)) for other in samples.all[:_COMPARED])

    for level in range(max(map(len, lineages), default=0)):
        ring: list[str] = []
        for lineage in lineages:
            if level >= len(lineage):
                continue
            near = [lineage[level], *(lineage[level].children if level else ())]
            near = [e for e in near if e.tag not in _FRAME_TAGS or e in own]
            named = ([anywhere + step for step, _ in steps.named(e) if "[" in step] for e in near)
            # Of "price sale" and "price", the one that more pages have.
            ring += [max(marks, key=holders) for marks in islice(filter(None, named), 3)]
            label = samples.label(sample, lineage[0].start)
            holder = label and next(sole_holders(label), None)
            if not level and label and holder and (test := has_text(label)):
                ring.append(f"{anywhere}{element_test(holder.tag)}[{test}]")
        yield ring
