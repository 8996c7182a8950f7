"""Records that have no element of their own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from scrapy_htmlq.dom import Node, parse

RUNS, LINES, PARAGRAPHS = ROW_KINDS = ("runs", "lines", "paragraphs")

_HOLDERS = {"tr": "tbody", "td": "tr", "th": "tr"}
_GAP = re.compile(r"\t|  +")


def gathered_rows(matches: Sequence[Node], kind: str) -> list[tuple[Node, Node]]:
    """Each row as an element of a new page, so that no rule can read on into the next row.

    With it comes the match that it is from.
    """
    if not matches:
        return []
    rows = list(_runs(matches) if kind == RUNS else _lines(matches, kind == PARAGRAPHS))
    tag = _HOLDERS.get(matches[0].tag(), "div") if kind == RUNS else "div"
    markup = "".join(f"<{tag} data-htmlq-row={n}>{row}</{tag}>" for n, (row, _) in enumerate(rows))
    page = parse(("<body>" if tag == "div" else "<table>") + markup, url=matches[0].base_url())
    marked = "body > [data-htmlq-row]" if tag == "div" else f"body > table {tag}[data-htmlq-row]"
    matches_of = {str(n): match for n, (_, match) in enumerate(rows)}
    numbered = ((row, row.attr("data-htmlq-row")) for row in page.select(marked))
    return [(row, matches_of.pop(n)) for row, n in numbered if n and n in matches_of]


def _runs(heads: Sequence[Node]) -> Iterator[tuple[str, Node]]:
    runs: dict[Node, list[str]] = {head: [] for head in heads}
    for parent in filter(None, dict.fromkeys(head.parent() for head in heads)):
        run: list[str] = []
        for node in parent.child_nodes():
            run = runs.get(node, run)
            run.append(node.outer_html())
    return (("".join(run), head) for head, run in runs.items())


def _lines(containers: Sequence[Node], to_blank_line: bool) -> Iterator[tuple[str, Node]]:
    for container in containers:
        is_preformatted = container.closest("pre") is not None
        lines = [""]
        for node in container.child_nodes():
            if node.tag() in ("br", "hr"):
                lines += [""] * (1 + (node.tag() == "hr"))
            elif node.kind() == "text" and is_preformatted:
                first, *rest = _GAP.sub(" <br>", node.outer_html()).split("\n")
                lines[-1] += first
                lines += rest
            elif node.kind() != "comment":
                lines[-1] += node.outer_html()
        row: list[str] = []
        for line in (*lines, ""):
            is_blank = not line.replace("&nbsp;", "").replace("<br>", "").strip()
            row += [] if is_blank else [line]
            if row and (is_blank or not to_blank_line):
                yield "<br>".join(row), container
                row = []
