"""Items as the rows of a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_htmlq.induction.wrappers.wrapper import Wrapper


class RecordTable:
    """Of a single list, each record is a row, beside its page's fields."""

    def __init__(self, fields: list[str], lists: dict[str, list[str]]) -> None:
        """`lists` has the keys of the records in those fields that are lists of records."""
        self._list = next(iter(lists)) if len(lists) == 1 else None
        self._keys = [] if self._list is None else lists[self._list]
        self._names = [name for name in fields if name != self._list]
        self.header = self._names + [
            f"{self._list}.{key}" if key in self._names else key for key in self._keys
        ]

    def rows(self, item: dict[str, Any]) -> list[list[Any]]:
        own = [item.get(name) for name in self._names]
        if self._list is not None and item[self._list]:
            return [[*own, *map(record.get, self._keys)] for record in item[self._list]]
        has_values = self._list is None or any(value is not None for value in own)
        return [own + [None] * len(self._keys)] if has_values else []


def lists_of(wrapper: Wrapper) -> dict[str, list[str]]:
    return {name: list(field.fields) for name, field in wrapper.fields.items() if field.fields}
