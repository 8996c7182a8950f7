"""The part of a site that a crawl stays in."""

from __future__ import annotations

from collections.abc import Iterable

from scrapy_htmlq.web.urls import http_url, key_of, origin_of


class Within:
    """Folders of a site, by their paths. With none, it is the whole site."""

    def __init__(self, paths: str | Iterable[str]) -> None:
        self._folders = tuple(map(_folder, paths.split() if isinstance(paths, str) else paths))

    def holds(self, url: str) -> bool:
        return not self._folders or _folder_of(url).startswith(self._folders)


def _folder(path: str) -> str:
    url = http_url(path, "http://site/")
    if url is None:
        raise ValueError(f"{path!r} in within is not a path")
    return _folder_of(url)


def _folder_of(url: str) -> str:
    """With a last slash, so that /docs holds itself and /docs/a, but not /docs-old."""
    return key_of(url)[len(origin_of(url)) :].partition("?")[0].removesuffix("/") + "/"
