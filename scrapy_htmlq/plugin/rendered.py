"""A response that carries a browser's DOM."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scrapy.http import HtmlResponse


class RenderedResponse(HtmlResponse):
    """Its body is a DOM's markup, and its `snapshot` the DOM itself, from which the tree is built.

    HTTP caches store this class by name.
    """

    def __init__(self, *args: Any, snapshot: str | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.snapshot = snapshot

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"snapshot": self.snapshot}

    if not TYPE_CHECKING:  # Scrapy's signature describes it

        def replace(self, *args, **kwargs):
            """The DOM stays for as long as the body does."""
            response = super().replace(*args, **kwargs)
            if isinstance(response, RenderedResponse) and response.body == self.body:
                response.snapshot = kwargs.get("snapshot", self.snapshot)
            return response
