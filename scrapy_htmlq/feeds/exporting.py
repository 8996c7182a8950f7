"""Handing an exporter the items that come from the journal."""

from __future__ import annotations

from collections.abc import Mapping
from io import StringIO
from typing import Any
from xml.sax.saxutils import XMLGenerator

from scrapy.exporters import XmlItemExporter

from scrapy_htmlq.feeds.items import Restored, serializers_of


class RestoredExporter:
    """Gives an exporter what the field serializers returned when the item was scraped."""

    def __init__(self, exporter: Any) -> None:
        self._exporter = exporter
        self._results: dict[tuple[int, int], Any] = {}
        self._serialize_field: Any = getattr(exporter, "serialize_field", None)

    def export(self, restored: Restored) -> None:
        self._results.clear()
        if restored.serialized and self._serialize_field:
            self._exporter.serialize_field = self._serialized
            for serializer, value, result in serializers_of(restored):
                self._results[id(serializer), id(value)] = result
        if type(self._exporter) is XmlItemExporter:
            _export_whole_or_not(self._exporter, restored.item)
        else:
            self._exporter.export_item(restored.item)

    def _serialized(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        if (key := (id(field.get("serializer")), id(value))) in self._results:
            field = {**field, "serializer": lambda _: self._results[key]}
        return self._serialize_field(field, name, value)


def _export_whole_or_not(exporter: XmlItemExporter, item: Any) -> None:
    """Of Scrapy's exporters, this alone writes as it goes: an error would leave `<item>` open."""
    generator, text = exporter.xg, StringIO()
    exporter.xg = XMLGenerator(text)
    try:
        exporter.export_item(item)
    finally:
        exporter.xg = generator
    exporter.stream.write(text.getvalue())
