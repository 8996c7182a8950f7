"""The options of the commands that crawl. This imports no Scrapy, so --help is quick."""

from __future__ import annotations

import argparse
import re
from typing import Any

from scrapy_htmlq.cli.argument_types import regular_expression
from scrapy_htmlq.dom import resolve
from scrapy_htmlq.web.urls import HTTP, hides_password

REPEATABLE: dict[str, Any] = {"action": "append", "default": []}
# None unless given, so that a file of options can be told from the command line.
SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}

_BARE_HOST = re.compile(r"([\w-]+(\.[\w-]+)+\.?|localhost|[\w-]+(?=:))(:\d+)?(/.*)?")
_LOCAL_HOST = re.compile(r"(localhost|[\d.]+)(:\d+)?(/.*)?")


def add_crawl_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `crawl_runner.run_crawl` reads."""
    add = parser.add_argument_group("crawling").add_argument
    patterns = {"type": regular_expression, "metavar": "REGEX", **REPEATABLE}
    add("--within", type=_path, metavar="PATH", help="crawl only under this path", **REPEATABLE)
    add("--allow", help="request only matching URLs", **patterns)
    add("--deny", help="do not request matching URLs", **patterns)
    add("--sitemap", metavar="URL", help="take this sitemap's pages too", **REPEATABLE)
    add("--render", help="run each page's scripts in Chromium first", **SWITCH)
    add("--state", metavar="DIR", help="keep the crawl here, and resume it if it is there")
    add("-s", "--set", type=_setting, metavar="NAME=VALUE", help="a Scrapy setting", **REPEATABLE)


def web_address(text: str) -> str:
    """An http or https URL. As in a browser's address bar, a host name is enough."""
    if _BARE_HOST.fullmatch(text):
        text = f"{'http' if _LOCAL_HOST.fullmatch(text) else 'https'}://{text}"
    url = resolve(text, None)
    if url is None or not url.startswith(HTTP) or hides_password(text):
        raise argparse.ArgumentTypeError("not a valid http or https URL")
    return url


def _path(text: str) -> str:
    url = resolve(text, "http://site/")
    if url is None or not url.startswith(HTTP):
        raise argparse.ArgumentTypeError(f"{text!r} is not a path such as /docs/")
    return text


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
