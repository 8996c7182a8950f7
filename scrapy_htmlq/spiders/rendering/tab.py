"""One page in the browser, from its served source to its DOM."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Any

from playwright.async_api import Error

from scrapy_htmlq.dom.parsing.snapshot import snapshot_script
from scrapy_htmlq.plugin.playwright.chromium import WORLD, evaluate_apart
from scrapy_htmlq.spiders.rendering.result import MOST_DESTINATIONS, Rendering
from scrapy_htmlq.spiders.rendering.traffic import Traffic

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page
    from scrapy import Request

    from scrapy_htmlq.spiders.rendering.resources import Resources

# Once a navigation has begun, the parser does not finish the page, even if it comes to nothing.
_STAY = f"""
const destinations = new Set();
navigation.addEventListener("navigate", (event) => {{
  if (event.destination.sameDocument) return;
  event.preventDefault();
  if (!event.formData && destinations.size < {MOST_DESTINATIONS}) {{
    destinations.add(event.destination.url);
  }}
}});
"""
_GLANCE = 0.05
# PolicyParts of the time limit: a download that drags on must not cost the whole page.
_DOWNLOADING, _SETTLING = 0.5, 0.6


class Tab:
    """Loads one page, waits until it is quiet, and reads its DOM."""

    def __init__(
        self,
        resources: Resources,
        request: Request,
        rendering: Rendering,
        seconds: float,
        quiet: float,
    ) -> None:
        self._resources = resources
        self._request = request
        self._rendering = rendering
        self._seconds = seconds
        self._quiet = quiet

    async def render(self, context: BrowserContext) -> None:
        """Fill in the rendering. Raises TimeoutError, or Playwright's errors."""
        await _add_cookies(context, self._resources.cookies_for(self._request))
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        start = monotonic()
        deadline = start + self._seconds * _DOWNLOADING
        traffic = Traffic(self._resources, self._request, self._rendering, deadline)
        reading = asyncio.create_task(
            self._read(page, session, traffic, start + self._seconds * _SETTLING)
        )
        # A session of our own never answers once its tab is dead.
        is_dead = asyncio.Event()
        page.on("crash", lambda _: is_dead.set())
        page.on("close", lambda _: is_dead.set())
        dying = asyncio.create_task(is_dead.wait())
        try:
            done, _ = await asyncio.wait(
                [reading, dying], timeout=self._seconds, return_when=asyncio.FIRST_COMPLETED
            )
            if reading not in done:
                raise Error("the tab crashed") if done else TimeoutError
            reading.result()
        finally:
            reading.cancel()
            dying.cancel()
            traffic.close()

    async def _read(self, page: Page, session: CDPSession, traffic: Traffic, until: float) -> None:
        rendering = self._rendering
        session.on("Page.windowOpen", lambda event: rendering.add_destination(event["url"]))
        await session.send("Page.enable")
        await session.send(
            "Page.addScriptToEvaluateOnNewDocument", {"source": _STAY, "worldName": WORLD}
        )
        await traffic.intercept(session)
        await page.goto(rendering.served.url, wait_until="commit", timeout=0)
        if not await _settles(session, traffic, self._quiet, until):
            seconds = self._seconds * _SETTLING
            rendering.note_cut(
                f"Read while it was still loading, after {seconds:g} s (DOWNLOAD_TIMEOUT)"
            )
        snapshot = await evaluate_apart(session, snapshot_script())
        if not isinstance(snapshot, str) or not page.url.startswith("http"):
            raise Error("the page replaced itself")
        rendering.snapshot = snapshot
        rendering.markup = await page.content() if snapshot else ""
        rendering.destinations += await evaluate_apart(session, "[...destinations]") or []


async def _settles(session: CDPSession, traffic: Traffic, quiet: float, until: float) -> bool:
    """Wait until the page has loaded, and has then asked for nothing for `quiet` seconds."""
    loaded = None
    while (now := monotonic()) < until:
        if not traffic.awaited:
            # The answer also shows that the page has had its turn on a busy machine.
            is_complete = await evaluate_apart(session, "document.readyState") == "complete"
            loaded = loaded or (monotonic() if is_complete else None)
            if loaded and not traffic.awaited:
                rest = max(loaded, traffic.last_active) + quiet - now
                if rest <= 0:
                    return True
                await asyncio.sleep(min(rest, until - now))
                continue
        await asyncio.sleep(_GLANCE)
    return False


async def _add_cookies(context: BrowserContext, cookies: list[Any]) -> None:
    try:
        await context.add_cookies(cookies)
    except Error:  # Chromium is stricter than Python's jar, and refuses all for one
        for cookie in cookies:
            with suppress(Error):
                await context.add_cookies([cookie])
