"""Which pages are rendered, and the settings for it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.plugin.playwright.chromium import launch_options, require_browser
from scrapy_htmlq.spiders.links.scope import _patterns

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

RENDER_SLOT = "htmlq-render"

_MIDDLEWARES = {
    # After decompression (590) and retries (550), and before the tree is attached (545).
    "scrapy_htmlq.spiders.rendering.middleware.RenderMiddleware": 547,
}
_GUARD = {"scrapy_htmlq.spiders.download.address_guard.ResourceGuard": 760}
# `-a render=true` gives a string.
_WORDS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


@dataclass(frozen=True, slots=True)
class RenderOptions:
    patterns: list[re.Pattern[str]]
    launch: dict[str, Any]
    tabs: int
    wait: float

    def covers(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self.patterns)


def configure_rendering(
    render: Any, settings: BaseSettings, *, is_guarded: bool
) -> RenderOptions | None:
    """Set a crawler up for a spider's `render`; None if that is off."""
    if isinstance(render, str):
        render = _WORDS.get(render.lower(), render)
    if not render:
        return None
    launch = launch_options(settings)
    require_browser(launch)
    settings["DOWNLOADER_MIDDLEWARES_BASE"].update(_MIDDLEWARES | ({} if is_guarded else _GUARD))
    # Like a browser's, a page's own requests do not wait for DOWNLOAD_DELAY.
    slots = {RENDER_SLOT: {"concurrency": 64, "delay": 0}} | settings.getdict("DOWNLOAD_SLOTS")
    settings.set("DOWNLOAD_SLOTS", slots, settings.maxpriority())
    return RenderOptions(
        patterns=_patterns("^" if render is True else render, "render"),
        launch=launch,
        tabs=int(_number(settings, "HTMLQ_RENDER_TABS", default=4, least=1)),
        wait=_number(settings, "HTMLQ_RENDER_WAIT", default=0.5, least=0),
    )


def _number(settings: BaseSettings, name: str, default: float, least: int) -> float:
    given = settings.get(name, default)
    try:
        value = float(given)
    except (TypeError, ValueError):
        value = math.nan
    if not least <= value < math.inf:
        raise ValueError(f"The {name} setting must be a number from {least} up, not {given!r}")
    return value
