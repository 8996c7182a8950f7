"""The URLs in a sitemap, in each format of sitemaps.org: XML, text, RSS and Atom.

The few tags that matter are scanned for. An XML parser stops at a slip, or guesses its way on
and changes the URLs after it.
"""

from __future__ import annotations

import html
import re
from dataclasses import dataclass, field
from html.entities import html5

from protego import Protego

from scrapy_htmlq.dom.parsing.encoding import decode
from scrapy_htmlq.web.compression import GZIP_MAGIC, DamagedBody, decompress

MAX_SITEMAP_SIZE = 50 * 1024 * 1024  # by the protocol, uncompressed

_DECLARES_ENCODING = re.compile(rb"<\?xml[^<>]*encoding")
_HIDDEN = r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)"
_ROOTS = ("urlset", "sitemapindex", "rss", "feed", "rdf")
_ENTRIES = ("url", "sitemap", "item", "entry")
# What holds a `loc` or a `link` that is not its entry's.
_ASIDES = ("image", "source")
_TAG = re.compile(
    rf"{_HIDDEN}|<(?P<end>/?)(?P<prefix>(?:[\w.-]++:)?)"
    rf"(?P<name>{'|'.join(('loc', 'link', *_ENTRIES, *_ASIDES, *_ROOTS))})(?=[\s/>])"
    r"""(?P<attributes>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+'|["'])*+)>""",
    re.IGNORECASE | re.DOTALL,
)
_CONTENT = re.compile(rf"(?:[^<]++|{_HIDDEN})*+(?=<)", re.DOTALL)
_ATTRIBUTE = re.compile(r"""\s([\w:-]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)')""")
_ESCAPE = re.compile(
    r"<!--.*?-->|<!\[CDATA\[(.*?)]]>|&(#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,8};|\w+;)", re.DOTALL
)
_URL_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(https?://[^\r\n]+)", re.IGNORECASE)
_HTML = re.compile(r"<(?:!doctype\s+html|html[\s>])", re.IGNORECASE)
_ELEMENT = re.compile(r"<[A-Za-z][\w:.-]{0,99}")


@dataclass(slots=True)
class Sitemap:
    """What a sitemap lists, as written. With a `problem`, it may have been meant to list more."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    problem: str | None = None
    is_too_large: bool = False


def read_sitemap(
    body: bytes,
    limit: float = MAX_SITEMAP_SIZE,
    *,
    is_whole: bool = True,
    is_robots_txt: bool = False,
) -> Sitemap:
    """`is_whole` is false for a body that is known to have been cut off."""
    if body.startswith(GZIP_MAGIC):
        try:
            body = decompress(body, ["gzip"], limit)
        except DamagedBody as damage:
            body, is_whole = damage.start, False
    is_too_large = len(body) > limit
    if is_too_large:
        body, is_whole = body[: int(limit)], False
    body = body.lstrip()
    text = decode(body, None if _DECLARES_ENCODING.match(body) else "utf-8")[0]
    sitemap = (
        _read_robots_txt(text, is_whole)
        if is_robots_txt
        else _read_markup(text) or _read_lines(text, is_whole)
    )
    if is_too_large:
        sitemap.is_too_large = True
        sitemap.problem = f"Only the first {limit:,} bytes of the sitemap were read"
    return sitemap


def _read_markup(text: str) -> Sitemap | None:
    tags = (tag for tag in _TAG.finditer(text) if tag["name"])
    root = next((tag for tag in tags if tag["name"].lower() in _ROOTS), None)
    if root is None or _HTML.search(text, 0, root.start()):
        return None
    kind = root["name"].lower()
    sitemap = Sitemap()
    is_feed = kind not in ("urlset", "sitemapindex")
    urls = sitemap.sitemaps if kind == "sitemapindex" else sitemap.pages
    # Extensions have a `loc` too, under another prefix. A feed's own links are no entries.
    prefix = None if is_feed else root["prefix"]
    is_aside, is_closed = False, _is_empty(root)
    for tag in tags:
        name, opens = tag["name"].lower(), not tag["end"] and not _is_empty(tag)
        if name == kind:
            is_closed = not opens
        elif name in _ASIDES:
            is_aside = opens
        elif name in (_ENTRIES[2:] if is_feed else _ENTRIES[:2]):
            if opens or is_feed:
                prefix, is_aside = tag["prefix"] if opens else None, False
        elif tag["end"] or is_aside or is_closed or prefix is None:
            continue
        elif name == "link" and (href := _alternate(tag["attributes"])):
            urls.append(href)
        elif opens and name == ("link" if is_feed else "loc") and tag["prefix"] == prefix:
            content = _CONTENT.match(text, tag.end())
            if content and (url := _unescaped(content[0])):
                urls.append(url)
    if not is_closed:
        sitemap.problem = _ends_early(urls)
    return sitemap


def _is_empty(tag: re.Match[str]) -> bool:
    return tag["attributes"].endswith("/")


def _alternate(attributes: str) -> str | None:
    """The page that an Atom entry stands for, or a page's version in another language."""
    values = {name: double or single for name, double, single in _ATTRIBUTE.findall(attributes)}
    is_alternate = values.get("rel", "alternate").lower() == "alternate"
    return _unescaped(values.get("href", "")) if is_alternate else None


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(_unescape, text).strip()


def _unescape(match: re.Match[str]) -> str:
    if entity := match[2]:
        return html.unescape(match[0]) if entity[0] == "#" else html5.get(entity, match[0])
    return match[1] or ""


def _read_lines(text: str, is_whole: bool) -> Sitemap:
    if _HTML.search(text):
        return _unreadable("it is an HTML page")
    if text.startswith("<") and (element := _ELEMENT.search(text)):
        return _unreadable(f"its root element is {element[0]}>")
    urls = [line.strip() for line in _URL_LINE.findall(_whole_lines(text, is_whole))]
    if not is_whole:
        return Sitemap(urls, problem=_ends_early(urls))
    if not urls:
        return _unreadable("it is not XML" if text.strip() else "it is empty")
    return Sitemap(urls)


def _read_robots_txt(text: str, is_whole: bool) -> Sitemap:
    urls = list(Protego.parse(_whole_lines(text, is_whole)).sitemaps)
    return Sitemap(sitemaps=urls, problem=None if is_whole else _ends_early(urls))


def _whole_lines(text: str, is_whole: bool) -> str:
    return text if is_whole else text[: max(text.rfind("\n"), text.rfind("\r")) + 1]


def _unreadable(why: str) -> Sitemap:
    return Sitemap(problem=f"Not a readable sitemap: {why}")


def _ends_early(urls: list[str]) -> str:
    return f"The sitemap ends too early, after {len(urls):,} of its URLs"
