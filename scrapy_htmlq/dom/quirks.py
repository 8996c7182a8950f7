"""Whether a document is in quirks mode, which the engine knows and does not tell."""

from __future__ import annotations

from functools import lru_cache

import turbohtml

from scrapy_htmlq.dom.node import Node


def is_in_quirks_mode(root: Node) -> bool:
    for child in root._raw:
        if isinstance(child, turbohtml.Doctype):
            return _asks_for_quirks(child.name, child.public_id, child.system_id)
    return True


@lru_cache(maxsize=64)
def _asks_for_quirks(name: str, public_id: str | None, system_id: str | None) -> bool:
    system = "" if system_id is None else f' "{system_id}"'
    page = turbohtml.parse(f'<!DOCTYPE {name} PUBLIC "{public_id or ""}"{system}><p><table>')
    return page.select_one("p > table") is not None  # in any other mode, the table ends the <p>
