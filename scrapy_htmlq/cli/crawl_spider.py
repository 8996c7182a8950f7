"""The spider behind `scrapy-htmlq crawl`, and the verdict on its run."""

from __future__ import annotations

import argparse
import hashlib
import logging
from collections.abc import AsyncIterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import sleep

from scrapy_htmlq.cli.crawl_content import Content, is_shell
from scrapy_htmlq.cli.crawl_facts import FACTS, facts_of
from scrapy_htmlq.cli.crawl_formats import ENCODER, feed_settings
from scrapy_htmlq.cli.crawl_progress import make_room
from scrapy_htmlq.cli.crawl_records import Fate, PageRecords
from scrapy_htmlq.cli.crawl_rounds import changes_in_words, with_rounds
from scrapy_htmlq.cli.crawl_runner import run_crawl
from scrapy_htmlq.cli.crawl_summary import Summary
from scrapy_htmlq.cli.output import TROUBLE, CommandError, report
from scrapy_htmlq.cli.page_files import remove_page, write_page
from scrapy_htmlq.cli.record_table import lists_of
from scrapy_htmlq.crawl.crawl import crawl_of
from scrapy_htmlq.feeds.disk import force_to_disk
from scrapy_htmlq.history.comparison import Kind
from scrapy_htmlq.history.rounds import changes_listed
from scrapy_htmlq.induction import Watch, Wrapper
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.ledger.tables import Table
from scrapy_htmlq.spiders.policy import Policy, PolicyParts
from scrapy_htmlq.spiders.site import SiteSpider
from scrapy_htmlq.web.urls import without_password

if TYPE_CHECKING:
    from scrapy_htmlq.crawl.crawl import Crawl
    from scrapy_htmlq.ledger.findings import Finding
    from scrapy_htmlq.ledger.ledger import Ledger
    from scrapy_htmlq.plugin.response import Html5Response

COMPLETE, PAGES_LACKING = 0, 1

_OPTIONS: Table[dict[str, Any]] = Table("crawl", dict)
_POLITE = {
    "ROBOTSTXT_OBEY": True,
    "AUTOTHROTTLE_ENABLED": True,
    "AUTOTHROTTLE_START_DELAY": 0.5,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": 2,
}


class _Complaints(logging.Handler):
    """Prints what a wrapper's Watch has to say, and remembers that it did."""

    has_any = False

    def emit(self, record: logging.LogRecord) -> None:
        self.has_any |= record.levelno >= logging.ERROR
        make_room()
        report(record.getMessage())


class _Harvest:
    """What is made of each page, and where it goes."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.wrapper = Wrapper.load(arguments.wrapper) if arguments.wrapper else None
        self.url_field = "page_url" if self.wrapper and "url" in self.wrapper.fields else "url"
        self.content = Content(arguments)
        if self.wrapper and (given := [name for name, on in self.content.options.items() if on]):
            raise CommandError(f"{given[0]} is for Markdown, and does not go with --wrapper")
        self._arguments, self._max_pages = arguments, arguments.max_pages
        self.folder = Path(arguments.folder).absolute() if arguments.folder else None
        is_file = arguments.output not in (None, "-")
        self.file = Path(arguments.output).absolute() if is_file else None
        self.prints = not is_file and (arguments.output == "-" or not self.folder)
        self.complaints = _Complaints()
        self.error: OSError | None = None
        self.is_resumed = False
        # Now, so that a place that cannot be written is refused before the work.
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
        if self.file:
            self.file.touch()
        digest = self.wrapper and hashlib.sha256(self.wrapper.to_json().encode()).hexdigest()
        self.options = {
            "start URL": sorted(map(without_password, arguments.start)),
            "--wrapper": digest,
            "--folder": self.folder and str(self.folder),
            "--output": self.file and str(self.file),
            **self.content.options,
        }

    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = dict(_POLITE)
        if self._max_pages:
            settings["HTMLQ_MAX_PAGES"] = self._max_pages
        if self.file and self.wrapper:
            columns = [self.url_field, *self.wrapper.fields]
            settings |= feed_settings(self.file, columns, lists_of(self.wrapper))
        elif self.file:
            settings |= feed_settings(self.file, ["url", *FACTS, "markdown"], {})
        return with_rounds(settings, self._arguments, self.url_field, self._check_site)

    async def _check_site(self, ledger: Ledger) -> None:
        """A new round may have other options, but another site's would remove every page."""
        earlier = await ledger.get(_OPTIONS) or {}
        if earlier.get("start URL") != self.options["start URL"]:
            raise StateError("This crawl state has another start URL. Use another state.")


class _SameOptions(Policy):
    """Pages that are done are not read again, so other options would give half a result."""

    def __init__(self, parts: PolicyParts, harvest: _Harvest) -> None:
        self._ledger, self._harvest = parts.ledger, harvest

    async def open(self) -> None:
        ledger, options = self._ledger, self._harvest.options
        earlier = await ledger.get(_OPTIONS)
        if earlier is None and ledger.standing.entries.total() and not ledger.shared:
            raise StateError("This crawl state is not one of `crawl`. Use another folder.")
        for name, value in options.items():
            if earlier and (earlier.get(name) or None) != (value or None):
                raise StateError(
                    f"This crawl state is of a run with another {name}."
                    " Run it the same way, or use another state."
                )
        self._harvest.is_resumed = earlier is not None
        ledger.put(_OPTIONS, "", options)


