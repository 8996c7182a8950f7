"""What stands in a line of Markdown: emphasis, code, links and pictures."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial

from turbohtml import Element, Node

from scrapy_htmlq.dom.content import markdown_draft as draft
from scrapy_htmlq.dom.content.layout import SPACES
from scrapy_htmlq.dom.content.markdown_draft import BREAK, CODE, PARAGRAPH, RAW, SPACE
from scrapy_htmlq.dom.content.media import picture_sources, player_sources
from scrapy_htmlq.dom.content.permalinks import is_permalink
from scrapy_htmlq.dom.content.raised import Script, has_own_form
from scrapy_htmlq.dom.content.ticks import tick_of
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.urls import resolve

# Readers drop what is nested deeper: markdown-it at 20 levels, of which a list takes two.
MAX_NESTING = 9

_MORE_THAN_TEXT = ":not(span), [hidden], [style], [popover], .katex"
# The text of the link to each, if it has no title.
PLAYERS = {"audio": "Audio", "embed": "Embedded", "iframe": "Embedded", "video": "Video"}
# Markdown readers refuse most of these, and would show the link's markup as text.
_REFUSED_SCHEME = re.compile("(?:about|blob|data|file|javascript|vbscript):", re.IGNORECASE)

# Is called at an element's end. A string is added to the draft.
Ending = Callable[[], None] | str


class _Destinations(dict[str, str | None]):
    """What Markdown has for each of a page's references; None for one that it cannot have."""

    def __init__(self, tree: Tree) -> None:
        self._base, self._encoding = tree.base_url(), tree.encoding

    def __missing__(self, reference: str) -> str | None:
        url = resolve(reference, self._base, self._encoding) or reference.strip()
        self[reference] = found = None if _REFUSED_SCHEME.match(url) else draft.as_destination(url)
        return found


