"""One feed, written from the journal by Scrapy's own exporters."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from hashlib import blake2b
from io import BytesIO, StringIO
from itertools import count
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlsplit
from xml.sax.saxutils import XMLGenerator

from scrapy import signals
from scrapy.exporters import CsvItemExporter, XmlItemExporter
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, ItemFilter
from scrapy.extensions.postprocessing import PostProcessingManager
from scrapy.utils.asyncio import sleep
from scrapy.utils.misc import build_from_crawler

from scrapy_htmlq.feeds import changes
from scrapy_htmlq.feeds.items import ItemCodec, serializers_of
from scrapy_htmlq.feeds.joining import Joiner, Syntax
from scrapy_htmlq.feeds.manifest import Content, FeedFile, Spans
from scrapy_htmlq.ledger.store.journal import BLANK, Journal, pages_of
from scrapy_htmlq.plugin.internals import feed_uri
from scrapy_htmlq.web.urls import without_password

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

# Options that say where a feed's items go, and not what they are.
_PLACING = {"overwrite", "store_empty", "batch_item_count", "uri_params", "format"}
_CHANGING = re.compile(r"%\((?:time|batch_time|batch_id)\).*")


class Feed:
    """An entry of `FEEDS`: its names, its filter and its format."""

    def __init__(
        self,
        template: str,
        exporter: FeedExporter,
        journal: Journal,
        codec: ItemCodec,
        kinds_taken: Collection[str],
    ) -> None:
        assert exporter.crawler.spider
        self.spider: Spider = exporter.crawler.spider
        self.name = without_password(template)
        self.options: dict[str, Any] = exporter.feeds[template]
        self.batch_size: int = self.options["batch_item_count"]
        self.is_of_changes = changes.OPTION in self.options
        self._template, self._extension = template, exporter
        self.journal, self._codec = journal, codec
        self._filter = exporter.filters[template]
        self._has_filter = type(self._filter) is not ItemFilter or bool(self._filter.item_classes)
        self._late_verdicts: dict[int, bool] = {}
        self._uris: dict[int, str] = {}
        self._exporter_class = exporter.exporters[self.options["format"]]
        is_postprocessed = bool(self.options.get("postprocessing"))
        self.syntax = Syntax.of(self._exporter_class, is_postprocessed=is_postprocessed)
        self.kind = next(k for k in map(self._kind, count()) if k not in kinds_taken)
        """The same for a feed that another run or worker calls by another name."""

    @cached_property
    def joiner(self) -> Joiner:
        """It asks an exporter for the encoding and the header, since a subclass may set its own."""
        if self.syntax not in (Syntax.LINES, Syntax.CSV, Syntax.XML):
            return Joiner(self.syntax)
        slot = self.slot(self.uri(1), 1, _opened(BytesIO()))
        slot.start_exporting()
        slot.finish_exporting()
        return Joiner(self.syntax, slot.exporter)

    def lasting_uri(self) -> str:
        """Its name up to the first part that differs between runs or batches."""
        template = _CHANGING.sub("any", self._template)
        return feed_uri(self._extension, template, self.options["uri_params"], 1)

    def uri(self, batch: int) -> str:
        """This run's name for a batch."""
        if batch not in self._uris:
            function = self.options["uri_params"]
            self._uris[batch] = feed_uri(self._extension, self._template, function, batch)
        return self._uris[batch]

    def storage(self, uri: str, **options: Any) -> Any:
        storages, crawler = self._extension.storages, self._extension.crawler
        cls = storages.get(urlsplit(uri).scheme, storages["file"])
        return build_from_crawler(cls, crawler, uri, feed_options=self.options | options)

    def slot(self, uri: str, batch: int, storage: Any) -> FeedSlot:
        extension, options = self._extension, self.options
        return FeedSlot(
            storage=storage,
            uri=uri,
            format=options["format"],
            store_empty=options["store_empty"],
            batch_id=batch,
            uri_template=self._template,
            filter=self._filter,
            feed_options=options,
            spider=self.spider,
            exporters=extension.exporters,
            settings=extension.settings,
            crawler=extension.crawler,
        )

    def verdict(self, item: Any) -> str:
        """For the journal, since a filter may have a memory, or look at what is not kept."""
        if not self._has_filter or self.is_of_changes:
            return ""
        return f"{'+' if self._filter.accepts(item) else '-'}{self.kind}"

    async def select(self, spans: Spans, most: float) -> Content:
        """The first of these positions, up to the last that `most` items leave room for."""
        items = blanks = 0
        async for position, record in self._records(spans):
            blanks += record == BLANK
            items += self._accepts(position, record)
            if items >= most:
                return Content(spans.before(position + 1), items, blanks)
        return Content(spans, items, blanks)

    async def export(self, slot: FeedSlot, spans: Spans) -> tuple[Content, IO[bytes]]:
        """Write a whole file to the slot's storage, which has yet to store it."""
        slot.start_exporting()
        assert slot.file
        write, blanks = self._record_writer(slot.exporter), 0
        async for position, record in self._records(spans):
            blanks += record == BLANK
            if self._accepts(position, record):
                write(record)
                slot.itemcount += 1
        slot.finish_exporting()
        file: Any = slot.file
        if isinstance(file, PostProcessingManager):
            file.close()
            file = file.file
        return Content(spans, slot.itemcount, blanks), file

    @contextmanager
    def spooling(self, slot: FeedSlot, name: str) -> Iterator[None]:
        """Let a slot write to a temporary file, in place of its storage's."""
        storage = slot.storage
        with TemporaryFile(dir=self._extension.settings["FEED_TEMPDIR"]) as file:
            getattr(file, "raw", file).name = name  # gzip writes it into its header
            slot.storage = _opened(file)
            vars(file)["close"] = file.flush  # a plugin may close it, and we have yet to read it
            try:
                yield
            finally:
                del vars(file)["close"]
                slot.storage = storage

    async def note(self, file: FeedFile) -> None:
        file.version += 1
        await self.journal.note_file(file.key, file.to_json())

    async def announce(self, slot: FeedSlot, *, is_stored: bool) -> None:
        """As Scrapy does when it has closed a file."""
        crawler, outcome = self._extension.crawler, "success" if is_stored else "failed"
        if is_stored:
            uri = without_password(slot.uri)
            logger.info("Stored %s feed (%d items) in: %s", slot.format, slot.itemcount, uri)
        crawler.stats.inc_value(f"feedexport/{outcome}_count/{type(slot.storage).__name__}")
        await crawler.signals.send_catch_log_async(signals.feed_slot_closed, slot=slot)

    async def _records(self, spans: Spans) -> AsyncIterator[tuple[int, str]]:
        async for page in pages_of(self.journal, spans):
            for pair in page.items():
                yield pair
            await sleep(0)  # the crawl goes on meanwhile

    def _accepts(self, position: int, record: str) -> bool:
        if record == BLANK or record.startswith(changes.MARK) != self.is_of_changes:
            return False
        if not self._has_filter:
            return True
        verdicts = record.partition(" ")[0]
        if self.kind in verdicts:
            return f"+{self.kind}" in verdicts
        if position not in self._late_verdicts:  # the item is older than the feed
            try:
                item, _ = self._codec.decode(record.partition(" ")[2])
                self._late_verdicts[position] = self._filter.accepts(item)
            except Exception:
                self._late_verdicts[position] = False
                _report_unwritten(self.name, record, self._extension.crawler)
        return self._late_verdicts[position]

    def _record_writer(self, exporter: Any) -> Callable[[str], None]:
        """Gives an exporter what the field serializers returned when the item was scraped."""
        write = item_writer(exporter, self.name, self._extension.crawler)
        serialize_field: Any = getattr(exporter, "serialize_field", None)
        results: dict[tuple[int, int], Any] = {}

        def serialize(field: Mapping[str, Any], name: str, value: Any) -> Any:
            if (key := (id(field.get("serializer")), id(value))) in results:
                field = {**field, "serializer": lambda _: results[key]}
            try:
                return serialize_field(field, name, value)
            except OSError as error:  # the value's fault, and not the disk's
                raise ValueError(f"the field {name} cannot be serialized") from error

        def write_record(record: str) -> None:
            try:
                item, serialized = self._codec.decode(record.partition(" ")[2])
            except Exception:
                return _report_unwritten(self.name, record, self._extension.crawler)
            results.clear()
            if self.is_of_changes and isinstance(exporter, CsvItemExporter):
                item = changes.in_cells(item)
            if serialize_field and type(item) is not dict:
                exporter.serialize_field = serialize
                for serializer, value, result in serializers_of(item, serialized):
                    results[id(serializer), id(value)] = result
            return write(item)

        return write_record

    def _kind(self, twins_before: int) -> str:
        scheme = urlsplit(self._template).scheme
        options = {key: value for key, value in self.options.items() if key not in _PLACING}
        traits: list[Any] = [self._exporter_class, scheme != "file" and len(scheme) > 1 and scheme]
        traits += [sorted(options.items()), twins_before]
        text = json.dumps(traits, skipkeys=True, default=_lasting_name)
        return blake2b(text.encode(), digest_size=4).hexdigest()


