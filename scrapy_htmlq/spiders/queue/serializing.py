"""Requests as JSON."""

from __future__ import annotations

from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request, Spider

from scrapy_htmlq.ledger.values import SCALARS, Codec, class_name, loaded_class


class Unstorable(ValueError):
    """A request holds something that would not come back the same."""


def dump_request(request: Request, spider: Spider) -> dict[str, Any]:
    values = {name: getattr(request, name) for name in request.attributes}
    values["headers"] = dict(request.headers)
    for name in ("callback", "errback"):
        values[name] = _method_name(values[name], spider)
    try:
        return {"class": _stored_name(type(request)), "values": _CODEC.dump(values)}
    except RecursionError:
        raise Unstorable("it holds a value that contains itself") from None


def load_request(record: dict[str, Any], spider: Spider) -> Request:
    cls = loaded_class(record["class"])
    if not issubclass(cls, Request):
        raise ValueError(f"{record['class']} is not a Request class")
    values = _CODEC.load(record["values"])
    for name in ("callback", "errback"):
        values[name] = values[name] and getattr(spider, values[name])
    return cls(**values)


def holds_objects(request: Request) -> bool:
    """Whether a copy of the request could be told from it, by sharing a list, say."""
    values = *request.meta.values(), *request.cb_kwargs.values()
    return not all(type(value) in SCALARS for value in values)


def _method_name(method: Any, spider: Spider) -> str | None:
    if method is None:
        return None
    name: str = getattr(method, "__name__", "")
    if getattr(spider, name, None) != method:
        raise Unstorable(f"{method!r} is not a method of the spider")
    return name


def _stored_name(cls: type) -> str:
    if name := class_name(cls):
        return name
    raise Unstorable(f"the class {cls.__qualname__} cannot be found by its name")


class _ExactCodec(Codec):
    """Takes plain data, and items that come back equal. A request with more waits in memory."""

    def dump_object(self, value: Any) -> Any:
        cls = type(value)
        if ItemAdapter.is_item_class(cls) and not isinstance(value, dict):
            dumped = ["item", [_stored_name(cls), self.dump(dict(ItemAdapter(value)))]]
            try:
                if self.load(dumped) == value:
                    return dumped
            except Exception:  # its constructor takes other arguments, and may raise anything
                pass
        raise Unstorable(f"it holds a {cls.__name__}")

    def load_object(self, kind: str, content: Any) -> Any:
        cls = loaded_class(content[0])
        if not ItemAdapter.is_item_class(cls):
            raise ValueError(f"{content[0]} is not an item class")
        return cls(**self.load(content[1]))


_CODEC = _ExactCodec()
