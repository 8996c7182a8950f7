"""What a request means. This is Scrapy's own answer; a SiteSpider adds to it."""

from __future__ import annotations

import logging
from base64 import urlsafe_b64encode
from collections.abc import Callable, Coroutine
from copy import copy
from typing import TYPE_CHECKING, Any, cast

from scrapy import Request, signals
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Response
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.python.failure import Failure

from scrapy_htmlq.download.failures import describe, failure_finding, status_finding
from scrapy_htmlq.ledger.findings import ERROR
from scrapy_htmlq.ledger.job import Job, Role, digest
from scrapy_htmlq.ledger.outcome import Outcome, Refusal
from scrapy_htmlq.ledger.requests import Unstorable, dump_request, load_request, objects_of
from scrapy_htmlq.ledger.store import Offer, StateError
from scrapy_htmlq.ledger.values import SCALARS
from scrapy_htmlq.ledger.visit import Answer, Visit, Yielded
from scrapy_htmlq.plugin.internals import is_rejected_sitemap
from scrapy_htmlq.web.redirects import REDIRECT_STATUSES
from scrapy_htmlq.web.urls import without_password

if TYPE_CHECKING:
    from scrapy import Spider

    from scrapy_htmlq.crawl.parts import Parts

logger = logging.getLogger(__name__)

TOO_DEEP = "Deeper than DEPTH_LIMIT"
_KEY_BYTES = 12


