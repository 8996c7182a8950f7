"""CSS selectors as `querySelectorAll` reads them."""

from __future__ import annotations

import turbohtml

from scrapy_htmlq.dom.errors import SelectorError

_PROBE = turbohtml.Element("p")
ENGINE_CSS: dict[str, str] = {}


def engine_css(css: str) -> str:
    """The selector on which the engine gives a browser's answer to `css`."""
    try:
        _PROBE.matches(css)
    except ValueError as error:
        raise SelectorError(f"invalid CSS selector {css!r}: {error}") from None
    return css


def check_css(css: str) -> None:
    """Raise SelectorError if the selector is invalid."""
    engine_css(css)
