"""The downloader middleware."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.http import HtmlResponse

from scrapy_htmlq.plugin import page_objects
from scrapy_htmlq.plugin.compare.differences import Differences
from scrapy_htmlq.plugin.current_response import track_item_responses
from scrapy_htmlq.plugin.exporters import export_nodes_as_html
from scrapy_htmlq.plugin.internals import replace_output_workers
from scrapy_htmlq.plugin.output_workers import process_outputs
from scrapy_htmlq.plugin.response import Html5Response, wrap
from scrapy_htmlq.plugin.settings import STOCK_PARSER, Options

if TYPE_CHECKING:
    from scrapy import Request, Spider
    from scrapy.crawler import Crawler
    from scrapy.http import Response


class Html5Middleware:
    """Turns HTML responses into Html5Responses, and connects pipelines and feeds to them."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.options = Options.from_settings(crawler.settings)
        self.comparison = Differences(crawler) if self.options.compare else None
        # A function is connected once, even if a project lists a subclass of this one too.
        crawler.signals.connect(_connect_items, signals.spider_opened)
        crawler.signals.connect(self._serve_page_objects, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _serve_page_objects(self) -> None:
        if page_objects.is_web_poet_in_use():
            reading = page_objects.Reading(self.options.parser, self.comparison)
            stop = page_objects.serve_page_objects(lambda: reading)
            self.crawler.signals.connect(stop, signals.engine_stopped, weak=False)

    # Scrapy 2.13 passes the spider.
    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Response:
        if isinstance(response, HtmlResponse) and not isinstance(response, Html5Response):
            response = self._with_tree(response, self.options.parser_for(request))
        if page_objects.is_web_poet_in_use():
            reading = page_objects.Reading(self.options.parser_for(request), self.comparison)
            page_objects.remember(response, reading)
        return response

    def _with_tree(self, response: HtmlResponse, parser: str) -> HtmlResponse:
        self.crawler.stats.inc_value(f"htmlq/response_count/{parser}")
        if parser == STOCK_PARSER:
            return response
        wrapped = wrap(response, parser)
        wrapped._comparison, wrapped._stats = self.comparison, self.crawler.stats
        return wrapped


def _connect_items(sender: Crawler) -> None:
    track_item_responses(sender)
    export_nodes_as_html(sender)
    replace_output_workers(process_outputs)
