"""Requests as JSON, and the objects in them that a copy would not share."""

from __future__ import annotations

import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from itemadapter import ItemAdapter, is_item
from scrapy import Request, Spider

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.values import FROM_TEXT, SCALARS, Codec, class_name, loaded_class

Objects = dict[int, object]
"""By their ids."""

_DEFAULTS = {name: getattr(Request("data:,"), name) for name in Request.attributes}
_HEADERS_AS_TEXT = "latin-1"
_IMMUTABLE = frozenset({*SCALARS, bytes, *FROM_TEXT})
_MAPPINGS = {cls.__name__: cls for cls in (Counter, OrderedDict)}
_FACTORIES = {cls.__name__: cls for cls in (int, float, str, list, set, dict)}
# Scrapy makes these anew at each redirect, so nobody sees another's change.
_SCRAPYS_LISTS = ("redirect_urls", "redirect_reasons")
_FIRST_SWEEP = 2000


class Unstorable(ValueError):
    """A request holds something that would not come back the same."""


def dump_request(request: Request, url: str, spider: Spider) -> dict[str, Any]:
    """All that differs from a plain `Request(url)`."""
    cls, values = type(request), {}
    for name in request.attributes:
        value = getattr(request, name)
        if name in ("callback", "errback"):
            value = _method_name(value, spider)
        if name == "headers" and value:
            values[name] = {_text(key): _texts(lines) for key, lines in value.items()}
        elif name not in _DEFAULTS or value != (url if name == "url" else _DEFAULTS[name]):
            values[name] = value
    record: dict[str, Any] = dump_exactly(values)
    if cls is not Request:
        record["class"] = _stored_name(cls)
        if not _comes_back(request, record, url, spider):
            raise Unstorable(f"a {cls.__name__} cannot be rebuilt from its attributes")
    return record


def load_request(record: dict[str, Any], url: str, spider: Spider) -> Request:
    cls = loaded_class(record["class"]) if "class" in record else Request
    if not issubclass(cls, Request):
        raise ValueError(f"{record['class']} is not a Request class")
    if "values" in record:  # formats 1 and 2
        values = load_exactly(record["values"])
    else:
        values = load_exactly({name: part for name, part in record.items() if name != "class"})
        headers = values.get("headers", {}).items()
        values["headers"] = {_bytes(key): _bytes(lines) for key, lines in headers}
    for name in ("callback", "errback"):
        if method := values.get(name):
            values[name] = getattr(spider, method)
    return cls(**{"url": url} | values)


def dump_exactly(value: Any) -> Any:
    try:
        return _CODEC.dump(value)
    except RecursionError:
        raise Unstorable("it holds a value that contains itself") from None


def load_exactly(dumped: Any) -> Any:
    return _CODEC.load(dumped)


def objects_of(request: Request) -> Objects:
    """What can be changed in a request's `meta` and `cb_kwargs`, at any depth."""
    waiting = [value for name, value in request.meta.items() if name not in _SCRAPYS_LISTS]
    waiting += request.cb_kwargs.values()
    found: Objects = {}
    while waiting:
        value = waiting.pop()
        if type(value) in _IMMUTABLE or id(value) in found:
            continue
        if not isinstance(value, tuple | frozenset):
            found[id(value)] = value
        waiting += _parts_of(value)
    return found


def own_attributes(spider: Spider) -> Objects:
    """The objects that a spider and its module hold by name. Each run makes them anew."""
    owners = [spider, *type(spider).__mro__, sys.modules.get(type(spider).__module__)]
    named = (value for owner in owners for value in getattr(owner, "__dict__", {}).values())
    return objects_of(Request("data:,", meta={"named": list(named)}))


class _Original(NamedTuple):
    """A request as it was yielded, and as it was stored."""

    request: Request
    record: dict[str, Any] | None
    objects: Objects


class Originals:
    """Keeps a stored request in memory too, as long as anything else holds one of its objects.

    Its callback then gets those very objects, as in any Scrapy crawl, and not copies.
    """

    def __init__(self) -> None:
        self._by_key: dict[str, _Original] = {}
        self._sweep_at = _FIRST_SWEEP

    def keep(self, job: Job, request: Request, objects: Objects) -> None:
        self._by_key.setdefault(job.key, _Original(request, job.request, objects))
        if len(self._by_key) >= self._sweep_at:
            self._sweep()

    def get(self, job: Job) -> Request | None:
        original = self._by_key.get(job.key)
        return original.request if original and original.record == job.request else None

    def forget(self, job: Job) -> None:
        self._by_key.pop(job.key, None)

    def _sweep(self) -> None:
        container: list[object] = [[]]
        unshared = _most_holders({0: container[0]})
        self._by_key = {
            key: original
            for key, original in self._by_key.items()
            if _most_holders(original.objects) > unshared
        }
        self._sweep_at = max(_FIRST_SWEEP, 2 * len(self._by_key))


def _most_holders(objects: Objects) -> int:
    return max(map(sys.getrefcount, objects.values()))


def _parts_of(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | set | frozenset | deque):
        return value
    return ItemAdapter(value).values() if is_item(value) and not isinstance(value, type) else ()


def _text(data: bytes) -> str:
    return data.decode(_HEADERS_AS_TEXT)


def _texts(lines: list[bytes]) -> str | list[str]:
    return _text(lines[0]) if len(lines) == 1 else list(map(_text, lines))


def _bytes(text: str | list[str]) -> Any:
    return text.encode(_HEADERS_AS_TEXT) if isinstance(text, str) else list(map(_bytes, text))


def _comes_back(request: Request, record: dict[str, Any], url: str, spider: Spider) -> bool:
    """A subclass may have other arguments, or state beside its `attributes`."""
    try:
        copy = load_request(record, url, spider)
        is_equal = all(getattr(copy, name) == getattr(request, name) for name in request.attributes)
        return is_equal and getattr(copy, "__dict__", {}) == getattr(request, "__dict__", {})
    except Exception:
        return False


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
    """Takes plain data, and items that come back equal."""

    def dump_object(self, value: Any) -> Any:
        cls = type(value)
        if cls in _MAPPINGS.values():
            return [cls.__name__, self.dump(dict(value))]
        if cls is defaultdict and value.default_factory in _FACTORIES.values():
            return ["defaultdict", [value.default_factory.__name__, self.dump(dict(value))]]
        if ItemAdapter.is_item_class(cls) and not isinstance(value, dict):
            dumped = ["item", [_stored_name(cls), self.dump(dict(ItemAdapter(value)))]]
            try:
                if self.load(dumped) == value:
                    return dumped
            except Exception:  # its constructor takes other arguments, and may raise anything
                pass
        raise Unstorable(f"it holds a {cls.__name__}")

    def load_object(self, kind: str, content: Any) -> Any:
        if kind in _MAPPINGS:
            return _MAPPINGS[kind](self.load(content))
        if kind == "defaultdict":
            return defaultdict(_FACTORIES[content[0]], self.load(content[1]))
        cls = loaded_class(content[0])
        if not ItemAdapter.is_item_class(cls):
            raise ValueError(f"{content[0]} is not an item class")
        return cls(**self.load(content[1]))


_CODEC = _ExactCodec()
