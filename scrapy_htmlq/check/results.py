"""A check's findings, as the user asked for them."""

from __future__ import annotations

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from scrapy_htmlq.check.baseline import Baseline, Record
from scrapy_htmlq.check.coverage import Coverage
from scrapy_htmlq.check.kinds import KINDS, RANKS
from scrapy_htmlq.ledger.findings import LIMIT, Finding


class Results:
    """Holds findings on disk, and gives them in an order that no timing changes."""

    def __init__(
        self,
        site: str,
        *,
        ignore: Sequence[re.Pattern[str]] = (),
        baseline: Baseline | None = None,
        strict: bool = False,
        describe: Callable[[Record], Record] | None = None,
    ) -> None:
        self.site = site
        self.coverage = Coverage()
        self.unchecked: set[str] = set()
        self.trouble: str | None = None
        """Why the findings are not those of the whole site."""
        self.new: Counter[str] = Counter()
        """How many findings of each kind the baseline does not hold."""
        self.known = self.ignored = 0
        self.mended: list[Record] = []
        self.baseline = baseline
        self._ignore, self._strict = ignore, strict
        self._describe = describe or (lambda record: record)
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE findings (rank, url, line, column, record)")

    def add(self, finding: Finding) -> None:
        record = self._describe(finding.to_dict())
        if self.ignores(record):
            self.ignored += 1
            return
        record["referrers"].sort(key=lambda link: (link["url"], link["line"] or 0, link["text"]))
        if self.baseline and self.baseline.excuses(record):
            record["known"] = True
            self.known += 1
        else:
            self.new[finding.kind] += 1
        url = record["url"].encode(errors="backslashreplace")
        row = RANKS[finding.kind], url, finding.line, finding.column, json.dumps(record)
        self._database.execute("INSERT INTO findings VALUES (?, ?, ?, ?, ?)", row)

    def add_unchecked(self, url: str) -> None:
        """Take note of one of the site's own URLs that was not checked, or only in part."""
        record = self._describe(Finding(LIMIT, url, None, "").to_dict())
        if not self.ignores(record):
            self.unchecked.add(record["url"])

    def ignores(self, record: Record) -> bool:
        texts = record["url"], record.get("code")
        return any(pattern.search(text) for text in texts if text for pattern in self._ignore)

    def __iter__(self) -> Iterator[Record]:
        query = "SELECT record FROM findings ORDER BY rank, url, line, column, record"
        return (json.loads(record) for (record,) in self._database.execute(query))

    def unknown(self) -> Iterator[Record]:
        """Those that the baseline does not hold."""
        return (record for record in self if "known" not in record)

    def is_failure(self, kind: str) -> bool:
        return KINDS[kind].is_broken or (self._strict and KINDS[kind].is_strict)

    @property
    def has_failed(self) -> bool:
        return any(map(self.is_failure, self.new))

    def close(self) -> None:
        self._database.close()
