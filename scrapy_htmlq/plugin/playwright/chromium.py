"""Finding Chromium, starting it, and reading a page where its scripts cannot interfere."""

from __future__ import annotations

import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.dom import HtmlqError

if TYPE_CHECKING:
    from playwright.async_api import BrowserType, CDPSession
    from playwright.sync_api import BrowserType as SyncBrowserType
    from scrapy.settings import BaseSettings

INSTALL_EXTRA = 'pip install "scrapy-htmlq[playwright]"'
WORLD = "htmlq"
"""The isolated world: it shares a page's DOM, but none of its JavaScript objects."""

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_NO_BACKGROUND_NETWORKING = ("--disable-background-networking", "--disable-component-update")


class BrowserError(HtmlqError):
    """There is no browser to render pages with."""


def launch_options(settings: BaseSettings) -> dict[str, Any]:
    """PLAYWRIGHT_LAUNCH_OPTIONS, with the program that HTMLQ_CHROMIUM names if they name none."""
    options = settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
    if (name := settings.get("HTMLQ_CHROMIUM")) and not _names_a_program(options):
        path = shutil.which(Path(name).expanduser())
        if path is None:
            raise BrowserError(f"The HTMLQ_CHROMIUM setting names no program: {name}")
        options["executable_path"] = path
    return options


def completed(options: dict[str, Any], chromium: BrowserType | SyncBrowserType) -> dict[str, Any]:
    """Launch options that lead to a browser: Playwright's own, or else the one on PATH."""
    options = options | {"args": [*_NO_BACKGROUND_NETWORKING, *options.get("args", ())]}
    if _names_a_program(options) or _has_its_own(Path(chromium.executable_path)):
        return options
    if path := _on_path():
        return options | {"executable_path": path}
    raise BrowserError(
        "Rendering needs Chromium, and none is on PATH. Install it (`apt install chromium` or"
        " `playwright install chromium`), or set HTMLQ_CHROMIUM to its path."
    )


def require_browser(options: dict[str, Any]) -> None:
    """Raise BrowserError now, before a crawl has begun, if Playwright or Chromium is missing."""
    if find_spec("playwright") is None:
        raise BrowserError(f"Rendering needs Playwright. Run: {INSTALL_EXTRA}")
    if _names_a_program(options) or _on_path():
        return
    from playwright.sync_api import sync_playwright

    def ask_playwright() -> None:
        with sync_playwright() as playwright:
            completed(options, playwright.chromium)

    with ThreadPoolExecutor(1) as thread:  # its sync API refuses to run in an event loop
        thread.submit(ask_playwright).result()


async def evaluate_apart(session: CDPSession, expression: str) -> Any:
    """The value of JavaScript in the main frame's isolated world; None if it throws."""
    frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
    world = await session.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": WORLD})
    answer = await session.send(
        "Runtime.evaluate",
        {"expression": expression, "contextId": world["executionContextId"], "returnByValue": True},
    )
    return None if "exceptionDetails" in answer else answer["result"].get("value")


def _on_path() -> str | None:
    return next(filter(None, map(shutil.which, _PROGRAMS)), None)


def _names_a_program(options: dict[str, Any]) -> bool:
    return bool(options.get("executable_path") or options.get("channel"))


def _has_its_own(path: Path) -> bool:
    """`playwright install --only-shell` puts a folder beside the one that the path is in."""
    return path.exists() or any(
        folder.with_name(folder.name.replace("chromium-", "chromium_headless_shell-")).exists()
        for folder in path.parents
        if folder.name.startswith("chromium-")
    )
