"""The formats of `scrapy-htmlq crawl -o`. In each, text from pages stays text."""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from scrapy.exporters import BaseItemExporter, JsonItemExporter, JsonLinesItemExporter
from scrapy.utils.serialize import ScrapyJSONEncoder

from scrapy_htmlq.cli.csv_lines import csv_line
from scrapy_htmlq.cli.output import no_command
from scrapy_htmlq.cli.record_table import RecordTable

_BY_ENDING = {".csv": "csv", ".json": "json"}


class _Encoder(ScrapyJSONEncoder):
    """JSON with nothing in it that a terminal obeys, or that any reader takes for a line's end."""

    def encode(self, o: Any) -> str:
        return no_command(super().encode(o))


ENCODER = _Encoder(ensure_ascii=False)


class _LinesExporter(JsonLinesItemExporter):
    """Writes to a file the same lines that standard output would get."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        self.encoder = ENCODER


class _ArrayExporter(JsonItemExporter):
    """Writes those lines as one array."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        self.encoder = ENCODER


class _TableExporter(BaseItemExporter):
    """CSV with a byte order mark, without which Excel does not take it for UTF-8."""

    def __init__(
        self, file: IO[bytes], *, columns: list[str], lists: dict[str, list[str]], **options: Any
    ) -> None:
        super().__init__(dont_fail=True, **options)
        self._file, self._table = file, RecordTable(columns, lists)

    def start_exporting(self) -> None:
        self._file.write(codecs.BOM_UTF8)
        self._write([self._table.header])

    def export_item(self, item: Any) -> None:
        # The first column is the page's URL, which is no reason for a row.
        rows = self._table.rows(item)
        self._write(row for row in rows if any(cell is not None for cell in row[1:]))

    def _write(self, rows: Iterable[list[Any]]) -> None:
        self._file.write("".join(map(csv_line, rows)).encode(errors="backslashreplace"))


def feed_settings(file: Path, columns: list[str], lists: dict[str, list[str]]) -> dict[str, Any]:
    """Scrapy's settings for a feed in the format that the file's name asks for."""
    name = _BY_ENDING.get(file.suffix.lower(), "jsonlines")
    # A crawl with nothing to show must not wipe out an earlier result.
    is_blank = not (file.exists() and file.stat().st_size)
    feed = {"format": name, "overwrite": True, "store_empty": is_blank, "encoding": "utf-8"}
    if name == "csv":
        feed["item_export_kwargs"] = {"columns": columns, "lists": lists}
    exporters = {"jsonlines": _LinesExporter, "json": _ArrayExporter, "csv": _TableExporter}
    return {"FEED_EXPORTERS": exporters, "FEEDS": {file.as_uri(): feed}}
