"""The part of a page that `scrapy-htmlq crawl` writes as Markdown."""

from __future__ import annotations

import argparse
import re

from scrapy_htmlq.cli.output import CommandError
from scrapy_htmlq.dom import HtmlqError, Node, check_css, editing

_LONGEST_PLACEHOLDER = 30  # characters, as in "Loading, please wait…"
_LONGEST_NOTICE = 300  # of one that asks for JavaScript, or of a spinner's Markdown
_ASKS_FOR_SCRIPTS = re.compile(
    r"(?=.*javascript).*(?:a[ck]tiv|disabled|enable|needs?\b|require|turn on)", re.I | re.DOTALL
)
_SPINNER = re.compile("(?<![a-z])(?:spin(?:ner)?|(?:pre)?load(?:er|ing))(?![a-z])", re.I)


class Content:
    """Reads pages as the options say."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        """Raises CommandError for a bad selector, so that no page is requested in vain."""
        self.options = {
            "--select": arguments.select,
            "--remove": arguments.remove,
            "--no-links": arguments.no_links,
            "--no-images": arguments.no_images,
        }
        for option in ("--select", "--remove"):
            for css in self.options[option]:
                try:
                    check_css(css)
                except HtmlqError as error:
                    raise CommandError(f"{option}: {error}") from None
        self.selector = ", ".join(arguments.select)
        self._removed = arguments.remove
        self._links, self._images = not arguments.no_links, not arguments.no_images

    def markdown(self, page: Node) -> str | None:
        """None if the selector finds nothing. What is to be removed goes from the page itself."""
        if self.selector or self._removed:  # a selector is written for the page as it is shown
            editing.place_streamed_parts(page)
        if self._removed:
            editing.remove(page, self._removed)
        if not page.children():
            return None if self.selector else ""
        if self.selector:
            parts = editing.opened(page, _outermost(page.select(self.selector)))
        else:
            parts = [page.main_content()]
        texts = (part.markdown(links=self._links, images=self._images) for part in parts)
        return "\n\n".join(filter(None, texts)) if parts else None


def is_shell(page: Node, markdown: str | None) -> bool:
    """Whether a page has scripts, and next to no content without them."""
    if len(markdown or "") > _LONGEST_NOTICE:
        return False
    if not page.select_first("script:not([type*=json i])"):
        return False
    content = page.main_content()
    text = content.visible_text()
    if len(text) <= _LONGEST_NOTICE and _ASKS_FOR_SCRIPTS.match(text):
        return True
    return len(text) <= _LONGEST_PLACEHOLDER and all(map(_is_spinner, content.select("img")))


def _is_spinner(image: Node) -> bool:
    """By its Markdown, since the `src` of a lazy picture may be a spinner too."""
    return _SPINNER.search(f"{image.attr('class')} {image.markdown()}") is not None


def _outermost(matches: list[Node]) -> list[Node]:
    inner: set[Node] = set()
    tops = []
    for match in matches:
        if match not in inner:
            tops.append(match)
            inner.update(match.select("*") if len(matches) > 1 else ())
    return tops
