"""Items as text for the journal, and back as exporters would have met them."""

from __future__ import annotations

import json
import logging
from collections import OrderedDict, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from itemadapter import ItemAdapter, is_item
from scrapy import Field, Item, Request
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.serialize import ScrapyJSONEncoder

from scrapy_htmlq.dom import Node
from scrapy_htmlq.ledger.store.records import to_json
from scrapy_htmlq.ledger.values import FROM_TEXT, Codec, class_name, loaded_class

logger = logging.getLogger(__name__)

# The built-in types whose subclasses are rebuilt. The first get their content when they are made.
_IMMUTABLE = (str, bytes, int, float, tuple, frozenset)
_MUTABLE = (OrderedDict, dict, list, set, deque)


def key_fields(settings: BaseSettings) -> list[str]:
    """The fields that HTMLQ_ITEM_KEY names, in a list or with commas between them."""
    return [name for part in settings.getlist("HTMLQ_ITEM_KEY") if (name := part.strip())]


def item_key(item: Any, fields: Sequence[str]) -> str | None:
    """What tells an item from the others: one field's text, or a JSON list of several.

    None if the item has none of the fields.
    """
    known = ItemAdapter(item) if is_item(item) else {}
    texts = [None if known.get(name) is None else str(known[name]) for name in fields]
    if all(text is None for text in texts):
        return None
    return texts[0] if len(texts) == 1 else to_json(texts)


class Restored(NamedTuple):
    """An item from the journal, and what the serializers of its fields had made of them."""

    item: Any
    serialized: dict[str, Any]


class ItemCodec(Codec):
    """Keeps any item.

    Items and objects of the project's own `packages` are rebuilt from their attributes, so no
    constructor or validator runs twice, and none runs on the say of the state. Any other object is
    kept as its text. Field serializers run before that, while they can still be given the real one.
    """

    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages
        self._enclosing: set[int] = set()  # a reference back to one of them is kept as text
        self._replaced: set[type] = set()
        self._reported: set[type] = set()

    def encode(self, item: Any) -> str:
        self._enclosing.clear()
        self._replaced.clear()
        dumped, serialized = self.dump(item), {}
        if type(item) is not dict and is_item(item):
            serialized = self._serialize(ItemAdapter(item))
        for cls in self._replaced - self._reported:
            self._reported.add(cls)
            logger.warning(
                "The journal cannot rebuild a %s, so exporters get a stand-in with its text, or"
                " its fields. Give the field a serializer, or define the class at the top level"
                " of one of the project's modules.",
                cls.__qualname__,
            )
        return to_json([dumped, serialized])

    def decode(self, text: str) -> Restored:
        dumped, serialized = json.loads(text)
        return Restored(self.load(dumped), serialized and self.load(serialized))

    def dump_object(self, value: Any) -> Any:
        cls: type = type(value)
        if isinstance(value, Node):
            return value.outer_html()
        if isinstance(value, Request | Response):
            return ScrapyJSONEncoder().default(value)
        name, base = class_name(cls), _base_of(cls)
        if name and isinstance(value, Enum):
            return ["enum", [name, self.dump(value.value)]]
        if name and self._may_rebuild(cls) and id(value) not in self._enclosing:
            self._enclosing.add(id(value))
            content = None if base is object else _as_base(value, base)
            parts = [self.dump(part) for part in (content, *_attributes(value))]
            self._enclosing.remove(id(value))
            return ["object", [name, *parts]]
        if base is not object:
            return self.dump(_as_base(value, base))
        for like in FROM_TEXT:
            if isinstance(value, like):
                return [like.__name__, str(value)]
        self._replaced.add(cls)
        if is_item(value) and id(value) not in self._enclosing:
            fields = ItemAdapter(value)
            names = *fields.field_names(), *fields
            declared = {key: "serializer" in _meta(fields, key) for key in names}
            return ["fields", [cls.__name__, declared, self.dump(dict(fields))]]
        return ["text", [cls.__name__, str(value), repr(value)]]

    def load_object(self, kind: str, content: Any) -> Any:
        name, *parts = content
        if kind == "text":
            return _text_class(name)(*parts)
        if kind == "fields":
            values = self.load(parts[1])
            return _item_class(name, *parts[0].items())(values)
        cls = loaded_class(name)
        if kind == "enum" and issubclass(cls, Enum):
            return cls(self.load(parts[0]))
        if not self._may_rebuild(cls):
            raise ValueError(f"{name} is neither an item class nor one of the project's own")
        return _rebuild(cls, *map(self.load, parts))

    def _serialize(self, item: ItemAdapter) -> dict[str, Any]:
        serializers = {name: _meta(item, name).get("serializer") for name in item}
        if self._replaced - {type(item.item)} and any(serializers.values()):
            self._replaced &= {type(item.item)}  # what a serializer takes, no exporter meets
            self.dump([item[name] for name in item if not serializers[name]])
        serialized = {}
        for name, serializer in serializers.items():
            if serializer:
                with suppress(Exception):  # it raises again in the exporter, which is reported
                    serialized[name] = self.dump(serializer(item[name]))
        return serialized

    def _may_rebuild(self, cls: type) -> bool:
        is_own = cls.__module__.partition(".")[0] in self._packages
        is_record = ItemAdapter.is_item_class(cls) or hasattr(cls, "_asdict")
        return (is_own or is_record) and _is_all_attributes(cls)


