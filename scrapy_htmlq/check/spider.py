"""CheckSpider."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection
from typing import TYPE_CHECKING, Any

from scrapy.utils.misc import arg_to_iter

from scrapy_htmlq.check.nu import NuClient
from scrapy_htmlq.check.plan import Plan
from scrapy_htmlq.check.policy import CheckPolicy
from scrapy_htmlq.check.publication import Publication, as_folder, is_path
from scrapy_htmlq.check.remote_links import RemoteLinks
from scrapy_htmlq.ledger.limits import Limits, number_setting
from scrapy_htmlq.spiders.client import site_of
from scrapy_htmlq.spiders.download.address_guard import AddressGuard
from scrapy_htmlq.spiders.links.within import Within
from scrapy_htmlq.spiders.settings import GUARD_PRIORITY, add_downloader_middleware, prefer
from scrapy_htmlq.spiders.site import SiteSpider
from scrapy_htmlq.web.urls import http_url, without_password

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

    from scrapy_htmlq.ledger.findings import Finding
    from scrapy_htmlq.spiders.links.scope import Scope
    from scrapy_htmlq.spiders.policy import PolicyParts

_EXTERNAL_DELAY = 0.25


class CheckSpider(SiteSpider):
    """Checks a site's links, assets, fragments and markup, and yields its findings at the end."""

    name = "check"
    base_url: str | None = None
    """Where the site will be published. Links to there are looked for at the start URLs."""
    markup: bool | str = True
    nu: str | None = None
    """The URL of a Nu Html Checker, to validate pages in place of the built-in checks."""
    external: bool | str = False
    """Whether links to other sites are requested too."""
    external_fragments: bool | str = False
    """Whether their fragments are checked then."""
    accept: Collection[int] | str = ()
    """The statuses of other sites that count as working."""

    def on_finding(self, finding: Finding) -> Any:
        """Make an item of a finding. This is called once the whole site is known."""
        return [finding.to_dict()]

    def findings(self) -> AsyncIterator[Finding]:
        """The findings so far, of every run of this crawl."""
        return site_of(self.crawler).policy.conclusion()

    def _htmlq_configure(self, settings: BaseSettings, *, is_guarded: bool = True) -> None:
        prefer(settings, {"DOWNLOAD_VERIFY_CERTIFICATES": True})
        self._htmlq_guard(settings)
        self._htmlq_remote_links(settings, 0)  # a wrong value is to fail before anything is opened
        super()._htmlq_configure(settings, is_guarded=is_guarded)

    def _htmlq_guard(self, settings: BaseSettings) -> None:
        add_downloader_middleware(settings, AddressGuard, GUARD_PRIORITY)

    def _htmlq_scope(self) -> Scope:
        scope = super()._htmlq_scope()
        scope.within = Within(())  # what lies outside is still requested
        if publication := self._htmlq_publication():
            scope.relocate = publication.local
        return scope

    def _htmlq_policy(self, parts: PolicyParts) -> CheckPolicy:
        return CheckPolicy(parts, self._htmlq_plan())

    def _htmlq_plan(self) -> Plan:
        markup, within = _is_on(self.markup), Within(self.within)
        remote = self._htmlq_remote_links(
            self.settings, Limits.from_settings(self.settings).retry_after
        )
        options: dict[str, Any] = {
            "start": " ".join(sorted(http_url(url) or "" for url in self._htmlq_start_urls())),
            "external": bool(remote),
            "external-fragments": bool(remote and remote.reads_fragments),
            "no-markup": not markup,
            "nu": bool(self.nu),
            "render": bool(self._htmlq_rendering),
        }
        given = {"allow": self.allow, "deny": self.deny, "sitemap": self.sitemap_urls}
        given |= {"within": self.within, "base-url": self.base_url or ()}
        for name, values in given.items():
            texts = {str(getattr(value, "pattern", value)) for value in arg_to_iter(values)}
            options[name] = sorted(map(without_password, texts))
        options["accept"] = sorted(remote.accepted) if remote else []
        return Plan(
            options,
            lambda job: job.is_start or within.holds(job.url),
            self._htmlq_publication(),
            remote,
            markup,
            NuClient(self.crawler, self.nu) if self.nu and markup else None,
            self.settings.getint("REDIRECT_MAX_TIMES"),
        )

    def _htmlq_publication(self) -> Publication | None:
        if not self.base_url:
            return None
        starts = list(filter(None, map(http_url, self._htmlq_start_urls())))
        site = starts[0] if starts and is_path(self.base_url) else None
        if (base_url := http_url(self.base_url, site)) is None:
            raise ValueError(f"base_url is no http or https URL: {without_password(self.base_url)}")
        return Publication.of_server(as_folder(base_url), starts) if starts else None

    def _htmlq_remote_links(
        self, settings: BaseSettings, longest_wait: float
    ) -> RemoteLinks | None:
        if not _is_on(self.external):
            return None
        accept = self.accept.split(",") if isinstance(self.accept, str) else self.accept
        return RemoteLinks(
            _is_on(self.external_fragments),
            frozenset(map(int, accept)),
            number_setting(settings, "HTMLQ_EXTERNAL_DELAY", _EXTERNAL_DELAY),
            settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0,
            longest_wait,
        )


def _is_on(value: bool | str) -> bool:
    return str(value).lower() in ("true", "1", "yes")  # `-a external=false` gives a string