class _PagesSpider(SiteSpider):
    """Gives each page to a harvest."""

    name = "crawl"
    harvest: _Harvest

    async def parse_page(self, response: Html5Response) -> AsyncIterator[dict[str, Any]]:
        harvest, url = self.harvest, without_password(response.url)
        item = (
            self._extract(self.watch, response, url)
            if self.watch
            else await self._read(response, url)
        )
        try:
            if harvest.folder and item:
                path = write_page(harvest.folder, **item)
                if crawl_of(self.crawler).ledger.store.durable:  # no later run would write it again
                    force_to_disk(path)
            elif harvest.folder and not await self._records.was_known(url):
                remove_page(harvest.folder, url)  # it may have been the original in a killed run
            if harvest.prints and item:
                make_room()
                print(ENCODER.encode(item), flush=True)
        except OSError as error:
            harvest.error = harvest.error or error
            raise CloseSpider("unwritable") from error  # which leaves the page to be done
        if item:
            yield item

    def _extract(self, watch: Watch, response: Html5Response, url: str) -> dict[str, Any] | None:
        if (fields := watch.extract(response.document)) is None:
            self._records.add_other(url, Fate.UNMATCHED, is_shell=self._is_shell(response, None))
            return None
        self._records.add_other(url, Fate.WRITTEN, is_shell=False)
        return {self.harvest.url_field: url, **fields}

    async def _read(self, response: Html5Response, url: str) -> dict[str, Any] | None:
        facts = facts_of(response)
        markdown = self.harvest.content.markdown(response.document)
        shell = self._is_shell(response, markdown)
        if markdown is None:
            self._records.add_other(url, Fate.UNMATCHED, is_shell=shell)
            make_room()
            report(f"{url}: --select finds nothing")
            return None
        visit = crawl_of(self.crawler).parts.visit_of(response)
        fate = await self._records.add(
            url,
            markdown,
            noindex="noindex" in facts,
            is_shell=shell,
            key=visit.job.key if visit else "",
        )
        return {"url": url, **facts, "markdown": markdown} if fate is Fate.WRITTEN else None

    def _is_shell(self, response: Html5Response, markdown: str | None) -> bool:
        is_rendered = self.settings.getbool("HTMLQ_RENDER")
        return not is_rendered and is_shell(response.document, markdown)

    @cached_property
    def _records(self) -> PageRecords:
        return PageRecords(crawl_of(self.crawler).ledger, self._withdraw)

    async def _withdraw(self, url: str, key: str) -> None:
        parts = crawl_of(self.crawler).parts
        while any(visit.job.key == key for visit in parts.by_id.values()):
            await sleep(0)  # its item is still on its way to the journal
        parts.journal.withdraw(key)
        if self.harvest.folder:
            remove_page(self.harvest.folder, url)

    def remove_files(self, rows: list[dict[str, Any]]) -> None:
        harvest = self.harvest
        try:
            for row in rows:
                if harvest.folder and row["change"] == Kind.REMOVED:
                    remove_page(harvest.folder, row["before"]["url"])
        except OSError as error:
            harvest.error = harvest.error or error
            crawl_of(self.crawler).ledger.fail(StateError(error))  # so the next run tries again

    def closed(self, reason: str) -> None:
        # A run that resumes may rightly have met only pages of other templates.
        if self.watch and not self.harvest.is_resumed:
            self.watch.close()

    def on_finding(self, finding: Finding) -> None:
        source = f" (linked from {finding.referrers[0].url})" if finding.referrers else ""
        make_room()
        report(f"{finding.url}: {finding.message}{source}")

    @cached_property
    def watch(self) -> Watch | None:
        if self.harvest.wrapper is None:
            return None
        logger = logging.Logger(self.name)  # apart from Scrapy's log, where an error is a fault
        logger.addHandler(self.harvest.complaints)
        return Watch(self.harvest.wrapper, self.crawler.stats, logger)

    def _htmlq_policy(self, parts: PolicyParts) -> Policy:
        self.crawler.signals.connect(self.remove_files, changes_listed)
        return _SameOptions(parts, self.harvest)


def crawl_site(arguments: argparse.Namespace) -> int:
    harvest = _Harvest(arguments)
    summaries: list[Summary] = []
    changes: list[str] = []

    async def close(crawl: Crawl) -> None:
        summaries.append(await Summary.of(crawl))
        if arguments.refresh or arguments.changes:
            changes.extend(changes_in_words(crawl.engine.stats))

    ending = run_crawl(
        *(_PagesSpider, arguments.start, arguments, {"harvest": harvest}),
        settings=harvest.settings(),
        on_close=close,
    )
    if harvest.error:
        raise harvest.error
    if ending.trouble or not summaries:
        report(ending.trouble or "the crawl did not start")
        return TROUBLE
    if ending.how_to_restart:
        report("an earlier run has finished this crawl; to crawl again, add --refresh")
    (summary,) = summaries
    for line in (*summary.lines(arguments), *changes):
        report(line)
    if summary.account.gaps:
        return TROUBLE
    is_misfit = harvest.complaints.has_any if harvest.wrapper else summary.nothing_matched
    return PAGES_LACKING if summary.account.counts[Outcome.FAILED] or is_misfit else COMPLETE
