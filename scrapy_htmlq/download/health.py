"""Whether an answer is the page's own, or that of an outage or a lost session.

An answer is in doubt until the host gives a page for a request that was sent after it. If none
does, a witness is asked: a page that worked, and gave something else. If that now gives the answer
too, no page is to blame, and the host gets nothing else until it is back.

These are the rules alone. `Recovery` makes the requests and keeps the timers.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.limits import Limits
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.visit import Answer, Kind, Step, Visit

# In seconds.
_GRACE = 0.05  # for the next request to clear a doubt, which spares asking a witness
_SHORTEST_PAUSE = 0.25
_LONGEST_PAUSE_IN_AN_OUTAGE = 4
SECOND_LOOK_SECONDS = 5.0

MOST_LOG_INS = 5  # in a row: sites lock accounts
_MOST_DOUBTS = 5
_LEAST_ROUNDS = 3  # of failures before a host is given up, however long they took
_MOST_SETBACKS = 5
_MOST_THROTTLED_IN_A_ROW = 16  # more are no longer "a few URLs"
_MANY = 3
_LONG_RUN = 8  # of bad answers: more than a page's few broken links
_RECENT_WITNESSES = 4
_WIDE_OPEN = 64
_REMEMBERED_HOSTS = 10_000
_OF_A_BUSY_HOST = (None, 429, 502, 503, 504)


class Witness(NamedTuple):
    """A page that worked, and the signature of what it gave."""

    job: Job
    signature: str


@dataclass(slots=True)
class Doubt:
    """An answer that waits to be believed or not."""

    visit: Visit
    answer: Answer
    decide: Callable[[Step], object]
    since: float = 0


class Chore(Enum):
    """What a host needs before its requests can go on."""

    LOG_IN = auto()
    ASK_WITNESS = auto()


class HostHealth:
    """What one worker knows of how a host is doing."""

    def __init__(self, limits: Limits, now: Callable[[], float], *, can_log_in: bool) -> None:
        self.given_up: Answer | None = None
        self.paused_until = -math.inf
        self.crawl_delay = 0.0
        self.trouble_since: float | None = None
        self.rounds = 0
        """Of failures in this trouble."""
        self.false_answers: set[str] = set()
        """The signatures of what a witness gave in place of its page."""
        self.has_changed_its_mind = False
        """A second look has found a page where there was none."""
        self.is_witness_cached = False
        """The last one came from a cache on the way, and so said nothing of the site itself."""
        self.first_witness: Witness | None = None
        self.is_recalled = False
        """Whether the store has been asked for one."""
        self._witnesses: deque[Witness] = deque(maxlen=_RECENT_WITNESSES)
        self._limits, self._now, self.can_log_in = limits, now, can_log_in
        self._doubts: list[Doubt] = []
        self._under_way: set[Visit] = set()
        self._window: float = _WIDE_OPEN  # how many may be under way
        self._is_out = self._wants_log_in = self._needs_trial = False
        self._chore: Chore | None = None  # that is under way
        self._has_answered = self._is_patience_over = self._throttles_urls = False
        self._last_setback = self._recovered_at = -math.inf
        self._log_ins = self._throttled_in_a_row = 0
        self._bad = self._bad_in_a_row = self._looks_to_come = 0
        self._last_bad = -math.inf
        self._needs_new_session = False

    @property
    def has_doubts(self) -> bool:
        return bool(self._doubts)

    @property
    def is_at_rest(self) -> bool:
        """Whether nothing would be lost if it were forgotten."""
        is_waiting = self._doubts or self._under_way or self._looks_to_come or self._chore
        has_rules = self.crawl_delay or self.given_up or self.trouble_since is not None
        return not (is_waiting or has_rules or self.paused_until > self._now())

    @property
    def may_hide_an_outage(self) -> bool:
        return self.is_witness_cached and self._bad_in_a_row >= _LONG_RUN

    # Sending

    def may_send(self, visit: Visit) -> bool:
        if self.paused_until > self._now():
            return False
        if visit.is_log_in:
            return True
        if self.crawl_delay and self._under_way:  # more would only wait, in other hosts' way
            return False
        if self._is_out or self._chore or self._wants_log_in:
            return False
        is_open = self._window >= _WIDE_OPEN
        return is_open or len(self._under_way) + len(self._doubts) + 1 <= self._window

    def send(self, visit: Visit) -> None:
        visit.sent_at, visit.is_trial = self._now(), self._needs_trial
        self._needs_trial &= visit.is_log_in
        self._under_way.add(visit)

    def received(self, visit: Visit) -> None:
        """A host that is too busy for several requests at once gets half as many."""
        self._under_way.discard(visit)
        failure = visit.failure
        if failure and failure.status in _OF_A_BUSY_HOST and self._under_way:
            self._window = max(1, min(self._window, len(self._under_way) + 1) / 2)
        self._has_answered |= failure is None or failure.kind is not Kind.OUTAGE

    def pause(self, seconds: float) -> None:
        seconds = min(seconds, self._limits.retry_after)
        self.paused_until = max(self.paused_until, self._now() + seconds)

    # Good answers

    def gave_a_page(self, visit: Visit) -> None:
        self._bad_in_a_row = self._throttled_in_a_row = 0
        if self._doubts:
            self._believe(before=visit.sent_at)

    def progressed(self, visit: Visit) -> None:
        """A job has got its outcome. Only now is it known that its page was no captcha."""
        if visit.sent_at >= self._last_setback:
            self._end_trouble()
            if visit.result.outcome is not Outcome.FAILED:  # which shows no log-in to have worked
                self._log_ins = 0
            if self._window < _WIDE_OPEN and not visit.failure:
                self._window += 1 / self._window

    def add_witness(self, witness: Witness) -> None:
        self.first_witness = self.first_witness or witness
        self._witnesses.append(witness)

    def drop_witnesses(self, signature: str) -> None:
        """Other pages have given the same."""
        for witness in list(self._witnesses):
            if witness.signature == signature:
                self._witnesses.remove(witness)
        if self.first_witness and self.first_witness.signature == signature:
            self.first_witness = self._witnesses[0] if self._witnesses else None

    # Bad answers

    def doubt(self, doubt: Doubt, *, is_awaited: bool) -> None:
        """Have an answer decided, now or later. A host that is awaited has never answered."""
        visit, answer = doubt.visit, doubt.answer
        if self.given_up or self._is_out or self._is_old(visit):
            if answer.wait:
                self.pause(answer.wait)
            doubt.decide(self._excuse(visit))
        elif answer.kind is Kind.REFUSAL and not self._may_be_throttled_alone(visit):
            self._set_back(answer)
            is_one_of_many = self._throttled_in_a_row >= _MOST_THROTTLED_IN_A_ROW
            doubt.decide(self._excuse(visit, goes_last=is_one_of_many))
        elif self.first_witness:
            doubt.since = self._now()
            self._doubts.append(doubt)
        elif is_awaited and not (self._has_answered or self._is_patience_over):
            doubt.decide(self._be_patient(visit, answer))
        else:
            doubt.decide(Step.GO_ON)

    def blocked(self, visit: Visit, answer: Answer) -> Step:
        """A callback says that its page is not the real one, which no witness could show."""
        if self.given_up or self._is_old(visit):
            return self._excuse(visit)
        if visit.job.is_second_look:
            return Step.GO_ON
        self._set_back(answer)
        return Step.GO_ON if visit.is_trial and not self.given_up else self._excuse(visit)

    def next_chore(self) -> Chore | float | None:
        """A number is the seconds after which to ask again."""
        if self._chore or self.given_up:
            return None
        if not (self._wants_log_in or self._is_out or self._doubts):
            return None
        if (rest := self.paused_until - self._now()) > 0:
            return rest
        if not self._wants_log_in and not self._is_out and self._may_clear_by_itself():
            return _GRACE
        self._chore = Chore.LOG_IN if self._wants_log_in else Chore.ASK_WITNESS
        self._log_ins += self._wants_log_in
        self._wants_log_in = False
        return self._chore

    def witness(self) -> Witness | None:
        """In an outage they take turns, since one of them may have broken."""
        if self._witnesses and not (self._is_out and self.rounds % 2):
            return self._witnesses[-1]
        return self.first_witness

    def witness_gave(self, answer: Answer | None, asked_at: float) -> None:
        self._chore = None
        if answer is None or not self._is_false(answer):
            if self._is_out:
                if self._witnesses and self.witness() is not self._witnesses[-1]:
                    self._witnesses.pop()  # it may have broken, or need a session that is lost
                self._is_out, self._recovered_at = False, self._now()
                self._end_trouble()
            self._believe(before=asked_at)
            return
        self.false_answers.add(answer.signature)
        self._is_out = answer.kind is not Kind.REFUSAL  # a witness would use up a rate limit
        self._throttles_urls = False
        self._set_back(answer)

    def logged_in(self) -> None:
        """The pages that were turned away are the test: a witness would use up some session."""
        self._chore = None
        self._is_out = self._needs_new_session = False
        self._recovered_at = self._now()
        self._excuse_doubts()

    # Second looks

    def note_bad(self, kind: Kind, *, comes_back: bool) -> None:
        """An answer has lost something. `comes_back` if its job will be claimed for the look."""
        self._bad_in_a_row += 1
        self._bad = _MANY if self._bad_in_a_row > 1 else self._bad + 1
        self._last_bad = self._now()
        self._looks_to_come += comes_back
        self._needs_new_session |= self.can_log_in and kind in (Kind.DENIAL, Kind.REDIRECT)

    def expect_look(self) -> None:
        self._looks_to_come += 1

    def note_claimed_look(self, kind: Kind) -> None:
        if not self._looks_to_come:  # another worker or run has had the first answer
            self.note_bad(kind, comes_back=True)
        self._looks_to_come -= 1

    def look_delay(self, *, is_last: bool = False) -> float:
        """Seconds until a second look. A lone bad answer waits only while there is other work."""
        if is_last and self._bad < _MANY:
            return 0
        wait = min(SECOND_LOOK_SECONDS, self._limits.retry_after, self._limits.outage)
        if not is_last and any(not visit.job.is_second_look for visit in self._under_way):
            return wait  # more bad answers may come, and one new log-in is to serve them all
        if not self.may_hide_an_outage:
            return max(0, self._last_bad + wait - self._now())
        rest = max(0, self._last_bad + self._limits.outage - self._now())
        return rest if is_last else min(rest, wait)  # by then a page may have ended the run

    def renew_session(self) -> None:
        """Have the crawl log in before it asks again for what was turned away."""
        is_under_way = self._chore is Chore.LOG_IN
        if self._needs_new_session and self._log_ins < MOST_LOG_INS and not is_under_way:
            self._wants_log_in = True

    def _is_old(self, visit: Visit) -> bool:
        """What was under way when the trouble was noticed, or mended, says nothing new."""
        return visit.sent_at < max(self._last_setback, self._recovered_at)

    def _may_be_throttled_alone(self, visit: Visit) -> bool:
        """A host's first refusal is taken at its word. If waiting did not help, rule 3 decides."""
        is_few = self._throttled_in_a_row < _MOST_THROTTLED_IN_A_ROW
        return is_few and bool(self.first_witness) and (visit.is_trial or self._throttles_urls)

    def _is_false(self, answer: Answer) -> bool:
        if answer.kind in (Kind.OUTAGE, Kind.REFUSAL, Kind.DENIAL):
            return True
        doubted = (doubt.answer.signature for doubt in self._doubts)
        return answer.signature in doubted or answer.signature in self.false_answers

    def _may_clear_by_itself(self) -> bool:
        doubts, since = self._doubts, self._doubts[0].since
        if len(doubts) >= min(_MOST_DOUBTS, int(self._window)):
            return False
        is_young = self._now() < since + _GRACE
        return is_young or any(visit.sent_at >= since for visit in self._under_way)

    def _be_patient(self, visit: Visit, answer: Answer) -> Step:
        """Nothing tells a host that never answered from a broken page, so the page is blamed."""
        self._set_back(answer)
        if not self.given_up:
            return Step.AGAIN_LAST
        self.given_up, self._window, self._is_patience_over = None, _WIDE_OPEN, True
        self._end_trouble()
        return Step.GO_ON

    def _set_back(self, answer: Answer) -> None:
        now = self._last_setback = self._now()
        if self.trouble_since is None:
            self.trouble_since = now
        self.rounds += 1
        self._window, self._needs_trial = 1, True
        is_server = answer.kind in (Kind.OUTAGE, Kind.REFUSAL)
        if is_server:  # once it is back, it may have lost its sessions
            self._log_ins = min(self._log_ins, MOST_LOG_INS - 1)
        left = self.trouble_since + self._limits.outage - now
        if left <= 0 and self.rounds >= _LEAST_ROUNDS:
            self.given_up = self.given_up or answer
        else:
            self._wants_log_in = self.can_log_in and not is_server and self._log_ins < MOST_LOG_INS
            longest = math.inf if answer.kind is Kind.REFUSAL else _LONGEST_PAUSE_IN_AN_OUTAGE
            if answer.wait is not None:
                self.pause(max(answer.wait, _SHORTEST_PAUSE))
            elif not self._wants_log_in or self.rounds > 1:
                doubling = 2.0 ** min(self.rounds - 1, 20)
                self.pause(max(min(doubling, longest, left), _SHORTEST_PAUSE))
        self._excuse_doubts()

    def _end_trouble(self) -> None:
        self.trouble_since, self.rounds = None, 0

    def _excuse_doubts(self) -> None:
        doubts, self._doubts = self._doubts, []
        # Each goes to the front, so the one that was sent first ends up there.
        for doubt in sorted(doubts, key=lambda doubt: -doubt.visit.sent_at):
            doubt.decide(self._excuse(doubt.visit))

    def _excuse(self, visit: Visit, *, goes_last: bool = False) -> Step:
        is_suspect = visit.is_trial or visit.setbacks > 0
        if is_suspect and visit.trouble_since != self.trouble_since:
            visit.setbacks, visit.trouble_since = visit.setbacks + 1, self.trouble_since
        if self.given_up or visit.setbacks >= _MOST_SETBACKS:
            return Step.LEAVE_DUE
        return Step.AGAIN_LAST if is_suspect or goes_last else Step.AGAIN_FIRST

    def _believe(self, *, before: float) -> None:
        believed = [doubt for doubt in self._doubts if doubt.since <= before]
        self._doubts = [doubt for doubt in self._doubts if doubt.since > before]
        for doubt in believed:
            if doubt.answer.kind is Kind.REFUSAL:
                self._throttles_urls = True
                self._throttled_in_a_row += not (doubt.visit.delays or doubt.visit.job.looks)
                self._end_trouble()
            doubt.decide(Step.GO_ON)


class Hosts(dict[str, HostHealth]):
    """The health of each host, made when it is first asked for."""

    def __init__(self, limits: Limits, now: Callable[[], float], *, can_log_in: bool) -> None:
        self._limits, self._now, self.can_log_in = limits, now, can_log_in
        self._sweep_at = _REMEMBERED_HOSTS

    def __missing__(self, host: str) -> HostHealth:
        if len(self) >= self._sweep_at:
            for old in list(self)[: len(self) // 2]:
                if self[old].is_at_rest:
                    del self[old]
            self._sweep_at = max(_REMEMBERED_HOSTS, 2 * len(self))
        health = self[host] = HostHealth(self._limits, self._now, can_log_in=self.can_log_in)
        return health
