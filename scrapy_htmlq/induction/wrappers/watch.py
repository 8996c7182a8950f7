"""Apply a wrapper to a crawl's pages, and say so when the site has changed under it."""

from __future__ import annotations

import logging
import math
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from typing import Any, Protocol

from scrapy_htmlq.dom import Node
from scrapy_htmlq.induction.wrappers.rules import Field, refusal
from scrapy_htmlq.induction.wrappers.wrapper import Wrapper, node_of
from scrapy_htmlq.scrapers.scraper import Response

Log = logging.Logger | logging.LoggerAdapter[Any]

_WINDOW = 50
_FOREIGN_RUN = 500
_CHANCE = 0.001
# Learning sees few pages, so a field that all of them had may still be missing now and then.
_SUREST = 0.9


class Stats(Protocol):
    """What is used of Scrapy's stats collector."""

    def inc_value(self, key: str) -> None: ...

    def set_value(self, key: str, value: Any) -> None: ...


class Watch:
    """Extracts from the pages of a wrapper's template, and counts under `htmlq/NAME/`."""

    def __init__(self, wrapper: Wrapper, stats: Stats, logger: Log, name: str = "wrapper") -> None:
        self.wrapper, self._stats, self._logger, self._name = wrapper, stats, logger, name
        self._recent: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=_WINDOW))
        self._seen: Counter[str] = Counter()
        self._hits: Counter[str] = Counter()
        self._refused: set[str] = set()
        self._collapsed: set[str] = set()
        self._pages = self._skipped = self._skipped_in_a_row = 0

    def extract(self, page: Node | Response) -> dict[str, Any] | None:
        """The page's fields; None if it is of another template."""
        node = node_of(page)
        if not self.wrapper.matches(node):
            self._skip()
            return None
        item, refused = self.wrapper.read(node)
        self._pages += 1
        self._skipped_in_a_row = 0
        self._stats.inc_value(self._key("pages"))
        where = f"; see {url}" if (url := node.document_url()) else "."
        for name, text in refused.items():
            self._stats.inc_value(self._key(f"refused/{name}"))
            if name not in self._refused:
                self._refused.add(name)
                self._report(refusal(name, text), where)
        self._count(self.wrapper.fields, [item], "", where)
        return item

    def _count(
        self, fields: Mapping[str, Field], items: list[dict[str, Any]], prefix: str, where: str
    ) -> None:
        """A page's fields are counted by pages, and those of its records by rows."""
        for key, field in fields.items():
            name, hits = prefix + key, [item[key] is not None for item in items]
            self._seen[name] += len(hits)
            self._hits[name] += sum(hits)
            self._recent[name].extend(hits)
            rate = round(self._hits[name] / self._seen[name], 3)
            self._stats.set_value(self._key(f"hit_rate/{name}"), rate)
            if name not in self._collapsed and self._has_collapsed(name, field.hit_rate or 0.0):
                self._collapsed.add(name)
                self._stats.set_value(self._key(f"collapsed/{name}"), True)
                recent, unit = self._recent[name], "rows" if prefix else "pages"
                now = f"field {name!r} was on {sum(recent)} of the last {len(recent)} {unit}"
                self._report(f"{now}, but on {field.hit_rate:.0%} when it was learned", where)
            if field.fields and (rows := [row for item in items for row in item[key] or ()]):
                self._count(field.fields, rows, f"{name}.", where)

    def close(self) -> None:
        """Call this when the crawl ends: only then is it certain that no page matched."""
        if self._skipped and not self._pages:
            self._stats.set_value(self._key("template_missing"), True)
            text = "%s: none of %d pages has the template. If the site was redesigned, learn again."
            self._logger.error(text, self._name, self._skipped)

    def _skip(self) -> None:
        self._skipped += 1
        self._skipped_in_a_row += 1
        self._stats.inc_value(self._key("skipped"))
        if self._skipped_in_a_row == _FOREIGN_RUN:
            self._stats.inc_value(self._key("skipped_runs"))
            text = "%s: %d pages in a row lack the template. The site may have been redesigned."
            self._logger.warning(text, self._name, _FOREIGN_RUN)

    def _has_collapsed(self, field: str, learned: float) -> bool:
        """Whether the recent rate is under half of the learned one, and not by chance."""
        expected = min(learned, _SUREST)
        pages, hits = len(self._recent[field]), sum(self._recent[field])
        if 2 * hits >= expected * pages:
            return False
        chances = (
            math.comb(pages, n) * expected**n * (1 - expected) ** (pages - n)
            for n in range(hits + 1)
        )
        # A long crawl looks at many windows, so each has to be the more unlikely.
        return sum(chances) < _CHANCE / math.ceil(self._seen[field] / _WINDOW)

    def _report(self, problem: str, where: str) -> None:
        self._logger.error("%s: %s. The site may have changed%s", self._name, problem, where)

    def _key(self, name: str) -> str:
        return f"htmlq/{self._name}/{name}"
