"""`scrapy-htmlq check`: report what is broken in a build folder or on a site."""

from __future__ import annotations

import argparse
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from scrapy_htmlq.check.baseline import Baseline, Record
from scrapy_htmlq.check.folder.host import StaticHost
from scrapy_htmlq.check.folder.naming import FileNames
from scrapy_htmlq.check.kinds import counted
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.check.base_path import suggest_base_path
from scrapy_htmlq.cli.check.config import add_configured
from scrapy_htmlq.cli.check.folder import check_folder, host_for
from scrapy_htmlq.cli.check.formats import WRITERS, format_for
from scrapy_htmlq.cli.check.github import add_job_summary
from scrapy_htmlq.cli.check.options import add_arguments
from scrapy_htmlq.cli.check.summary import write_summary
from scrapy_htmlq.cli.output import TROUBLE, CommandError, Output, open_output, report
from scrapy_htmlq.ledger.findings import MARKUP
from scrapy_htmlq.web.urls import requestable

__all__ = ["add_arguments", "run"]

_CLEAN, _BROKEN = 0, 1


def run(arguments: argparse.Namespace) -> int:
    _complete(arguments)
    host = host_for(arguments)
    with closing(_results_for(arguments, host)) as results:
        with ExitStack() as stack:
            findings, page = (
                stack.enter_context(open_output(path)) if path else None
                for path in (arguments.output, arguments.report)
            )
            if host and not _needs_crawl(arguments):
                check_folder(arguments, host, results)
            else:
                # Scrapy takes longer to import than most folders take to check.
                from scrapy_htmlq.crawl.requirements import require_scrapy

                require_scrapy()
                from scrapy_htmlq.cli.check.site import check_site

                check_site(arguments, host, results)
            could_run = _settle(results, arguments)
            if not arguments.base_url:
                suggest_base_path(results, host)
            if findings:
                WRITERS[arguments.format](results, findings)
                if results.trouble and results.baseline and _renews_baseline(arguments):
                    findings.discard()  # or it would lose the findings that were not reached
            if page:
                WRITERS["html"](results, page)
        if arguments.format == "github":
            add_job_summary(results)
        if results.coverage.pages:
            is_piped = "-" in (arguments.output, arguments.report)
            write_summary(results, Output(sys.stderr if is_piped else sys.stdout))
            sys.stdout.flush()
        if results.trouble:
            report(results.trouble)
        if could_run and results.has_failed:
            return _BROKEN
        return TROUBLE if results.trouble else _CLEAN


def _complete(arguments: argparse.Namespace) -> None:
    """Add the options of a file, and those that others imply."""
    may_go_out = arguments.external is not False
    add_configured(arguments)
    if not arguments.start:
        raise CommandError("name a folder or a URL to check (see scrapy-htmlq check --help)")
    if arguments.format and not arguments.output:
        arguments.output = "-"
    if arguments.output and not arguments.format:
        arguments.format = format_for(arguments.output)
    arguments.external = may_go_out and bool(arguments.external or arguments.external_fragments)
    arguments.markup = arguments.markup is not False
    if not arguments.markup:
        arguments.nu = None


def _needs_crawl(arguments: argparse.Namespace) -> bool:
    wishes = arguments.external, arguments.render, arguments.nu, arguments.sitemap
    return any(wishes) or "HTMLQ_RENDER" in dict(arguments.set)


def _renews_baseline(arguments: argparse.Namespace) -> bool:
    paths = arguments.baseline, arguments.output
    return all(paths) and Path(paths[0]).resolve() == Path(paths[1]).resolve()


def _baseline_for(arguments: argparse.Namespace) -> Baseline | None:
    """None too for one that this run is to make."""
    if not arguments.baseline:
        return None
    path, is_renewed = Path(arguments.baseline), _renews_baseline(arguments)
    if is_renewed and arguments.format != "jsonl":
        raise CommandError(f"{path} is the baseline, which is JSON Lines, not {arguments.format}")
    if path.exists():
        return Baseline(path)
    if not is_renewed:
        raise CommandError(f"the baseline {path} is not there yet: make it with -o {path}")
    return None


def _results_for(arguments: argparse.Namespace, host: StaticHost | None) -> Results:
    return Results(
        host.folder.as_posix() if host else " ".join(map(requestable, arguments.start)),
        ignore=arguments.ignore,
        baseline=_baseline_for(arguments),
        strict=bool(arguments.strict),
        describe=FileNames(host) if host else None,
    )


def _settle(results: Results, arguments: argparse.Namespace) -> bool:
    """Say why the check is incomplete, or else what was mended. False if it could not run."""
    if not results.trouble and not results.coverage.pages:
        causes = (f"{record['url']}: {record['message']}" for record in results)
        scope = " in scope" * bool(arguments.within or arguments.allow or arguments.deny)
        cause = next(causes, f"{results.site} gives no HTML{scope}")
        results.trouble = f"no page was checked: {cause}"
    if results.trouble:
        return False
    if urls := results.unchecked:
        first = min(urls) + ", …" * (len(urls) > 1)
        results.trouble = f"{counted(len(urls), 'URL')} of the site went unchecked: {first}"
    elif results.baseline:

        def was_looked_for(record: Record) -> bool:
            if record["kind"] == MARKUP:
                return bool(arguments.markup)
            return arguments.external or not record["remote"]

        absent = filter(was_looked_for, results.baseline.unmatched())
        results.mended = [record for record in absent if not results.ignores(record)]
    return True
