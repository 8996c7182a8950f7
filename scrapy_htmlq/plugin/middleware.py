"""The downloader middleware."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.http import HtmlResponse

from scrapy_htmlq.plugin.compare.differences import Differences
from scrapy_htmlq.plugin.current_response import track_item_responses
from scrapy_htmlq.plugin.exporters import export_nodes_as_html
from scrapy_htmlq.plugin.internals import replace_output_workers
from scrapy_htmlq.plugin.output_workers import process_outputs
from scrapy_htmlq.plugin.response import Html5Response, wrap
from scrapy_htmlq.plugin.settings import STOCK_PARSER, Options

if TYPE_CHECKING:
    from scrapy import Request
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

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Response:
        if not isinstance(response, HtmlResponse) or isinstance(response, Html5Response):
            return response
        parser = self.options.parser_for(request)
        self.crawler.stats.inc_value(f"htmlq/response_count/{parser}")
        if parser == STOCK_PARSER:
            return response
        wrapped = wrap(response, parser)
        wrapped._comparison = self.comparison
        return wrapped


def _connect_items(sender: Crawler) -> None:
    track_item_responses(sender)
    export_nodes_as_html(sender)
    replace_output_workers(process_outputs)
