"""Items as text for the journal, and back as exporters would have met them."""

from __future__ import annotations

import json
import logging
from collections import OrderedDict, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cache, partial
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Field, Item, Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.serialize import ScrapyJSONEncoder

from scrapy_htmlq.dom import Node
from scrapy_htmlq.ledger.store.protocol import to_json
from scrapy_htmlq.ledger.values import Codec, class_name, loaded_class

logger = logging.getLogger(__name__)

# The built-in types whose subclasses are rebuilt. The first get their content when they are made.
_IMMUTABLE = (str, bytes, int, float, tuple, frozenset)
_MUTABLE = (OrderedDict, dict, list, set, deque)
_MOMENTS: tuple[Any, ...] = (datetime, date, time)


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


class ItemCodec(Codec):
    """Keeps any item. Each value comes back the same, or as a stand-in with the same text.

    Items and objects of the project's own `packages` are rebuilt from their attributes, so no
    constructor or validator runs twice, and none runs on the say of the state. Field serializers
    run before that, while they can still be given the real value.
    """

    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages
        self._item: Any = None
        self._serialized: Collection[str] = ()
        self._enclosing: set[int] = set()  # a reference back to one of them is kept as text
        self._replaced: set[type] = set()
        self._reported: set[object] = set()

    def encode(self, item: Any, *, is_kept: bool = True) -> str:
        """One that is not kept gets no warning, and its serializers do not run."""
        self._item = item
        self._replaced.clear()
        dumped, serialized = self.dump(item), {}
        if not is_kept:
            self._replaced.clear()
        elif type(item) is not dict and is_item(item):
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

    def decode(self, text: str) -> tuple[Any, dict[str, Any]]:
        """The item, and what the serializers of its fields had made of them."""
        dumped, serialized = json.loads(text)
        self._serialized = serialized
        return self.load(dumped), serialized and self.load(serialized)

    def dump(self, value: Any) -> Any:
        dumped = super().dump(value)
        if type(value) in _MOMENTS and repr(self.load(dumped)) != repr(value):  # for its time zone
            return self._dump_stand_in(value)
        return dumped

    def load(self, dumped: Any) -> Any:
        try:
            return super().load(dumped)
        except (ValueError, ArithmeticError):
            if isinstance(dumped, list) and isinstance(dumped[1], str):
                return dumped[1]  # up to 0.3.0, a subclass's text could stand as its base's
            raise

    def dump_object(self, value: Any) -> Any:
        if isinstance(value, Node):
            return value.outer_html()
        if isinstance(value, Request | Response):
            return ScrapyJSONEncoder().default(value)
        if id(value) in self._enclosing:
            self._replaced.add(type(value))
            return ["text", [type(value).__name__, *_texts(value)]]
        self._enclosing.add(id(value))
        try:
            return self._dump_parts(value) or self._dump_stand_in(value)
        finally:
            self._enclosing.remove(id(value))

    def load_object(self, kind: str, content: Any) -> Any:
        name, *parts = content
        if kind == "text":
            return _stand_in(name, parts)
        if kind == "like":
            return _stand_in(name, parts[1:], self.load(parts[0]))
        if kind == "fields":
            return _item_stand_in(name, parts[0], self.load(parts[1]), parts[2:])
        count = 1 if kind == "enum" else 3
        values, extras = list(map(self.load, parts[:count])), parts[count:]
        try:
            return self._build(kind, name, values)
        except Exception as error:  # the project's code has changed
            if name not in self._reported:
                self._reported.add(name)
                message = (
                    "Exporters get a stand-in for each earlier %s, which cannot be rebuilt: %s"
                )
                logger.warning(message, name, error)
            return self._stand_in_for_lost(name.partition(":")[2], values, *extras)

    def _dump_parts(self, value: Any) -> Any:
        """None unless the parts make up the same value again.

        What a stand-in needs comes after them, in case that a later run lacks the class.
        """
        cls: Any = type(value)
        name, base = class_name(cls), _base_of(cls)
        if name and isinstance(value, Enum):
            kind, parts = "enum", [self.dump(value.value)]
        elif name and self._may_rebuild(cls):
            content = None if base is object else _as_base(value, base)
            kind, parts = "object", [self.dump(part) for part in (content, *_attributes(value))]
        else:
            return None
        is_record = value is self._item or (base is object and is_item(value))
        has_text = cls.__str__ is not object.__str__ or (
            cls.__repr__ is not object.__repr__ and not is_record
        )
        texts = _texts(value) if has_text and value is not self._item else []
        try:
            if texts and str(self._build(kind, name, list(map(self.load, parts)))) != texts[0]:
                return None
        except Exception:  # its text needs an attribute that is only a stand-in
            return None
        if not is_record:
            parts.append(texts)
        elif isinstance(value, Item) and len(value) < len(value.fields):
            parts += [None, list(value.fields)]
        return [kind, [name, *parts]]

    def _dump_stand_in(self, value: Any) -> Any:
        name, plain = type(value).__name__, _plain(value)
        if plain is not None:
            dumped, texts = super().dump(plain), _texts(value)
            return dumped if texts == _texts(plain) else ["like", [name, dumped, *texts]]
        self._replaced.add(type(value))
        if not is_item(value):
            return ["text", [name, *_texts(value)]]
        fields = ItemAdapter(value)
        names = *fields.field_names(), *fields
        declared = {key: "serializer" in _meta(fields, key) for key in names}
        texts = [] if value is self._item else _texts(value)
        return ["fields", [name, declared, self.dump(dict(fields)), *texts]]

    def _build(self, kind: str, name: str, values: list[Any]) -> Any:
        cls = loaded_class(name)
        if kind == "enum" and issubclass(cls, Enum):
            return cls(*values)
        if not self._may_rebuild(cls):
            raise ValueError("it is neither an item class nor one of the project's own")
        return _rebuild(cls, *values)

    def _stand_in_for_lost(
        self, name: str, values: list[Any], texts: Any = None, declared: Sequence[str] = ()
    ) -> Any:
        content, *attributes = values
        if texts is not None or content is not None:
            return _stand_in(name, texts or (), content)
        fields = {key: part for some in attributes for key, part in (some or {}).items()}
        fields = fields.get("_values", fields)  # where a scrapy.Item keeps them
        fields = {key: part for key, part in fields.items() if not key.startswith("__")}
        has_serializer = {key: key in self._serialized for key in (*declared, *fields)}
        return _item_stand_in(name, has_serializer, fields, ())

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


