"""The hint that a site is built for a path, such as /manual/, and checked without it."""

from __future__ import annotations

import os
from collections import Counter

from scrapy_htmlq.check.baseline import Record
from scrapy_htmlq.check.folder.host import StaticHost
from scrapy_htmlq.check.publication import path_of
from scrapy_htmlq.check.results import Results
from scrapy_htmlq.ledger.findings import BROKEN_LINK
from scrapy_htmlq.web.urls import http_url, origin_of

_FEWEST_ON_A_SERVER = 2


def suggest_base_path(results: Results, host: StaticHost | None) -> None:
    broken = [record for record in results.unknown() if record["kind"] == BROKEN_LINK]
    if host:
        path = host.path_built_for([each["url"] for each in broken if each["url"][:1] == "/"])
    else:
        path = _path_on_a_server(broken, results)
    if path and path != "/":
        results.coverage.warnings.append(
            f"Most broken links start with {path}."
            f" If this site is published under that path, add --base-url {path}"
        )


def _path_on_a_server(broken: list[Record], results: Results) -> str | None:
    """Its files are not known. But a section that is merely gone leaves most links working."""
    own = [
        record
        for record in broken
        if http_url(record["url"])
        and any(origin_of(link["url"]) == origin_of(record["url"]) for link in record["referrers"])
    ]
    sections = Counter(_section_of(record["url"]) for record in own)
    for section, count in sections.most_common(1):
        inside = [record for record in own if record["url"].startswith(section)]
        links = sum(len({link["url"] for link in record["referrers"]}) for record in inside)
        is_most = count * 2 > len(own) and links * 2 > results.coverage.links_to(section)
        if is_most and count >= _FEWEST_ON_A_SERVER:
            common = os.path.commonprefix([path_of(each["url"]) for each in inside])  # noqa: RUF071
            return common[: common.rindex("/") + 1]
    return None


def _section_of(url: str) -> str:
    first, slash, _ = path_of(url)[1:].partition("/")
    return f"{origin_of(url)}/{first}/" if slash else f"{origin_of(url)}/"
