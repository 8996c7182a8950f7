"""Lets `ItemLoader(response=response)` read the response's own tree."""

from __future__ import annotations

from typing import Any

import scrapy

from scrapy_htmlq.plugin.parsed import ParsedResponse


class LoaderSelector(scrapy.Selector):
    """Gives an Html5Response's own selector, and Scrapy's for anything else."""

    def __new__(cls, response: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(response, ParsedResponse):
            return response.selector
        return scrapy.Selector(response, *args, **kwargs)
