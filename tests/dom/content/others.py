"""Why pandas and extruct give something else than we do. "other" is a reason not yet known."""

import io
import warnings
from collections import Counter

from scrapy_htmlq import parse
from scrapy_htmlq.dom import resolve

URL = "https://site.example/"
_UNSEEN = "script, style, noscript, svg, textarea, [hidden], [style*=none]"


def difference_from_pandas(table):
    import pandas

    rows = table.rows()
    if not table.visible_text().strip():
        return "no text"
    as_text = dict.fromkeys(range(len(rows[0])), str)
    try:
        frame = pandas.read_html(
            io.StringIO(table.outer_html()),
            flavor="lxml",
            thousands=None,
            keep_default_na=False,
            converters=as_text,
        )[0]
    except IndexError:  # it sees fewer columns than there are converters
        return "inner table" if table.select_first("table") else "other"
    theirs = [[" ".join(str(cell).split()) for cell in row] for row in frame.fillna("").values]
    ours = [list(record.values()) for record in table.records()]

    def squeezed(lines):
        return [[cell.replace(" ", "") for cell in line] for line in lines if any(line)]

    if ours == theirs:
        return "none"
    if squeezed(ours) == squeezed(theirs):
        return "spaces or empty rows"
    if squeezed(rows) == squeezed(theirs):
        return "no header row"
    if table.select_first("table"):
        return "inner table"
    if table.select_first("img[alt], [role=img], sup, sub, li, [type=checkbox]"):
        return "pictures, scripts or items"
    return "unseen text" if table.select_first(_UNSEEN) else "other"


def differences_from_extruct(body):
    """A count of the values that extruct finds, by why we lack them."""
    import extruct

    with warnings.catch_warnings(action="ignore"):
        syntaxes = ["json-ld", "microdata", "opengraph"]
        found = extruct.extract(body, URL, syntaxes=syntaxes, uniform=True, errors="ignore")
    ours = {
        (name, _squeezed(value)) for name, value in _leaves(parse(body, url=URL).structured_data())
    }
    reasons = Counter()
    for syntax, things in found.items():
        for name, value in _leaves(things):
            name = "type" if (syntax, name) == ("opengraph", "@type") else name.removeprefix("og:")
            reasons[_reason(name, value, ours)] += 1
    return reasons


def _reason(name, value, ours):
    names = {name, "@id"} if name == "id" else {name}
    if any((name, _squeezed(value)) in ours for name in names):
        return "none"
    if not value or value == URL:
        return "empty value"
    if name == "value":
        return "text of an item without properties"
    if name.startswith("fb:"):
        return "Facebook's own tag"
    if any((name, resolve(value, URL)) in ours for name in names):
        return "absolute URL"
    if name == "@type" and any(
        kind.endswith(f"/{value}") or value.endswith(f"/{kind}")
        for key, kind in ours
        if key == name
    ):
        return "type's prefix"
    return "other"


def _squeezed(value):
    return "".join(value.split())


def _leaves(value, name=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            if key != "@context":
                yield from _leaves(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, name)
    else:
        yield name, str(value)