class LineWriter:
    """Adds the markup of inline elements to a draft. A subclass walks the tree and calls it."""

    def __init__(
        self, tree: Tree, links: bool, images: bool, unusual: set[Node], takes_text_as_it_is: bool
    ) -> None:
        """What is `unusual` may not be what its tag says."""
        self._unusual = unusual
        self._has_links, self._has_images = links, images
        self._takes_text_as_it_is = takes_text_as_it_is
        self._pieces: list[str] = []
        self._destinations = _Destinations(tree)
        # What stands at a block's edge: in a heading or a cell, which hold one line, less.
        self._edge = PARAGRAPH
        # What is open. One of the same kind inside it adds nothing.
        self._emphases = ""
        self._is_code = self._is_struck = False
        # These can nest, and each level reads its content again.
        self._link_depth = self._script_depth = 0

    def _take(self, start: int) -> str:
        pieces = self._pieces
        taken = "".join(pieces[start:])
        del pieces[start:]
        return taken

    def _plain_words(self, element: Element) -> str | None:
        """The text of an element that holds nothing more, not even spaces at its ends."""
        if self._takes_text_as_it_is and element.select_one(_MORE_THAN_TEXT) is None:
            text = element.text
            if text == text.strip():
                return text
        return None

    def _break(self, element: Element) -> None:
        self._pieces.append(BREAK if self._edge == PARAGRAPH else self._edge)

    def _set_apart(self, element: Element) -> None:
        """Keys, buttons or labels that touch, as those of tabs do, are parted by a stylesheet."""
        before = element.previous_sibling
        if isinstance(before, Element) and before.tag == element.tag:
            self._pieces.append(SPACE)

    def _key(self, element: Element) -> Ending | None:
        self._set_apart(element)
        return self._code(element)

    def _control(self, element: Element) -> Ending:
        self._set_apart(element)
        return "" if element.tag == "label" else partial(self._trim, len(self._pieces))

    def _trim(self, start: int) -> None:
        """A button or the like ends, whose content has no spaces at its ends."""
        pieces = self._pieces
        while len(pieces) > start and not pieces[-1].strip(SPACES):
            pieces.pop()
        if len(pieces) > start:
            pieces[-1] = pieces[-1].rstrip(SPACES)
            first = next(at for at in range(start, len(pieces)) if pieces[at].strip(SPACES))
            pieces[start : first + 1] = [pieces[first].lstrip(SPACES)]

    def _emphasis(self, element: Element, marks: str, inner_marks: str) -> Ending | None:
        around = self._emphases
        if self._is_code or marks in around:
            return ""
        opening, closing = tuple(inner_marks if around else marks)
        if words := self._plain_words(element):
            self._pieces.append(f"{opening}{words}{closing}")
            return None
        self._emphases += marks
        start = len(self._pieces)

        def end() -> None:
            self._emphases = around
            self._pieces.append(draft.enclosed(self._take(start), opening, closing))

        return end

    def _bold(self, element: Element) -> Ending | None:
        return self._emphasis(element, draft.BOLD, draft.INNER_BOLD)

    def _italic(self, element: Element) -> Ending | None:
        return self._emphasis(element, draft.ITALIC, draft.INNER_ITALIC)

    def _struck(self, element: Element) -> Ending:
        if self._is_struck:
            return ""
        self._is_struck = True
        return partial(self._end_struck, len(self._pieces))

    def _end_struck(self, start: int) -> None:
        self._is_struck = False
        self._pieces.append(draft.enclosed(self._take(start), *draft.STRUCK))

    def _code(self, element: Element) -> Ending | None:
        if self._is_code:
            return ""
        if words := self._plain_words(element):
            self._pieces.append(f"{CODE}{words}{CODE}")
            return None
        if len(element) == 1 and (link := self._linked_code(element[0])):
            self._pieces.append(link)
            return None
        return self._open_code()

    def _linked_code(self, link: Node) -> str | None:
        """The draft of code that is all one plain link, as names in a reference are."""
        if not (type(link) is Element and link.tag == "a") or link in self._unusual:
            return None
        reference, words = link.attr("href"), self._plain_words(link)
        if not (reference and words and self._has_links) or self._link_depth or "]:" in words:
            return None
        destination = None if is_permalink(link, words) else self._destinations[reference]
        return destination and draft.plain_link(f"{CODE}{words}{CODE}", destination)

    def _open_code(self) -> Ending:
        self._is_code = True
        return partial(self._end_code, len(self._pieces))

    def _end_code(self, start: int) -> None:
        self._is_code = False
        self._pieces.append(draft.as_code(self._take(start)))

    def _script(self, element: Element, script: Script) -> Ending:
        if self._script_depth == MAX_NESTING:
            return ""
        self._script_depth += 1
        return partial(self._end_script, len(self._pieces), script)

    def _end_script(self, start: int, script: Script) -> None:
        self._script_depth -= 1
        content = self._take(start)
        text = draft.text_of(content)
        if not script.stands_apart(text, map(draft.text_of, reversed(self._pieces))):
            if has_own_form(text):
                content = draft.changed_text(content, script.in_own_form)
            else:
                content = draft.enclosed(content, script.opening, script.closing)
        self._pieces.append(content)

    def _link(self, element: Element) -> Ending | None:
        reference = element.attr("href")
        if reference is None or self._link_depth == MAX_NESTING:
            return ""
        words = self._plain_words(element)
        if "#" in reference and is_permalink(element, words or element.text):
            self._pieces.append(" ")
            return None
        if not self._has_links or (destination := self._destinations[reference]) is None:
            return ""
        if words:
            self._pieces.append(draft.plain_link(words, destination))
            return None
        self._link_depth += 1
        return partial(self._end_link, len(self._pieces), destination)

    def _end_link(self, start: int, destination: str) -> None:
        self._link_depth -= 1
        self._pieces.append(draft.as_link(self._take(start), destination))

    def _first_destination(self, references: Iterable[str]) -> str | None:
        for reference in references:
            if destination := self._destinations[reference]:
                return destination
        return None

    def _image(self, element: Element) -> None:
        if self._has_images and (source := self._first_destination(picture_sources(element))):
            self._pieces.append(draft.as_image(element.attr("alt") or "", source))

    def _player(self, element: Element) -> None:
        if source := self._first_destination(player_sources(element)):
            title = draft.without_marks(element.attr("title") or element.attr("aria-label") or "")
            if self._has_links:
                title = draft.as_link(title.strip() or PLAYERS[element.tag], source)
            self._pieces.append(f"{SPACE}{title}{SPACE}")

    def _tick(self, element: Element) -> None:
        # Elsewhere a checkbox is part of a form, or opens a menu.
        if (tick := tick_of(element)) and (
            element.closest("li, td") or element.matches("[disabled]")
        ):
            self._pieces.append(f"{RAW}{tick}{RAW}{SPACE}")
