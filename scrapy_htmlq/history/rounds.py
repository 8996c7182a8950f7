"""Rounds: whole crawls, one after the other, in one state.

A round begins with an empty ledger and the baseline. Each time that it runs to its end, its changes
go into the journal, in the place of any that it had before. Once they are in their feed, the round
notes the baseline that they lead to, and the next round begins with that.
"""

from __future__ import annotations

import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import closing
from dataclasses import astuple, dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.feeds.items import codec_for, key_fields
from scrapy_htmlq.feeds.recording import items_in
from scrapy_htmlq.history.baseline import Baseline
from scrapy_htmlq.history.comparison import Change, Comparison, Kind, Step
from scrapy_htmlq.history.items import Fields, Items, is_keyless
from scrapy_htmlq.ledger.job import Job, digest
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.ledger.tables import Table

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.settings import BaseSettings

    from scrapy_htmlq.feeds.item_journal import ItemJournal
    from scrapy_htmlq.ledger.ledger import Ledger

logger = logging.getLogger(__name__)

FORMAT = 1
changes_listed = object()
"""A signal with `rows`, some of a round's changes. All come again if they are not delivered."""

_PARTS = 256  # in which the changes are journalled, so that few are in memory at once
_REMEMBERED_NAMES = 1000
_ROWS_AT_ONCE = 1000
_MARKER = "htmlq.round"


@dataclass(frozen=True, slots=True)
class Ending:
    """What a round had found when it last ran to its end."""

    baseline: Baseline
    counts: dict[str, int]
    standing: str
    """A digest of what was compared. Another worker need not compare the same again."""


@dataclass(frozen=True, slots=True)
class Round:
    """The one that a state is in. A crawl that began without a name is the first."""

    name: str = ""
    number: int = 1
    earlier_names: list[str] = field(default_factory=list)
    baseline: Baseline | None = None
    ending: Ending | None = None

    @classmethod
    def from_json(cls, record: list[Any]) -> Round:
        version, name, number, earlier_names, baseline, ending = record[:6]
        if version > FORMAT:
            raise StateError("The rounds of this crawl need a later release of scrapy_htmlq.")
        ending = ending and Ending(Baseline.from_json(ending[0]), *ending[1:])
        return cls(name, number, earlier_names, baseline and Baseline.from_json(baseline), ending)


ROUND: Table[Round] = Table("round", Round.from_json, lambda own: [FORMAT, *astuple(own)])
_REDIRECTS: Table[list[str]] = Table("redirect", list, shelf="redirects")
"""The digests of a request and of its target, whose parent may be another that led there first."""

Naming = Callable[["Ledger", Round, bool], Awaitable[str]]
"""HTMLQ_ROUND as `crawl` gives it: a name, from the last round and whether that has ended."""


async def known_keys(ledger: Ledger) -> AsyncIterator[str]:
    """Those of the items that earlier rounds have left."""
    if (own := await ledger.get(ROUND)) and own.baseline:
        async for rows in own.baseline.items(ledger):
            for key, *_ in rows:
                if not is_keyless(key):
                    yield json.loads(key)


def _statuses_of_media(settings: BaseSettings) -> list[str]:
    """Scrapy's media pipelines say "downloaded" on one night and "uptodate" on the next."""
    kinds = [kind for kind in ("FILES", "IMAGES") if settings.get(f"{kind}_STORE")]
    return [f"{settings.get(f'{kind}_RESULT_FIELD') or kind.lower()}.status" for kind in kinds]


