"""CheckSpider."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from scrapy.utils.misc import arg_to_iter

from scrapy_htmlq.spiders.check.nu import NuClient
from scrapy_htmlq.spiders.check.policy import CheckPolicy
from scrapy_htmlq.spiders.download.address_guard import AddressGuard
from scrapy_htmlq.spiders.links.urls import http_url, without_password
from scrapy_htmlq.spiders.settings import GUARD_PRIORITY, add_downloader_middleware, prefer
from scrapy_htmlq.spiders.site import SiteSpider

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

    from scrapy_htmlq.spiders.crawl import Setup
    from scrapy_htmlq.spiders.findings import Finding
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.queue.frontier import Frontier


class CheckSpider(SiteSpider):
    """Checks a site's links, assets, fragments and markup, and yields its findings at the end."""

    name = "check"
    external: bool | str = False
    """Whether links to other sites are requested too."""
    nu: str | None = None
    """The URL of a Nu Html Checker, to validate pages in place of the built-in checks."""

    def on_finding(self, finding: Finding) -> Any:
        """Make an item of a finding. This is called once the whole site is known."""
        return [finding.to_dict()]

    def findings(self) -> AsyncIterator[Finding]:
        """The findings so far, of every run of this crawl."""
        return self._htmlq_crawl.policy.conclusion()

    def _htmlq_configure(self, settings: BaseSettings, *, is_guarded: bool = True) -> Setup:
        prefer(settings, {"DOWNLOAD_VERIFY_CERTIFICATES": True})
        add_downloader_middleware(settings, AddressGuard, GUARD_PRIORITY)
        return super()._htmlq_configure(settings, is_guarded=is_guarded)

    def _htmlq_policy(self, frontier: Frontier, graph: LinkGraph) -> CheckPolicy:
        # `-a external=false` gives a string.
        external = str(self.external).lower() in ("true", "1", "yes")
        options: dict[str, Any] = {
            "start": " ".join(sorted(http_url(url) or "" for url in self._htmlq_start_urls())),
            "external": external,
            "nu": bool(self.nu),
            "render": bool(self._htmlq_setup.rendering),
        }
        given = {"allow": self.allow, "deny": self.deny, "sitemap": self.sitemap_urls}
        for name, values in given.items():
            texts = {str(getattr(value, "pattern", value)) for value in arg_to_iter(values)}
            options[name] = sorted(map(without_password, texts))
        return CheckPolicy(
            frontier,
            graph,
            options,
            NuClient(self.crawler, self.nu) if self.nu else None,
            external=external,
            max_redirects=self.settings.getint("REDIRECT_MAX_TIMES"),
        )
