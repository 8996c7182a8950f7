"""Whether a failure is the page's own, or that of its host or session.

A failure is in doubt until the host answers a request that was sent after it. If none does, a
witness is asked: a page that worked before. If that fails too, no page is to blame, and the host
gets nothing else until it is back. A host that turns a request away needs no witness.

Two cases cannot be told from broken pages: a host that has never answered, and one of which only
the witness works, as from a cache. They are waited for once, and then the pages take the blame.

These are the rules alone. `Recovery` makes the requests and keeps the timers.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, NamedTuple, TypeVar

from scrapy_htmlq.ledger.limits import Limits

Witness = TypeVar("Witness")

# In seconds.
_GRACE = 0.05  # for the next request to clear a doubt, which spares asking a witness
_SHORTEST_PAUSE = 0.25
_LONGEST_PAUSE_IN_AN_OUTAGE = 4

_MOST_DOUBTS = 5
_LEAST_ROUNDS = 3  # of failures before a host is given up, however long they took
_MOST_LOG_INS = 5  # in a row: sites lock accounts
_MOST_SETBACKS = 5
_WIDE_OPEN = 64


class Symptom(NamedTuple):
    """How a request went wrong."""

    reason: str
    status: int | None = None
    is_refusal: bool = False
    """The host says itself that it is not the page: 429, Retry-After, a captcha, a log-in page."""
    wait: float | None = None
    """What Retry-After asks for."""

    @property
    def may_be_session(self) -> bool:
        return self.status is not None and self.status < 500 and self.status != 429


class Verdict(Enum):
    """What becomes of a request that went wrong."""

    OWN = auto()
    """That was the page's own answer."""
    FIRST = auto()
    """It is made again before all others."""
    LATER = auto()
    """It is made again after the others, since it may be the cause."""
    DUE = auto()
    """It is left for the next run."""


@dataclass(slots=True)
class Trouble:
    """A host's failures since it last did well."""

    since: float
    rounds: int = 0


@dataclass(slots=True, eq=False)
class Attempt:
    """One request on its way."""

    sent: float
    is_trial: bool
    """It is the first after a setback, and goes alone."""


@dataclass(slots=True)
class Tries:
    """How one job has fared."""

    retries: int = 0
    has_second_look: bool = False
    setbacks: int = 0
    """In how many of its host's troubles it may have had a hand."""
    trouble: Trouble | None = None

    def next_delay(self, longest: float) -> float:
        """Seconds before the next retry of a page's own failure: 1, 4, 16 and so on."""
        self.retries += 1
        return min(4.0 ** min(self.retries - 1, 9), longest)


@dataclass(slots=True)
class Doubt(Generic[Witness]):
    """A failure that waits for its verdict."""

    attempt: Attempt
    tries: Tries
    symptom: Symptom
    decide: Callable[[Verdict], object]
    witness: Witness | None = None
    """The page that linked to it, for when the host has no other witness."""
    needs_own_witness: bool = False
    """Other pages prove nothing, since they may need no session."""
    is_patient: bool = False
    """It waits even if nothing shows that its host is out."""
    since: float = 0


class Ask(NamedTuple, Generic[Witness]):
    """The next step: request this page, and call `witness_answered` or `witness_failed`."""

    witness: Witness


class LogIn(NamedTuple):
    """The next step: log in again, and call `logged_in`."""


class Wait(NamedTuple):
    """The next step comes no sooner than this."""

    seconds: float


