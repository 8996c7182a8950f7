"""`scrapy-htmlq status`: what the ledger of a crawl says, also while the crawl runs."""

from __future__ import annotations

import argparse
import asyncio
import json
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from scrapy_htmlq.cli.output import (
    CommandError,
    Output,
    add_output_argument,
    one_line,
    open_output,
)
from scrapy_htmlq.ledger.job import host_in
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import require_redis
from scrapy_htmlq.ledger.store.database import FILE_NAME
from scrapy_htmlq.ledger.store.migration import open_for_reading
from scrapy_htmlq.ledger.store.protocol import Line, StateReader
from scrapy_htmlq.ledger.store.sqlite_reader import SqliteReader

_ALL = "all"
_SECONDS_FOR_REDIS = 5
_MISSING = (Outcome.FAILED, Outcome.CUT, Outcome.DUE)
_MEANINGS = {
    Outcome.PAGE: "answered and handled",
    Outcome.FILE: "answered and handled, and not a page",
    Outcome.REDIRECT: "led to another URL",
    Outcome.GONE: "404, 410, or no valid URL",
    Outcome.EXCLUDED: "out of scope, past a budget, or held back; the next run judges them again",
    Outcome.FAILED: "the next run tries them again",
    Outcome.CUT: "stopped by a limit; the next run judges them again",
    Outcome.DUE: "still to do",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("state", metavar="STATE", help="the crawl's JOBDIR, or the URL of its Redis")
    view = parser.add_mutually_exclusive_group()
    view.add_argument(
        "--outcome",
        choices=[*map(str, Outcome), _ALL],
        action="append",
        default=[],
        metavar="OUTCOME",
        help=f"list the URLs that have it, with their reasons: {', '.join(Outcome)}, or {_ALL}",
    )
    view.add_argument(
        "--by-host",
        action="store_true",
        help="count for each host, and say whether it is whole: nothing failed, cut or due",
    )
    add("--json", action="store_true", help="print JSON Lines")
    add("--name", help="which crawl, if a Redis holds several")
    add_output_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_output(arguments.output) as out:
        asyncio.run(_print(arguments, out))
    return 0


async def _print(arguments: argparse.Namespace, out: Output) -> None:
    found = _redis(arguments) if "://" in arguments.state else _sqlite(Path(arguments.state))
    state = await open_for_reading(found)
    try:
        if arguments.by_host:
            _print_hosts(await _counts_by_host(state), out, as_json=arguments.json)
        elif arguments.outcome:
            named = {*arguments.outcome}
            async for line in _lines(state, [each for each in Outcome if {each, _ALL} & named]):
                _print_line(line, out, as_json=arguments.json)
        else:
            _print_counts(await state.counts(), out, as_json=arguments.json)
    finally:
        await state.close()


def _print_counts(counts: Counter[Outcome], out: Output, *, as_json: bool) -> None:
    if as_json:
        return out.line(json.dumps({outcome: counts[outcome] for outcome in Outcome}))
    width = len(f"{counts.total():,}")
    for outcome, meaning in _MEANINGS.items():
        out.line(f"{outcome:<8}  {counts[outcome]:>{width},}  {meaning}")
    return out.line(f"{'all':<8}  {counts.total():>{width},}")


def _print_line(line: Line, out: Output, *, as_json: bool) -> None:
    columns = {"url": line.url, "outcome": line.outcome, "reason": line.reason}
    if as_json:
        out.line(json.dumps(columns, ensure_ascii=False))
    else:
        out.line("\t".join(map(one_line, columns.values())))


def _print_hosts(hosts: dict[str, Counter[Outcome]], out: Output, *, as_json: bool) -> None:
    most = max((counts.total() for counts in hosts.values()), default=0)
    widths = {outcome: max(len(outcome), len(f"{most:,}")) for outcome in Outcome}
    if not as_json:
        heads = [f"{outcome:>{width}}" for outcome, width in widths.items()]
        out.line("  ".join(["whole", *heads, "host"]))
    for host, counts in sorted(hosts.items()):
        is_whole = not any(counts[outcome] for outcome in _MISSING)
        if as_json:
            numbers = {outcome: counts[outcome] for outcome in Outcome}
            out.line(json.dumps({"host": host, "whole": is_whole, **numbers}, ensure_ascii=False))
        else:
            cells = [f"{counts[outcome]:>{width},}" for outcome, width in widths.items()]
            out.line("  ".join(["yes  " if is_whole else "no   ", *cells, one_line(host)]))


async def _counts_by_host(state: StateReader) -> dict[str, Counter[Outcome]]:
    """Without the hosts of which all is excluded: to call those whole would mislead."""
    hosts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    # A running crawl moves requests on meanwhile. With the due ones first, none is missed.
    async for line in _lines(state, reversed(Outcome)):
        hosts[host_in(line.url)][line.outcome] += 1
    return {host: counts for host, counts in hosts.items() if counts.keys() != {Outcome.EXCLUDED}}


async def _lines(state: StateReader, outcomes: Iterable[Outcome]) -> AsyncIterator[Line]:
    for outcome in outcomes:
        if outcome is Outcome.DUE:
            async for job in state.due_jobs():
                if job.url:  # a check's conclusion has none
                    yield Line(job.url, outcome)
        async for line in state.lines(outcome):
            yield line


def _sqlite(folder: Path) -> StateReader:
    if not (folder / FILE_NAME).is_file():
        raise CommandError(
            f"{folder} is not the JOBDIR of a crawl with a ledger: it has no {FILE_NAME}"
        )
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
