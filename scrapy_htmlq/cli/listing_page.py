"""The page that xpathify and untemplate write with --html. It loads nothing and runs nothing."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from scrapy_htmlq.cli.listing import path_parts
from scrapy_htmlq.cli.output import Output, harmless

_LONGEST_SHOWN = 400
_STYLE = """
:root { color-scheme: light dark; --faint: light-dark(#59636e, #9198a1);
  --line: light-dark(#d1d9e0, #3d444d); --band: light-dark(#f6f8fa, #1c2128) }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 90rem; margin: auto; padding: 1rem 1.5rem }
h1 { font-size: 1.3rem; margin-bottom: 0; overflow-wrap: anywhere }
p, small, i, summary, th[scope=row] { color: var(--faint) }
table { border-collapse: collapse; table-layout: fixed; width: 100% }
th, td { border-top: 1px solid var(--line); padding: .3rem .6rem; text-align: left;
  vertical-align: top; overflow-wrap: anywhere; font-weight: normal }
thead th { position: sticky; top: -1px; background: Canvas; font-weight: 600;
  box-shadow: 0 1px var(--line) }
thead .path { width: 45% } thead .page { width: 22% } .weight { width: 4rem; text-align: right }
tbody tr:hover, th[scope=rowgroup] { background: var(--band) }
code { font: 13px/1.5 ui-monospace, monospace; user-select: all }
.value { white-space: pre-line; unicode-bidi: plaintext; text-align: left }
ol { margin: 0; padding-left: 2.2em } summary { cursor: pointer }
.tag { color: light-dark(#0550ae, #79c0ff) } .string { color: light-dark(#116329, #7ee787) }
.attribute { color: light-dark(#953800, #ffa657) } .number { color: light-dark(#0a6b75, #76e3ea) }
.function { color: light-dark(#6639ba, #d2a8ff) }
"""


def write_page(output: Output, title: str, summary: str, head: str, rows: Iterable[str]) -> None:
    """`head` and `rows` are the markup of a table; the rest is text."""
    output.line(
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta http-equiv="Content-Security-Policy"'
        " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>{text_markup(title)}</title>\n<style>{_STYLE}</style>\n"
        f"<h1>{text_markup(title)}</h1>\n<p>{text_markup(summary)}</p>\n"
        f"<table>\n<thead><tr>{head}</tr></thead>"
    )
    for row in rows:
        output.line(row)
    output.line("</table>")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def text_markup(text: str) -> str:
    return escape(harmless(text), quote=False)


def path_markup(path: str, color: bool) -> str:
    if not color:
        return f"<code>{text_markup(path)}</code>"
    pieces = (
        text_markup(text).replace("/", "<wbr>/", 1)
        if kind == "mark"
        else f"<span class={kind}>{text_markup(text)}</span>"
        for text, kind in path_parts(path)
    )
    return f"<code>{''.join(pieces)}</code>"


def value_markup(value: str) -> str:
    """A value, folded if it is long, as scripts are."""
    value = value.strip()
    if not value:
        return "<i>empty</i>"
    whole = f"<div class=value>{text_markup(value)}</div>"
    if len(value) <= _LONGEST_SHOWN and value.count("\n") < 5:
        return whole
    start = text_markup(" ".join(value[:_LONGEST_SHOWN].split())[:80])
    size = counted(len(value), "character")
    return f"<details><summary>{start}… <small>{size}</small></summary>{whole}</details>"
