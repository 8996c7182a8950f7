"""How much of a site a check has seen, so that a pass can be trusted."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from scrapy_htmlq.check.evidence import Doubt, Evidence, Skip, read_target
from scrapy_htmlq.check.folder.naming import as_shown
from scrapy_htmlq.web.urls import http_url, origin_of

_FEWEST_FOR_A_HINT = 2


@dataclass
class Coverage:
    """How many pages were read, and what was left out."""

    pages: int = 0
    skipped: Counter[Skip] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    _links: Counter[str] = field(default_factory=Counter)
    _prefixes: dict[str, str] = field(default_factory=dict)

    def warn(self, warning: str) -> None:
        self.warnings.append(as_shown(warning))

    def warn_of_empty_sitemap(self, url: str) -> None:
        self.warn(f"The sitemap {url} lists no page that is checked.")

    def links_to(self, url: str) -> int:
        """How many links lead to the site that a URL is on."""
        return self._links[origin_of(url)]

    def count_links(self, url: str, count: int = 1) -> None:
        """Take note of links from one page to another, for the hint at a base URL."""
        origin = origin_of(url)
        self._links[origin] += count
        if not url.startswith(prefix := self._prefixes.setdefault(origin, url)):
            self._prefixes[origin] = os.path.commonprefix([prefix, url])  # noqa: RUF071

    async def survey(
        self, evidence: Evidence, allow: Sequence[re.Pattern[str]], *, has_base_url: bool
    ) -> None:
        """Count the URLs that were skipped, and warn where that looks like a mistake."""
        unmatched = list(allow)
        async for target in evidence.targets():
            doubt, url = read_target(target)
            if doubt is Doubt.IGNORED:
                self.skipped[Skip.MARKED] += len(await evidence.links_to(target))
            elif not doubt and http_url(url):
                if reason := evidence.why_skipped(url):
                    self.skipped[reason] += 1
                if unmatched and evidence.is_local(url):
                    unmatched = [
                        pattern for pattern in unmatched if not pattern.search(as_shown(url))
                    ]
        self.warnings += (f"--allow {pattern.pattern} matched no link." for pattern in unmatched)
        for origin, count in () if has_base_url else self._links.most_common(1):
            is_most = count >= _FEWEST_FOR_A_HINT and count * 2 > self._links.total()
            if is_most and not evidence.is_local(f"{origin}/"):
                folder = self._prefixes[origin].partition("?")[0].rpartition("/")[0]
                self.warnings.append(
                    f"Most links lead to {origin}, which counts as another site."
                    f" If this site is published there, add --base-url {folder}/"
                )