def codec_for(crawler: Crawler) -> ItemCodec:
    spiders_package = type(crawler.spider).__module__.partition(".")[0]
    return ItemCodec((spiders_package, crawler.settings["BOT_NAME"]))


def serializers_of(
    restored: Any, serialized: dict[str, Any]
) -> Iterator[tuple[object, object, Any]]:
    """For each field that was serialized: its serializer, its value, and the result."""
    for name, result in serialized.items():
        item = ItemAdapter(restored)
        if name in item:
            yield _meta(item, name).get("serializer"), item[name], result


def _meta(item: ItemAdapter, name: str) -> Any:
    try:
        return item.get_field_meta(name)
    except KeyError:  # a field that the class does not declare
        return {}


def _base_of(cls: type) -> Any:
    return next((base for base in (*_IMMUTABLE, *_MUTABLE) if issubclass(cls, base)), object)


def _as_base(value: Any, base: Any) -> Any:
    if base is str:
        return str.__str__(value)
    return dict(value) if base is OrderedDict else base(value)


def _plain(value: Any) -> Any:
    """The value as the built-in type for which exporters would take it, if there is one."""
    for base in _MOMENTS:
        if isinstance(value, base):
            return base.fromisoformat(base.isoformat(value))
    if isinstance(value, Decimal):
        return Decimal(value)
    base = _base_of(type(value))
    return None if base is object else _as_base(value, base)


def _texts(value: Any) -> list[str]:
    """What exporters make of a value: alone, within a list, and for a date or time in JSON."""
    texts = [str(value), repr(value)]
    return [*texts, value.isoformat()] if isinstance(value, _MOMENTS) else texts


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


class _StandIn:
    """Has the texts of a value that cannot be rebuilt. What is derived from it has its own."""

    _texts: Sequence[str] = ()
    _plain: Any = None

    def __str__(self) -> str:
        return self._texts[0] if self._texts else super().__str__()

    def __repr__(self) -> str:
        return self._texts[1] if self._texts else super().__repr__()

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A pickle must load without this class."""
        return copy, (str(self) if self._plain is None else self._plain,)


def _stand_in(name: str, texts: Sequence[str], plain: Any = None) -> Any:
    """With `plain`, it is of that type too, and so exporters treat it as they would the value."""
    base = next((base for base in (*_MOMENTS, Decimal) if isinstance(plain, base)), None)
    cls = _stand_in_class(name, base or _base_of(type(plain)))
    if base in _MOMENTS:
        value = cls(*plain.__reduce__()[1])
        value.isoformat = lambda *args, **kwargs: (
            texts[2] if texts[2:] and not (args or kwargs) else plain.isoformat(*args, **kwargs)
        )
    else:
        value = cls() if cls.__bases__[1] is object else cls(plain)
    value._texts, value._plain = texts, plain
    return value


@cache
def _stand_in_class(name: str, base: Any) -> Any:
    """With the name that an exporter's error would have given. It may be a key, or in a set."""
    return type(name, (_StandIn, base), {"__hash__": base.__hash__ or object.__hash__})


def _item_stand_in(
    name: str, has_serializer: dict[str, bool], fields: dict[str, Any], texts: Sequence[str]
) -> Any:
    item = _item_class(name, *has_serializer.items())(fields)
    item._texts, item._plain = texts, fields
    return item


@cache
def _item_class(name: str, *has_serializer: tuple[str, bool]) -> Any:
    cls: Any = type(name, (_StandIn, Item), {})
    # Each field has a serializer of its own, by which its result is found.
    cls.fields = {
        k: Field(serializer=partial(str)) if has else Field() for k, has in has_serializer
    }
    return cls
