"""scrapy-playwright's way to a browser, with Chromium looked for on PATH too."""

from __future__ import annotations

from typing import Any

from scrapy_playwright.provider import PlaywrightBrowserProvider  # type: ignore[import-untyped]

from scrapy_htmlq.plugin.playwright.chromium import completed


class BrowserProvider(PlaywrightBrowserProvider):  # type: ignore[misc]
    """Launches the Chromium that `chromium.py` finds, unless the project names a browser."""

    async def launch_browser(self) -> Any:
        config = self.config
        if not (config.cdp_url or config.connect_url):
            config.launch_options = self._completed(config.launch_options)
        return await super().launch_browser()

    async def launch_persistent_context(self, context_kwargs: dict[str, Any]) -> Any:
        return await super().launch_persistent_context(self._completed(context_kwargs))

    def _completed(self, options: dict[str, Any]) -> dict[str, Any]:
        if self.browser_type is None or self.browser_type.name != "chromium":
            return options
        return completed(options, self.browser_type)
