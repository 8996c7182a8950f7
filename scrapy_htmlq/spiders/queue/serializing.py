"""Requests as JSON, so that reading a crawl's state never runs code from it."""

from __future__ import annotations

import sys
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import reduce
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request, Spider

_SCALARS = (str, int, float, bool, type(None))
_COLLECTIONS: dict[str, Any] = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}
_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    Decimal: Decimal,
}
_FROM_TEXT_BY_NAME = {cls.__name__: read for cls, read in _FROM_TEXT.items()}


class Unstorable(ValueError):
    """A request holds something that would not come back the same."""


def dump_request(request: Request, spider: Spider) -> dict[str, Any]:
    values = {name: getattr(request, name) for name in request.attributes}
    values["headers"] = dict(request.headers)
    for name in ("callback", "errback"):
        values[name] = _method_name(values[name], spider)
    try:
        return {"class": _class_name(type(request)), "values": _dump(values)}
    except RecursionError:
        raise Unstorable("it holds a value that contains itself") from None


def load_request(record: dict[str, Any], spider: Spider) -> Request:
    cls = _loaded_class(record["class"])
    if not issubclass(cls, Request):
        raise ValueError(f"{record['class']} is not a Request class")
    values = _load(record["values"])
    for name in ("callback", "errback"):
        values[name] = values[name] and getattr(spider, values[name])
    return cls(**values)


def holds_objects(request: Request) -> bool:
    """Whether a copy of the request could be told from it, by sharing a list, say."""
    values = *request.meta.values(), *request.cb_kwargs.values()
    return not all(type(value) in _SCALARS for value in values)


def _method_name(method: Any, spider: Spider) -> str | None:
    if method is None:
        return None
    name: str = getattr(method, "__name__", "")
    if getattr(spider, name, None) != method:
        raise Unstorable(f"{method!r} is not a method of the spider")
    return name


def _dump(value: Any) -> Any:
    """A scalar as it is; anything else as [type, content]."""
    cls = type(value)
    if cls in _SCALARS:
        return value
    if cls is bytes:
        return ["bytes", b64encode(value).decode()]
    if cls is dict:
        return ["dict", [[_dump(key), _dump(part)] for key, part in value.items()]]
    if cls in _COLLECTIONS.values():
        return [cls.__name__, [_dump(part) for part in value]]
    if cls in _FROM_TEXT:
        return [cls.__name__, str(value)]
    if ItemAdapter.is_item_class(cls) and not isinstance(value, dict):
        dumped = ["item", [_class_name(cls), _dump(dict(ItemAdapter(value)))]]
        try:
            if _load(dumped) == value:
                return dumped
        except Exception:  # its constructor takes other arguments, and may raise anything
            pass
    raise Unstorable(f"it holds a {cls.__name__}")


def _load(dumped: Any) -> Any:
    if type(dumped) is not list:
        return dumped
    kind, content = dumped
    if kind == "bytes":
        return b64decode(content)
    if kind == "dict":
        return {_load(key): _load(part) for key, part in content}
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](map(_load, content))
    if kind in _FROM_TEXT_BY_NAME:
        return _FROM_TEXT_BY_NAME[kind](content)
    cls = _loaded_class(content[0])
    if not ItemAdapter.is_item_class(cls):
        raise ValueError(f"{content[0]} is not an item class")
    return cls(**_load(content[1]))


def _class_name(cls: type) -> str:
    name = f"{cls.__module__}:{cls.__qualname__}"
    try:
        _loaded_class(name)
    except ValueError as error:
        raise Unstorable(str(error)) from None
    return name


def _loaded_class(name: str) -> type:
    """A class of a module that is imported already."""
    module, _, path = name.partition(":")
    start: Any = sys.modules.get(module)
    found = reduce(lambda owner, part: getattr(owner, part, None), path.split("."), start)
    if not isinstance(found, type):
        raise ValueError(f"the class {name} cannot be found by its name")
    return found
