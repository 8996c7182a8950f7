"""Findings as a SARIF 2.1.0 log."""

from __future__ import annotations

import json
import re
from collections import Counter
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scrapy_htmlq.check.baseline import Record, identity
from scrapy_htmlq.check.kinds import KINDS
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.cli.output import PROGRAM, Output
from scrapy_htmlq.web.urls import HTTP, http_url, origin_of

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MOST_LOCATIONS = 100
_LONE_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")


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
        out.write(f"{',' * bool(number)}\n{json.dumps(result)}")
    out.line(f"\n], {json.dumps(_about(results, rules)).removeprefix('{')}]}}")


def _about(results: Results, rules: dict[str, str]) -> dict[str, Any]:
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
    location: dict[str, Any] = {"artifactLocation": {"uri": _uri(part)}}
    if line := part.get("line"):
        location["region"] = {"startLine": line}
        if column := part.get("column"):
            location["region"]["startColumn"] = column
    return {"physicalLocation": location}


def _uri(part: Record) -> str:
    """By RFC 3986, which allows less than browsers do."""
    if file := part.get("file"):
        path = Path(file)
        return path.as_uri() if path.is_absolute() else quote(file, errors="surrogateescape")
    url = part["url"]
    origin = origin_of(url) if url.startswith(HTTP) and http_url(url) == url else ""
    rest = _LONE_PERCENT.sub("%25", url.removeprefix(origin))
    return origin + quote(rest, "/?%=&+,;@" + ":" * bool(origin), errors="replace")
