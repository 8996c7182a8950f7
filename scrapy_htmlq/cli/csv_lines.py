"""CSV in which text from pages stays text."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

# A spreadsheet runs a cell that starts with one of these, unless it is a negative amount or a dash.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_CURRENCY = r"[$¢-¥\u20a0-\u20c0]"
# Letters after a number make no formula. Before it they could name a cell, as in -US$5.
_UNIT = r"°?[^\W\d_]{1,12}"
_AMOUNT = re.compile(
    rf"""-+ | -[ \xa0]?{_CURRENCY}?[ \xa0]?
    \.?[0-9]+ (?:[.,'’ \xa0\u202f][0-9]+)* (?:[eE][-+]?[0-9]+)?
    (?:[ \xa0\u202f]?(?:[%‰°]|{_CURRENCY}|{_UNIT}))?""",
    re.VERBOSE,
)


def csv_line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _FORMULA.match(text) and not _AMOUNT.fullmatch(text) else text