def item_writer(exporter: Any, feed_name: str, crawler: Crawler) -> Callable[[Any], None]:
    """An exporter's `export_item`, with which an item that it cannot hold costs that item alone."""
    export_item = exporter.export_item

    def export_whole_xml(item: Any) -> None:
        """Of Scrapy's exporters, this alone writes as it goes: an error leaves `<item>` open."""
        generator, text = exporter.xg, StringIO()
        exporter.xg = XMLGenerator(text)
        try:
            export_item(item)
        finally:
            exporter.xg = generator
        exporter.stream.write(text.getvalue())

    export = export_whole_xml if type(exporter) is XmlItemExporter else export_item

    def write(item: Any) -> None:
        try:
            export(item)
        except OSError:
            raise
        except Exception:
            _report_unwritten(feed_name, item, crawler)

    return write


def _report_unwritten(feed_name: str, item: Any, crawler: Crawler) -> None:
    logger.exception("The feed %s cannot hold %.200r", feed_name, item)
    crawler.stats.inc_value("htmlq/feeds/unwritten_items")


def _lasting_name(value: Any) -> str:
    return str(getattr(value, "__qualname__", type(value).__qualname__))


def _opened(file: IO[bytes]) -> Any:
    """A storage whose file is open already."""
    return SimpleNamespace(open=lambda spider: file)
