"""Which pages are rendered, and the settings for it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.ledger.limits import number_setting
from scrapy_htmlq.plugin.playwright.chromium import launch_options, require_browser
from scrapy_htmlq.spiders.links.scope import compile_patterns

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

    from scrapy_htmlq.spiders.rendering.browser import SharedBrowser

RENDER_SLOT = "htmlq-render"

# Unless DOWNLOAD_TIMEOUT is set. A page that never stops loading takes all of this.
_SECONDS_FOR_A_PAGE = 30
_DAY = 24 * 3600
# `-a render=true` gives a string.
_WORDS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


@dataclass(frozen=True, slots=True)
class RenderOptions:
    """A spider's `render`, and the HTMLQ_RENDER_* settings."""

    patterns: list[re.Pattern[str]]
    launch: dict[str, Any]
    tabs: int
    wait: float
    default_timeout: float

    def covers(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self.patterns)

    def seconds_for(self, meta: dict[str, Any]) -> float:
        seconds = float(meta.get("download_timeout") or _DAY)
        return _SECONDS_FOR_A_PAGE if seconds == self.default_timeout else seconds

    def browser(self) -> SharedBrowser:
        from scrapy_htmlq.spiders.rendering.browser import SharedBrowser  # it needs Playwright

        return SharedBrowser(self.launch)


def render_options(render: Any, settings: BaseSettings) -> RenderOptions | None:
    """None if a spider's `render` is off."""
    if isinstance(render, str):
        render = _WORDS.get(render.lower(), render)
    if not render:
        return None
    launch = launch_options(settings)
    require_browser(launch)
    is_timeout_set = settings.getpriority("DOWNLOAD_TIMEOUT")
    return RenderOptions(
        patterns=compile_patterns("^" if render is True else render, "render"),
        launch=launch,
        tabs=int(number_setting(settings, "HTMLQ_RENDER_TABS", 4, least=1)),
        wait=number_setting(settings, "HTMLQ_RENDER_WAIT", 0.5),
        default_timeout=0 if is_timeout_set else settings.getfloat("DOWNLOAD_TIMEOUT"),
    )
