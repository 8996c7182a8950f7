"""Filters that combine freely, so that a few of them make countless URLs."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import takewhile

from scrapy_htmlq.spiders.links.urls import host_of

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
    """Two parts are filters once a page with either links to both, and the pages are siblings.

    Each value must prove itself: the id of a featured product may, and those of the others not.
    """

    def __init__(self) -> None:
        self._added_last: dict[int, Part] = {}
        self._filters: dict[str, set[Part]] = defaultdict(set)
        self._parameters: dict[str, set[str]] = defaultdict(set)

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
        least = 2 if len(self._parameters[host]) >= _MANY_PARAMETERS else 3
        return [u for u in urls if u.startswith(top) and _combines(u, own, filters, least)]

    def _learn(self, page: str, own: set[Part], urls: list[str]) -> None:
        host = host_of(page)
        folder = page.partition("?")[0].rstrip("/").rpartition("/")[0]
        if len(self._added_last) >= _REMEMBERED_URLS:
            self._added_last.clear()
        proofs, is_tree = [], False
        for url in urls:
            listed = _parts(url)
            parts = frozenset(listed)
            is_tree |= len(parts) < len(listed)  # a filter is not offered twice
            if len(parts) == len(own) + 1 and own < parts:
                (added,) = parts - own
                other = self._added_last.setdefault(hash((folder, host, parts)), added)
                if other != added:
                    proofs.append((added, other))
        has_segments = len(proofs) >= _PROOFS_FOR_SEGMENTS and not is_tree
        for pair in proofs:
            segments = [name for name, _ in pair if name[0] == "/"]
            are_words = has_segments and len(segments) == 2 and all(map(_WORD.search, segments))
            if (are_words or not segments) and len(self._filters[host]) < _REMEMBERED_URLS:
                self._filters[host].update(pair)
                self._parameters[host].update(name for name, _ in pair if _may_filter(name))


def _combines(url: str, own: set[Part], filters: set[Part], least: int) -> bool:
    parts = _parts(url)
    changed = {name for name, _ in own.symmetric_difference(parts)}
    if changed and all(map(_PAGING.fullmatch, changed)):
        return False
    if any(part not in filters and part not in own for part in parts):
        return False  # a product, say
    segments = takewhile(filters.__contains__, [part for part in parts[::-1] if part[0][0] == "/"])
    parameters = sum(part in filters and _may_filter(part[0]) for part in parts)
    return parameters >= least or parameters + len(list(segments)) >= 3


def _may_filter(name: str) -> bool:
    """Whether a part's name is that of a parameter, and not one that turns pages."""
    return name[0] != "/" and not _PAGING.fullmatch(name)


def _parts(url: str) -> list[Part]:
    path, _, query = url[url.index("/", 8) :].partition("?")
    parts = [(f"/{segment}", "") for segment in _SEGMENT.findall(path)]
    for pair in query.split("&") if query else ():
        name, _, values = pair.partition("=")
        if name:
            parts += [(name, value) for value in _LIST_SEPARATOR.split(values)]
    return parts
