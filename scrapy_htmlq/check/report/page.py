"""The report's page. Findings go in as data, and a script draws only those in view."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, TextIO

from scrapy_htmlq.check.kinds import counted
from scrapy_htmlq.check.report.grouping import Section, Texts, group
from scrapy_htmlq.dom.surrogates import replace_surrogates

# Without "<", nothing in the data can end its element or begin a comment. Without "##", nothing is
# a command to a CI runner that gets the page in its log.
_NOT_IN_DATA = re.compile("<|(?<=#)#")


def write_report(
    findings: Iterable[Mapping[str, Any]],
    file: TextIO,
    *,
    site: str,
    pages: int,
    trouble: str | None = None,
    notes: Iterable[str] = (),
) -> None:
    """Write findings, given as their JSON Lines records, as one HTML page in ASCII.

    `trouble` says why the check did not finish, if it did not. `notes` say what it left out.
    """
    texts = Texts()
    kinds = group(findings, texts)
    data = {"kinds": [kind.as_json() for kind in kinds], "texts": texts.in_order()}
    style, script = _asset("report.css"), _asset("report.js")
    tone, verdict, summary = _verdict(kinds, pages)
    if trouble:
        tone, verdict, summary = "bad", "The check did not finish", f"{summary} {trouble}"
    page = Template(_asset("report.html")).substitute(
        site=_text(site),
        tone=tone,
        verdict=verdict,
        summary=_text(summary),
        notes="".join(f"<li>{_text(note)}</li>" for note in notes),
        totals="\n".join(_totals(kinds)),
        hidden="" if kinds else " hidden",
        data=_NOT_IN_DATA.sub(_json_escape, json.dumps(data, separators=(",", ":"))),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
    )
    file.write(page.encode("ascii", "xmlcharrefreplace").decode("ascii"))


def _json_escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


def _text(text: str) -> str:
    return escape(replace_surrogates(text)).replace("[", "&#91;").replace("\n", "&#10;")


def _verdict(kinds: list[Section], pages: int) -> tuple[str, str, str]:
    total = sum(kind.count for kind in kinds)
    broken = sum(kind.count for kind in kinds if kind.is_broken)
    summary = f"{counted(pages, 'page')} checked, {counted(total, 'finding')}."
    if broken:
        return "bad", f"{counted(broken, 'link')} to fix", summary
    if not pages:
        return "warn", "No page was checked", summary
    if total:
        return "warn", "No broken links found", summary
    return "good", "No problems found", summary


def _totals(kinds: list[Section]) -> Iterable[str]:
    yield _total("", "", "All findings", sum(kind.count for kind in kinds))
    for kind in kinds:
        yield _total(kind.name, "bad" if kind.is_broken else "warn", kind.title, kind.count)


def _total(name: str, tone: str, title: str, count: int) -> str:
    return (
        f'<label class="total {tone}"><input type="radio" name="kind" value="{escape(name)}"'
        f"{'' if name else ' checked'}><b>{count:,}</b> <span>{escape(title)}</span></label>"
    )


def _asset(name: str) -> str:
    return files("scrapy_htmlq.check.report").joinpath(name).read_text("ascii")


def _hash(source: str) -> str:
    return b64encode(sha256(source.encode()).digest()).decode()
