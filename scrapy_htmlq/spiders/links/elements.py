"""Where HTML and SVG elements name URLs, and which of those a browser would never load."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from scrapy_htmlq.dom import Node
from scrapy_htmlq.dom.urls import srcset_urls
from scrapy_htmlq.spiders.links.uses import Use
from scrapy_htmlq.web.redirects import refresh_reference

References = Iterator[tuple[str | None, Use]]
"""URLs as written. None stands for an attribute that is not there."""

_SCRIPT_TYPE = re.compile(r"|module|(text|application)/(x-)?(java|ecma|j|live)script[\d.]*")
_LOADED_RELS = {
    "stylesheet": Use.STYLESHEET,
    "modulepreload": Use.SCRIPT,
    "manifest": Use.RESOURCE,
    **dict.fromkeys(("icon", "mask-icon", "apple-touch-icon"), Use.IMAGE),
    "image_src": Use.PREVIEW,
}
_PRELOADS = {"style": Use.STYLESHEET, "script": Use.SCRIPT, "image": Use.IMAGE}
# These name a host, a vocabulary or an endpoint, which need not answer a plain GET.
_NO_DOCUMENT = re.compile(
    r"preconnect|dns-prefetch|profile|edituri|pingback|webmention|hub|mi(cropub|crosub)"
    r"|.*endpoint|(openid2?|schema|service)\..*|https?:.*"
)
_SHARED_IMAGE = re.compile(r"(og|twitter):image(:(url|secure_url|src))?|msapplication-tileimage")
_SHARED_OTHER = re.compile(r"og:url|og:(video|audio)(:(url|secure_url))?|twitter:player(:stream)?")


def refresh_of(meta: Node) -> str | None:
    is_refresh = (meta.attr("http-equiv") or "").lower() == "refresh"
    return refresh_reference(meta.attr("content") or "") if is_refresh else None


def href_of(node: Node) -> str | None:
    href = node.attr("href")
    return node.attr("xlink:href") if href is None else href


def source_of_frame(node: Node) -> str | None:
    return (node.attr("src") or None) if node.attr("srcdoc") is None else None


def _word(node: Node, name: str) -> str:
    return (node.attr(name) or "").strip().lower()


def _candidates(node: Node, name: str) -> References:
    return ((url, Use.IMAGE) for url in srcset_urls(node.attr(name) or ""))


def _image(node: Node) -> References:
    source = node.attr("src")
    if source or (source == "" and not any(map(_is_other_source, node.attrs().items()))):
        yield source, Use.IMAGE
    yield from _candidates(node, "srcset")


def _is_other_source(attribute: tuple[str, str]) -> bool:
    """An empty src is no mistake where a srcset or a lazy loader supplies the image."""
    name, value = attribute
    return bool(value) and ("src" in name or (name.startswith("data-") and "/" in value))


def _source(node: Node) -> References:
    if (parent := node.parent()) is None:
        return
    if parent.tag() == "picture":
        yield from _candidates(node, "srcset")
    elif parent.tag() in ("video", "audio") and parent.attr("src") is None:
        yield node.attr("src"), Use.MEDIA


def _video(node: Node) -> References:
    yield node.attr("src"), Use.MEDIA
    yield node.attr("poster") or None, Use.IMAGE


def _script(node: Node) -> References:
    if _SCRIPT_TYPE.fullmatch(_word(node, "type")) and node.attr("nomodule") is None:
        yield (href_of(node) if node.closest("svg") else node.attr("src")), Use.SCRIPT


def _link(node: Node) -> References:
    use, is_preload = _meaning_of(node.attr("rel") or "")
    if is_preload:
        use = use or _PRELOADS.get(_word(node, "as"), Use.RESOURCE)
        yield from _candidates(node, "imagesrcset")
    if use and ((href := node.attr("href")) or use is Use.STYLESHEET):
        yield href, use


@lru_cache(maxsize=256)
def _meaning_of(rel: str) -> tuple[Use | None, bool]:
    """The use of a <link>, and whether it is a preload."""
    words = rel.lower().split()
    use = next((_LOADED_RELS[word] for word in words if word in _LOADED_RELS), None)
    if "preload" in words:
        return use, True
    return use or (None if all(map(_NO_DOCUMENT.fullmatch, words)) else Use.MENTION), False


def _meta(node: Node) -> References:
    if name := _word(node, "property") or _word(node, "name"):
        if _SHARED_IMAGE.fullmatch(name):
            yield node.attr("content") or None, Use.PREVIEW
        elif _SHARED_OTHER.fullmatch(name):
            yield node.attr("content") or None, Use.MENTION
    if refresh := refresh_of(node):
        yield refresh, Use.LINK


def _form(node: Node) -> References:
    if _word(node, "method") not in ("post", "dialog"):
        # The fields take the place of the query.
        yield re.split("[?#]", node.attr("action") or "")[0] or None, Use.FORM


def _input(node: Node) -> References:
    if _word(node, "type") == "image":
        yield node.attr("src"), Use.IMAGE


def _frame(node: Node) -> References:
    yield source_of_frame(node), Use.FRAME


def _graphic(node: Node) -> References:
    yield (href_of(node) or "").partition("#")[0] or None, Use.IMAGE


def _use(node: Node) -> References:
    yield from _graphic(node)
    href = (href_of(node) or "").strip()
    if "#" in href and not (href.startswith("#") and node.closest("template")):
        yield href, Use.SYMBOL


def _attribute(name: str, use: Use, *, may_be_empty: bool = True) -> Callable[[Node], References]:
    def read(node: Node) -> References:
        value = node.attr(name)
        yield (value or None if may_be_empty else value), use

    return read


READERS: dict[str, Callable[[Node], References]] = {
    "img": _image,
    "source": _source,
    "video": _video,
    "audio": _attribute("src", Use.MEDIA, may_be_empty=False),
    "track": _attribute("src", Use.RESOURCE, may_be_empty=False),
    "embed": _attribute("src", Use.RESOURCE, may_be_empty=False),
    "object": _attribute("data", Use.RESOURCE),
    "script": _script,
    "link": _link,
    "meta": _meta,
    "form": _form,
    "input": _input,
    **dict.fromkeys(("iframe", "frame"), _frame),
    **dict.fromkeys(("image", "feImage"), _graphic),
    "use": _use,
    **dict.fromkeys(("blockquote", "q", "ins", "del"), _attribute("cite", Use.MENTION)),
}
"""By tag. Links, which are most of the work, and CSS are read elsewhere."""
