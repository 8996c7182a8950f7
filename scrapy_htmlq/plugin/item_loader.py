"""Lets `ItemLoader(response=response)` read the response's own tree."""

from __future__ import annotations

from functools import cache
from typing import Any

import scrapy

from scrapy_htmlq.plugin.internals import set_loader_selector
from scrapy_htmlq.plugin.parsed import ParsedResponse


class _LoaderSelector(scrapy.Selector):
    """Gives an Html5Response's own selector, and Scrapy's for anything else."""

    def __new__(cls, response: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(response, ParsedResponse):
            return response.selector
        return scrapy.Selector(response, *args, **kwargs)


@cache
def make_loaders_share_the_tree() -> None:
    set_loader_selector(_LoaderSelector)
