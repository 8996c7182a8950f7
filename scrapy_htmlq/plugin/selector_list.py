"""The lists that `css()` and `xpath()` return."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import scrapy.selector

_copy: Any = list.copy
_item = list.__getitem__


class SelectorList(scrapy.selector.SelectorList):
    """Scrapy's SelectorList, without its general flattening of results."""

    __slots__ = ("_origin", "_query")

    def xpath(
        self, xpath: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any
    ) -> SelectorList:
        found = self.__class__()
        for selector in self:
            found += selector.xpath(xpath, namespaces, **kwargs)
        return found

    def css(self, query: str) -> SelectorList:
        found = self.__class__()
        for selector in self:
            found += selector.css(query)
        return found


class StringList(SelectorList):
    """A result that holds its strings as they are, since most callers only want those.

    Any use but `get()`, `getall()` and `len()` first turns it into a SelectorList of Selectors.
    """

    __slots__ = ()
    # The Selector that was asked, and its query.
    _origin: Any
    _query: str

    def getall(self) -> list[str]:
        return _copy(self)  # type: ignore[no-any-return]

    def get(self, default: str | None = None) -> Any:
        return _item(self, 0) if self else default

    extract = getall
    extract_first = get

    def __radd__(self, other: object) -> Any:
        _make_selectors(self)
        return NotImplemented  # so the list on the left adds as it always does


def _make_selectors(strings: StringList) -> None:
    selectors = strings._origin._selectors(strings.getall(), strings._query)
    del strings._origin
    strings.__class__ = SelectorList  # type: ignore[assignment]
    strings[:] = selectors


def _on_selectors(name: str) -> Callable[..., Any]:
    def method(self: SelectorList, /, *args: Any, **kwargs: Any) -> Any:
        for operand in (self, *args):
            if type(operand) is StringList:
                _make_selectors(operand)
        return getattr(SelectorList, name)(self, *args, **kwargs)

    return method


# All that reads or changes a list's items, and what makes a new list of the same class.
_OTHER_USES = """
    __add__ __contains__ __delitem__ __eq__ __ge__ __getitem__ __gt__ __iadd__ __imul__ __iter__
    __le__ __lt__ __mul__ __ne__ __repr__ __reversed__ __rmul__ __setitem__
    append clear copy count extend index insert pop remove reverse sort css jmespath xpath
"""
for _name in _OTHER_USES.split():
    setattr(StringList, _name, _on_selectors(_name))
