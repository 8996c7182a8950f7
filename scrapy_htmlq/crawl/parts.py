"""The parts of a crawl that do not depend on what kind of spider it has."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, cast

from scrapy_htmlq.crawl.archiving import responses_of
from scrapy_htmlq.download.answers import Answers
from scrapy_htmlq.download.health import Hosts
from scrapy_htmlq.download.host_queues import HostQueues
from scrapy_htmlq.download.judge import Judge
from scrapy_htmlq.download.log_in import LogIn, log_in_of
from scrapy_htmlq.download.recovery import Recovery
from scrapy_htmlq.download.second_look import SecondLooks
from scrapy_htmlq.download.session import Session
from scrapy_htmlq.feeds.item_journal import ItemJournal
from scrapy_htmlq.history.rounds import Rounds
from scrapy_htmlq.ledger.engine import Engine
from scrapy_htmlq.ledger.intake import Intake
from scrapy_htmlq.ledger.job import ROLE
from scrapy_htmlq.ledger.ledger import Ledger
from scrapy_htmlq.ledger.limits import may_retry
from scrapy_htmlq.plugin.settings import has_rounds

if TYPE_CHECKING:
    from scrapy import Request, Spider
    from scrapy.crawler import Crawler

    from scrapy_htmlq.ledger.job import Role
    from scrapy_htmlq.ledger.limits import Limits
    from scrapy_htmlq.ledger.store import Store
    from scrapy_htmlq.ledger.visit import Answer, Visit


class Parts:
    """Builds them, and hands each what it needs."""

    def __init__(
        self,
        crawler: Crawler,
        store: Store,
        limits: Limits,
        ask: Callable[[Visit, Role], Awaitable[Answer | None]],
    ) -> None:
        """`ask` makes a visit's request once more, for no callback."""
        spider = cast("Spider", crawler.spider)
        self.crawler, self.limits = crawler, limits
        self.by_id: dict[int, Visit] = {}
        """The visits under way, by the ids of their requests and downloads. No meta is added."""
        self.ledger = ledger = Ledger(store)
        self.engine = engine = Engine(crawler, ledger.fail)
        self.intake = Intake(spider, ledger, engine)
        self.journal = ItemJournal(crawler, engine, ledger, self.visit_of)
        self.session = Session(crawler, ledger)
        self.rounds = (
            Rounds(crawler, ledger, self.journal) if has_rounds(crawler.settings) else None
        )
        self.responses = responses = responses_of(crawler)
        responses.on_error, responses.is_log_in = ledger.fail, self._is_log_in
        responses.has_outcome = lambda request: ROLE in request.meta or id(request) in self.by_id
        self.is_replay = responses.replay is not None
        method = None if self.is_replay else log_in_of(spider)
        self.log_in = log_in = LogIn(method, engine, limits)
        self.answers = Answers(crawler, can_log_in=log_in.is_defined)
        self.hosts = hosts = Hosts(limits, engine.now, can_log_in=log_in.is_defined)
        self.queues = HostQueues(hosts, engine.slot_of, engine.now)
        self.recovery = Recovery(engine, ledger, hosts, log_in, limits, ask)
        self.looks = SecondLooks(engine, ledger, hosts, ask)
        self.judge = Judge(ledger, self.answers, hosts, self.recovery, self.looks)
        self.judge.waits_for_start = may_retry(crawler.settings)
        self.judge.believes_all = self.is_replay

    def visit_of(self, part: object) -> Visit | None:
        """The visit of a request that the scheduler gave, or of the response or failure to it."""
        return self.by_id.get(id(part))

    def _is_log_in(self, request: Request) -> bool:
        return (visit := self.visit_of(request)) is not None and visit.is_log_in
