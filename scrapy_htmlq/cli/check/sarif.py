"""Findings as a SARIF 2.1.0 log."""

from __future__ import annotations

import json
import re
from collections import Counter
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from scrapy_htmlq.check.baseline import Record, identity
from scrapy_htmlq.check.kinds import KINDS
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.output import PROGRAM, Output, no_command

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MOST_LOCATIONS = 100
_BEFORE_HOST = re.compile("^(?:https?:)?/*")


def write_sarif(results: Results, out: Output) -> None:
    """Results are written one by one, and the rules that they used after them."""
    rules: dict[str, str] = {}
    met: Counter[str] = Counter()
    out.write(f'{{"$schema": "{_SCHEMA}", "version": "2.1.0", "runs": [{{"results": [')
    for number, record in enumerate(results):
        kind, code = record["kind"], record.get("code")
        rule = f"{kind}/{code}" if code else kind
        rules[rule] = KINDS[kind].title + f": {code}" * bool(code)
        digest = sha256(json.dumps(identity(record)).encode()).hexdigest()[:32]
        met[digest] += 1
        result = {
            "ruleId": rule,
            "level": "error" if results.is_failure(kind) else "warning",
            "message": _message(
                record["message"] if code else f"{record['url']}: {record['message']}"
            ),
            "locations": list(map(_location, record["referrers"][:_MOST_LOCATIONS] or [record])),
            "partialFingerprints": {"finding/v1": f"{digest}:{met[digest]}"},
        }
        if results.baseline:
            result["baselineState"] = "unchanged" if "known" in record else "new"
        out.write(f"{',' * bool(number)}\n{no_command(json.dumps(result))}")
    about = no_command(json.dumps(_about(results, rules)))
    out.line(f"\n], {about.removeprefix('{')}]}}")


def _about(results: Results, rules: dict[str, str]) -> dict[str, Any]:
    from importlib.metadata import version  # slow to import, and only this format needs it

    notes = [("error", results.trouble), *(("warning", w) for w in results.coverage.warnings)]
    driver = {
        "name": PROGRAM,
        "version": version(PROGRAM),
        "rules": [{"id": rule, "shortDescription": {"text": text}} for rule, text in rules.items()],
    }
    invocation = {
        "executionSuccessful": not results.trouble,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)} for level, text in notes if text
        ],
    }
    return {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
    }


def _message(text: str) -> dict[str, str]:
    """SARIF reads [text](target) as a link, and {0} as a placeholder."""
    if "](" in text:
        text = re.sub(r"[\[\]\\]", r"\\\g<0>", text)
    if re.search(r"{\d+}", text):
        text = re.sub("[{}]", r"\g<0>\g<0>", text)
    return {"text": text}


def _location(part: Record) -> dict[str, Any]:
    region = {"startLine": part.get("line") or 1}
    if column := part.get("column"):
        region["startColumn"] = column
    place = {"physicalLocation": {"artifactLocation": {"uri": _uri(part)}, "region": region}}
    return place if "file" in part else {**place, "message": _message(part["url"])}


def _uri(part: Record) -> str:
    """Code scanning refuses a log with any scheme but `file`, so a URL becomes host/path."""
    if file := part.get("file"):
        path = Path(file)
        return path.as_uri() if path.is_absolute() else quote(file, errors="surrogateescape")
    return quote(unquote(_BEFORE_HOST.sub("", part["url"])), errors="replace") or "."
