"""`scrapy-htmlq status`: what the ledger of a crawl says, also while the crawl runs."""

from __future__ import annotations

import argparse
import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

from scrapy_htmlq.cli.output import (
    CommandError,
    Output,
    add_output_argument,
    one_line,
    open_output,
)
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import require_redis
from scrapy_htmlq.ledger.store.database import FILE_NAME
from scrapy_htmlq.ledger.store.migration import ledger_of_format_1
from scrapy_htmlq.ledger.store.protocol import Line, StateReader
from scrapy_htmlq.ledger.store.sqlite_reader import SqliteReader

_ALL = "all"
_SECONDS_FOR_REDIS = 5
_MEANINGS = {
    Outcome.PAGE: "answered and handled",
    Outcome.FILE: "answered, and not HTML",
    Outcome.REDIRECT: "led to another URL",
    Outcome.GONE: "404, 410, or no valid URL",
    Outcome.EXCLUDED: "remote, denied, or held back by robots.txt or a middleware",
    Outcome.FAILED: "the next run tries them again",
    Outcome.CUT: "the next run judges them by its own limits",
    Outcome.DUE: "still to do",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("state", metavar="STATE", help="the crawl's JOBDIR, or the URL of its Redis")
    add(
        "--outcome",
        choices=[*map(str, Outcome), _ALL],
        action="append",
        default=[],
        metavar="OUTCOME",
        help=f"list the URLs that have it, with their reasons: {', '.join(Outcome)}, or {_ALL}",
    )
    add("--json", action="store_true", help="print JSON Lines")
    add("--name", help="which crawl, if a Redis holds several")
    add_output_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_output(arguments.output) as out:
        asyncio.run(_print(arguments, out))
    return 0


async def _print(arguments: argparse.Namespace, out: Output) -> None:
    store = _redis(arguments) if "://" in arguments.state else _sqlite(Path(arguments.state))
    try:
        old = await ledger_of_format_1(store)
        if not arguments.outcome:
            return _print_counts(await _counts(store, old), out, as_json=arguments.json)
        for outcome in Outcome:
            if {outcome, _ALL} & {*arguments.outcome}:
                async for line in _lines(store, old, outcome):
                    out.line(_as_json(line) if arguments.json else "\t".join(map(one_line, line)))
    finally:
        await store.close()


def _print_counts(counts: Counter[Outcome], out: Output, *, as_json: bool) -> None:
    if as_json:
        return out.line(json.dumps({outcome: counts[outcome] for outcome in Outcome}))
    width = len(f"{counts.total():,}")
    for outcome, meaning in _MEANINGS.items():
        out.line(f"{outcome:<8}  {counts[outcome]:>{width},}  {meaning}")
    return out.line(f"{'all':<8}  {counts.total():>{width},}")


async def _counts(store: StateReader, old: list[Line] | None) -> Counter[Outcome]:
    if old is None:
        return await store.counts()
    due = [Outcome.DUE async for _ in store.due_jobs()]
    return Counter([*due, *(line.outcome for line in old)])


async def _lines(
    store: StateReader, old: list[Line] | None, outcome: Outcome
) -> AsyncIterator[Line]:
    if old is None:
        async for line in store.lines(outcome):
            yield line
    for line in old or ():
        if line.outcome is outcome:
            yield line
    if outcome is Outcome.DUE:
        async for job in store.due_jobs():
            if job.url:  # a check's conclusion has none
                yield Line(job.url, outcome, "")


def _as_json(line: Line) -> str:
    return json.dumps(line._asdict(), ensure_ascii=False)


def _sqlite(folder: Path) -> StateReader:
    if not (folder / FILE_NAME).is_file():
        raise CommandError(f"{folder} is not the JOBDIR of a SiteSpider: it has no {FILE_NAME}")
    return SqliteReader(folder)


def _redis(arguments: argparse.Namespace) -> StateReader:
    require_redis()
    from scrapy_htmlq.ledger.store.redis import RedisStore
    from scrapy_htmlq.ledger.store.redis_session import crawl_names

    names, name = crawl_names(arguments.state), arguments.name
    if name not in names and (name or len(names) != 1):
        held = f"the crawls {', '.join(map(repr, names))}: choose one with --name"
        raise CommandError(f"this Redis holds {held if names else 'no crawl'}")
    name = name or names[0]
    return RedisStore(arguments.state, name, lease=1, timeout=_SECONDS_FOR_REDIS, is_writing=False)
