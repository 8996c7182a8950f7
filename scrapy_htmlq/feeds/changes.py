"""The feed of a round's changes. Its rows are in the journal too, and in no other feed."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.utils.serialize import ScrapyJSONEncoder

from scrapy_htmlq.web.urls import without_password

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

OPTION = "htmlq_changes"
MARK = "~"
"""What the journal's record of such a row starts with."""

_ON_THE_COMMAND_LINE = SETTINGS_PRIORITIES["cmdline"]
FIELDS = ["change", "key", "item", "before"]
_to_json = ScrapyJSONEncoder(ensure_ascii=False).encode


def add_feed_of_changes(settings: BaseSettings, name: str) -> None:
    """The name is read as that of `-O` is. An entry for it in FEEDS gives further options."""
    feeds, formats = settings["FEEDS"], settings.getwithbase("FEED_EXPORTERS")
    uri, _, named = name.rpartition(":")
    if not (uri and formats.get(named)):
        uri, named = name, Path(name).suffix.removeprefix(".")
    uri = "stdout:" if uri == "-" else uri
    listed = next((key for key in feeds if Path(key).resolve() == Path(uri).resolve()), None)
    if listed and feeds.getpriority(listed) >= _ON_THE_COMMAND_LINE:
        raise ValueError(f"HTMLQ_CHANGES names {without_password(uri)}, which is the items' feed")
    options = {"format": named} | (feeds[listed] if listed else {})
    if not formats.get(options["format"]):
        raise ValueError("HTMLQ_CHANGES must end in a feed format, as changes.jsonl or NAME:csv do")
    usual = {"overwrite": True, "store_empty": True, "batch_item_count": 0, "fields": FIELDS}
    feeds.set(listed or uri, usual | options | {OPTION: True}, settings.maxpriority())


def in_cells(row: dict[str, Any]) -> dict[str, Any]:
    """For CSV, which would show an item as Python does."""
    return {k: _to_json(v) if isinstance(v, dict | list) else v for k, v in row.items()}
