"""How the work on a URL ended."""

from __future__ import annotations

from enum import StrEnum

from scrapy_htmlq.ledger.findings import LIMIT, UNVERIFIED

GONE_STATUSES = (404, 410)


class Outcome(StrEnum):
    """What the ledger says of a URL. The values are part of the stored format."""

    PAGE = "page"
    FILE = "file"
    REDIRECT = "redirect"
    GONE = "gone"
    EXCLUDED = "excluded"
    FAILED = "failed"
    CUT = "cut"
    DUE = "due"
    """It is still queued, or was set aside through no fault of its own."""

    @classmethod
    def of_problem(cls, kind: str, status: int | None) -> Outcome:
        """The outcome of a URL that has a finding of this kind in place of an answer."""
        if kind == LIMIT:
            return cls.CUT
        if kind == UNVERIFIED and status is None:
            return cls.EXCLUDED
        return cls.GONE if status in GONE_STATUSES else cls.FAILED

    @property
    def is_answer(self) -> bool:
        return self in (Outcome.PAGE, Outcome.FILE, Outcome.REDIRECT)

    @property
    def is_final(self) -> bool:
        """Whether the next run skips the URL."""
        return self.is_answer or self is Outcome.GONE


class Refusal(Exception):
    """Why a URL is not requested, or its response is not used. It ends as a Finding."""

    def __init__(
        self, kind: str, message: str, status: int | None = None, outcome: Outcome | None = None
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.status = status
        self.outcome = outcome or Outcome.of_problem(kind, status)
