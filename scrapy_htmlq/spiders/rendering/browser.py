"""One Chromium for a crawl, replaced if it dies."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from playwright.async_api import Error, async_playwright

from scrapy_htmlq.plugin.playwright.chromium import BrowserError, completed

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Playwright

_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",  # IP literals too
    "--no-proxy-server",
    # WebRTC looks nothing up. Full Chromium and the headless shell each know one of these.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# The first works in the headless shell. Full Chromium has a blocker, which Playwright turns off.
_NO_POPUPS, _POPUPS = "--block-new-web-contents", "--disable-popup-blocking"
_CLOSING_SECONDS = 15


class SharedBrowser:
    """One Chromium for all of a crawl's pages, started again if it dies."""

    def __init__(self, options: dict[str, Any]) -> None:
        ignored = options.get("ignore_default_args") or ()
        self._options = options | {
            "args": [*options.get("args", ()), *_NO_NETWORK, _NO_POPUPS],
            "ignore_default_args": ignored is True or [*ignored, _POPUPS],
            "proxy": None,
            "handle_sigint": False,  # after Ctrl-C, the pages in flight are finished
            "handle_sigterm": False,
        }
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._lock = asyncio.Lock()

    async def running(self) -> Browser:
        """Raises BrowserError if it cannot be started."""
        async with self._lock:
            if self._browser is None or not self._browser.is_connected():
                await self.close()
                try:
                    self._browser = await self._launch()
                except BaseException:
                    await self.close()
                    raise
            return self._browser

    @asynccontextmanager
    async def context(self, browser: Browser, **options: Any) -> AsyncIterator[BrowserContext]:
        """A profile for one page. Whatever the page started ends with it."""
        context = await browser.new_context(
            accept_downloads=False, service_workers="block", **options
        )
        try:
            yield context
        finally:
            try:
                await asyncio.wait_for(context.close(), _CLOSING_SECONDS)
            except Exception:  # it hangs, or is gone; Playwright's driver dies with a bare one
                await self.discard(browser)

    def is_alive(self, browser: Browser) -> bool:
        return browser is self._browser and browser.is_connected()

    async def discard(self, browser: Browser) -> None:
        async with self._lock:
            if browser is self._browser:
                await self.close()

    async def close(self) -> None:
        """The driver ends its browser as it stops, by force if need be."""
        playwright, self._playwright, self._browser = self._playwright, None, None
        if playwright:
            with suppress(Exception):
                await playwright.stop()

    async def _launch(self) -> Browser:
        self._playwright = await async_playwright().start()
        chromium = self._playwright.chromium
        try:
            return await chromium.launch(**completed(self._options, chromium))
        except (Error, TypeError) as error:
            lines = str(error).partition("Call log:")[0].splitlines()
            reason = " ".join(line for line in lines if not line.startswith("<launch"))[:800]
            raise BrowserError(f"Chromium did not start: {reason}") from None
