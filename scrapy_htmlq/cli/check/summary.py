"""What `scrapy-htmlq check` prints at the end: short, however large the site."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter

from scrapy_htmlq.check.baseline import Record
from scrapy_htmlq.check.evidence import Skip
from scrapy_htmlq.check.kinds import KINDS, counted
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.output import Output, no_command
from scrapy_htmlq.ledger.findings import MARKUP

_RED, _YELLOW, _GREEN, _DIM, _BOLD = "1;31", "1;33", "1;32", "2", "1"
_MOST_FAILURES, _MOST_OTHERS, _MOST_CODES = 20, 5, 10
_MOST_REFERRERS, _MOST_PAGES, _MOST_OF_ONE_PAGE = 3, 3, 5
_URL_WIDTH = 300

Entry = list[str]
"""A title and the lines below it."""


def write_summary(results: Results, out: Output) -> None:
    def line(text: str = "", style: str | None = None) -> None:
        out.write(no_command(text), style if out.wants_color() else None)
        out.line()

    def section(heading: str, style: str, entries: Iterable[Entry]) -> None:
        line(heading, style)
        for title, *details in entries:
            line(f"  {title}")
            for detail in details:
                line(f"      {detail}", _DIM)
        line()

    if mended := results.mended:
        entries = ([f"{_short(each['url'])}  {each['message']}"] for each in mended)
        section(f"{len(mended):,} mended", _GREEN, _first(entries, _MOST_FAILURES, len(mended), ""))
    sections = {
        kind: _markup(records) if kind == MARKUP else _links(records, results.new[kind], kind)
        for kind, records in groupby(results.unknown(), itemgetter("kind"))
    }
    for kind in reversed(sections):  # the gravest come last, where the eye lands
        style = _RED if results.is_failure(kind) else _YELLOW
        section(_counted(results, kind), style, sections[kind])
    for note in notes_on(results):
        line(note)
    line(verdict_on(results), _BOLD)


def verdict_on(results: Results) -> str:
    totals = [_counted(results, kind) for kind in KINDS if results.new[kind]]
    if not results.trouble and not any(KINDS[kind].is_broken for kind in results.new):
        totals.insert(0, "no new broken links" if results.baseline else "no broken links")
    checked = f"Checked {counted(results.coverage.pages, 'page')}"
    checked += " (incomplete)" * bool(results.trouble)
    return f"{checked}: {', '.join(totals)}." if totals else f"{checked}."


def notes_on(results: Results) -> list[str]:
    """Sentences on what the findings leave out."""
    skipped = results.coverage.skipped
    notes = []
    if parts := [f"{counted(skipped[why], 'URL')} {why}" for why in Skip if skipped[why]]:
        notes.append(f"Skipped {', '.join(parts)}.")
    if results.ignored:
        notes.append(f"Ignored {counted(results.ignored, 'finding')} (--ignore).")
    if results.baseline:
        mended = "" if results.trouble else f", {len(results.mended):,} mended"
        notes.append(f"Of the baseline's findings, {results.known:,} still there{mended}.")
    return notes + results.coverage.warnings


def place_of(part: Record) -> str:
    """Where a referrer or a markup error stands: its file or its URL, with line and column."""
    numbers = (part.get("line"), part.get("column"))
    return ":".join([_page_of(part), *map(str, filter(None, numbers))])


def _counted(results: Results, kind: str) -> str:
    text = counted(results.new[kind], kind)
    return text.replace(" ", " new ", 1) if results.baseline else text


def _links(records: Iterable[Record], count: int, kind: str) -> list[Entry]:
    """Where there are too many to list, no one page may crowd the others out."""
    most = _MOST_FAILURES if KINDS[kind].is_broken else _MOST_OTHERS
    entries: list[Entry] = []
    only_on: Counter[str] = Counter()
    for record in records:
        pages = set(map(_page_of, record["referrers"]))
        if len(pages) == 1 and count > most:
            only_on[page := pages.pop()] += 1
            if only_on[page] > _MOST_OF_ONE_PAGE:
                continue
        if len(entries) < most:
            entries.append(_entry(record))
    entries = list(_first(entries, most, count))
    for page, number in only_on.most_common(_MOST_PAGES):
        if number > _MOST_OF_ONE_PAGE and KINDS[kind].is_broken:
            entries[-1].append(f"{number:,} of the {count:,} are only on {page}")
    return entries


def _entry(record: Record) -> Entry:
    lines = [f"{_short(record['url'])}  {record['message']}"]
    for referrer in record["referrers"][:_MOST_REFERRERS]:
        text = f'  "{referrer["text"]}"' if referrer["text"] else ""
        lines.append(f"from {place_of(referrer)}{text}")
    if (rest := len(record["referrers"]) - _MOST_REFERRERS) > 0:
        lines.append(f"and {counted(rest, 'more link')}")
    return lines


def _markup(records: Iterable[Record]) -> list[Entry]:
    errors: Counter[str] = Counter()
    pages: Counter[str] = Counter()
    first: dict[str, Record] = {}
    for _, of_page in groupby(records, itemgetter("url")):
        codes = [first.setdefault(record["code"], record)["code"] for record in of_page]
        errors.update(codes)
        pages.update(set(codes))
    entries = (
        [
            f"{code}: {count:,} on {counted(pages[code], 'page')}",
            f"{place_of(first[code])}  {first[code]['message']}",
        ]
        for code, count in errors.most_common()
    )
    return list(_first(entries, _MOST_CODES, len(errors), " codes, which -o and --report list"))


def _first(
    entries: Iterable[Entry], most: int, count: int, rest: str = ", which -o and --report list"
) -> Iterator[Entry]:
    shown = list(islice(entries, most))
    yield from shown
    if count > len(shown):
        yield [f"and {count - len(shown):,} more{rest}"]


def _page_of(part: Record) -> str:
    return _short(part.get("file") or part["url"])


def _short(url: str) -> str:
    return url if len(url) <= _URL_WIDTH else f"{url[:_URL_WIDTH]}..."
