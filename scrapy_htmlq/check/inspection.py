"""What one page or stylesheet adds to a check's evidence."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from scrapy_htmlq.check.evidence import Doubt
from scrapy_htmlq.check.fragments import Anchors, element_named
from scrapy_htmlq.check.schemes import fault_of
from scrapy_htmlq.ledger.findings import MARKUP, Finding
from scrapy_htmlq.spiders.links.uses import Use

if TYPE_CHECKING:
    from scrapy_htmlq.check.publication import Publication
    from scrapy_htmlq.dom import Node
    from scrapy_htmlq.ledger.findings import Place
    from scrapy_htmlq.spiders.links.extraction import PageLinks

_DOUBTS_OF_USES = {
    Use.FORM: Doubt.FORM,
    Use.STYLESHEET: Doubt.STYLESHEET,
    Use.SCRIPT: Doubt.SCRIPT,
    Use.IMAGE: Doubt.IMAGE,
    Use.PREVIEW: Doubt.IMAGE,
}
# What becomes of an http URL on an https page.
_OVER_HTTP = {
    **dict.fromkeys((Use.STYLESHEET, Use.SCRIPT, Use.FRAME, Use.RESOURCE), Doubt.BLOCKED),
    **dict.fromkeys((Use.IMAGE, Use.MEDIA, Use.FORM), Doubt.INSECURE),
}
_LOOPBACK = re.compile(r"http://(127\.[\d.]+|\[::1\]|([^/]*\.)?localhost)[:/]")
_UPGRADE = "meta[http-equiv=content-security-policy i][content*=upgrade-insecure-requests i]"


class Inspection(NamedTuple):
    """A document's links as they are to be followed, and those to be judged at the end."""

    links: PageLinks
    doubts: dict[str, list[Place]]


def inspect_links(
    url: str,
    links: PageLinks,
    publication: Publication | None,
    key_of: Callable[[str], str],
    anchors: Anchors | None = None,
    *,
    is_upgraded: bool = False,
) -> Inspection:
    doubts: dict[str, list[Place]] = {}

    def doubt(kind: Doubt, about: str, places: list[Place]) -> None:
        doubts.setdefault(kind.about(about), []).extend(places)

    if (publication.base_url if publication else url).startswith("https:") and not is_upgraded:
        for (target, use), places in links.uses.items():
            is_insecure = target not in links.schemeless and _is_insecure(target, publication)
            if is_insecure and use in _OVER_HTTP:
                doubt(_OVER_HTTP[use], target, places)
    if publication:
        links = publication.local_links(links)
    for (target, use), places in links.uses.items():
        if use in _DOUBTS_OF_USES:
            doubt(_DOUBTS_OF_USES[use], key_of(target), places)
    page = key_of(url)
    for (target, fragment), places in links.fragments.items():
        target, name = key_of(target), element_named(fragment)
        if name and not (target == page and anchors and anchors.has(name)):
            doubt(Doubt.FRAGMENT, f"{target}#{name}", places)
    for other, places in links.others.items():
        if not other:
            doubt(Doubt.EMPTY, url, places)
        elif fault_of(other):
            doubt(Doubt.SCHEME, other, places)
    if links.ignored:
        doubt(Doubt.IGNORED, url, [(None, "")] * links.ignored)
    return Inspection(links, doubts)


def upgrades_requests(root: Node) -> bool:
    """Whether a page tells browsers to load its http URLs over https."""
    return root.select_first(_UPGRADE) is not None


def markup_findings(url: str, status: int, text: str, *, xhtml: bool) -> list[Finding]:
    from scrapy_htmlq.dom.validation import markup_errors

    return [
        Finding(MARKUP, url, status, error.message, (), error.code, error.line, error.column)
        for error in markup_errors(text, xhtml=xhtml)
    ]


def _is_insecure(url: str, publication: Publication | None) -> bool:
    if not url.startswith("http:") or _LOOPBACK.match(url):
        return False
    # A staging server's own URLs will be https ones.
    return not (publication and url.split("/", 3)[:3] == publication.root.split("/", 3)[:3])
