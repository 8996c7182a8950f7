"""A page's links, with the places where they stand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from scrapy_htmlq.dom import Node, resolve
from scrapy_htmlq.spiders.links.urls import HTTP, requestable, without_password
from scrapy_htmlq.spiders.queue.store import Place

_REFRESH = re.compile(
    r"""\s*[\d.]+(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.S
)
# A candidate's URL runs to the next space; commas that end it, or its descriptors, close it.
_SRCSET = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,|[^,]*)")
_LOADED_RELS = frozenset(
    "stylesheet icon apple-touch-icon manifest preload modulepreload mask-icon".split()
)
_LINKS = "a, area, iframe, frame, meta[http-equiv]"
_OUTWARD_LINKS = "a:not([href^='#']), area, iframe, frame, meta[http-equiv]"
_SOURCES = "img, script, source, video, audio, track, embed, input[type=image]"
_INERT = "template:not([shadowrootmode=open i], [shadowrootmode=closed i])"
_TEXT_LENGTH = 120
_BAD_URL_LENGTH = 500
# Nested links share their text, and all share a <base>, so a small page could cost any amount.
_CHARACTER_BUDGET = 64 * 1024 * 1024


@dataclass(slots=True)
class PageLinks:
    targets: dict[str, list[Place]] = field(default_factory=dict)
    """By URL, without fragment. What is meant as a URL and is none stands as written."""
    bad: set[str] = field(default_factory=set)
    assets: set[str] = field(default_factory=set)
    fragments: dict[tuple[str, str], list[Place]] = field(default_factory=dict)
    cut: bool = False


def page_links(root: Node, encoding: str, limit: float, *, thorough: bool) -> PageLinks:
    """Each target's first link; or if thorough, every link, with assets and fragments."""
    found = PageLinks()
    base = root.base_url()
    urls: dict[str, str | None] = {}
    budget = _CHARACTER_BUDGET
    # Under a <base> that is not the page itself, even "#part" leads away.
    leads_away = (base or "").partition("#")[0] != (root.document_url() or "").partition("#")[0]
    references = _navigation(root, _LINKS if thorough or leads_away else _OUTWARD_LINKS)
    if thorough:
        references = chain(references, _assets(root))
    for node, reference, is_asset in references:
        address, mark, fragment = reference.partition("#")
        if not (address or thorough or leads_away):
            continue
        if address in urls:
            if not thorough:
                continue
            url = urls[address]
        else:
            if len(urls) >= limit:
                found.cut = True
                break
            url = urls[address] = _target(address + mark, base, encoding, found)
            budget -= len(url or "")
        if url is None:
            continue
        text = node.text()
        if (budget := budget - len(text)) < 0:
            found.cut = True
            break
        place = node.source_line(), _label(node, text)
        if is_asset:
            found.assets.add(url)
        elif thorough and fragment and url not in found.bad:
            found.fragments.setdefault((url, fragment.rstrip()), []).append(place)
        if address or not mark or leads_away:  # "#part" alone does not load the page again
            found.targets.setdefault(url, []).append(place)
    return found


def _target(reference: str, base: str | None, encoding: str, found: PageLinks) -> str | None:
    url = resolve(reference, base, encoding)
    if url is None:
        written = without_password(reference.strip().rstrip("#"))[:_BAD_URL_LENGTH]
        found.bad.add(written)
        return written
    return requestable(url) if url.startswith(HTTP) else None


def _label(node: Node, text: str) -> str:
    if words := text[: _TEXT_LENGTH * 10].split():
        return " ".join(words)[:_TEXT_LENGTH]
    image = node.select_first("img") or node
    return (image.attr("alt") or node.attr("aria-label") or node.attr("title") or "")[:_TEXT_LENGTH]


def _live(root: Node, css: str) -> list[Node]:
    """The matches outside templates, which are inert unless they declare a shadow root."""
    nodes = root.select(css)
    if root.select_first("template") is None:
        return nodes
    inert: set[Node] = set()
    for template in root.select(_INERT):
        if template not in inert:
            inert.update(template.select(f"{css}, template"))
    return [node for node in nodes if node not in inert]


def _navigation(root: Node, css: str) -> Iterator[tuple[Node, str, bool]]:
    for node in _live(root, css):
        if (href := node.attr("href")) is not None:
            yield node, href, False
        elif src := node.attr("src"):
            yield node, src, False
        elif (node.attr("http-equiv") or "").lower() == "refresh":
            refresh = _REFRESH.match(node.attr("content") or "")
            if refresh and (url := refresh[1] or refresh[2] or refresh[3]):
                yield node, url, False


def _assets(root: Node) -> Iterator[tuple[Node, str, bool]]:
    for node in _live(root, f"{_SOURCES}, link, object"):
        tag = node.tag()
        if tag == "link":
            is_loaded = not _LOADED_RELS.isdisjoint((node.attr("rel") or "").lower().split())
            references = [node.attr("href")] if is_loaded else []
        elif tag == "object":
            references = [node.attr("data")]
        else:
            references = [node.attr("src"), node.attr("poster")]
            references += _SRCSET.findall(node.attr("srcset") or "")
        yield from ((node, reference, True) for reference in dict.fromkeys(references) if reference)
