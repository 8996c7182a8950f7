"""Where a response leads: its links, its redirect, or the entries of a sitemap."""

from __future__ import annotations

import re
import zlib
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from scrapy.utils.gz import gunzip, gzip_magic_number
from scrapy.utils.sitemap import Sitemap, sitemap_urls_from_robots

from scrapy_htmlq.spiders.download.failures import exception_text, redirect_finding, redirect_target
from scrapy_htmlq.spiders.findings import BROKEN_LINK, Finding
from scrapy_htmlq.spiders.links.traps.limits import path_depth
from scrapy_htmlq.spiders.links.urls import host_of, http_url, key_of, origin_of
from scrapy_htmlq.spiders.queue.requests import PROBE, SITEMAP

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.http import Response

    from scrapy_htmlq.spiders.links.extraction import PageLinks
    from scrapy_htmlq.spiders.queue.frontier import Visit
    from scrapy_htmlq.spiders.queue.store import Place
    from scrapy_htmlq.spiders.site import SiteSpider

_HTML = re.compile(rb"<!doctype html|<html[\s>]", re.IGNORECASE)


class Follower:
    def __init__(self, spider: SiteSpider) -> None:
        self._spider = spider
        self._frontier = spider._htmlq_frontier
        self._jobs = spider._htmlq_jobs
        self._redirects = spider.settings.getbool("REDIRECT_ENABLED")
        self.max_redirects = spider.settings.getint("REDIRECT_MAX_TIMES")

    def links(
        self,
        visit: Visit,
        body: bytes,
        links: PageLinks,
        yielded: Collection[str],
        unwanted: Collection[str],
    ) -> None:
        """Record a page's links, and queue them; those that the spider `yielded` itself, last."""
        job = visit.job
        depth, level = job.data.get("depth", 0), path_depth(job.url)
        checksum = zlib.crc32(body)
        echoes = job.data.get("echoes", 0) + 1 if job.data.get("body") == checksum else 0
        recorded: dict[str, list[Place]] = {}
        for url, places in links.targets.items():
            key = key_of(url)
            recorded[key] = recorded[key] + places if key in recorded else places
            if self._frontier.knows(key) or key in unwanted:
                continue
            if url in links.bad:
                self._jobs.add_refusal(url, "Not a valid URL")
                continue
            data = {"depth": depth + (url not in links.assets), "from": job.url}
            if path_depth(url) > level and host_of(url) == job.host:
                data |= {"body": checksum, "echoes": echoes}
            data |= visit.marks.get(key, {})
            if key in yielded:
                visit.spare_links.append((url, data))
            else:
                self._jobs.add_link(url, data)
        self._frontier.write().links.setdefault(job.url, {}).update(recorded)

    def wrap_up(self, visit: Visit) -> None:
        """Queue what had to wait until all of a visit's output was handled."""
        for url, data in visit.spare_links:
            self._jobs.add_link(url, data)
        data = visit.job.data
        if (data.get("start") or data.get("role") == SITEMAP) and not visit.is_page:
            is_broken = any(finding["kind"] == BROKEN_LINK for finding in visit.findings)
            visit.is_postponed |= visit.has_failed or is_broken

    async def redirect(self, visit: Visit, response: Response) -> Finding | None:
        """Queue the target as a job of its own, so that it too is requested once."""
        job, status = visit.job, response.status
        visit.is_redirected = True
        target = redirect_target(job.url, response)
        is_followed = self._redirects and not response.meta.get("dont_redirect")
        if not is_followed and response.headers.get("Location"):
            return None
        if target is None:
            return redirect_finding(job.url, response)
        via: list[Any] = [*job.data.get("via", ()), [job.url, status]]
        data = {name: value for name, value in job.data.items() if name not in ("request", "trap")}
        data["via"] = via
        if "Set-Cookie" in response.headers:
            data["cookie"] = True

        # Coming back is no loop if it is with a new cookie, by another method or spelling.
        earlier = [url for url, _ in via if key_of(url) == key_of(target)]
        request = self._jobs.yielded_request(visit)
        is_posted = request is not None and request.method != "GET"
        is_second_try = len(earlier) == 1 and (
            data.get("cookie") or is_posted or earlier != [target]
        )
        if is_second_try:
            self._frontier.write().notes[f"redirect {key_of(target)}"] = None
        elif not is_posted:
            self._frontier.note_redirect(job.url, status, target)
            if loop := await self._loop_through(job.url):
                return Finding(BROKEN_LINK, target, status, f"Redirect loop: {' -> '.join(loop)}")
        if len(via) > self.max_redirects:
            message = f"More than {self.max_redirects} redirects (REDIRECT_MAX_TIMES)"
            return Finding(BROKEN_LINK, via[0][0], via[0][1], message)

        suffix = " again" if earlier and not is_posted else ""
        if data.get("start"):
            self._jobs.add_site(host_of(target))
        is_local = self._spider._htmlq_scope.is_local(host_of(target))
        if request and is_local and not suffix:
            self._spider._htmlq_scheduler.add_request(
                _redirected(request, target, status), visit, data
            )
        elif data.get("start") or data.get("role") == SITEMAP:
            self._jobs.add(target, data, suffix)
        else:
            if data.pop("role", None) == PROBE and data.pop("method", None) and not is_local:
                data["method"] = "GET"
            self._jobs.add_link(target, data, suffix)
        return None

    def sitemap(self, visit: Visit, response: Response) -> Finding | None:
        job = visit.job
        try:
            is_index, references = self._read_sitemap(response)
        except Exception as error:  # of gzip, of lxml, or Scrapy's own for size
            why = str(error) if type(error) is ValueError else exception_text(error)
            message = f"Not a readable sitemap: {why}"
            return Finding(BROKEN_LINK, job.url, response.status, message)
        recorded = self._frontier.write().links.setdefault(job.url, {})
        data: dict[str, Any] = {"depth": job.data.get("depth", 0) + 1}
        for reference in references:
            if not (url := http_url(reference, job.url)):
                continue
            recorded[key_of(url)] = [(None, "")]
            if not is_index:
                self._jobs.add_link(url, {"depth": 1})
            elif host_of(url) == job.host or self._spider._htmlq_scope.is_local(host_of(url)):
                self._jobs.add(url, data | {"role": SITEMAP})
        return None

    def _read_sitemap(self, response: Response) -> tuple[bool, list[str]]:
        body = response.body
        if response.url.endswith("/robots.txt"):
            return True, list(sitemap_urls_from_robots(body, response.url))
        if gzip_magic_number(response):
            body = gunzip(body, max_size=self._spider.settings.getint("DOWNLOAD_MAXSIZE"))
        if _HTML.search(body[:1024]):
            raise ValueError("it is an HTML page")
        try:
            sitemap = Sitemap(body)
        except (StopIteration, SyntaxError):
            raise ValueError("it is not XML" if body.strip() else "it is empty") from None
        if sitemap.type not in ("urlset", "sitemapindex"):
            raise ValueError(f"its root element is <{sitemap.type}>")
        return sitemap.type == "sitemapindex", [entry["loc"] for entry in sitemap]

    async def _loop_through(self, url: str) -> list[str]:
        """Asks the store, since each URL of a loop may have been reached by a link of its own."""
        await self._frontier.flush()
        urls = [
            target for _, target in await self._frontier.redirects_from(url, self.max_redirects)
        ]
        return [*urls, urls[0]] if urls and key_of(urls[-1]) == key_of(url) else []


def _redirected(request: Request, target: str, status: int) -> Request:
    """A request of the spider's, as a browser would send it on."""
    changes: dict[str, Any] = {"url": target, "cls": None, "cookies": None, "dont_filter": False}
    if origin_of(target) not in (origin_of(request.url), f"https://{host_of(request.url)}"):
        changes["headers"] = None
        for name in ("http_user", "http_pass"):
            request.meta.pop(name, None)
    if status not in (307, 308) and request.method != "GET":
        request.headers.pop("Content-Type", None)
        changes |= {"method": "GET", "body": None}
    redirected: Request = request.replace(**changes)
    return redirected
