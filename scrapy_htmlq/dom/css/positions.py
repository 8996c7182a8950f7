"""`:nth-child(An+B of S)`, for which the engine can recount the siblings of every element."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator

    from turbohtml import Element, Node


class Position(NamedTuple):
    """The elements whose place among those of their siblings that match `among` fits `formula`."""

    formula: str
    among: str
    from_end: bool

    @property
    def mark(self) -> str:
        return f"position-{hash(self) % 2**64}"

    def elements(self, root: Node) -> Iterator[Element]:
        step, first = self._terms()
        candidates = root.select(self.among)
        seen: Counter[Node | None] = Counter()
        for element in reversed(candidates) if self.from_end else candidates:
            seen[element.parent] += 1
            distance = seen[element.parent] - first
            if distance == 0 or (distance * step > 0 and distance % step == 0):
                yield element

    def _terms(self) -> tuple[int, int]:
        formula = self.formula.replace(" ", "").replace("odd", "2n+1").replace("even", "2n")
        step, n, first = formula.rpartition("n")
        if n and not step.strip("+-"):
            step += "1"
        return int(step or 0), int(first or 0)
