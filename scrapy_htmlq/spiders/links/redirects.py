"""Each hop of a redirect is a job of its own, so that its target too is requested once."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.download.failures import redirect_finding, redirect_target
from scrapy_htmlq.ledger.findings import BROKEN_LINK, Finding
from scrapy_htmlq.ledger.job import Hop, Job, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.spiders.found import Lead, found
from scrapy_htmlq.web.urls import host_of, http_url, keeps_origin, key_of

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler
    from scrapy.http import Response

    from scrapy_htmlq.ledger.visit import Visit
    from scrapy_htmlq.spiders.links.admission import Admission
    from scrapy_htmlq.spiders.links.graph import LinkGraph
    from scrapy_htmlq.spiders.links.scope import Scope
    from scrapy_htmlq.spiders.requests import Requests


class Redirects:
    """Turns a redirect into a lead, and finds loops."""

    def __init__(
        self,
        crawler: Crawler,
        scope: Scope,
        graph: LinkGraph,
        admission: Admission,
        requests: Requests,
    ) -> None:
        self._scope, self._graph, self._admission, self._requests = (
            scope,
            graph,
            admission,
            requests,
        )
        self._stats = crawler.stats
        self._is_enabled = crawler.settings.getbool("REDIRECT_ENABLED")
        self._most = crawler.settings.getint("REDIRECT_MAX_TIMES")

    async def follow(self, visit: Visit, response: Response) -> Finding | None:
        """Returns what is wrong with the redirect, if anything."""
        job, status, key_of = visit.job, response.status, self._scope.key_of
        target = redirect_target(http_url(response.url) or job.url, response)
        is_followed = self._is_enabled and not response.meta.get("dont_redirect")
        if not is_followed and response.headers.get("Location"):
            visit.end(Outcome.REDIRECT, f"{status}, not followed")
            return None
        if target is None:
            return redirect_finding(job.url, response)
        target = self._scope.relocate(target)
        onward = self._next_hop(job, status, target)
        onward.has_cookie |= "Set-Cookie" in response.headers

        # Coming back is no loop if it is with a new cookie, by another method or spelling.
        earlier = [hop.url for hop in onward.via if key_of(hop.url) == key_of(target)]
        request = self._requests.yielded(visit)
        is_posted = request is not None and request.method != "GET"
        is_second_try = len(earlier) == 1 and (is_posted or earlier != [target])
        if is_second_try or (earlier and onward.has_cookie):
            self._graph.forget_redirect(target)
        elif not is_posted:
            self._graph.note_redirect(job.url, status, target)
            # The store is asked, since each URL of a loop may have had a link of its own.
            if loop := await self._graph.loop_through(job.url, self._most):
                message = f"Redirect loop: {' -> '.join([*loop, loop[0]])}"
                return Finding(BROKEN_LINK, target, status, message)
        if len(onward.via) > self._most:
            message = f"More than {self._most} redirects (REDIRECT_MAX_TIMES)"
            return Finding(BROKEN_LINK, *onward.via[0], message)

        is_local = self._enter(visit, status, target)
        request = _redirected(request, target, status) if request and is_local else None
        found(visit).leads.append(Lead(onward, request))
        return None

    def follow_request(self, visit: Visit, redirected: Request) -> None:
        """For a request with a callback, which Scrapy's own middleware has redirected."""
        job, target = visit.job, http_url(redirected.url)
        status = redirected.meta["redirect_reasons"][-1]
        if target is None:
            visit.end(Outcome.REDIRECT, f"{status} to no valid URL")
            self._admission.add_invalid(redirected.url, "Not a valid http or https URL")
            return
        self._graph.note_redirect(job.url, None, target)
        self._enter(visit, status, target)
        if redirected.headers.get("Authorization") == self._scope.login_for(target):
            redirected.headers.pop("Authorization", None)  # it is added again, and never stored
        onward = replace(self._next_hop(job, status, target), via=())
        found(visit).leads.append(Lead(onward, self._requests.as_yielded(redirected, visit)))

    def arrive(self, visit: Visit, response: Response) -> bool:
        """Take note if the download handler has followed redirects. False if out of scope."""
        job = visit.job
        target = followed_to(visit.sent, response) if visit.sent else None
        if target is None or (key := self._scope.key_of(target)) == self._scope.key_of(job.url):
            return True
        self._graph.note_redirect(job.url, None, target)
        if job.is_start:
            self._admission.add_site(host_of(target), job)
        elif self._scope.why_out(target):
            self._enter(visit, "Redirect", target)
            found(visit).leads.append(Lead(Job(key, target, depth=job.depth)))
            return False
        self._admission.hide_link(key)
        return True

    def _next_hop(self, job: Job, status: int, target: str) -> Job:
        return replace(
            job,
            key=self._scope.key_of(target),
            url=target,
            role=Role.SITEMAP if job.role is Role.SITEMAP else Role.PAGE,
            via=(*job.via, Hop(job.url, status)),
            request=None,
            **_AFRESH,
        )

    def _enter(self, visit: Visit, how: object, target: str) -> bool:
        """Give the visit its outcome, and say whether the target is local."""
        if visit.job.is_start:
            self._admission.add_site(host_of(target), visit.job)
        is_local = self._scope.is_local(host_of(target))
        is_leaving = not is_local and self._scope.is_local(visit.job.host)
        if is_leaving:
            self._stats.inc_value("htmlq/site/offsite_redirects")
        visit.end(Outcome.REDIRECT, f"{how} to {target}{', off the site' * is_leaving}")
        return is_local


# What belongs to one hop alone.
_AFRESH: dict[str, Any] = {
    "id": None,
    **dict.fromkeys(("rank", "deaths", "looks", "retries"), 0),
    **dict.fromkeys(("answer", "led_to"), ""),
    "is_again": False,
}


def followed_to(request: Request, response: Response) -> str | None:
    """Where the download handler has followed redirects to, as an API such as Zyte's does."""
    if response.url == request.url or not (url := http_url(response.url)):
        return None
    return None if key_of(url) == key_of(http_url(request.url) or "") else url


def _redirected(request: Request, target: str, status: int) -> Request:
    """A request of the spider's, as a browser would send it on."""
    changes: dict[str, Any] = {"url": target, "cls": None, "cookies": None, "dont_filter": False}
    if not keeps_origin(request.url, target):
        changes["headers"] = None
        for name in ("http_user", "http_pass"):
            request.meta.pop(name, None)
    is_form = status in (301, 302) and request.method == "POST"
    if is_form or (status == 303 and request.method not in ("GET", "HEAD")):
        request.headers.pop("Content-Type", None)
        changes |= {"method": "GET", "body": None}
    redirected: Request = request.replace(**changes)
    return redirected
