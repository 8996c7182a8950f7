"""When to try again, and whether a failure is the page's or its host's."""

from __future__ import annotations

from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from scrapy_htmlq.spiders.settings import Limits

# Fewer pages in a row may simply be broken.
_SIGNS_OF_OUTAGE = 5
_PAUSE_IN_OUTAGE = 0.5
_SHORTEST_HOLD = 0.25
_MOST_TRIALS = 12
# Of HTMLQ_MAX_OUTAGE. Until then, a host that asks to wait gets one request for each page.
_ABANDONING = 5


@dataclass(slots=True)
class Tries:
    """How one job has fared."""

    has_failed: bool = False
    delays: int = 0
    trials: int = 0
    """How often it was turned away as the first request after a hold."""
    waited: float = 0
    """How long it has held its host by that."""


class Verdict(NamedTuple):
    hold: float = 0
    """Seconds for which the host gets no request."""
    delay: float = 0
    """Seconds that the job waits besides, while others go on."""
    is_excused: bool = False
    """The failure does not use up a retry."""
    goes_first: bool = False
    is_host_down: bool = False
    """The host has failed for too long to try the job again in this run."""


@dataclass(slots=True)
class _Trouble:
    """A host's failures since its last answer."""

    since: float
    keys: set[str] = field(default_factory=set)
    holds: int = 0
    held_until: float = 0
    abandoned_for: int | None = None


class Backoff:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._troubles: dict[str, _Trouble] = {}

    def answered(self, host: str) -> None:
        self._troubles.pop(host, None)

    def abandoned_for(self, host: str) -> int | None:
        """The status with which a host has turned all requests away for too long to ask on."""
        trouble = self._troubles.get(host)
        return trouble.abandoned_for if trouble else None

    def page_failed(self, tries: Tries) -> Verdict:
        tries.delays += 1
        return Verdict(delay=min(4.0 ** min(tries.delays - 1, 9), self._limits.retry_after))

    def host_failed(
        self, host: str, key: str, tries: Tries, sent: float, status: int | None, wait: float | None
    ) -> Verdict:
        """Judge a failure that may be the host's. `wait` is what Retry-After asks for."""
        now, limits = monotonic(), self._limits
        trouble = self._troubles.setdefault(host, _Trouble(now))
        is_refusal = status == 429 or wait is not None
        # The retries of broken pages come in a row, too.
        if (is_refusal or not tries.has_failed) and len(trouble.keys) < _SIGNS_OF_OUTAGE:
            trouble.keys.add(key)
        tries.has_failed = True
        is_general = len(trouble.keys) == _SIGNS_OF_OUTAGE
        if not is_refusal and not is_general:
            return self.page_failed(tries)
        if is_general and trouble.holds and sent - trouble.since > limits.outage:
            if is_refusal and sent - trouble.since > limits.outage * _ABANDONING:
                trouble.abandoned_for = status
            hold = min(wait or 1, limits.retry_after) if is_refusal else 0
            return Verdict(hold, is_host_down=True)

        # What was on its way when a hold began says nothing new.
        is_news = sent >= trouble.held_until
        is_trial = is_news and trouble.holds > 0
        if wait is not None:
            hold = max(wait, _SHORTEST_HOLD)
        elif not is_news:
            hold = 0
        elif is_refusal and tries.waited <= limits.outage:
            hold = min(2.0 ** min(trouble.holds, 9), limits.outage)
        else:
            hold = _PAUSE_IN_OUTAGE
        hold = min(hold, limits.retry_after)
        trouble.holds += is_news
        trouble.held_until = max(trouble.held_until, now + hold)
        is_excused = tries.trials < _MOST_TRIALS and tries.waited <= limits.outage
        tries.trials += is_trial and is_refusal
        tries.waited += hold * is_trial
        return Verdict(hold, is_excused=is_excused, goes_first=is_refusal and not is_trial)
