"""Start tags that do more than nest: they end other elements, imply some, or are out of place."""

from __future__ import annotations

from scrapy_htmlq.dom.validation import elements as el
from scrapy_htmlq.dom.validation.closing import Closer
from scrapy_htmlq.dom.validation.content import Content
from scrapy_htmlq.dom.validation.document import Document
from scrapy_htmlq.dom.validation.problems import Problems
from scrapy_htmlq.dom.validation.stack import Stack
from scrapy_htmlq.dom.validation.tags import Tag

_ANYWHERE_IN_TABLE = ("script", "style", "template")


class Opener:
    """Opens elements as the parser does, and reports those that may not stand there."""

    def __init__(
        self, stack: Stack, problems: Problems, closer: Closer, document: Document, content: Content
    ) -> None:
        self._stack = stack
        self._problems = problems
        self._closer = closer
        self._document = document
        self._content = content
        self._parent_of_stray_parts = -1

    def start_tag(self, tag: Tag, offset: int) -> bool:
        """Take a start tag, and return whether raw text follows it."""
        stack, name = self._stack, tag.name
        if stack.state & el.FOREIGN:
            if name not in el.LEAVES_FOREIGN and not _is_html_font(tag):
                self._open_foreign(tag, offset)
                return False
            self._leave_foreign(name, offset)
        if name in el.DOCUMENT_PARTS:
            self._document.frame_tag(f"<{name}>", offset)
            return False
        extra = 0
        if stack.state & el.OUTSIDE_BODY:
            self._document.content(name, offset)
            if name == "noscript":
                extra = stack.state & el.OUTSIDE_BODY
        self._content.check_html_element(tag, offset)
        if name in el.TABLE_PARTS:
            extra = self._place_table_part(name, offset)
        elif stack.state & el.TABLE_FRAME and name not in _ANYWHERE_IN_TABLE:
            self.misplaced_in_table(f"<{name}>", offset)
            extra = el.BLAMED
        else:
            self._end_others(name, offset)
        if name in ("svg", "math"):
            self._open_foreign(tag, offset)
        elif name not in el.VOID:
            if tag.self_closing:
                template = 'In HTML, "/>" does not close <{0}>. Write <{0}></{0}>.'
                self._problems.add(offset, "self-closed-element", template, name)
                self._closer.excuse(name, offset)
            elif name not in el.RAW_TEXT:
                stack.push(el.html_rule(name), offset, extra)
        return name in el.RAW_TEXT

    def misplaced_in_table(self, what: str, offset: int) -> None:
        # Once a table: if it lacks its end tag, the rest of the page is in it.
        if self._stack.blame(self._stack.nearest(("table", "template"))):
            template = (
                "{} is in a table but not in a cell. Put it in a <td>, or close the table first."
            )
            self._problems.add(offset, "misplaced-in-table", template, what)

    def _end_others(self, name: str, offset: int) -> None:
        stack, tag = self._stack, f"<{name}>"
        if name == "li" and stack.state & el.IN_LI:
            self._closer.close(stack.nearest(("li",)), tag, offset)
        elif name in ("dd", "dt") and stack.state & el.IN_DEFINITION:
            self._closer.close(stack.nearest(("dd", "dt")), tag, offset)
        if name in el.ENDS_P and stack.state & el.IN_P:
            self._closer.close(stack.nearest(("p",)), tag, offset)
        if name in el.HEADINGS and stack.state & el.HEADING:
            self._nested(name, offset, len(stack) - 1)
        elif stack.state & el.NEVER_NESTED.get(name, 0):
            self._nested(name, offset, stack.nearest((name,)))
        elif name == "input" and stack.state & el.IN_SELECT:
            self._nested(name, offset, stack.nearest(("select",)))
        elif name in ("option", "optgroup", "hr"):
            self._end_options(name, offset)
        elif name in el.RUBY_PARTS and stack.state & el.IN_RUBY:
            ended = ("rb", "rp", "rt") if name in ("rp", "rt") else el.RUBY_PARTS
            while stack[-1][0] in ended:
                stack.pop()
            if stack[-1][0] not in ("ruby", "rtc"):
                self._nested(name, offset, len(stack) - 1)

    def _end_options(self, name: str, offset: int) -> None:
        stack = self._stack
        if stack[-1][0] == "option":
            stack.pop()
        elif stack.state & el.IN_SELECT:
            option = stack.nearest(("option",))
            if option > stack.nearest(("select",)):
                self._closer.close(option, f"<{name}>", offset)
        if name != "option" and stack[-1][0] == "optgroup":
            stack.pop()

    def _nested(self, name: str, offset: int, depth: int) -> None:
        if self._stack.blame(depth):
            template = "<{0}> cannot be inside <{1}> ({2}). Is a </{1}> missing before it?"
            self._problems.add(offset, "misnested-tag", template, name, *self._stack[depth][:2])

    def _place_table_part(self, name: str, offset: int) -> int:
        """Make the part's parent the current element. Return what to add to the part's state."""
        stack = self._stack
        if not stack.nearest(("table", "template")):
            return self._stray_table_part(name, offset)
        depth = stack.nearest((*el.TABLE_PARTS[name], "template"))
        self._closer.close_inside(depth, f"<{name}>", offset)
        if stack.state & el.TABLE and name in ("col", "td", "th", "tr"):
            stack.push(el.html_rule("colgroup" if name == "col" else "tbody"), offset)
        if stack.state & el.SECTION and name in ("td", "th"):
            self._problems.add(offset, "misplaced-in-table", "<{}> needs a <tr> around it.", name)
            stack.push(el.html_rule("tr"), offset)
        return 0

    def _stray_table_part(self, name: str, offset: int) -> int:
        stack = self._stack
        if stack.state & el.IN_STRAY_TABLE_PART:
            if depth := stack.nearest(("td", "th") if name in ("td", "th") else (name,)):
                self._closer.close(depth, f"<{name}>", offset)
        elif self._parent_of_stray_parts != stack[-1][1]:
            self._parent_of_stray_parts = stack[-1][1]
            template = "<{}> is outside any <table>, so browsers ignore the tag."
            self._problems.add(offset, "misplaced-element", template, name)
            self._closer.excuse("table", offset)
        return el.IN_STRAY_TABLE_PART

    def _open_foreign(self, tag: Tag, offset: int) -> None:
        if tag.self_closing:
            return
        state = self._stack.state & (el.IN_A | el.IN_FORM | el.IN_TEMPLATE)
        holds_html = tag.name in el.HTML_HOLDERS
        if tag.name == "annotation-xml":
            holds_html = "html" in tag.attributes.get("encoding", "").lower()
        if holds_html:
            state |= el.HOLDS_HTML
        else:
            state = self._stack.state & el.INHERITED | el.FOREIGN
        self._stack.append((tag.name, offset, state, f"</{tag.name}>"))

    def _leave_foreign(self, name: str, offset: int) -> None:
        depth = len(self._stack) - 1
        while self._stack[depth][2] & el.FOREIGN:
            depth -= 1
        self._closer.close_inside(depth, f"<{name}>", offset)


def _is_html_font(tag: Tag) -> bool:
    return tag.name == "font" and any(key in tag.attributes for key in ("color", "face", "size"))
