"""The sitemap that lies in a folder."""

from __future__ import annotations

from collections import Counter

from scrapy_htmlq.check.folder.host import StaticHost
from scrapy_htmlq.check.folder.naming import NO_ADDRESS
from scrapy_htmlq.check.publication import Publication, path_of
from scrapy_htmlq.dom import LimitError
from scrapy_htmlq.web.urls import http_url, origin_of

_NAMES = ("sitemap.xml", "sitemap_index.xml", "sitemap-index.xml", "sitemap.xml.gz")


def own_sitemap(host: StaticHost) -> str | None:
    """Its URL, if the folder has one."""
    urls = (host.base_url + name for name in _NAMES)
    return next((url for url in urls if host.file_at(url)), None)


def publication_in(sitemap_url: str, host: StaticHost) -> Publication:
    """Where a sitemap's entries are looked for.

    They are absolute, and by the protocol they lie under the sitemap's own address. So they tell
    that address, if the user has not.
    """
    base_url = host.base_url
    if base_url.startswith(NO_ADDRESS) and (urls := _entries(sitemap_url, host)):
        origin = Counter(map(origin_of, urls)).most_common(1)[0][0]
        paths = [path_of(url) for url in urls if origin_of(url) == origin]
        base_url = origin + (host.path_built_for(paths) or path_of(base_url))
    return Publication(base_url, host.base_url, is_built_for_it=False)


def _entries(url: str, host: StaticHost) -> list[str]:
    from scrapy_htmlq.spiders.links.sitemaps import read_sitemap

    try:
        sitemap = read_sitemap(host.read(host.file_at(url) or ""))
    except (OSError, LimitError):
        return []  # the check itself reports that
    return list(filter(None, map(http_url, sitemap.pages + sitemap.sitemaps)))
