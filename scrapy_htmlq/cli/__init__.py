"""The `scrapy-htmlq` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments) -> int`. It is
imported only when it runs, so that none pays for another's imports.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from scrapy_htmlq.cli.output import PROGRAM, TROUBLE, describe, report, use_utf_8
from scrapy_htmlq.dom import HtmlqError

SUBCOMMANDS = {
    "select": "print what a CSS selector or an XPath expression matches",
    "xml": "print a page as well-formed XML",
    "crawl": "crawl a site and write its pages as Markdown, or as records",
    "check": "report what is broken in a build folder or on a site",
    "status": "print what became of the URLs of a crawl",
    "xpathify": "print each text and attribute of a page with its XPath",
    "untemplate": "print what differs between pages of one template",
    "learn": "learn a wrapper from example values",
    "extract": "apply a wrapper to pages",
}

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    """Reports a wrong option in one line, like any other error."""

    def error(self, message: str) -> NoReturn:
        report(f"{message} (see {self.prog} --help)")
        self.exit(TROUBLE)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. An HtmlqError or OSError from a subcommand becomes one line and status 2."""
    use_utf_8()
    # At the first cookie, Scrapy's tldextract would download the public suffix list. It has a copy.
    # This has to come before anything imports it.
    os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
    if sys.stdout is None:
        report("standard output is closed")
        return TROUBLE
    try:
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _drop_unwritten_output()
        return _PIPE_CLOSED
    except (HtmlqError, OSError, UnicodeError) as error:
        path = getattr(error, "filename", None)
        report(f"{path}: {describe(error)}" if path else describe(error))
        try:
            sys.stdout.flush()
        except OSError:
            _drop_unwritten_output()
        return TROUBLE


def _run(words: list[str]) -> int:
    name = words[0] if words and words[0] in SUBCOMMANDS else _choose(words[:1])
    module = import_module(f"{__name__}.{name}")
    summary = SUBCOMMANDS[name]
    parser = _Parser(prog=f"{PROGRAM} {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    module.add_arguments(parser)
    # Flags may stand between inputs, as with grep; but that mode mishandles "--".
    parse = parser.parse_args if "--" in words else parser.parse_intermixed_args
    status: int = module.run(parse(words[1:]))
    return status


def _choose(words: list[str]) -> NoReturn:
    """Answer --help or --version, or else say that a subcommand is needed."""
    from importlib.metadata import version

    parser = _Parser(prog=PROGRAM, description="Query, convert and check pages as HTML5.")
    parser.add_argument("-V", "--version", action="version", version=version("scrapy-htmlq"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in SUBCOMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(words)
    parser.error("a command is needed")


def _drop_unwritten_output() -> None:
    """Python flushes standard output again on exit, and would complain then."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
