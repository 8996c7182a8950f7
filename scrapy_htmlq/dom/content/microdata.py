"""Microdata items, by the HTML standard, as the dicts that JSON-LD would give."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any

from turbohtml import Element, Node, Text

from scrapy_htmlq.dom.content.layout import BOXES

logger = logging.getLogger("scrapy_htmlq.structured_data")

_URL_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "time": "datetime"}
# With `itemref`, items can copy each other without end. This many copies are made for a page.
_MAX_REFERRED_VALUES = 200_000
# A text is read again for each property around it, so past this many it is read the quick way.
_MAX_NESTED_TEXTS = 8
_NOT_TEXT = "script, style, template"
_PART_WORDS = [tag for tag, box in BOXES.items() if box not in ("atom", "none")]


class Microdata:
    """Reads the items in and below one node."""

    def __init__(self, root: Node, absolute: Callable[[str], str], place: str) -> None:
        self._root = root
        self._absolute = absolute
        self._place = place
        self._values: dict[Element, str] = {}
        self._referred: dict[str, list[Element]] = {}
        self._copies_left = _MAX_REFERRED_VALUES
        self._properties: defaultdict[Element | None, list[Element]] = defaultdict(list)

    def items(self) -> list[dict[str, Any]]:
        scopes = find(self._root, "[itemscope]")
        if not scopes:
            return []
        known = set(scopes)
        for element in find(self._root, "[itemprop]"):
            owner = _above(element, "[itemscope]")
            self._properties[owner if owner in known else None].append(element)
        # The standard has no item for a property that belongs to nothing, but its author meant one.
        owned = {
            element
            for scope in scopes
            for element in self._properties.get(scope, ())
            if _names(element)
        }
        for name in {name for scope in scopes for name in _references(scope)}:
            owned.update(self._properties_at(name))
        return [self._item(scope) for scope in scopes if scope not in owned]

    def _item(self, top: Element) -> dict[str, Any]:
        result: dict[str, Any] = {}
        # Each item with the ids that led to it, which it may not follow again.
        ahead: list[tuple[Element, dict[str, Any], tuple[str, ...]]] = [(top, result, ())]
        while ahead:
            scope, item, followed = ahead.pop()
            for kind in (scope.attr("itemtype") or "").split():
                add_value(item, "@type", kind)
            if identifier := scope.attr("itemid"):
                item["@id"] = self._absolute(identifier)
            for element, way in self._members(scope, followed).items():
                for number, name in enumerate(_names(element)):
                    if (way or number) and not self._may_copy():
                        break
                    if element.attr("itemscope") is None:
                        add_value(item, name, self._value(element))
                    else:
                        inner: dict[str, Any] = {}
                        add_value(item, name, inner)
                        ahead.append((element, inner, (*way, "") if number else way))
        return result

    def _members(self, scope: Element, followed: tuple[str, ...]) -> dict[Element, tuple[str, ...]]:
        if followed and self._copies_left < 0:
            return {}
        members = dict.fromkeys(self._properties.get(scope, ()), followed)
        for name in _references(scope):
            if name not in followed and self._copies_left >= 0:
                way = (*followed, name)
                for element in self._properties_at(name):
                    members.setdefault(element, way)
        members.pop(scope, None)
        if _references(scope):
            return {
                element: members[element]
                for element in sorted(members, key=self._order.__getitem__)
            }
        return members

    def _may_copy(self) -> bool:
        self._copies_left -= 1
        if self._copies_left == -1:
            logger.warning(
                "Microdata%s repeats more than %d values; the rest are left out",
                *(self._place, _MAX_REFERRED_VALUES),
            )
        return self._copies_left >= 0

    def _properties_at(self, identifier: str) -> list[Element]:
        """The properties that an `itemref` to this id adds."""
        if identifier not in self._referred:
            found = []
            if target := self._ids.get(identifier):
                owner = _above(target, "[itemscope]")
                is_item = target.attr("itemscope") is not None
                for element in [target] if is_item else find(target, "[itemprop]"):
                    if _names(element) and _above(element, "[itemscope]") == owner:
                        found.append(element)
            self._referred[identifier] = found
        return self._referred[identifier]

    @cached_property
    def _top(self) -> Node:
        return [self._root, *self._root.ancestors][-1]

    @cached_property
    def _ids(self) -> dict[str | None, Element]:
        return {element.attr("id"): element for element in reversed(self._top.select("[id]"))}

    @cached_property
    def _order(self) -> dict[Node, int]:
        found = [self._top, *self._top.select("[itemprop]")]
        return {element: place for place, element in enumerate(found)}

    def _value(self, element: Element) -> str:
        if element not in self._values:
            self._values[element] = self._read_value(element)
        return self._values[element]

    def _read_value(self, element: Element) -> str:
        tag = element.tag
        if tag in _URL_ATTRIBUTES and (url := element.attr(_URL_ATTRIBUTES[tag])):
            return self._absolute(url)
        # The standard has `content` on meta alone, but search engines read it everywhere.
        for name in (_VALUE_ATTRIBUTES.get(tag, "content"), "content"):
            if (value := element.attr(name)) is not None:
                return value.strip()
        outer = element if element.select_one("[itemprop]") else None
        for _ in range(_MAX_NESTED_TEXTS):
            outer = outer and _above(outer, "[itemprop]:not([itemscope])")
        return " ".join((element.text if outer else _text(element)).split())


def _text(element: Element) -> str:
    """All of it, hidden or not, as the standard says. But blocks stay apart, and scripts go."""
    if element.select_one("*") is None:
        return element.text
    copy = deepcopy(element).remove(_NOT_TEXT)
    for block in list(copy.iter_elements(_PART_WORDS)):
        block.insert_before(Text(" "))
        block.insert_after(Text(" "))
    return copy.text


def find(root: Node, css: str) -> list[Element]:
    """The matches in and below a node, but for those in a template, which are not yet filled in."""
    found = root.select(css)
    if found and root.select_one("template"):
        inert = set(root.select(f":scope template :is({css})"))
        found = [element for element in found if element not in inert]
    return [root, *found] if isinstance(root, Element) and root.matches(css) else found


def add_value(thing: dict[str, Any], name: str, value: Any) -> None:
    """Set a property. One that is given again becomes a list."""
    if name not in thing:
        thing[name] = value
    elif isinstance(thing[name], list):
        thing[name].append(value)
    else:
        thing[name] = [thing[name], value]


def _above(element: Element, css: str) -> Element | None:
    parent = element.parent
    return parent.closest(css) if isinstance(parent, Element) else None


def _names(element: Element) -> list[str]:
    return list(dict.fromkeys((element.attr("itemprop") or "").split()))


def _references(scope: Element) -> list[str]:
    return (scope.attr("itemref") or "").split()
