"""Findings arranged as the report shows them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from scrapy_htmlq.dom.surrogates import replace_surrogates

_TITLES = {
    "broken-link": "Broken links",
    "broken-fragment": "Broken fragments",
    "error": "Errors",
    "unverified": "Could not verify",
    "redirect": "Redirects",
    "limit": "Limits reached",
    "markup": "Markup errors",
}
# How a markup error points at a second place. The same mistake is on another line in each page.
_POINTER = re.compile(r" \(((?:line \d+, )?column \d+|line \d+)\)")


class Texts(dict[str, int]):
    """Each distinct text once, by number: URLs repeat a lot, and a search reads each once."""

    def __missing__(self, text: str) -> int:
        number = self[text] = len(self)
        return number

    def number(self, value: object) -> int:
        return self["" if value is None else str(value)]

    def in_order(self) -> list[str]:
        return [well_formed(text) for text in self]


@dataclass
class Entry:
    """A finding and its referrers, or a markup error and the places where it stands."""

    url: int
    status: int
    message: int
    # Four numbers a place: URL, line, column and note.
    places: list[int] = field(default_factory=list)


@dataclass
class Kind:
    name: str
    count: int = 0
    # Markup errors are grouped by code. Other kinds have one group, "".
    groups: dict[str, list[Entry]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return _TITLES.get(self.name) or _title(self.name)

    @property
    def is_broken(self) -> bool:
        return self.name.startswith("broken")

    def as_json(self) -> dict[str, Any]:
        groups = sorted(self.groups.items(), key=lambda group: -sum(map(_size, group[1])))
        return {
            "name": self.name,
            "title": self.title,
            "broken": self.is_broken,
            "groups": [
                {
                    "code": code,
                    "title": _title(code),
                    "entries": [
                        [entry.url, entry.status, entry.message, entry.places]
                        for entry in sorted(entries, key=_size, reverse=True)
                    ],
                }
                for code, entries in groups
            ],
        }


def group(findings: Iterable[Mapping[str, Any]], texts: Texts) -> list[Kind]:
    """The kinds, the gravest first."""
    kinds: dict[str, Kind] = {}
    markup: dict[tuple[str, str], Entry] = {}
    number = texts.number
    for finding in findings:
        name = well_formed(str(finding.get("kind") or "other"))
        kind = kinds.get(name) or kinds.setdefault(name, Kind(name))
        kind.count += 1
        url, message = number(finding.get("url")), str(finding.get("message") or "")
        if name != "markup":
            entry = Entry(url, number(finding.get("status")), number(message))
            for link in finding.get("referrers") or ():
                line = link.get("line") or 0
                entry.places += number(link.get("url")), line, 0, number(link.get("text"))
            kind.groups.setdefault("", []).append(entry)
            continue
        code, gist = well_formed(str(finding.get("code") or "other")), _POINTER.sub("", message)
        if (code, gist) not in markup:
            markup[code, gist] = Entry(number(""), number(""), number(gist))
            kind.groups.setdefault(code, []).append(markup[code, gist])
        pointers = " and ".join(_POINTER.findall(message))
        line, column = finding.get("line") or 0, finding.get("column") or 0
        markup[code, gist].places += url, line, column, number(pointers and f"see {pointers}")
    return sorted(kinds.values(), key=_rank)


def well_formed(text: str) -> str:
    return replace_surrogates(text)


def _rank(kind: Kind) -> tuple[bool, bool, bool, str]:
    return not kind.is_broken, kind.name == "markup", kind.name != "broken-link", kind.name


def _size(entry: Entry) -> int:
    return len(entry.places)


def _title(name: str) -> str:
    words = name.replace("-", " ")
    return words[:1].upper() + words[1:]
