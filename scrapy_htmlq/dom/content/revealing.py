"""Makes a copy of a page show what a reader gets to see, once scripts have run and tabs open."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy

from turbohtml import Comment, Element, Node, Text

from scrapy_htmlq.dom.content.layout import shows_content
from scrapy_htmlq.dom.content.measures import holds, weight
from scrapy_htmlq.dom.content.shadow import flatten
from scrapy_htmlq.dom.content.signs import Panels
from scrapy_htmlq.dom.content.survey import EMPTY_PAGE_WEIGHT

# A page waits for its script if one hidden element has this many times the text of all that shows.
WAITING_ODDS = 4
MAX_WAITING = 4  # such elements, one inside another

_UNSEEN = "script style template svg link meta title canvas noembed noframes datalist".split()
_WITH_FALLBACK = "audio iframe object textarea video".split()
_TABS = ("button", "label")
_MAYBE_HIDDEN = "noscript, [hidden], [popover], [style*=none i], [style*=hidden i]"
_FRAME = "nav, footer, dialog, [role=dialog], [role=navigation]"
_STREAMED_PLACE = re.compile(r"(.*)([BP])(:[0-9a-f]+)")


def moves_parts(root: Node) -> bool:
    """Whether something may be shown in another place than it has in the tree."""
    return any(one.attr("id") or one.attr("shadowrootmode") for one in root.select("template"))


def reveal(top: Element) -> None:
    """Put each part of the page in its place, open what can be opened, and take out the unseen."""
    if top.select_one("template"):
        place_streamed_parts(top)
        flatten(top)
    _open(top, Panels(top), [*_UNSEEN, "select"])


def opened(page: Node, parts: Iterable[Element]) -> Iterator[Element]:
    """Each of these parts of a page, or a copy of it in which all that can be opened is open."""
    panels = Panels(page)  # a tab may stand outside the part that has its panel
    for part in parts:
        is_folded = part.tag == "details" or part.select_one(f"details, {_MAYBE_HIDDEN}")
        if is_folded and not part.closest("pre"):  # a copy would not know that it is code
            part = deepcopy(part)
            flatten(part)
            if part.tag == "details":
                part.attrs["open"] = ""
            _open(part, panels, _UNSEEN)
        yield part


def _open(top: Element, panels: Panels, unseen: list[str]) -> None:
    tabs = []
    for element in list(top.iter_elements([*unseen, *_WITH_FALLBACK, *_TABS, "details"])):
        if element.tag in _TABS:
            tabs.append(element)
        elif element.tag == "details":
            element.attrs["open"] = ""
        elif element.tag in _WITH_FALLBACK:
            element.remove(":not(source)")
            for text in [child for child in element if isinstance(child, Text)]:
                text.extract()
        elif not _is_figure(element):
            element.extract()
    for tab in tabs:
        if isinstance(after := tab.next_sibling, Element) and after.tag in (tab.tag, "input"):
            tab.insert_after(Text(" "))  # only the stylesheet keeps the labels of tabs apart
    _take_out_hidden(top, panels)


def _is_figure(element: Element) -> bool:
    """Whether a drawing or a script is a diagram with words, or a formula."""
    if element.tag == "svg":
        return holds(element, ["text"]) or element.closest("mjx-container") is not None
    return (element.attr("type") or "").lower().startswith("math/")


def place_streamed_parts(top: Node) -> None:
    """React sends a slow part last, hidden as S:n, for its script to move to B:n or P:n."""
    parts = {part.attr("id"): part for part in top.select("[id*='S:']")}
    # From the end, so that a part is whole before it moves.
    for place in reversed(top.select("template") if parts else []):
        name = _STREAMED_PLACE.fullmatch(place.attr("id") or "")
        part = name and parts.pop(f"{name[1]}S{name[3]}", None)
        if name and part and part not in place.ancestors:
            for node in _stand_in(place) if name[2] == "B" else ():
                node.extract()
            place.insert_before(*part.extract())


def _stand_in(place: Element) -> list[Node]:
    """What shows while a part loads: all up to the comment that closes its boundary."""
    nodes: list[Node] = []
    depth = 0
    for node in place.next_siblings:
        if isinstance(node, Comment):
            depth += node.data.startswith("$") - (node.data == "/$")
            if depth < 0:
                return nodes
        nodes.append(node)
    return []


def _take_out_hidden(top: Element, panels: Panels) -> None:
    places: dict[Element, Comment] = {}
    # The innermost goes first, so that each text is weighed once.
    for element in reversed(top.select(_MAYBE_HIDDEN)):
        if not len(element) or shows_content(element) or _is_source(element):
            continue
        if panels.has(element):
            _show(element)
        else:
            places[element] = Comment("")
            element.replace_with(places[element])
    _show_waiting(top, places)


def _show_waiting(top: Element, places: dict[Element, Comment]) -> None:
    """Put back what is hidden only until a script runs, which is then most of the page's text."""
    weights = {element: weight(element) for element in places if not element.matches(_FRAME)}
    least = WAITING_ODDS * EMPTY_PAGE_WEIGHT
    for element in sorted(weights, key=weights.__getitem__, reverse=True)[:MAX_WAITING]:
        if element not in places:
            continue
        parent = places[element].parent
        page = (parent and parent.closest("main")) or top
        if weights[element] <= least or weights[element] <= least + WAITING_ODDS * _shown(page):
            return
        node: Node = element
        while isinstance(node, Element) and node in places:  # it may be in another hidden one
            _show(node)
            places.pop(node).replace_with(node)
            *_, node = node.ancestors


def _shown(page: Element) -> int:
    """The weight of the text that a page shows between its menus and footers."""
    return weight(page) - sum(map(weight, page.select(f":is({_FRAME}):not(:is({_FRAME}) *)")))


def _is_source(element: Element) -> bool:
    """Whether a hidden element tells what a formula or a late picture beside it is."""
    children = {child.tag for child in element if isinstance(child, Element)}
    if element.tag == "noscript":
        return children == {"img"} and not element.text.strip()
    return "math" in children


def _show(element: Element) -> None:
    if element.tag == "noscript":
        element.tag = "div"
    for name in ("hidden", "style"):
        element.attrs.pop(name, None)
