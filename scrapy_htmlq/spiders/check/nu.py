"""Validation by the user's own Nu Html Checker."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http.request import NO_CALLBACK
from w3lib.http import basic_auth_header
from w3lib.url import add_or_replace_parameter

from scrapy_htmlq.dom import HtmlqError, resolve
from scrapy_htmlq.spiders.download.failures import describe, status_finding
from scrapy_htmlq.spiders.findings import ERROR, MARKUP, Finding
from scrapy_htmlq.spiders.links.urls import HTTP, credentials_of, requestable, without_password
from scrapy_htmlq.spiders.queue.job import ROLE, Role

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response

_QUOTED = re.compile("“[^”]*”")
_CODE_WORDS = 8
_MOST_ERRORS = 100
# What a working server answers for a page that is too much for it.
_PAGE_REFUSED = (413, 500)


class NuError(HtmlqError):
    """The Nu server cannot be used."""


class NuClient:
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
        response = await self._post(body, content_type)
        answer = status_finding(self._url, response.status).message
        if response.status in _PAGE_REFUSED:
            return [Finding(ERROR, url, status, f"Not validated: the Nu server answered {answer}")]
        try:
            messages = json.loads(response.body)["messages"]
            findings = [
                _finding(url, status, message) for message in messages if message["type"] != "info"
            ]
        except (ValueError, LookupError, TypeError):
            raise NuError(f"{self._url} gave no answer of a Nu server ({answer})") from None
        if len(findings) > _MOST_ERRORS:
            message = f"{len(findings) - _MOST_ERRORS:,} more errors are not listed"
            rest = Finding(
                MARKUP, url, status, message, (), "too-many-errors", findings[_MOST_ERRORS].line, 1
            )
            findings[_MOST_ERRORS:] = [rest]
        return findings

    async def _post(self, body: bytes, content_type: bytes) -> Response:
        request = Request(
            add_or_replace_parameter(self._url, "out", "json"),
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
