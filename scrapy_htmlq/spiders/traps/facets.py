"""Filters that combine freely, so that a few of them make countless URLs."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import takewhile

from scrapy_htmlq.spiders.urls import host_of

Part = tuple[str, str]
"""A parameter and one of its values, or a path segment with its slash and ""."""

_SEGMENT = re.compile(r"[^/,+;]+")
_LIST_SEPARATOR = re.compile(r"[,|]|%2C|%7C")
_WORD = re.compile(r"[A-Za-z%]")
_PAGING = re.compile(r"p|pg|.*page.*|offset|start|skip|cursor|after|before", re.IGNORECASE)
_MANY_PARAMETERS = 4
# Two paths of a real tree may hold the same segments by chance.
_PROOFS_FOR_SEGMENTS = 5
_REMEMBERED_URLS = 20_000


class Facets:
    """Two parts are filters once a page with either links to both, and the pages are siblings."""

    def __init__(self) -> None:
        self._added_last: dict[int, str] = {}
        self._filters: dict[str, set[str]] = defaultdict(set)

    def combinations(self, page: str, urls: list[str]) -> list[str]:
        """The links that lead to nothing but another combination of several filters."""
        host, own = host_of(page), set(_parts(page))
        top = page[: page.index("/", 8) + 1]
        last = _SEGMENT.findall(page.partition("?")[0])[-1]
        longer = [u for u in urls if last in u and len(u) > len(page) and u.startswith(top)]
        if longer:
            self._learn(page, own, longer)
        if not (filters := self._filters.get(host)):
            return []
        parameters = sum(name[0] != "/" and not _PAGING.fullmatch(name) for name in filters)
        least = 2 if parameters >= _MANY_PARAMETERS else 3
        return [u for u in urls if u.startswith(top) and _combines(u, own, filters, least)]

    def _learn(self, page: str, own: set[Part], urls: list[str]) -> None:
        folder = page.partition("?")[0].rstrip("/").rpartition("/")[0]
        if len(self._added_last) >= _REMEMBERED_URLS:
            self._added_last.clear()
        proofs, is_tree = [], False
        for url in urls:
            listed = _parts(url)
            parts = frozenset(listed)
            is_tree |= len(parts) < len(listed)  # a filter is not offered twice
            if len(parts) == len(own) + 1 and own < parts:
                (part,) = parts - own
                added = "=".join(part)
                other = self._added_last.setdefault(hash((folder, host_of(page), parts)), added)
                if other != added:
                    proofs.append({part[0], other.partition("=")[0]})
        has_segments = len(proofs) >= _PROOFS_FOR_SEGMENTS and not is_tree
        for names in proofs:
            segments = [name for name in names if name[0] == "/"]
            if not segments or (
                has_segments and len(segments) == 2 and all(map(_WORD.search, segments))
            ):
                self._filters[host_of(page)] |= names


def _combines(url: str, own: set[Part], filters: set[str], least: int) -> bool:
    parts = _parts(url)
    changed = {name for name, _ in own.symmetric_difference(parts)}
    if changed and all(map(_PAGING.fullmatch, changed)):
        return False
    if any(part[0] not in filters and part not in own for part in parts):
        return False  # a product, say
    names = [name for name, _ in parts if not _PAGING.fullmatch(name) or name[0] == "/"]
    segments = takewhile(filters.__contains__, [name for name in names[::-1] if name[0] == "/"])
    parameters = sum(name in filters for name in names if name[0] != "/")
    return parameters >= least or parameters + len(list(segments)) >= 3


def _parts(url: str) -> list[Part]:
    path, _, query = url[url.index("/", 8) :].partition("?")
    parts = [(f"/{segment.replace('=', ':')}", "") for segment in _SEGMENT.findall(path)]
    for pair in query.split("&") if query else ():
        name, _, values = pair.partition("=")
        if name:
            parts += [(name, value) for value in _LIST_SEPARATOR.split(values)]
    return parts
