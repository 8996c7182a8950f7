"""The HTMLQ_MAX_* settings, and the limits that a job alone is held against."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

    from scrapy_htmlq.ledger.job import Job

_WORD = re.compile(r"[A-Za-z0-9]+")


class Cut(NamedTuple):
    """Why a URL is past a limit."""

    setting: str
    why: str

    def __str__(self) -> str:
        return f"{self.why} ({self.setting})"


@dataclass(frozen=True, slots=True)
class Limits:
    """The settings' values. Zero turns one off, and is infinity here."""

    barren: float = 2000
    depth: float = 100_000
    path_depth: float = 50
    variants: float = 1_000_000
    links: float = 100_000
    retry_after: float = 60
    outage: float = 60
    pages: float = 0
    host_pages: float = 0
    url_length: float = math.inf
    """Scrapy's URLLENGTH_LIMIT."""

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        values = {}
        for field in fields(cls):
            is_scrapys = field.name == "url_length"
            name = "URLLENGTH_LIMIT" if is_scrapys else f"HTMLQ_MAX_{field.name.upper()}"
            default = 0 if is_scrapys else field.default
            values[field.name] = number_setting(settings, name, default) or math.inf
        return cls(**values)

    def cut_of_url(self, url: str) -> Cut | None:
        if len(url) > self.url_length:
            why = f"the URL is longer than {self.url_length:,.0f} characters"
            return Cut("URLLENGTH_LIMIT", why)
        return None

    def cut_of_link(self, job: Job) -> Cut | None:
        if job.depth > self.depth:
            return Cut("HTMLQ_MAX_DEPTH", f"it is more than {self.depth:,.0f} links from the start")
        if job.rank > self.variants:
            why = f"more than {self.variants:,.0f} URLs differ from it only in numbers and query"
            return Cut("HTMLQ_MAX_VARIANTS", why)
        if job.url.partition("?")[0].count("/") - 2 > self.path_depth:
            why = f"its path has more than {self.path_depth:,.0f} segments"
            return Cut("HTMLQ_MAX_PATH_DEPTH", why)
        if job.barren_run >= self.barren:
            why = f"{self.barren:,.0f} pages in a row like its referrer brought nothing new"
            return Cut("HTMLQ_MAX_BARREN", why)
        return self.cut_of_url(job.url)


def number_setting(settings: BaseSettings, name: str, default: object, least: float = 0) -> float:
    given = settings.get(name, default)
    try:
        value = float(given)
    except (TypeError, ValueError):
        value = math.nan
    if not least <= value < math.inf:
        raise ValueError(f"The {name} setting must be a number from {least} up, not {given!r}")
    return value


def may_retry(settings: BaseSettings) -> bool:
    return settings.getbool("RETRY_ENABLED") and settings.getint("RETRY_TIMES") > 0


def variants_of(url: str) -> str:
    """What URLs share that differ only in their query and in words with digits; "" for neither."""
    path_start = url.index("/", 8)
    path, mark, _ = url[path_start:].partition("?")
    masked = _WORD.sub(lambda word: word[0] if word[0].isalpha() else "*", path)
    return url[:path_start] + masked + mark if mark or masked != path else ""
