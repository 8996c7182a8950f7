"""The spiders of the command."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from scrapy_htmlq.check.folder.middleware import FolderMiddleware
from scrapy_htmlq.check.folder.naming import as_shown
from scrapy_htmlq.check.folder.sitemap import own_sitemap, publication_in
from scrapy_htmlq.check.publication import Publication
from scrapy_htmlq.check.spider import CheckSpider
from scrapy_htmlq.spiders.settings import GUARD_PRIORITY, add_downloader_middleware
from scrapy_htmlq.web.urls import key_of

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

    from scrapy_htmlq.check.folder.host import StaticHost
    from scrapy_htmlq.check.plan import Plan
    from scrapy_htmlq.spiders.links.scope import Scope


class CommandSpider(CheckSpider):
    """Leaves its findings to the command, which reads them after an interruption too."""

    ignore: Sequence[re.Pattern[str]] = ()

    def _htmlq_scope(self) -> Scope:
        scope = super()._htmlq_scope()
        scope.deny_remote = self.ignore
        return scope

    def _htmlq_plan(self) -> Plan:
        plan = super()._htmlq_plan()
        if plan.remote:
            plan.options["ignore"] = sorted(pattern.pattern for pattern in self.ignore)
        return replace(plan, concludes=False)


class FolderSpider(CommandSpider):
    """Its start URLs are the pages of a folder."""

    folder: StaticHost

    def _htmlq_guard(self, settings: BaseSettings) -> None:
        """Like a server on loopback, a folder may link to private addresses."""
        add_downloader_middleware(settings, FolderMiddleware, GUARD_PRIORITY)

    def _htmlq_publication(self) -> Publication:
        return Publication(self.folder.base_url, self.folder.base_url)

    def _htmlq_scope(self) -> Scope:
        scope = super()._htmlq_scope()
        scope.as_shown = as_shown
        if sitemap := own_sitemap(self.folder):
            scope.relocate = publication_in(sitemap, self.folder).local
        return scope

    def _htmlq_plan(self) -> Plan:
        plan, pages = super()._htmlq_plan(), set(map(key_of, self.start_urls))
        plan.options["start"] = self.folder.folder.as_posix()
        return replace(plan, reads=lambda job: job.key in pages, finds_soft_404s=False)
