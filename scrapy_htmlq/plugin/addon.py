"""The one line of settings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy.utils.python import global_object_name

from scrapy_htmlq.plugin.middleware import Html5Middleware
from scrapy_htmlq.plugin.options import Options

if TYPE_CHECKING:
    from scrapy.settings import Settings

# Responses come here after the cache, redirects, decompression and retries,
# and before a project's own middlewares, which Scrapy's template puts at 543.
MIDDLEWARE_PRIORITY = 545


class Addon:
    """Gives every HTML response the browser's tree: `ADDONS = {"scrapy_htmlq.Addon": 500}`."""

    def update_settings(self, settings: Settings) -> None:
        Options.from_settings(settings)  # a wrong value stops the start
        # Scrapy's setdefault_in_component_priority_dict() would import the project's middlewares
        # now, before the reactor that they may import has been chosen.
        middlewares = settings["DOWNLOADER_MIDDLEWARES"]
        spellings = Html5Middleware, "scrapy_htmlq.Html5Middleware"
        if {*spellings, global_object_name(Html5Middleware)}.isdisjoint(middlewares):
            middlewares[Html5Middleware] = MIDDLEWARE_PRIORITY
