"""Findings arranged as the report shows them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from scrapy_htmlq.check.baseline import POINTER
from scrapy_htmlq.check.kinds import KINDS, RANKS
from scrapy_htmlq.dom.surrogates import replace_surrogates


class Texts(dict[str, int]):
    """Each distinct text once, by number: URLs repeat a lot, and a search reads each once."""

    def __missing__(self, text: str) -> int:
        number = self[text] = len(self)
        return number

    def number(self, value: object) -> int:
        return self["" if value is None else str(value)]

    def in_order(self) -> list[str]:
        return [replace_surrogates(text) for text in self]


@dataclass
class Entry:
    """A finding and its referrers, or a markup error and the places where it stands."""

    url: int
    status: int
    message: int
    # Four numbers a place: URL, line, column and note.
    places: list[int] = field(default_factory=list)


@dataclass
class Section:
    """The findings of one kind."""

    name: str
    count: int = 0
    # Markup errors are grouped by code. Other kinds have one group, "".
    groups: dict[str, list[Entry]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return KINDS[self.name].title if self.name in KINDS else _title(self.name)

    @property
    def is_broken(self) -> bool:
        return self.name in KINDS and KINDS[self.name].is_broken

    def as_json(self) -> dict[str, Any]:
        groups = sorted(self.groups.items(), key=lambda group: -sum(map(_size, group[1])))
        return {
            "name": self.name,
            "title": self.title,
            "noun": KINDS[self.name].noun if self.name in KINDS else "finding",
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


def group(findings: Iterable[Mapping[str, Any]], texts: Texts) -> list[Section]:
    """The kinds, the gravest first."""
    kinds: dict[str, Section] = {}
    markup: dict[tuple[str, str], Entry] = {}
    number = texts.number
    for finding in findings:
        name = replace_surrogates(str(finding.get("kind") or "other"))
        kind = kinds.get(name) or kinds.setdefault(name, Section(name))
        kind.count += 1
        url, message = number(finding.get("url")), str(finding.get("message") or "")
        if name != "markup":
            entry = Entry(url, number(finding.get("status")), number(message))
            for link in finding.get("referrers") or ():
                line = link.get("line") or 0
                entry.places += number(_page_of(link)), line, 0, number(link.get("text"))
            kind.groups.setdefault("", []).append(entry)
            continue
        code, gist = (
            replace_surrogates(str(finding.get("code") or "other")),
            POINTER.sub("", message),
        )
        if (code, gist) not in markup:
            markup[code, gist] = Entry(number(""), number(""), number(gist))
            kind.groups.setdefault(code, []).append(markup[code, gist])
        pointers = " and ".join(POINTER.findall(message))
        line, column = finding.get("line") or 0, finding.get("column") or 0
        page = number(_page_of(finding))
        markup[code, gist].places += page, line, column, number(pointers and f"see {pointers}")
    return sorted(kinds.values(), key=lambda kind: RANKS.get(kind.name, RANKS["markup"] - 0.5))


def _page_of(part: Mapping[str, Any]) -> Any:
    return part.get("file") or part.get("url")


def _size(entry: Entry) -> int:
    return len(entry.places)


def _title(name: str) -> str:
    words = name.replace("-", " ")
    return words[:1].upper() + words[1:]
