"""A learned wrapper: rules that give a template's data back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, cast

import scrapy_htmlq
from scrapy_htmlq.dom import Node
from scrapy_htmlq.dom.unnesting import unnested
from scrapy_htmlq.induction.errors import WrapperError
from scrapy_htmlq.induction.wrappers import file_format
from scrapy_htmlq.induction.wrappers.reading import Reading
from scrapy_htmlq.induction.wrappers.rules import Field, Source, Unclosed, confined
from scrapy_htmlq.scrapers.scraper import Response


class Wrapper:
    """Reads fields from the pages of one template. `learn` and `Wrapper.load` make one."""

    _unclosed: Unclosed | None = None  # an earlier release's pickles lack it

    def __init__(
        self,
        fields: Mapping[str, Field],
        template: Sequence[str] = (),
        unclosed: Unclosed | None = None,
    ) -> None:
        self.fields, self.template, self._unclosed = dict(fields), tuple(template), unclosed

    def extract(self, page: Node | Response) -> dict[str, Any]:
        """Each field's value, or None where the page lacks it. An element is searched alone."""
        return self.read(page)[0]

    def read(self, page: Node | Response) -> tuple[dict[str, Any], dict[str, str]]:
        """What `extract` gives, and a text for each field that is None because of its shapes."""
        node, reading = closed(node_of(page), self._unclosed), Reading()
        fields = self.fields if node.kind() == "document" else self._confined_fields
        item = {name: f.read([Source(node)], reading, name)[0] for name, f in fields.items()}
        return item, reading.refused

    def __call__(self, page: Node | Response, /) -> dict[str, Any]:
        return self.extract(page)

    def matches(self, page: Node | Response) -> bool:
        """Whether a page is of the template, by its marks and, in doubt, by its fields."""
        node = node_of(page)
        if not self.template:
            item, refused = self.read(node)
            return any(value is not None for value in item.values()) or bool(refused)
        node = closed(node, self._unclosed)
        marks = self.template if node.kind() == "document" else map(confined, self.template)
        share = sum(bool(node.xpath(mark)) for mark in marks) / len(self.template)
        if not 1 / 3 <= share < 1 / 2:
            return share >= 1 / 2
        item = self.extract(page)
        usual = [name for name, field in self.fields.items() if (field.hit_rate or 0) > 1 / 2]
        return len(usual) > 1 and all(item[name] is not None for name in usual)

    @cached_property
    def _confined_fields(self) -> dict[str, Field]:
        return {
            name: replace(f, rules=tuple(replace(r, xpath=confined(r.xpath)) for r in f.rules))
            for name, f in self.fields.items()
        }

    def to_json(self) -> str:
        """What `save` writes."""
        return file_format.dumps(self.fields, self.template, self._unclosed)

    @classmethod
    def from_json(cls, source: str | bytes) -> Wrapper:
        """The wrapper in a file's content. A WrapperError names what is wrong, and where."""
        return cls(*file_format.loads(source))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the wrapper as JSON."""
        Path(path).write_bytes(self.to_json().encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str] | Traversable) -> Wrapper:
        """Read a file, which may be package data from `importlib.resources.files`."""
        file = Path(path) if isinstance(path, str | os.PathLike) else path
        try:
            return cls.from_json(file.read_bytes())
        except WrapperError as error:
            raise WrapperError(f"{file}: {error}") from None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Wrapper):
            return NotImplemented
        own = self.fields, self.template, self._unclosed
        return own == (other.fields, other.template, other._unclosed)

    def __hash__(self) -> int:
        return hash((frozenset(self.fields), self.template))

    def __repr__(self) -> str:
        return f"<Wrapper {', '.join(self.fields)}>"


def closed(node: Node, items: Unclosed | None) -> Node:
    """The page or element as it would be if these items had their end tags."""
    if items is None:
        return node
    xpath = items.xpath if node.kind() == "document" else confined(items.xpath)
    return unnested(node, xpath, items.levels)


def node_of(page: Node | Response) -> Node:
    if isinstance(page, Node):
        return page
    if not hasattr(page, "body"):
        hint = "; parse() makes a Node of markup" if isinstance(page, str | bytes) else ""
        raise TypeError(f"a page must be a Node or a response, not {type(page).__name__}{hint}")
    # Whoever holds a response has imported Scrapy already.
    return scrapy_htmlq.document(cast(Any, page))
