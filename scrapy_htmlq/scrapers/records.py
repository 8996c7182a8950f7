"""Scrapers that fill a class."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import is_dataclass
from typing import Any, TypeVar, is_typeddict, overload

from scrapy_htmlq.dom import Node
from scrapy_htmlq.scrapers.errors import Miss, ScrapeError
from scrapy_htmlq.scrapers.scraper import Run, Scraper, as_scraper, require_callable

T = TypeVar("T")


@overload
def record(  # type: ignore[overload-overlap, unused-ignore]
    cls: type[dict[Any, Any]], /, **fields: Callable[[Node], object]
) -> Scraper[dict[str, Any]]: ...
@overload
def record(cls: Callable[..., T], /, **fields: Callable[[Node], object]) -> Scraper[T]: ...
def record(cls: Callable[..., Any], /, **fields: Callable[[Node], object]) -> Scraper[Any]:
    """`cls(name=value, ...)`, each value from its scraper.

    A field that `cls` does not have, or needs and does not get, is a TypeError now.
    """
    require_callable(cls, "the first argument of record()", "a class")
    runs = [(name, as_scraper(field, f"the field {name!r}")._run) for name, field in fields.items()]
    make = _constructor(cls, fields.keys())
    is_dict = cls is dict or is_typeddict(cls)
    if is_dataclass(cls) and _leading_parameters(cls)[: len(fields)] == list(fields):
        return Scraper(_by_position(make, runs))

    def run(node: Node, position: int | None) -> Any:
        values = {}
        for name, field in runs:
            values[name] = value = field(node, position)
            if type(value) is Miss:
                return value.under(name)
        try:
            return values if is_dict else make(**values)
        except ScrapeError as error:
            return Miss.of(error)

    return Scraper(run)


def _by_position(make: Callable[..., Any], runs: list[tuple[str, Run]]) -> Run:
    """The same without keywords, which are a good part of a small record's cost."""

    def run(node: Node, position: int | None) -> Any:
        values = []
        for name, field in runs:
            value = field(node, position)
            if type(value) is Miss:
                return value.under(name)
            values.append(value)
        try:
            return make(*values)
        except ScrapeError as error:
            return Miss.of(error)

    return run


def _constructor(cls: Any, names: Collection[str]) -> Callable[..., Any]:
    """What makes a `cls` from keywords, once the names have been checked."""
    make: Callable[..., Any] = cls
    if is_typeddict(cls):
        # Under postponed annotations it cannot tell which keys are required.
        _check(cls, names, known=cls.__annotations__, required=())
    elif isinstance(getattr(cls, "model_fields", None), Mapping):
        make = _pydantic_constructor(cls, names)
    elif isinstance(cls, type) and issubclass(cls, Mapping):
        if isinstance(declared := getattr(cls, "fields", None), Mapping) and declared:  # an Item
            _check(cls, names, known=declared, required=())
    else:
        _check_signature(cls, names)
    return make


def _leading_parameters(cls: Any) -> list[str]:
    parameters = inspect.signature(cls).parameters.values()
    return [p.name if p.kind is p.POSITIONAL_OR_KEYWORD else "" for p in parameters]


def _check_signature(cls: Any, names: Collection[str]) -> None:
    try:
        parameters = inspect.signature(cls).parameters.values()
    except ValueError:  # a class written in C
        return
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    known = names if takes_any else [p.name for p in named]
    _check(cls, names, known, required=[p.name for p in named if p.default is p.empty])


def _pydantic_constructor(cls: Any, names: Collection[str]) -> Callable[..., Any]:
    """A model ignores unknown names, and by default the name of a field that has an alias."""
    fields = cls.model_fields
    by_alias = {field.alias: name for name, field in fields.items() if field.alias}
    given = [name if name in fields else by_alias.get(name, name) for name in names]
    known = given if cls.model_config.get("extra") == "allow" else fields
    _check(cls, given, known, [name for name, field in fields.items() if field.is_required()])
    if any(field.validation_alias for field in fields.values()):
        return lambda **values: cls.model_validate(values, by_alias=True, by_name=True)
    return cls  # type: ignore[no-any-return]


def _check(
    cls: Any, names: Collection[str], known: Collection[str], required: Collection[str]
) -> None:
    title = getattr(cls, "__name__", repr(cls))
    for name in names:
        if name not in known:
            raise TypeError(f"{title} has no field {name!r}; it has: {', '.join(known) or 'none'}")
    for name in required:
        if name not in names:
            raise TypeError(f"{title} needs a scraper for its field {name!r}")
