"""The options of `scrapy-htmlq crawl` for archives and rounds."""

from __future__ import annotations

import argparse
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.cli.crawl_formats import feed_settings
from scrapy_htmlq.cli.output import CommandError
from scrapy_htmlq.feeds.changes import FIELDS
from scrapy_htmlq.history.comparison import Kind

if TYPE_CHECKING:
    from scrapy.statscollectors import StatsCollector

    from scrapy_htmlq.history.rounds import Naming, Round
    from scrapy_htmlq.ledger.ledger import Ledger


def with_rounds(
    settings: dict[str, Any],
    arguments: argparse.Namespace,
    key: str,
    check_state: Callable[[Ledger], Awaitable[None]],
) -> dict[str, Any]:
    """A crawl with a state is a round. `check_state` raises for one that no round must empty."""
    settings = settings | {"HTMLQ_ARCHIVE": arguments.archive, "HTMLQ_REPLAY": arguments.replay}
    given = dict(arguments.set)
    if not (arguments.state or given.get("JOBDIR") or given.get("HTMLQ_FRONTIER")):
        if arguments.refresh or arguments.changes:
            raise CommandError(
                f"--{'refresh' if arguments.refresh else 'changes'} needs --state DIR"
            )
        return settings
    if arguments.refresh and "HTMLQ_ROUND" in given:
        raise CommandError("--refresh names the round itself: leave out HTMLQ_ROUND")
    if arguments.changes:
        if Path(arguments.changes).resolve() == Path(arguments.output or "").resolve():
            raise CommandError("--changes and -o need a file each")
        is_printed = arguments.changes == "-"
        if is_printed and (arguments.output == "-" or not (arguments.output or arguments.folder)):
            raise CommandError("--changes - needs -o FILE or --folder DIR for the pages")
        own = feed_settings(Path(arguments.changes).absolute(), FIELDS, {})
        [(uri, feed)] = own["FEEDS"].items()
        uri = "stdout:" if is_printed else uri
        feeds = settings.get("FEEDS", {}) | {uri: feed | {"store_empty": True}}
        settings |= own | {"FEEDS": feeds, "HTMLQ_CHANGES": uri}
    return settings | {
        "HTMLQ_ITEM_KEY": key,
        "HTMLQ_ROUND": _naming(arguments.refresh, check_state),
    }


def changes_in_words(stats: StatsCollector) -> list[str]:
    """A line, if the round has ended."""
    counts = {kind: stats.get_value(f"htmlq/changes/{kind}") for kind in Kind}
    if None in counts.values():
        return []
    return [", ".join(f"{count:,} {kind}" for kind, count in counts.items())]


def _naming(refreshes: bool, check_state: Callable[[Ledger], Awaitable[None]]) -> Naming:
    async def name(ledger: Ledger, last: Round, has_ended: bool) -> str:
        if not (refreshes and has_ended):
            return last.name
        await check_state(ledger)
        return f"refresh {last.number}"  # the same for every worker

    return name
