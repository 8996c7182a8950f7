"""Validation by the user's own Nu Html Checker."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http.request import NO_CALLBACK
from w3lib.http import basic_auth_header
from w3lib.url import add_or_replace_parameters

from scrapy_htmlq.dom import HtmlqError, resolve
from scrapy_htmlq.download.failures import describe, status_finding
from scrapy_htmlq.ledger.findings import ERROR, LIMIT, MARKUP, Finding
from scrapy_htmlq.ledger.job import ROLE, Role
from scrapy_htmlq.web.urls import HTTP, credentials_of, requestable, without_password

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

_QUOTED = re.compile("“[^”]*”")
_CODE_WORDS = 8
_MOST_ERRORS = 100
# Nu stops with this after 1,000 messages, hints included. It does not count those that it is told
# to filter, so the page is sent again.
_CUT = "Too many messages."
_MOST_TRIES = 3
_HINTS_PER_TRY = 4
# What a working server answers for a page that is too much for it.
_PAGE_REFUSED = (413, 500)


class NuError(HtmlqError):
    """The Nu server cannot be used."""


class NuClient:
    """Posts pages to a Nu server, and makes findings of its errors."""

    def __init__(self, crawler: Crawler, address: str) -> None:
        url = resolve(address, None)
        if url is None or not url.startswith(HTTP):
            raise NuError(f"The Nu server needs an http or https URL: {without_password(address)}")
        self._crawler = crawler
        self._url = requestable(url)
        login = credentials_of(url)
        self._login = {"Authorization": basic_auth_header(*login, "utf-8")} if login else {}

    async def findings(
        self, url: str, status: int, body: bytes, content_type: bytes
    ) -> list[Finding]:
        """A page's errors. Raises NuError if the server is down, or is no Nu server."""
        hints: list[str] = []
        for _ in range(_MOST_TRIES):
            response = await self._post(body, content_type, hints)
            answer = status_finding(self._url, response.status).message
            if response.status in _PAGE_REFUSED:
                message = f"Not validated: the Nu server answered {answer}"
                return [Finding(ERROR, url, status, message)]
            try:
                messages = json.loads(response.body)["messages"]
                is_cut = any(message.get("message") == _CUT for message in messages)
                findings = [
                    _finding(url, status, message)
                    for message in messages
                    if message["type"] != "info" and message.get("message") != _CUT
                ]
                hints += _commonest_hints(messages) if is_cut else []
            except (ValueError, LookupError, TypeError, AttributeError):
                raise NuError(f"{self._url} gave no answer of a Nu server ({answer})") from None
            if len(findings) > _MOST_ERRORS:
                count = f"{'At least ' * is_cut}{len(findings) - _MOST_ERRORS:,}"
                rest = f"{count} more errors are not listed", (), "too-many-errors"
                line = findings[_MOST_ERRORS].line
                return [*findings[:_MOST_ERRORS], Finding(MARKUP, url, status, *rest, line, 1)]
            if not is_cut:
                return findings
        message = "Validated only in part: the Nu server stopped at its limit of messages"
        return [*findings, Finding(LIMIT, url, status, message)]

    async def _post(self, body: bytes, content_type: bytes, hints: list[str]) -> Response:
        unwanted = {"filterpattern": "|".join(hints)} if hints else {}
        request = Request(
            add_or_replace_parameters(self._url, {"out": "json", **unwanted}),
            method="POST",
            body=body,
            callback=NO_CALLBACK,
            meta={
                ROLE: Role.VALIDATION,
                "htmlq_headers": {"Content-Type": content_type, **self._login},  # and no others
                "download_slot": "htmlq-nu",
                "allow_offsite": True,
                "dont_cache": True,
                "dont_redirect": True,
                "dont_merge_cookies": True,
                "dont_obey_robotstxt": True,
            },
        )
        try:
            return await self._crawler.engine.download_async(request)
        except Exception as error:
            raise NuError(f"The Nu server at {self._url} is down: {describe(error)}") from None


def _commonest_hints(messages: list[dict[str, Any]]) -> list[str]:
    """As patterns, in which the page's own words may be any."""
    hints = (str(message.get("message")) for message in messages if message["type"] == "info")
    patterns = Counter(_QUOTED.pattern.join(map(re.escape, _QUOTED.split(hint))) for hint in hints)
    return [pattern for pattern, _ in patterns.most_common(_HINTS_PER_TRY)]


def _finding(url: str, status: int, message: dict[str, Any]) -> Finding:
    text = str(message.get("message", ""))
    if message["type"] != "error":
        return Finding(ERROR, url, status, f"Not validated: {text}")
    # Nu has no codes. Its first sentence without the page's own words groups like errors.
    words = re.findall("[a-z]+", _QUOTED.sub("", text).partition(". ")[0].lower())
    line = message.get("firstLine") or message.get("lastLine") or 1
    column = message.get("firstColumn") or message.get("lastColumn") or 1
    return Finding(
        MARKUP, url, status, text, (), "-".join(words[:_CODE_WORDS]) or "nu", line, column
    )
