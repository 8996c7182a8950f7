"""End tags, and the elements that are ended without one.

When a tag ends elements that were still open, only the rest of the page shows the mistake: they
are unclosed if their end tags never come, and misnested if they do. So the wording waits.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from scrapy_htmlq.dom.validation import elements as el
from scrapy_htmlq.dom.validation.problems import Problem, Problems
from scrapy_htmlq.dom.validation.stack import Open, Stack

_MAX_AWAITED = 1000
_STRAY = "</{}> closes nothing: no such element is open here."


@dataclass(slots=True)
class _Cut:
    """A tag that ended elements early."""

    tag: str
    offset: int
    ended: Open | None
    unclosed: dict[int, str]
    closed_later: Open | None = None
    # Where the end tag came once more, with nothing to close.
    repeated: int | None = None


class Closer:
    """Ends elements as the parser does, and reports those that the page ended wrongly."""

    def __init__(self, stack: Stack, problems: Problems, *, xhtml: bool) -> None:
        self._stack = stack
        self._problems = problems
        self._xhtml = xhtml
        self._cuts: list[_Cut] = []
        # By name, the ended elements whose end tags may still come, and would be no new mistake.
        self._awaited: dict[str, deque[tuple[Open, _Cut | None]]] = {}
        # Each stray end tag, with the offset of the element in which it stood.
        self._strays: list[tuple[str, int, int]] = []
        self._ended_p: tuple[int, str, int, int] | None = None

    def end_tag(self, name: str, offset: int) -> None:
        stack = self._stack
        if stack[-1][0] == name:
            stack.pop()
            return
        depth = stack.nearest((name,))
        ends_children = name in el.ENDS_CHILDREN or stack[-1][0] in el.INLINE_PARTS
        bound = self._bound(name)
        if depth > bound and ends_children and self._only_optional_above(depth):
            del stack[depth:]
        elif self._was_awaited(name, offset, stack[depth][1] if depth > bound else -1):
            pass
        elif name in el.HEADINGS and (heading := stack.nearest(el.HEADINGS)) > max(depth, bound):
            self._problems.append(_mismatch(name, offset, *stack[heading][:2]))
            self.close(heading, f"</{name}>", offset)
        elif depth > bound:
            self.close(depth, f"</{name}>", offset, strict=not ends_children)
        elif depth and not stack[depth][2] & el.OPTIONAL_END:
            stack.blame(depth)
            if stack.blame(stack.nearest(("table",)) if self._is_cell(bound) else bound):
                template = "</{0}> cannot close the <{0}> ({1}): the <{2}> ({3}) is still open."
                details = name, stack[depth][1], *stack[bound][:2]
                self._problems.add(offset, "stray-end-tag", template, *details)
        else:
            self._stray(name, offset)

    def close(self, depth: int, tag: str, offset: int, *, strict: bool = False) -> None:
        """End the element at `depth` and all in it, on account of a tag that is its end or not."""
        ended = self._stack[depth]
        cut = self.close_inside(depth, tag, offset, ended, strict=strict)
        self._stack.pop()
        if cut:
            self._await(ended, cut)
        elif ended[0] == "p" and tag != "</p>":
            self.note_ended_p(ended[1], tag, offset)

    def note_ended_p(self, start: int, tag: str, offset: int) -> None:
        """Remember what ended a paragraph, to explain a </p> that comes too late."""
        self._ended_p = start, tag, offset, self._stack[-1][1]

    def close_inside(
        self, depth: int, tag: str, offset: int, ended: Open | None = None, *, strict: bool = False
    ) -> _Cut | None:
        """End all that is open in the element at `depth`. `strict` allows no omitted end tags."""
        inside = self._stack[depth + 1 :]
        if not inside:
            return None
        del self._stack[depth + 1 :]
        excused = el.BLAMED if strict else el.BLAMED | el.OPTIONAL_END
        unclosed: dict[int, str] = {}
        for name, start, state, _ in inside:
            if not state & excused:
                unclosed[start] = name
            elif name == "table":
                # It was left open, and kept the end tags of those around it from reaching them.
                unclosed.clear()
        cut = _Cut(tag, offset, ended, unclosed) if unclosed else None
        for element in inside:
            if cut or element[2] & el.BLAMED:
                self._await(element, cut if element[1] in unclosed else None)
        if cut:
            self._cuts.append(cut)
            for _ in unclosed:
                self._problems.count()
        return cut

    def excuse(self, name: str, offset: int) -> None:
        """Let one end tag with nothing to close pass, since an error already explains it."""
        self._await((name, offset, 0, ""), None)

    def problems(self) -> Iterator[Problem]:
        strays = {parent: (name, offset) for name, offset, parent in reversed(self._strays)}
        mistyped = set()
        for cut in self._cuts:
            for start, name in cut.unclosed.items():
                if stray := strays.get(start):
                    mistyped.add(stray[1])
                    yield _mismatch(*stray, name, start)
                elif cut.tag:
                    template = "<{}> is not closed before {} ({})."
                    yield Problem(start, "unclosed-element", template, (name, cut.tag, cut.offset))
                else:
                    yield Problem(start, "unclosed-element", "<{}> is never closed.", (name,))
            yield from _misnesting(cut)
        for name, offset, _ in self._strays:
            if offset not in mistyped:
                yield Problem(offset, "stray-end-tag", _STRAY, (name,))

    def _bound(self, name: str) -> int:
        """The depth of the element out of which an end tag cannot reach."""
        if self._xhtml or name == "template":
            return 0
        if name == "table":
            return self._stack.nearest(("template",))
        if name in el.TABLE_PARTS:
            return self._stack.nearest(("table", "template"))
        return self._stack.nearest(el.SCOPES - {name})

    def _is_cell(self, depth: int) -> bool:
        return self._stack[depth][0] in el.TABLE_PARTS and bool(self._stack.nearest(("table",)))

    def _only_optional_above(self, depth: int) -> bool:
        # No valid page omits more end tags at once, and a longer search would not be linear.
        above = self._stack[depth + 1 : depth + 17]
        return len(above) < 16 and all(element[2] & el.OPTIONAL_END for element in above)

    def _await(self, element: Open, cut: _Cut | None) -> None:
        if element[0] not in self._awaited:
            if len(self._awaited) == _MAX_AWAITED:
                return
            self._awaited[element[0]] = deque(maxlen=_MAX_AWAITED)
        self._awaited[element[0]].append((element, cut))

    def _was_awaited(self, name: str, offset: int, rival: int) -> bool:
        """Give the end tag to an ended element that began after the open one at `rival`."""
        awaited = self._awaited.get(name)
        if not awaited or awaited[-1][0][1] < rival:
            return False
        element, cut = awaited.pop()
        if cut and element is not cut.ended:
            del cut.unclosed[element[1]]
            cut.closed_later = cut.closed_later or element
        elif cut and cut.tag.startswith("</"):
            cut.repeated = offset
        return True

    def _stray(self, name: str, offset: int) -> None:
        parent = self._stack[-1][1]
        if name in el.VOID and not self._xhtml:
            template = "<{0}> has no end tag. Remove </{0}>."
            if name == "br":
                template = "</br> is no tag. Write <br>."
            self._problems.add(offset, "stray-end-tag", template, name)
        elif name == "p" and self._ended_p and self._ended_p[3] == parent:
            template = (
                "</p> closes nothing: the <p> ({}) already ended at {} ({}), "
                "which a paragraph cannot hold."
            )
            details, self._ended_p = self._ended_p[:3], None
            self._problems.add(offset, "stray-end-tag", template, *details)
        else:
            self._strays.append((name, offset, parent if len(self._stack) > 1 else -1))
            self._problems.count()


def _mismatch(name: str, offset: int, opened: str, start: int) -> Problem:
    template = "</{}> does not match the open <{}> ({})."
    return Problem(offset, "mismatched-end-tag", template, (name, opened, start))


def _misnesting(cut: _Cut) -> Iterator[Problem]:
    inner, ended = cut.closed_later, cut.ended
    if inner is None:
        if ended and cut.repeated is not None:
            yield Problem(cut.repeated, "stray-end-tag", _STRAY, (ended[0],))
    elif cut.repeated is not None:
        template = "{} is one too many: the element to close here is <{}> ({})."
        yield Problem(cut.offset, "stray-end-tag", template, (cut.tag, *inner[:2]))
    elif cut.tag.startswith("</"):
        template = "{0} comes before </{1}>, but the <{1}> ({2}) is inside it and must close first."
        yield Problem(cut.offset, "misnested-tag", template, (cut.tag, *inner[:2]))
    elif ended:
        template = "{} cannot be inside <{}> ({}), and ends it while <{}> ({}) is still open."
        yield Problem(cut.offset, "misnested-tag", template, (cut.tag, *ended[:2], *inner[:2]))
    else:
        template = "{} cannot be inside <{}> ({})."
        yield Problem(cut.offset, "misnested-tag", template, (cut.tag, *inner[:2]))
