"""Items as a baseline has them: plain data, with a key and a digest."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from itemadapter import ItemAdapter, is_item

from scrapy_htmlq.feeds.items import ItemCodec, item_key
from scrapy_htmlq.history.comparison import Change, Known
from scrapy_htmlq.ledger.values import SCALARS

_KEYLESS = "="  # and the digest; any other key is JSON
_canonical = json.JSONEncoder(sort_keys=True, default=str, check_circular=False).encode


class Fields(NamedTuple):
    """The fields that say which item it is, and those that do not count."""

    key: list[str]
    ignored: list[str]


class Items:
    """Reads items from the journal or a baseline, and makes the rows of their changes."""

    def __init__(self, codec: ItemCodec, fields: Fields) -> None:
        self._codec, self._key = codec, fields.key
        self._ignored = [name.split(".") for name in fields.ignored]

    def known(self, text: str, origin: str) -> Known:
        """It has what the serializers of its fields have made of them, as a feed does."""
        item, serialized = self._codec.decode(text)
        if not _is_plain(item):
            item = _plain(dict(ItemAdapter(item), **serialized) if serialized else item)
            text = self._codec.encode(item, is_kept=False)
        counted = item
        for path in self._ignored:
            counted = _without(counted, path)
        digest = blake2b(_canonical(counted).encode(), digest_size=12).hexdigest()
        key = item_key(item, self._key)
        return Known(_KEYLESS + digest if key is None else _canonical(key), digest, origin, text)

    def row(self, change: Change) -> dict[str, Any]:
        sides = {"item": change.item, "before": change.before}
        items = {side: self._codec.decode(text)[0] for side, text in sides.items() if text}
        key = None
        if not is_keyless(change.key):
            values = list(map(next(iter(items.values())).get, self._key))
            key = values if len(values) > 1 else values[0]
        return {"change": change.kind.value, "key": key, **items}


def is_keyless(key: str) -> bool:
    return key.startswith(_KEYLESS)


def _is_plain(item: object) -> bool:
    return (
        type(item) is dict
        and SCALARS.issuperset(map(type, item.values()))
        and {str}.issuperset(map(type, item))
    )


def _plain(value: Any) -> Any:
    """Without item classes, which a later round may lack, and without the order of a set."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, list | tuple | deque):
        return list(map(_plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=_canonical)
    if is_item(value):
        return {str(name): _plain(part) for name, part in ItemAdapter(value).items()}
    cls: Any = type(value)
    if cls.__str__ is object.__str__ and cls.__repr__ is object.__repr__:
        return _plain(getattr(value, "__dict__", {}))  # its text would be its address
    return value


def _without(value: Any, path: Sequence[str]) -> Any:
    """`offers.seen` is the field `seen` of each of the offers, or a field with that whole name."""
    if type(value) is list:
        return [_without(part, path) for part in value]
    if type(value) is not dict:
        return value
    rest = dict(value)
    rest.pop(".".join(path), None)
    if len(path) > 1 and path[0] in rest:
        rest[path[0]] = _without(rest[path[0]], path[1:])
    return rest
