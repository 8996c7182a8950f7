"""The findings of an earlier check, which are not to fail this one."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scrapy_htmlq.dom import HtmlqError
from scrapy_htmlq.ledger.findings import MARKUP
from scrapy_htmlq.web.urls import HTTP

Record = dict[str, Any]
"""A finding as a line of `-o` holds it."""

POINTER = re.compile(r" \(((?:line \d+, )?column \d+|line \d+)\)")
"""How a markup error points at a second place, which moves when the page changes."""
_ORIGIN = re.compile(r"https?://[^/]*(?=/)")


class BaselineError(HtmlqError):
    """A file is not what `check -o` writes."""


class Baseline:
    """Each of its findings excuses one like it."""

    def __init__(self, path: Path) -> None:
        self._unmatched: dict[tuple[str, ...], list[Record]] = defaultdict(list)
        # Bytes, so that json tells the encoding: Windows PowerShell's ">" writes UTF-16.
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data), "replace")
        for number, line in enumerate(text.split("\n"), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                key = identity(record)
                kept = {name: str(record[name]) for name in ("kind", "url", "message")}
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise BaselineError(
                    f"{path}:{number}: not a finding. A baseline is what -o writes as JSON Lines."
                ) from None
            is_remote = key[1].startswith(HTTP)
            self._unmatched[key].append(kept | {"code": record.get("code"), "remote": is_remote})

    def excuses(self, record: Record) -> bool:
        earlier = self._unmatched.get(identity(record))
        return bool(earlier and earlier.pop())

    def unmatched(self) -> Iterator[Record]:
        return (record for records in self._unmatched.values() for record in records)


def identity(record: Record) -> tuple[str, ...]:
    """What stays of a finding when lines move, or the site is served on another port."""
    url, referrers = record["url"], record.get("referrers")
    own = _ORIGIN.match(referrers[0]["url"] if referrers else url)
    if own and url.startswith(f"{own[0]}/"):
        url = url[own.end() :]
    if record["kind"] == MARKUP:
        return MARKUP, url, record["code"], POINTER.sub("", record["message"])
    return record["kind"], url
