"""What a page says of itself in JSON-LD, microdata and OpenGraph, in JSON-LD's shape."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from turbohtml import Node

from scrapy_htmlq.dom.content import json_ld
from scrapy_htmlq.dom.content.microdata import Microdata, add_value, find, logger
from scrapy_htmlq.dom.content.open_graph import open_graph
from scrapy_htmlq.dom.tree import Tree
from scrapy_htmlq.dom.urls import resolve

Thing = dict[str, Any]

_SCHEMA_ORG = re.compile(r"\A(?:(?:https?:)?//(?:www\.)?schema\.org(?:/|\Z)|schema:)", re.I)
_OPEN_GRAPH_URL = re.compile(r"url|(?:audio|image|video)(?::url|:secure_url)?")


def structured_data(root: Node, tree: Tree, kind: str | None) -> list[Thing]:
    def absolute(reference: str) -> str:
        return resolve(reference, tree.base_url(), tree.encoding) or reference

    place = f" at {tree.url}" if tree.url else ""
    things = [*_json_ld(root, tree, place), *Microdata(root, absolute, place).items()]
    if graph := list(open_graph(find(root, "meta[content]"))):
        things.append({"@type": "OpenGraph"})
        for name, value in graph:
            url = value and _OPEN_GRAPH_URL.fullmatch(name) and absolute(value)
            add_value(things[-1], name, url or value)
    everything = list(_with_nested(things))
    for thing in everything:
        _shorten_names(thing)
    if kind is None:
        return things
    wanted = _SCHEMA_ORG.sub("", kind)
    return [thing for thing in everything if wanted in _listed(thing.get("@type"))]


def _json_ld(root: Node, tree: Tree, place: str) -> Iterator[Thing]:
    for script in find(root, 'script[type*="ld+json" i]'):
        try:
            ahead = json_ld.decode(script.text)[::-1]
        except ValueError as error:
            line = tree.source_line(script)
            logger.warning("Skipped the JSON-LD in line %s%s: %s", line or "?", place, error)
            continue
        while ahead:
            value = ahead.pop()
            if isinstance(value, list):
                ahead += reversed(value)
            elif isinstance(value, dict):
                graph = value.pop("@graph", None)
                ahead.append(graph)
                if value.keys() - ({"@context", "@id"} if graph else {"@context"}):
                    yield value


def _with_nested(things: list[Thing]) -> Iterator[Thing]:
    """The things, and then those inside them, level by level."""
    ahead: deque[Any] = deque(things)
    while ahead:
        value = ahead.popleft()
        if isinstance(value, dict):
            yield value
            ahead += (inner for name, inner in value.items() if name != "@context")
        elif isinstance(value, list):
            ahead += value


def _shorten_names(thing: Thing) -> None:
    """Take schema.org for granted."""
    if isinstance(context := thing.get("@context"), str) and _SCHEMA_ORG.match(context):
        del thing["@context"]
    kinds = [
        _SCHEMA_ORG.sub("", kind) for kind in _listed(thing.get("@type")) if isinstance(kind, str)
    ]
    if kinds:
        thing["@type"] = kinds[0] if len(kinds) == 1 else kinds


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
