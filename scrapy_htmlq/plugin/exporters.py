"""Lets every feed format write a Node, as its outer HTML."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from itemadapter import ItemAdapter, is_item
from scrapy.utils.misc import build_from_crawler

from scrapy_htmlq.dom import Node
from scrapy_htmlq.plugin.internals import wrap_feed_exporters

if TYPE_CHECKING:
    from collections.abc import Iterable

    from scrapy.crawler import Crawler

_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})


def export_nodes_as_html(crawler: Crawler) -> None:
    """Adapt whichever exporters the crawler's settings chose, the project's own included."""
    wrap_feed_exporters(crawler, _ExporterFactory)


def nodes_to_html(value: Any) -> Any:
    """The value with each Node in it replaced by its outer HTML. The original stays as it is."""
    # deepcopy can rebuild any kind of item, frozen or validated. Its memo tells it to swap the
    # Nodes and to share all that holds none.
    memo: dict[int, Any] = {}
    return deepcopy(value, memo) if _holds_nodes(value, memo, {}) else value


def _holds_nodes(value: Any, memo: dict[int, Any], seen: dict[int, bool]) -> bool:
    if isinstance(value, Node):
        memo[id(value)] = value.outer_html()
        return True
    if id(value) not in seen:
        seen[id(value)] = True  # ends a cycle, which is then copied whole
        found = False
        for part in _parts(value):
            if type(part) not in _SCALARS:
                found |= _holds_nodes(part, memo, seen)
        seen[id(value)] = found
        memo.setdefault(id(memo), []).append(value)  # as deepcopy does, so that no id is reused
        if not found:
            memo[id(value)] = value
    return seen[id(value)]


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, (list, tuple, set, frozenset, deque)):
        return value
    if isinstance(value, Mapping):
        return value.values()
    return ItemAdapter(value).values() if is_item(value) else ()


class _ExporterFactory:
    """Stands in for an exporter class, and builds exporters that never meet a Node."""

    def __init__(self, exporter_class: Any) -> None:
        self.exporter_class = exporter_class

    def from_crawler(self, crawler: Crawler, /, *args: Any, **kwargs: Any) -> Any:
        exporter = build_from_crawler(self.exporter_class, crawler, *args, **kwargs)
        _adapt(exporter)
        return exporter


def _adapt(exporter: Any) -> None:
    export_item = exporter.export_item
    serialize_field = getattr(exporter, "serialize_field", None)
    originals: dict[int, Any] = {}  # the current item's values, by the id of their copies

    def export_without_nodes(item: Any) -> Any:
        plain = nodes_to_html(item)
        if plain is not item and is_item(item):
            before = ItemAdapter(item)
            originals.update({id(new): before[name] for name, new in ItemAdapter(plain).items()})
        try:
            return export_item(plain)
        finally:
            originals.clear()

    def serialize_original(field: Mapping[str, Any], name: str, value: Any) -> Any:
        assert serialize_field is not None
        if "serializer" not in field:
            return serialize_field(field, name, value)
        # A field's own serializer was written for what the spider put there.
        return nodes_to_html(serialize_field(field, name, originals.get(id(value), value)))

    exporter.export_item = export_without_nodes
    if serialize_field:
        exporter.serialize_field = serialize_original
