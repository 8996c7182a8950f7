"""The limits that a job alone is held against."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scrapy_htmlq.spiders.queue.store import Job
    from scrapy_htmlq.spiders.settings import Limits

_WORD = re.compile(r"[A-Za-z0-9]+")
_SUSPECTS = {
    "paths": "links led ever deeper from pages that say nothing new",
    "dates": "links led to other dates from pages that hold nothing but dates",
    "filters": "links combined several filters",
}


def family_of(url: str) -> str:
    """What URLs share that differ only in their query and in words with digits; "" for neither."""
    path_start = url.index("/", 8)
    path, mark, _ = url[path_start:].partition("?")
    masked = _WORD.sub(lambda word: word[0] if word[0].isalpha() else "*", path)
    return url[:path_start] + masked + mark if mark or masked != path else ""


def path_depth(url: str) -> int:
    return url.partition("?")[0].count("/") - 2


def budget_spent(group: str, limits: Limits) -> str:
    what = _SUSPECTS[group.partition(" ")[0]]
    return f"more than {limits.suspects:,.0f} {what} (HTMLQ_MAX_SUSPECTS)"


def too_long(url: str, max_length: int) -> str | None:
    if 0 < max_length < len(url):
        return f"the URL is longer than {max_length:,} characters (URLLENGTH_LIMIT)"
    return None


def limit_passed(job: Job, limits: Limits, max_length: int) -> str | None:
    """Why a job is past a limit; None if it is not."""
    url = job.url
    if why := too_long(url, max_length):
        return why
    if "trap" in job.data and job.rank > limits.suspects:
        return budget_spent(job.data["trap"], limits)
    if job.data.get("depth", 0) > limits.depth:
        return f"it is more than {limits.depth:,.0f} links from the start (HTMLQ_MAX_DEPTH)"
    if job.rank > limits.variants:
        return (
            f"more than {limits.variants:,.0f} URLs differ from it only in numbers and query"
            " (HTMLQ_MAX_VARIANTS)"
        )
    if job.data.get("echoes", 0) >= limits.echoes:
        return "the same page keeps coming back under ever longer paths (HTMLQ_MAX_ECHOES)"
    if path_depth(url) > limits.path_depth:
        return f"its path has more than {limits.path_depth:,.0f} segments (HTMLQ_MAX_PATH_DEPTH)"
    path, _, query = url.partition("?")
    for parts in (path.split("/")[3:], query.split("&")):
        if len(parts) > limits.repeats:
            part, count = Counter(parts).most_common(1)[0]
            if count > limits.repeats:
                return f"it repeats {part!r} {count} times (HTMLQ_MAX_REPEATS)"
    return None
