"""The kinds of finding of a check: what each is called, and how grave it is."""

from __future__ import annotations

from typing import NamedTuple

from scrapy_htmlq.ledger import findings

MIXED_CONTENT = "mixed-content"


class Kind(NamedTuple):
    """How a kind of finding is shown, and when it fails a check."""

    noun: str
    title: str
    is_broken: bool = False
    is_strict: bool = False
    """It fails a check with `--strict`."""


# The gravest first.
KINDS = {
    findings.BROKEN_LINK: Kind("broken link", "Broken links", is_broken=True),
    findings.BROKEN_FRAGMENT: Kind("broken fragment", "Broken fragments", is_broken=True),
    findings.ERROR: Kind("error", "Errors"),
    findings.LIMIT: Kind("limit", "Limits reached"),
    MIXED_CONTENT: Kind("insecure URL", "Mixed content", is_strict=True),
    findings.REDIRECT: Kind("redirect", "Redirects"),
    findings.UNVERIFIED: Kind("unverified link", "Could not verify"),
    findings.MARKUP: Kind("markup error", "Markup errors", is_strict=True),
}
RANKS = {name: rank for rank, name in enumerate(KINDS)}


def counted(count: int, noun: str) -> str:
    """Such as "2 broken links". The noun may be the name of a kind."""
    noun = KINDS[noun].noun if noun in KINDS else noun
    return f"{count:,} {noun}{'s' * (count != 1)}"
