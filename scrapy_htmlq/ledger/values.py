"""Python values as JSON, so that reading a crawl's state never runs code from it."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

SCALARS = frozenset({str, int, float, bool, type(None)})
FROM_TEXT: dict[type, Callable[[str], Any]] = {
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    time: time.fromisoformat,
    **{cls: cls for cls in (Decimal, Fraction, complex, UUID, type(Path()), PurePosixPath)},
}
_ONLY_TEXT = frozenset({str})
_FROM_TEXT_BY_NAME = {cls.__name__: read for cls, read in FROM_TEXT.items()}
_COLLECTIONS: dict[str, Any] = {cls.__name__: cls for cls in (list, tuple, set, frozenset, deque)}


class Codec(ABC):
    """Turns plain data into what JSON can hold, and back. A subclass decides on other objects."""

    def dump(self, value: Any) -> Any:
        """What JSON has a form for as it is; anything else as [kind, content]."""
        cls = type(value)
        if cls in SCALARS:
            return value
        if cls is dict:
            if _ONLY_TEXT.issuperset(map(type, value)):
                return {k: v if type(v) in SCALARS else self.dump(v) for k, v in value.items()}
            return ["dict", [[self.dump(key), self.dump(part)] for key, part in value.items()]]
        if cls in _COLLECTIONS.values() and (cls is not deque or value.maxlen is None):
            return [cls.__name__, [v if type(v) in SCALARS else self.dump(v) for v in value]]
        if cls is bytes:
            return ["bytes", b64encode(value).decode()]
        if cls is timedelta:
            return ["timedelta", [value.days, value.seconds, value.microseconds]]
        if cls is datetime and isinstance(value.tzinfo, ZoneInfo) and value.tzinfo.key:
            return ["zoned", [str(value), value.tzinfo.key]]
        if cls in FROM_TEXT:
            return [cls.__name__, str(value)]
        return self.dump_object(value)

    def load(self, dumped: Any) -> Any:
        if type(dumped) is dict:
            return {k: v if type(v) in SCALARS else self.load(v) for k, v in dumped.items()}
        if type(dumped) is not list:
            return dumped
        kind, content = dumped
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](map(self.load, content))
        if kind == "dict":
            return {self.load(key): self.load(part) for key, part in content}
        if kind == "bytes":
            return b64decode(content)
        if kind == "timedelta":
            return timedelta(*content)
        if kind == "zoned":
            return _in_zone(datetime.fromisoformat(content[0]), content[1])
        if kind in _FROM_TEXT_BY_NAME:
            return _FROM_TEXT_BY_NAME[kind](content)
        return self.load_object(kind, content)

    @abstractmethod
    def dump_object(self, value: Any) -> Any: ...

    @abstractmethod
    def load_object(self, kind: str, content: Any) -> Any: ...


def class_name(cls: type) -> str | None:
    """The name by which `loaded_class` finds a class; None for one defined in a function, say."""
    name = f"{cls.__module__}:{cls.__qualname__}"
    return name if _look_up(name) is cls else None


def loaded_class(name: str) -> type:
    """A class of a module that is imported already."""
    found = _look_up(name)
    if not isinstance(found, type):
        raise ValueError(f"the class {name} cannot be found by its name")
    return found


def _in_zone(moment: datetime, key: str) -> datetime:
    """With the same clock time and offset. It stays as it is if this machine's zone disagrees."""
    with suppress(ZoneInfoNotFoundError, ValueError):
        for fold in (0, 1):
            zoned = moment.replace(tzinfo=ZoneInfo(key), fold=fold)
            if zoned.utcoffset() == moment.utcoffset():
                return zoned
    return moment


def _look_up(name: str) -> object:
    module, _, path = name.partition(":")
    start: Any = sys.modules.get(module)
    return reduce(lambda owner, part: getattr(owner, part, None), path.split("."), start)