def serializers_of(restored: Restored) -> Iterator[tuple[object, object, Any]]:
    """For each field that was serialized: its serializer, its value, and the result."""
    for name, result in restored.serialized.items():
        item = ItemAdapter(restored.item)
        if name in item:
            yield _meta(item, name).get("serializer"), item[name], result


def _meta(item: ItemAdapter, name: str) -> Any:
    try:
        return item.get_field_meta(name)
    except KeyError:  # a field that the class does not declare
        return {}


@cache
def _base_of(cls: type) -> Any:
    return next((base for base in (*_IMMUTABLE, *_MUTABLE) if issubclass(cls, base)), object)


def _as_base(value: Any, base: Any) -> Any:
    if base is str:
        return str.__str__(value)
    return dict(value) if base is OrderedDict else base(value)


@cache
def _is_all_attributes(cls: type) -> bool:
    """Whether an instance has no state in C, and nothing to run when it is freed."""
    if hasattr(cls, "__del__"):
        return False
    try:
        _base_of(cls).__new__(cls)
    except TypeError:
        return False
    return True


def _attributes(value: Any) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """Those in `__dict__`, and those in slots."""
    state: Any = object.__getstate__(value)
    return state if isinstance(state, tuple) else (state, None)


def _rebuild(
    cls: type, content: Any, attributes: dict[str, Any] | None, slots: dict[str, Any] | None
) -> Any:
    base = _base_of(cls)
    value = base.__new__(cls, content) if base in _IMMUTABLE else base.__new__(cls)
    if base in _MUTABLE:
        base.__init__(value, content)
    for name, part in (slots or {}).items():
        object.__setattr__(value, name, part)
    if attributes:
        vars(value).update(attributes)
    if isinstance(value, Item):  # some declare each field when it is first set
        value.fields.update({name: Field() for name in value if name not in value.fields})
    return value


class _Text:
    """Stands in for an object that was kept as its text."""

    def __init__(self, text: str, representation: str) -> None:
        self._text, self._representation = text, representation

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return self._representation

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self._text,)


@cache
def _text_class(name: str) -> type:
    """With the name that an exporter's error would have given."""
    return type(name, (_Text,), {})


@cache
def _item_class(name: str, *has_serializer: tuple[str, bool]) -> type:
    """Stands in for an item class that cannot be found by its name."""
    fields = {key: Field(serializer=str) if has else Field() for key, has in has_serializer}
    cls: Any = type(name, (Item,), {})
    cls.fields = fields
    return cls  # type: ignore[no-any-return]