class Rounds:
    """Begins or resumes a round, and lists its changes."""

    def __init__(self, crawler: Crawler, ledger: Ledger, journal: ItemJournal) -> None:
        settings = crawler.settings
        self._crawler, self._ledger, self._journal = crawler, ledger, journal
        ignored = [name.strip() for name in settings.getlist("HTMLQ_IGNORE_FIELDS")]
        ignored += _statuses_of_media(settings)
        self._fields = Fields(key_fields(settings) or ["url"], sorted(filter(None, ignored)))
        self._items = Items(codec_for(crawler), self._fields)
        self._has_feed = bool(settings.get("HTMLQ_CHANGES"))
        self._has_ended = False

    async def open(self) -> int:
        """Before anything else is read or written. Gives the round's number."""
        ledger, wanted = self._ledger, self._crawler.settings.get("HTMLQ_ROUND")
        name = None
        while True:
            found, counts = await ledger.get(ROUND), await ledger.store.counts()
            last = found or Round()
            is_done = bool(counts) and not counts[Outcome.DUE]
            has_ended = last.ending is not None if found else is_done
            if name is None:
                name = await wanted(ledger, last, has_ended) if callable(wanted) else wanted
                name = last.name if name in (None, "") else str(name)
            if name == last.name or not (found or counts):
                if found is None and (name or self._has_feed):
                    ledger.put(ROUND, "", Round(name))
                    await ledger.flush()
                self._forget_spider_state(last.number)
                return last.number
            if name in last.earlier_names:
                raise StateError(
                    f"The round {name!r} is over, and this crawl is in the round {last.name!r}."
                    " Resume that, or give HTMLQ_ROUND a name that is new."
                )
            await self._begin_after(found, name, has_ended=has_ended)

    def note_redirect(self, job: Job) -> None:
        self._ledger.put(_REDIRECTS, job.key, [digest(job.key), digest(job.led_to)])

    async def end(self, *, is_complete: bool) -> None:
        """The round has run to its end, and its other feeds are written."""
        ending: Ending | None = None
        self._has_ended = True

        async def compare() -> None:
            nonlocal ending
            ending = await self._ending(is_complete=is_complete)

        async def note() -> None:
            own = await self._round()
            if own.ending and ending and own.ending.baseline != ending.baseline:
                own.ending.baseline.delete(self._ledger)
            self._ledger.put(ROUND, "", replace(own, ending=ending))
            await self._ledger.flush()

        await self._journal.write_changes(compare, note)
        if ending and not self._ledger.error:
            counts = {kind: ending.counts.get(kind, 0) for kind in Kind}
            for kind, count in counts.items():
                self._crawler.stats.set_value(f"htmlq/changes/{kind}", count)
            in_words = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
            logger.info("The round's items: %s", in_words)

    async def close(self) -> None:
        """A round that is stopped must not leave the last one's changes under its feed's name."""

        async def nothing() -> None:
            pass

        if self._has_feed and not self._has_ended:
            await self._journal.write_changes(nothing, nothing)

    async def _round(self) -> Round:
        return await self._ledger.get(ROUND) or Round()

    async def _begin_after(self, found: Round | None, name: str, *, has_ended: bool) -> None:
        """Unless another worker has changed the round meanwhile."""
        last = found or Round()
        baseline = last.ending.baseline if last.ending else last.baseline
        if has_ended and not found:
            with closing(Comparison()) as comparison:
                await self._add_round(comparison)
                baseline = await Baseline.write(self._ledger, comparison, self._fields)
        if self._ledger.error:
            raise self._ledger.error
        names = [*last.earlier_names, last.name][-_REMEMBERED_NAMES:]
        text = ROUND.encode(Round(name, last.number + 1, names, baseline))
        expected, kept = ROUND.encode(found) if found else None, baseline.shelf if baseline else ""
        if await self._ledger.store.restart(ROUND.place(""), expected, text, kept):
            unended = "" if has_ended else ". The last one did not end, and so does not count"
            logger.info("Beginning the round %r%s", name, unended)

    def _forget_spider_state(self, number: int) -> None:
        """Scrapy keeps a copy in each worker's JOBDIR."""
        if number > 1 and (folder := self._crawler.settings.get("JOBDIR")):
            marker = Path(folder, _MARKER)
            if not marker.exists() or marker.read_text() != str(number):
                Path(folder, "spider.state").unlink(missing_ok=True)
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.write_text(str(number))

    async def _ending(self, *, is_complete: bool) -> Ending:
        own, ledger = await self._round(), self._ledger
        if own.ending and own.ending.standing == await self._standing(is_complete):
            return own.ending
        with closing(Comparison()) as comparison:
            if own.baseline:
                await self._add_baseline(comparison, own.baseline)
            keyless = await self._add_round(comparison)
            await self._journal_changes(comparison.changes(is_complete=is_complete, parts=_PARTS))
            if self._has_feed:
                self._warn(keyless, *comparison.shared_keys())
            baseline = await Baseline.write(ledger, comparison, self._fields)
            counts = {kind.value: count for kind, count in comparison.counts.items()}
        return Ending(baseline, counts, await self._standing(is_complete))

    async def _standing(self, is_complete: bool) -> str:
        store = self._ledger.store
        counts = sorted((await store.counts()).items())
        sizes = sum(map(len, await store.journal.whole())), len(await store.journal.withdrawn())
        return digest(repr((counts, sizes, is_complete, self._fields, self._has_feed)))

    async def _add_baseline(self, comparison: Comparison, baseline: Baseline) -> None:
        async for rows in baseline.items(self._ledger):
            if baseline.fields != self._fields:
                rows = [self._items.known(item, origin) for _, _, origin, item in rows]
            if not self._has_feed:  # or items with a time stamp and no key would pile up
                rows = [row for row in rows if not is_keyless(row[0])]
            comparison.add_old(rows, ())
        async for rows in baseline.steps(self._ledger):
            comparison.add_old((), rows)

    async def _add_round(self, comparison: Comparison) -> int:
        """Gives the number of items without a key."""
        store, keyless = self._ledger.store, 0
        async for page in items_in(store.journal):
            items = [self._items.known(text, origin) for origin, text in page]
            keyless += sum(is_keyless(item.key) for item in items)
            comparison.add_items(items)
        for outcome in (await store.counts()).keys() - {Outcome.DUE}:
            steps = []
            async for line in store.lines(outcome):
                steps.append(Step(line.digest, line.parent))
                if len(steps) == _ROWS_AT_ONCE:
                    comparison.add_requests(steps, outcome)
                    steps.clear()
            comparison.add_requests(steps, outcome)
        async for request, target in self._ledger.values(_REDIRECTS):
            comparison.add_redirect(request, target)
        async for entry in store.kept():
            # The requests of a unit have one parent, so it is not known which follow from this.
            if entry.outcome is Outcome.FAILED and not entry.is_stored:
                comparison.doubt_children_of(entry.job.parent)
        return keyless

    async def _journal_changes(self, changes: Iterable[Change]) -> None:
        unused = set(range(_PARTS))
        for part, of_part in groupby(changes, lambda change: change.part):
            rows = list(map(self._items.row, of_part))
            self._crawler.signals.send_catch_log(changes_listed, rows=rows)
            if self._has_feed:
                unused.remove(part)
                self._journal.replace_changes(part, rows)
                await self._ledger.flush()
        for part in unused:
            self._journal.replace_changes(part, [])
        await self._ledger.flush()

    def _warn(self, keyless: int, shared: int, example: str) -> None:
        key = ", ".join(self._fields.key)
        if keyless:
            logger.warning(
                "%d items have no %s, so they are known by their content, and a changed one counts"
                " as new and removed. Name the fields that identify an item in HTMLQ_ITEM_KEY.",
                keyless,
                key,
            )
        if shared:
            logger.warning(
                "Different items have the same %s, such as %s (%d keys in all). All are compared,"
                " but which has become which is a guess. Add a field to HTMLQ_ITEM_KEY.",
                key,
                example,
                shared,
            )
