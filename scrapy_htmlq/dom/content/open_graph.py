"""OpenGraph's tags, of which several can describe one thing, as an amount and its currency do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from turbohtml import Element

_PREFIXES = ("og:", "article:", "book:", "music:", "product:", "profile:", "video:")
_PLAIN_LISTS = (":alternate", ":tag")  # named like a part of something, but repeated on their own
# Past this, tags of ever new names would fill gaps without end.
_MAX_PLACES_PER_TAG = 20

Tag = tuple[str, str | None]


def open_graph(metas: Iterable[Element]) -> Iterator[Tag]:
    """Names and values. The nth values of one thing's names belong together; None fills a gap."""
    families: defaultdict[str, list[Tag]] = defaultdict(list)
    for meta in metas:
        # Many pages write name= for property=, and some write both.
        names = f"{meta.attr('property') or ''} {meta.attr('name') or ''}".lower().split()
        if name := next((name for name in names if name.startswith(_PREFIXES)), None):
            family = name if name.endswith(_PLAIN_LISTS) else ":".join(name.split(":")[:2])
            families[family].append((name, (meta.attr("content") or "").strip() or None))
    for family, tags in families.items():
        things = _distinct(_things(tags), family)
        names = list(dict.fromkeys(name for thing in things for name in thing))
        fills_gaps = len(names) * len(things) <= _MAX_PLACES_PER_TAG * len(tags)
        for thing in things:
            for name in names if fills_gaps else thing:
                yield name.removeprefix("og:"), thing.get(name)


def _things(tags: list[Tag]) -> list[dict[str, str | None]]:
    counts = Counter(name for name, _ in tags)
    if len(set(counts.values())) == 1:  # none is missing, so their order does not matter
        things: list[dict[str, str | None]] = [{} for _ in range(len(tags) // len(counts))]
        for name, value in tags:
            things[-counts[name]][name] = value
            counts[name] -= 1
        return things
    things = [{}]
    for name, value in tags:
        if name in things[-1]:
            things.append({})
        things[-1][name] = value
    return things


def _distinct(things: list[dict[str, str | None]], family: str) -> list[dict[str, str]]:
    """Two plugins often write the same tags. A repeat that says otherwise is another thing."""
    found: list[dict[str, str]] = []
    latest: dict[str | None, dict[str, str]] = {}  # by the value of the family's own name
    seen = set()
    for thing in things:
        given = {name: value for name, value in thing.items() if value}
        if not given or (tags := frozenset(given.items())) in seen:
            continue
        seen.add(tags)
        earlier = latest.get(given.get(family))
        if earlier and all(earlier.get(name, value) == value for name, value in given.items()):
            earlier |= given
        else:
            found.append(given)
            if family in given:
                latest[given[family]] = given
    return found
