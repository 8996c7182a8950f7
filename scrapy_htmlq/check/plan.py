"""What a check that crawls was asked to do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy_htmlq.ledger.store import StateError
from scrapy_htmlq.ledger.tables import Table

if TYPE_CHECKING:
    from scrapy_htmlq.check.nu import NuClient
    from scrapy_htmlq.check.publication import Publication
    from scrapy_htmlq.check.remote_links import RemoteLinks
    from scrapy_htmlq.ledger.job import Job
    from scrapy_htmlq.ledger.ledger import Ledger

_OPTIONS: Table[dict[str, Any]] = Table("check", dict)


@dataclass(frozen=True, slots=True)
class Plan:
    """A CheckSpider's attributes, as its policy needs them."""

    options: dict[str, Any]
    """Those that every run of one check has to share, by their names on the command line."""
    reads: Callable[[Job], bool]
    """Whether a local page is checked itself, and not only the links to it."""
    publication: Publication | None
    remote: RemoteLinks | None
    markup: bool
    nu: NuClient | None
    max_redirects: int
    finds_soft_404s: bool = True
    concludes: bool = True

    async def match_earlier_runs(self, ledger: Ledger) -> None:
        """Pages that are done are not read again, so other options would give half a result."""
        earlier = await ledger.get(_OPTIONS) or self.options
        for name, wanted in self.options.items():
            if (value := earlier.get(name) or None) != (wanted or None):
                how = f"{'with' if value else 'without'} the {name} option"
                if isinstance(value, list):
                    how = f"with {name} set to {', '.join(map(repr, value))}"
                other = "HTMLQ_FRONTIER_NAME" if ledger.shared else "folder"
                raise StateError(
                    f"This crawl state is of a check {f'of {value}' if name == 'start' else how}."
                    f" Run it the same way, or use another {other}."
                )
        ledger.put(_OPTIONS, "", self.options)
