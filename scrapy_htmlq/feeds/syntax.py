"""What is known of the files that an exporter writes."""

from __future__ import annotations

from enum import Enum, auto
from typing import Any

from scrapy.exporters import (
    CsvItemExporter,
    JsonItemExporter,
    JsonLinesItemExporter,
    XmlItemExporter,
)

_WRITING_METHODS = ("start_exporting", "export_item", "finish_exporting")


class Syntax(Enum):
    """How a feed's bytes can be continued."""

    LINES = auto()
    """Each item stands alone on a line, so the file can grow."""
    JSON = auto()
    XML = auto()
    CSV = auto()
    SEALED = auto()
    """One of the three before, but post-processed: it cannot be opened to add items."""
    OTHER = auto()
    """One file is put after the other, as Scrapy would."""

    @classmethod
    def of(cls, exporter: type[Any], *, is_postprocessed: bool) -> Syntax:
        documents = {JsonItemExporter: cls.JSON, XmlItemExporter: cls.XML, CsvItemExporter: cls.CSV}
        for base, syntax in documents.items():
            if issubclass(exporter, base):
                return cls.SEALED if is_postprocessed else syntax
        is_lines = all(
            getattr(exporter, name, None) is getattr(JsonLinesItemExporter, name)
            for name in _WRITING_METHODS
        )
        return cls.LINES if is_lines and not is_postprocessed else cls.OTHER