class HostHealth(Generic[Witness]):
    """What one worker knows of how a host is doing."""

    def __init__(
        self, limits: Limits, now: Callable[[], float], can_log_in: Callable[[], bool]
    ) -> None:
        self.has_answered = False
        self.given_up: Symptom | None = None
        self.paused_until = -math.inf
        self.crawl_delay = 0.0
        self.trouble: Trouble | None = None
        self.first_witness: Witness | None = None
        self._last_witness: Witness | None = None
        self._limits, self._now, self._can_log_in = limits, now, can_log_in
        self._doubts: list[Doubt[Witness]] = []
        self._on_their_way: set[Attempt] = set()
        self._window: int | None = None  # how many may be on their way, while it recovers
        self._is_out = self._is_busy = self._wants_log_in = False
        self._needs_trial = self._is_patience_over = False
        self._last_setback = self._recovered_at = -math.inf
        self._log_ins = self._alike = 0
        self._last_reason = ""
        self._last_status: int | None = None

    @property
    def has_doubts(self) -> bool:
        return bool(self._doubts)

    def may_send(self, *, is_log_in: bool = False) -> bool:
        if self.paused_until > self._now():
            return False
        if is_log_in:
            return True
        if self.crawl_delay and self._on_their_way:  # more would only wait, in other hosts' way
            return False
        if self._is_out or self._is_busy or self._wants_log_in:
            return False
        return self._window is None or len(self._on_their_way) + len(self._doubts) < self._window

    def send(self, *, is_log_in: bool = False) -> Attempt:
        attempt = Attempt(self._now(), self._needs_trial)
        self._needs_trial &= is_log_in
        self._on_their_way.add(attempt)
        return attempt

    def received(self, attempt: Attempt) -> None:
        self._on_their_way.discard(attempt)

    def pause(self, seconds: float) -> None:
        seconds = min(seconds, self._limits.retry_after)
        self.paused_until = max(self.paused_until, self._now() + seconds)

    def answered(self, attempt: Attempt) -> None:
        self.has_answered, self._alike = True, 0
        if self._doubts:
            self._clear(lambda doubt: doubt.since <= attempt.sent and not doubt.needs_own_witness)

    def progressed(self, attempt: Attempt) -> None:
        """A job has got its outcome. Only now is it known that its page was no captcha."""
        if self._window and attempt.sent >= self._last_setback:
            self.trouble, self._log_ins = None, 0
            self._window = self._window + 1 if self._window < _WIDE_OPEN else None

    def add_witness(self, witness: Witness) -> None:
        self.first_witness = self.first_witness or witness
        self._last_witness = witness

    def doubt(self, doubt: Doubt[Witness]) -> None:
        """Have a failure decided, now or later."""
        attempt, tries = doubt.attempt, doubt.tries
        if doubt.symptom.is_refusal:
            doubt.decide(self.turned_away(attempt, tries, doubt.symptom))
        elif self.given_up or self._is_out or attempt.sent < self._recovered_at:
            doubt.decide(self._excuse(attempt, tries))
        elif doubt.witness or self._last_witness:
            doubt.since, reason = self._now(), doubt.symptom.reason
            if doubt.is_patient and not tries.retries:  # those of broken pages come in a row too
                self._alike = self._alike + 1 if reason == self._last_reason else 1
                self._last_reason = reason
            self._doubts.append(doubt)
        elif doubt.is_patient and not (self.has_answered or self._is_patience_over):
            self._doubts.append(doubt)
            self._be_patient(doubt)
        else:
            doubt.decide(Verdict.OWN)

    def turned_away(self, attempt: Attempt, tries: Tries, symptom: Symptom) -> Verdict:
        # What was on its way when the trouble was noticed says nothing new.
        if attempt.sent >= max(self._last_setback, self._recovered_at):
            self._set_back(symptom, math.inf)
            self._excuse_doubts()
        elif symptom.wait:
            self.pause(symptom.wait)
        return self._excuse(attempt, tries)

    def next_step(self) -> Ask[Witness] | LogIn | Wait | None:
        if self._is_busy or self.given_up:
            return None
        if not (self._wants_log_in or self._is_out or self._doubts):
            return None
        if (rest := self.paused_until - self._now()) > 0:
            return Wait(rest)
        if not self._wants_log_in and not self._is_out and self._may_clear_by_itself():
            return Wait(_GRACE)
        self._is_busy = True
        if self._wants_log_in:
            self._wants_log_in = False
            self._log_ins += 1
            return LogIn()
        return Ask(self._choose_witness())

    def witness_answered(self, witness: Witness, sent: float) -> None:
        self.has_answered, self._is_busy, self._last_witness = True, False, witness
        if self._is_out:
            self._alike = 0
            self._is_out, self.trouble, self._recovered_at = False, None, self._now()
        if self._alike >= _MOST_DOUBTS and self._doubts and not self._is_patience_over:
            self._be_patient(self._doubts[-1])
        self._clear(lambda doubt: doubt.since <= sent)

    def witness_failed(self, witness: Witness, symptom: Symptom) -> None:
        self._is_busy, self._is_out = False, True
        self._last_witness = self._last_witness or witness
        self._set_back(symptom, math.inf if symptom.is_refusal else _LONGEST_PAUSE_IN_AN_OUTAGE)
        self._excuse_doubts()

    def logged_in(self) -> None:
        """The bounced pages are the test: a witness would use up some of a short session."""
        self._is_busy = self._is_out = False
        self._recovered_at = self._now()
        self._excuse_doubts()

    def _may_clear_by_itself(self) -> bool:
        doubts, since = self._doubts, self._doubts[0].since
        if len(doubts) >= min(_MOST_DOUBTS, self._window or _MOST_DOUBTS):
            return False
        if any(doubt.needs_own_witness for doubt in doubts):
            return False
        is_young = self._now() < since + _GRACE
        return is_young or any(attempt.sent >= since for attempt in self._on_their_way)

    def _choose_witness(self) -> Witness:
        own = [doubt.witness for doubt in self._doubts if doubt.needs_own_witness]
        # In turn, since the witness itself may have broken.
        is_firsts_turn = self._is_out and self.trouble and self.trouble.rounds % 2
        known = [self.first_witness if is_firsts_turn else None, self._last_witness]
        candidates = [*own, *known, *(doubt.witness for doubt in self._doubts)]
        return next(witness for witness in candidates if witness)

    def _be_patient(self, latest: Doubt[Witness]) -> None:
        if latest.attempt.sent >= self._last_setback:
            self._set_back(latest.symptom, _LONGEST_PAUSE_IN_AN_OUTAGE)
        self._excuse_doubts(instead_of_due=Verdict.OWN)
        if self.given_up:
            self.given_up = self.trouble = self._window = None
            self._is_patience_over = True

    def _set_back(self, symptom: Symptom, longest_pause: float) -> None:
        now = self._last_setback = self._now()
        trouble = self.trouble = self.trouble or Trouble(now)
        trouble.rounds += 1
        self._window, self._needs_trial = 1, True
        if symptom.status != self._last_status:  # a server that is back may have lost its sessions
            self._last_status, self._log_ins = symptom.status, min(self._log_ins, _MOST_LOG_INS - 1)
        left = trouble.since + self._limits.outage - now
        if left <= 0 and trouble.rounds >= _LEAST_ROUNDS:
            self.given_up = self.given_up or symptom
        else:
            self._wants_log_in = (
                symptom.may_be_session and self._can_log_in() and self._log_ins < _MOST_LOG_INS
            )
            if symptom.wait is not None:
                self.pause(max(symptom.wait, _SHORTEST_PAUSE))
            elif not self._wants_log_in or trouble.rounds > 1:
                doubling = 2.0 ** min(trouble.rounds - 1, 20)
                self.pause(max(min(doubling, longest_pause, left), _SHORTEST_PAUSE))

    def _excuse_doubts(self, *, instead_of_due: Verdict = Verdict.DUE) -> None:
        doubts, self._doubts = self._doubts, []
        # Each goes to the front, so the one that was sent first ends up there.
        for doubt in sorted(doubts, key=lambda doubt: -doubt.attempt.sent):
            verdict = self._excuse(doubt.attempt, doubt.tries)
            doubt.decide(instead_of_due if verdict is Verdict.DUE else verdict)

    def _excuse(self, attempt: Attempt, tries: Tries) -> Verdict:
        is_suspect = attempt.is_trial or tries.setbacks > 0
        if is_suspect and tries.trouble is not self.trouble:
            tries.setbacks, tries.trouble = tries.setbacks + 1, self.trouble
        if self.given_up or tries.setbacks >= _MOST_SETBACKS:
            return Verdict.DUE
        return Verdict.LATER if is_suspect else Verdict.FIRST

    def _clear(self, is_cleared: Callable[[Doubt[Witness]], bool]) -> None:
        cleared = [doubt for doubt in self._doubts if is_cleared(doubt)]
        self._doubts = [doubt for doubt in self._doubts if not is_cleared(doubt)]
        for doubt in cleared:
            doubt.decide(Verdict.OWN)


class Hosts(dict[str, HostHealth[Witness]]):
    """The health of each host, made when it is first asked for."""

    def __init__(
        self, limits: Limits, now: Callable[[], float], can_log_in: Callable[[], bool]
    ) -> None:
        self._arguments = limits, now, can_log_in

    def __missing__(self, host: str) -> HostHealth[Witness]:
        health = self[host] = HostHealth(*self._arguments)
        return health
