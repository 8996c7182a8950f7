"""The open elements."""

from __future__ import annotations

from collections.abc import Collection

from scrapy_htmlq.dom.validation.elements import BLAMED, IN_STRAY_TABLE_PART, TABLE_FRAME, Rule

# Name, offset, state and end tag. A plain tuple, because there is one for nearly every tag.
Open = tuple[str, int, int, str]


class Stack(list[Open]):
    """Finds an open element by name in constant amortised time.

    The index catches up only when it is asked, so tags that simply nest pay nothing for it.
    """

    def __init__(self) -> None:
        super().__init__([("#root", 0, 0, "")])
        self._indexed: list[Open] = []
        self._depths: dict[str, list[int]] = {}

    @property
    def state(self) -> int:
        return self[-1][2]

    def push(self, rule: Rule, offset: int, extra: int = 0) -> None:
        state = self[-1][2] & rule.keeps | rule.gains | extra
        if extra & IN_STRAY_TABLE_PART:
            state &= ~TABLE_FRAME
        self.append((rule.name, offset, state, rule.end_tag))

    def blame(self, depth: int) -> bool:
        """Mark an element as named by an error, and return whether that is the first."""
        name, offset, state, end_tag = self[depth]
        self[depth] = name, offset, state | BLAMED, end_tag
        return not state & BLAMED

    def nearest(self, names: Collection[str]) -> int:
        """The depth of the innermost element with one of the names, or 0."""
        if self[-1][0] in names:
            return len(self) - 1
        indexed, depths = self._indexed, self._depths
        while indexed and (
            len(indexed) > len(self) or indexed[-1][:2] != self[len(indexed) - 1][:2]
        ):
            name = indexed.pop()[0]
            depths[name].pop()
            if not depths[name]:
                del depths[name]
        for depth in range(len(indexed), len(self)):
            indexed.append(self[depth])
            depths.setdefault(self[depth][0], []).append(depth)
        return max([depths[name][-1] for name in names if name in depths], default=0)
