"""A catch-all page, whose relative links make its path ever longer."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.spiders.links.traps.wording import Wording, shown_text

if TYPE_CHECKING:
    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.spiders.queue.store import Job

_NAME = re.compile(r"[^\d]{3,}")
# How many pages in a row must repeat a segment. Real trees number their levels alike.
_ROW_OF_NAMES, _ROW_OF_NUMBERS = 2, 5


class Growth:
    def __init__(self) -> None:
        self._wording = Wording()

    def marks(self, job: Job, root: Node, urls: list[str]) -> dict[str, dict[str, Any]]:
        """For the links that lead deeper, if one of them repeats a segment of the page's path."""
        path = job.url.partition("?")[0]
        level = path.count("/")
        if level <= 3 and path.endswith("/"):
            return {}
        own, top = path.split("/")[3:], "/".join(path.split("/", 4)[:3]) + "/"
        deeper, repeated = [], set()
        for url in [url for url in urls if url.count("/") > level and url.startswith(top)]:
            segments = url.partition("?")[0].split("/")[3:]
            if len(segments) > len(own):
                deeper.append(url)
                if segments[0] == own[0]:
                    repeated |= {s for s in own if s and segments.count(s) > own.count(s)}
        if not repeated:
            return {}
        row = job.data.get("regrown", 0) + 1
        mark: dict[str, Any] = {"regrown": row}
        needed = _ROW_OF_NAMES if any(map(_NAME.fullmatch, repeated)) else _ROW_OF_NUMBERS
        if row >= needed - 1:
            is_stale = self._wording.is_stale(shown_text(root), job.url)
            if is_stale and row >= needed:
                mark["trap"] = f"paths {job.host}"
        return {url: mark.copy() for url in deeper}