class Client:
    """A spider, as the ledger sees it. Its requests are sent as they were written."""

    def __init__(self, parts: Parts) -> None:
        crawler = parts.crawler
        self._crawler, self._spider = crawler, cast("Spider", crawler.spider)
        self._ledger, self._intake, self._answers = parts.ledger, parts.intake, parts.answers
        self._depth_limit = crawler.settings.getint("DEPTH_LIMIT")
        self._filter: Any = None

    async def open(self, *, is_unnamed: bool) -> None:
        """`is_unnamed` if an earlier release began the crawl. Raises StateError to refuse it."""
        if is_unnamed:
            raise StateError("This crawl state is a SiteSpider's: give this spider another.")
        self._filter = self._build_filter()
        await ensure_awaitable(self._filter.open())

    def begin(self) -> None:
        """The crawl is about to start, and has queued what earlier runs left."""

    async def before_pipelines_close(self) -> None:
        """The last moment at which items can be given."""

    async def close(self, reason: str) -> None:
        if self._filter:
            await ensure_awaitable(self._filter.close(reason))

    # From requests to jobs

    def add(self, request: Request, parent: Visit | None, *, is_start: bool) -> bool:
        """Queue a request, unless it is a duplicate."""
        key, is_stock = self._key_of(request), type(self._filter) is RFPDupeFilter
        is_repeat = request.dont_filter or type(self._filter) is BaseDupeFilter
        _note_if_redirect(parent, key)
        if not (is_repeat or is_stock):
            if self._filter.request_seen(request):
                self.note_duplicate(request)
                return False
            # The project's filter has the say within a run. It forgets all at a kill.
            is_repeat = self._intake.count_start(f"filtered {key}") > 1
        if is_repeat:
            key = digest(self._intake.repeat_key(key, parent, is_start=is_start))
            _note_if_redirect(parent, key)
        if self._ledger.knows(key):
            self.note_duplicate(request)
            return False
        job = self._job_for(key, request, parent, is_start=is_start)
        return self._intake.add(Yielded(Offer(job), request, objects_of(request)), parent)

    def hold_back(self, request: Request, parent: Visit | None, reason: str) -> None:
        """A middleware has kept a request from the scheduler."""
        job = self._job_for(self._key_of(request), request, parent, is_start=parent is None)
        _note_if_redirect(parent, job.key)
        self._intake.exclude(job, reason, request)

    def note_duplicate(self, request: Request) -> None:
        self._crawler.stats.inc_value("htmlq/site/duplicates")
        if self._filter and type(self._filter).log is not BaseDupeFilter.log:
            self._filter.log(request, self._spider)

    def is_still_out(self, job: Job, outcome: Outcome) -> bool:
        """Whether an entry that is not final can stay as it is, without being queued."""
        if outcome is not Outcome.EXCLUDED:
            return False
        try:
            request = self._stored(job)
        except Refusal:
            return False
        if 0 < self._depth_limit < request.meta.get("depth", 0):
            return True
        results = self._crawler.signals.send_catch_log(
            signals.request_scheduled, request=request, spider=self._spider, dont_log=IgnoreRequest
        )
        return any(isinstance(result, Failure) for _, result in results)

    @property
    def wants_review(self) -> bool:
        """Whether `has_let_in` may hold for any job."""
        return False

    def has_let_in(self, job: Job) -> bool:
        """Whether a job that was excluded in this run no longer is."""
        return False

    def note_review(self) -> None:
        """The excluded jobs have been judged again."""

    def note_log_in(self, request: Request) -> None:
        """A step of `log_in()` is about to be sent."""

    def is_start_page(self, request: Request) -> bool:
        """Whether a request from a log-in's callback begins the crawl, and is no further step."""
        return request.callback in (None, getattr(self._spider, "parse", None))

    # From jobs to requests

    async def prepare(self, visit: Visit) -> None:
        """Read what `build` will need. Raises Refusal."""

    def admits(self, visit: Visit) -> bool:
        """If not, it has given the visit its outcome."""
        return True

    def build(self, visit: Visit) -> Request:
        """The request to send. Raises Refusal."""
        request = visit.request = visit.request or self._intake.originals.get(visit.job)
        if request is None:
            return self._stored(visit.job)
        if visit.as_yielded is None:
            visit.as_yielded = dict(request.meta), request.headers.copy()
            self._give_stand_in(visit.job, request)
        else:  # it is the very object, since a copy would lose what a subclass has added
            request.meta.clear()
            request.meta.update(visit.as_yielded[0])
            request.headers = visit.as_yielded[1].copy()
        return request

    def build_again(self, visit: Visit) -> Request:
        """A copy of a job's request, for no callback. Raises Refusal."""
        return self._stored(visit.job)

    # From downloads to outcomes

    def continues(self, visit: Visit, request: Request) -> bool:
        """Whether a request that a middleware gave in place of a response is the same job's."""
        return request.dont_filter and not is_redirect(visit, request)

    def follow(self, visit: Visit, request: Request, schedule: Callable[[], object]) -> None:
        """Deal with one that is not. `schedule` has Scrapy treat it as yielded."""
        how = request.meta["redirect_reasons"][-1] if is_redirect(visit, request) else "Sent on"
        visit.end(Outcome.REDIRECT, f"{how} to {without_password(request.url)}")
        schedule()

    def conclude(self, visit: Visit) -> None:
        """Give a visit the outcome of its download."""
        download, sent = visit.result.download, visit.sent
        assert sent is not None
        if isinstance(download, Failure) and not download.check(StopDownload):  # type: ignore[no-untyped-call]
            error = download.value or Exception()
            finding = failure_finding(visit.job.url, error, sent, self._crawler.settings)
            if isinstance(error, Refusal):
                visit.end(error.outcome, finding.message)
            elif (outcome := Outcome.of_problem(finding.kind, finding.status)) is Outcome.EXCLUDED:
                visit.end(outcome, describe(error))
            else:
                visit.end(outcome, finding.message)
        elif isinstance(download, Response) and is_rejected_sitemap(self._spider, sent, download):
            visit.end(Outcome.FAILED, "Not a sitemap")
        elif not isinstance(download, Response) or self._answers.is_handled(sent, download):
            visit.end(Outcome.PAGE)
        elif download.status in REDIRECT_STATUSES and "Location" in download.headers:
            visit.end(Outcome.REDIRECT, f"{download.status}, not followed")
        else:
            finding = status_finding(visit.job.url, download.status)
            visit.end(Outcome.of_problem(finding.kind, finding.status), finding.message)

    def refuse(self, visit: Visit, refusal: Refusal) -> None:
        visit.end(refusal.outcome, refusal.message)
        if not visit.is_log_in:  # which has a warning of its own
            logger.warning("%s: %s", without_password(visit.job.url), refusal.message)

    def leave_due(self, visit: Visit, why: str, answer: Answer) -> None:
        visit.end(Outcome.DUE, f"Left for the next run: {why}")

    def report(self, visit: Visit) -> Coroutine[Any, Any, None] | None:
        """What has yet to be done for a visit that has its outcome."""
        return None

    def finish(self, visit: Visit) -> None:
        """The visit is about to be settled, along with what this queues."""

    def _key_of(self, request: Request) -> str:
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
        if type(self._crawler.request_fingerprinter).__module__.startswith("scrapy."):
            return urlsafe_b64encode(fingerprint[:_KEY_BYTES]).decode()
        return digest(fingerprint.hex())  # a project's own need not be a hash

    def _job_for(self, key: str, request: Request, parent: Visit | None, *, is_start: bool) -> Job:
        url = without_password(request.url)
        job = Job(key, url, Role.CALLBACK, is_start=is_start, priority=request.priority)
        if parent:
            job.parent = digest(parent.job.key)
            job.is_start = parent.job.is_start and parent.result.download is None
        return job

    def _stored(self, job: Job) -> Request:
        try:
            return load_request(job.request or {}, job.url, self._spider)
        except Exception as error:
            raise Refusal(ERROR, f"The stored request cannot be rebuilt: {error}") from None

    def _give_stand_in(self, job: Job, request: Request) -> None:
        """A request that is not stored can still be a witness, or be looked at again."""
        if job.request is None:
            meta = {name: value for name, value in request.meta.items() if type(value) in SCALARS}
            plain = Request(request.url, None, request.method, request.headers, meta=meta)
            try:
                job.request = dump_request(plain, job.url, self._spider)
            except Unstorable:
                job.request = {}

    def _build_filter(self) -> Any:
        """Without JOBDIR, where it would remember requests that a kill has left unqueued."""
        crawler = copy(self._crawler)
        crawler.settings = settings = self._crawler.settings.copy()
        settings.frozen = False
        settings.set("JOBDIR", None, settings.maxpriority())
        return build_from_crawler(load_object(settings["DUPEFILTER_CLASS"]), crawler)


def _note_if_redirect(parent: Visit | None, key: str) -> None:
    if parent and parent.result.download is None:  # no callback has run
        parent.job.led_to = key


def is_redirect(visit: Visit, request: Request) -> bool:
    """Whether Scrapy has made a request of a redirect or a refresh in answer to the visit's."""
    assert visit.sent is not None
    return len(request.meta.get("redirect_urls", ())) > len(
        visit.sent.meta.get("redirect_urls", ())
    )
