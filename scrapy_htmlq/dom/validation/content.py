"""Checks on single elements: ids, text alternatives and obsolete names."""

from __future__ import annotations

from html import unescape

from scrapy_htmlq.dom.validation.elements import IN_TEMPLATE, OBSOLETE
from scrapy_htmlq.dom.validation.problems import Problems
from scrapy_htmlq.dom.validation.stack import Stack
from scrapy_htmlq.dom.validation.tags import Tag

MAX_IDS = 200_000
_TOO_MANY_IDS = f"The page has more than {MAX_IDS:,} ids; repeats among the rest are not found."
NEEDS_ALT = frozenset(("area", "img", "input"))
_IN_PLACE_OF_ALT = ("title", "aria-label", "aria-labelledby")


class Content:
    """Checks each element for a repeated id, missing alt text and an obsolete name."""

    def __init__(self, stack: Stack, problems: Problems) -> None:
        self._stack = stack
        self._problems = problems
        self._ids: dict[str | tuple[int, str], int] = {}
        self._captioned_figure = -1
        # The last figure with images that lack alt, and their offsets: a caption may yet come.
        self._uncaptioned: tuple[int, set[int]] = -1, set()

    def check_id(self, value: str, offset: int) -> None:
        if "&" in value and len(value) < 1000:
            value = unescape(value)
        key: str | tuple[int, str] = value
        # A template's content is a document of its own.
        if self._stack.state & IN_TEMPLATE:
            key = self._stack[self._stack.nearest(("template",))][1], value
        if key in self._ids:
            template = 'The id "{}" is already used ({}).'
            self._problems.add(offset, "duplicate-id", template, value, self._ids[key])
        elif value and len(self._ids) <= MAX_IDS:
            self._ids[key] = offset
            if len(self._ids) > MAX_IDS:
                self._problems.add(offset, "too-large", _TOO_MANY_IDS)

    def check_html_element(self, tag: Tag, offset: int) -> None:
        name = tag.name
        if name in OBSOLETE:
            self._problems.add(
                offset, "obsolete-element", f"<{name}> is obsolete. {OBSOLETE[name]}"
            )
        elif name == "figcaption":
            self._caption()
        elif name in NEEDS_ALT and "alt" not in tag.attributes:
            self._lacks_alt(name, tag.attributes, offset)

    def _lacks_alt(self, name: str, attributes: dict[str, str], offset: int) -> None:
        if "data-proofer-ignore" in attributes:
            return
        if name == "img":
            if "generator-unable-to-provide-required-alt" in attributes or any(
                attributes.get(key) for key in _IN_PLACE_OF_ALT
            ):
                return
            if (figure := self._figure()) is not None:
                if figure == self._captioned_figure:
                    return
                if figure != self._uncaptioned[0]:
                    self._uncaptioned = figure, set()
                self._uncaptioned[1].add(offset)
            template = '<img> has no alt text. Describe the image, or write alt="" for decoration.'
        elif name == "area" and "href" in attributes:
            template = "<area> has no alt text. Say where the link leads."
        elif name == "input" and attributes.get("type", "").lower() == "image":
            template = '<input type="image"> has no alt text. Say what the button does.'
        else:
            return
        self._problems.add(offset, "missing-alt", template)

    def _caption(self) -> None:
        if (figure := self._figure()) is None:
            return
        self._captioned_figure = figure
        if figure == self._uncaptioned[0]:
            images, self._uncaptioned = self._uncaptioned[1], (-1, set())
            self._problems.withdraw("missing-alt", images)

    def _figure(self) -> int | None:
        depth = self._stack.nearest(("figure",))
        return self._stack[depth][1] if depth else None
