"""Where a site will be published, and how links to that address are brought back to it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self, TypeVar

from scrapy_htmlq.web.urls import origin_of

if TYPE_CHECKING:
    from scrapy_htmlq.ledger.findings import Place
    from scrapy_htmlq.spiders.links.extraction import PageLinks

Key = TypeVar("Key")


class Publication:
    """What is checked at `root` will be published at `base_url`. Both end in a slash."""

    def __init__(self, base_url: str, root: str, *, is_built_for_it: bool = True) -> None:
        self.base_url, self.root = base_url, root
        address = base_url.partition("//")[2]
        self._prefixes = [f"https://{address}", f"http://{address}"]
        # A site that is built for /v2/ links to /v2/…, wherever it is served.
        built_for = origin_of(root) + path_of(base_url)
        if is_built_for_it and not root.startswith(built_for):
            self._prefixes.append(built_for)

    @classmethod
    def of_server(cls, base_url: str, starts: Sequence[str]) -> Self:
        """The folder of the start URLs stands for the base URL, unless they are under its path."""
        origin, base_path = origin_of(starts[0]), path_of(base_url)
        paths = [path_of(url) for url in starts if origin_of(url) == origin]
        if base_path != "/" and f"{paths[0]}/".startswith(base_path):
            return cls(base_url, origin + base_path)
        common = os.path.commonprefix(paths)  # noqa: RUF071
        return cls(base_url, origin + common[: common.rindex("/") + 1])

    def local(self, url: str) -> str:
        """Where a URL is to be looked for."""
        for prefix in self._prefixes:
            if url.startswith(prefix):
                return self.root + url[len(prefix) :]
            if url == prefix[:-1]:
                return self.root
        return url

    def local_links(self, links: PageLinks) -> PageLinks:
        local = self.local
        return replace(
            links,
            targets=_rekeyed(links.targets, lambda url: url if url in links.bad else local(url)),
            assets=set(map(local, links.assets)),
            fragments=_rekeyed(links.fragments, lambda key: (local(key[0]), key[1])),
            uses=_rekeyed(links.uses, lambda key: (local(key[0]), key[1])),
        )


def is_path(base_url: str) -> bool:
    """Whether it leaves out the host, as `/manual/` does."""
    return base_url.startswith("/") and not base_url.startswith("//")


def as_folder(url: str) -> str:
    """A base URL without query or fragment, and with its last slash."""
    return origin_of(url) + path_of(url).removesuffix("/") + "/"


def path_of(url: str) -> str:
    return url[len(origin_of(url)) :].partition("#")[0].partition("?")[0]


def _rekeyed(places: dict[Key, list[Place]], new: Callable[[Key], Key]) -> dict[Key, list[Place]]:
    merged: dict[Key, list[Place]] = {}
    for key, group in places.items():
        merged.setdefault(new(key), []).extend(group)
    return merged
