"""What `scrapy-htmlq check` prints at the end."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from scrapy_htmlq.cli.output import Output, one_line

_RED, _YELLOW, _DIM, _BOLD = "1;31", "1;33", "2", "1"
# The gravest come last, where the eye lands.
_KINDS = {
    "markup": ("markup error", _YELLOW),
    "redirect": ("redirect", _YELLOW),
    "unverified": ("unverified link", _YELLOW),
    "limit": ("limit", _YELLOW),
    "error": ("error", _RED),
    "broken-fragment": ("broken fragment", _RED),
    "broken-link": ("broken link", _RED),
}
_BROKEN = ("broken-link", "broken-fragment")
_MOST_BROKEN, _MOST_OTHERS, _MOST_REFERRERS = 1000, 50, 3
_URL_WIDTH = 300


def counted(count: int, kind: str) -> str:
    noun = _KINDS[kind][0] if kind in _KINDS else kind
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Summary:
    """Each problem once: a URL with its first referrers, a markup error with its first place."""

    def __init__(self, records: Iterable[dict[str, Any]]) -> None:
        self._counts: Counter[str] = Counter()
        self._listed: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._codes: Counter[str] = Counter()
        self._pages_by_code: Counter[str] = Counter()
        self._last_page: dict[str, str] = {}
        for record in records:
            self._add(record)

    def is_broken(self, *, strict: bool) -> bool:
        return any(self._counts[kind] for kind in (*_BROKEN, *["markup"] * strict))

    def trouble(self, pages: int) -> str | None:
        """Why a crawl that ran to its end is still no result."""
        if self._counts["error"]:
            return f"{counted(self._counts['error'], 'page')} could not be checked"
        if pages:
            return None
        for kind in ("broken-link", "limit", "unverified"):
            for record in self._listed[kind]:
                return f"no page was checked: {record['url']}: {record['message']}"
        return "no page was checked: the URL gives no HTML"

    def write(self, out: Output, pages: int, *, is_complete: bool) -> None:
        def line(text: str = "", style: str | None = None) -> None:
            out.write(one_line(text), style if out.wants_color() else None)
            out.line()

        for kind, (_, style) in _KINDS.items():
            if not (count := self._counts[kind]):
                continue
            line(counted(count, kind), style)
            entries = self._markup() if kind == "markup" else map(_entry, self._sorted(kind))
            for title, *details in entries:
                line(f"  {title}")
                for detail in details:
                    line(f"      {detail}", _DIM)
            if kind != "markup" and (rest := count - len(self._listed[kind])):
                line(f"  and {rest:,} more, which -o and --report list")
            line()
        totals = [counted(self._counts[k], k) for k in reversed(_KINDS) if self._counts[k]]
        if is_complete and not self.is_broken(strict=False):
            totals.insert(0, "no broken links")
        checked = f"Checked {counted(pages, 'page')}{'' if is_complete else ' (incomplete)'}"
        line(f"{checked}: {', '.join(totals)}." if totals else f"{checked}.", _BOLD)

    def _add(self, record: dict[str, Any]) -> None:
        kind, listed = record["kind"], self._listed[record["kind"]]
        self._counts[kind] += 1
        if kind == "markup":
            code = record["code"]
            if code not in self._codes:
                listed.append(record)
            self._codes[code] += 1
            self._pages_by_code[code] += self._last_page.get(code) != record["url"]
            self._last_page[code] = record["url"]
        elif len(listed) < (_MOST_BROKEN if kind in _BROKEN else _MOST_OTHERS):
            referrers = record["referrers"]
            listed.append(
                record | {"referrers": referrers[:_MOST_REFERRERS], "links": len(referrers)}
            )

    def _sorted(self, kind: str) -> list[dict[str, Any]]:
        return sorted(self._listed[kind], key=lambda record: record["url"])

    def _markup(self) -> Iterable[list[str]]:
        for record in sorted(self._listed["markup"], key=lambda r: -self._codes[r["code"]]):
            code = record["code"]
            place = f"{_short(record['url'])}:{record['line']}:{record['column']}"
            yield [
                f"{code}: {self._codes[code]:,} on {counted(self._pages_by_code[code], 'page')}",
                f"{place}  {record['message']}",
            ]


def _entry(record: dict[str, Any]) -> list[str]:
    lines = [f"{_short(record['url'])}  {record['message']}"]
    for referrer in record["referrers"]:
        line = f":{referrer['line']}" if referrer["line"] else ""
        text = f'  "{referrer["text"]}"' if referrer["text"] else ""
        lines.append(f"from {_short(referrer['url'])}{line}{text}")
    if rest := record["links"] - len(record["referrers"]):
        lines.append(f"and {counted(rest, 'more link')}")
    return lines


def _short(url: str) -> str:
    return url if len(url) <= _URL_WIDTH else f"{url[:_URL_WIDTH]}..."
