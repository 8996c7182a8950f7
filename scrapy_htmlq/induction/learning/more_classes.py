"""Let a path match an element that has gained a class, as "item" does when it is on sale."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from scrapy_htmlq.induction.learning.index import Sample
from scrapy_htmlq.induction.xpath_text import has_class

_EXACT_CLASS = re.compile(r"""\[@class='([^'"]+)'\]""")
_MOST_OTHERS = 12


def rows_with_more_classes(xpath: str, pages: Sequence[Sample]) -> str:
    """A path to the same rows of these pages, which does not ask for a row's exact classes."""
    for test in reversed([*_EXACT_CLASS.finditer(xpath)]):
        # The list's own block stays exact: "goods related" is another list.
        is_block = "/" in xpath[test.end() :] and all(p.names["class", test[1]] < 2 for p in pages)
        xpath = xpath if is_block else _loosened(xpath, test, pages)
    return xpath


def value_with_more_classes(xpath: str, samples: Sequence[Sample]) -> str | None:
    """A fallback for a path's innermost class. Of two such siblings it takes neither.

    There is none if the samples use that class for something else, as in "price shipping".
    """
    for test in [*_EXACT_CLASS.finditer(xpath)][-1:]:
        start, end = f"{xpath[: test.start()]}[{_test(test[1])}]", xpath[test.end() :]
        if all(sample.select(start + end) == sample.select(xpath) for sample in samples):
            return f"{start}[last() = 1]{end}"
    return None


def _loosened(xpath: str, test: re.Match[str], pages: Sequence[Sample]) -> str:
    """A class that marks other things on these pages, as in "item header", stays excluded."""

    def path(excluded: Collection[str]) -> str:
        return f"{xpath[: test.start()]}[{_test(test[1], excluded)}]{xpath[test.end() :]}"

    def is_same(excluded: Collection[str]) -> bool:
        return all(page.select(path(excluded)) == page.select(xpath) for page in pages)

    if is_same(()):
        return path(())
    own = set(test[1].split())
    written = (set(value.split()) for page in pages for key, value in page.names if key == "class")
    others = {name for names in written if names > own for name in names - own}
    if len(others) > _MOST_OTHERS or not "".join(others).isprintable() or not is_same(others):
        return xpath
    for name in sorted(others):
        others -= {name} if is_same(others - {name}) else set()
    return path(others)


def _test(written: str, excluded: Collection[str] = ()) -> str:
    lacks = (f"not({has_class(name)})" for name in sorted(excluded))
    return " and ".join([*map(has_class, written.split()), *lacks]) or "@class"
