"""The feed of a round's changes. Its rows are in the journal too, and in no other feed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scrapy.exceptions import UsageError
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.utils.conf import feed_process_params_from_cli
from scrapy.utils.serialize import ScrapyJSONEncoder

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

OPTION = "htmlq_changes"
MARK = "~"
"""What the journal's record of such a row starts with."""

_ON_THE_COMMAND_LINE = SETTINGS_PRIORITIES["cmdline"]
_FIELDS = ["change", "key", "item", "before"]
_to_json = ScrapyJSONEncoder(ensure_ascii=False).encode


def add_feed_of_changes(settings: BaseSettings, name: str) -> None:
    """The name is read as that of `-O` is. An entry for it in FEEDS gives further options."""
    feeds = settings["FEEDS"]
    if listed := next((uri for uri in feeds if str(uri) == name), None):
        if feeds.getpriority(listed) >= _ON_THE_COMMAND_LINE:
            raise ValueError(f"HTMLQ_CHANGES names {name}, which is the feed of the items")
        uri, options = listed, feeds[listed]
    else:
        try:
            [(uri, options)] = feed_process_params_from_cli(settings, [name]).items()
        except UsageError:
            raise ValueError(
                "HTMLQ_CHANGES must end in a feed format, as in changes.jsonl or NAME:csv"
            ) from None
    usual = {"overwrite": True, "store_empty": True, "batch_item_count": 0, "fields": _FIELDS}
    feeds.set(uri, usual | options | {OPTION: True}, settings.maxpriority())


def in_cells(row: dict[str, Any]) -> dict[str, Any]:
    """For CSV, which would show an item as Python does."""
    return {k: _to_json(v) if isinstance(v, dict | list) else v for k, v in row.items()}
