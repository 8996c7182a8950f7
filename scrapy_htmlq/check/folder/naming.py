"""The findings of a folder, in terms of its files."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from scrapy_htmlq.check.folder.host import StaticHost
from scrapy_htmlq.ledger.findings import BROKEN_LINK

NO_ADDRESS = "http://folder.invalid/"
"""The base URL of a folder that was given none. No finding shows it."""


def as_shown(text: str) -> str:
    return text.replace(NO_ADDRESS, "/")


class FileNames:
    """Adds to a finding's record the files that its URLs stand for."""

    def __init__(self, host: StaticHost) -> None:
        self._host = host
        self._file_at = lru_cache(maxsize=4096)(self._look_up)

    def __call__(self, record: dict[str, Any]) -> dict[str, Any]:
        url = record["url"]
        if (record["kind"], record["status"]) == (BROKEN_LINK, 404) and self._host.holds(url):
            record["message"] = self._host.answer(url).message
        for part in (record, *record["referrers"]):
            if file := self._file_at(part["url"].partition("#")[0]):
                part["file"] = file
            part["url"] = as_shown(part["url"])
        record["message"] = as_shown(record["message"])
        return record

    def _look_up(self, url: str) -> str | None:
        file = self._host.answer(url).file if self._host.holds(url) else None
        return file and (self._host.folder / file).as_posix()
