"""The frame of a page: its doctype, <html>, <head> and <body>, each of which may be left out."""

from __future__ import annotations

import re

from scrapy_htmlq.dom.validation import elements as el
from scrapy_htmlq.dom.validation.problems import Problems
from scrapy_htmlq.dom.validation.stack import Stack

# These stand on the stack before and after the body, so that no tag there simply nests.
_BEFORE, _AFTER = "#before", "#after"
_ORDER = ["", "<!DOCTYPE>", "<html>", "<head>", "</head>", "<body>", "</body>", "</html>"]
_IN_HEAD_NOSCRIPT = {"basefont", "bgsound", "link", "meta", "noframes", "style"}
_DOCTYPE = re.compile(
    r"""(?i:<!doctype\s++html)(?:\s++(?i:system)\s++(["'])about:legacy-compat\1)?\s*+>""", re.ASCII
)
_OLD_DOCTYPE = re.compile(r"<!doctype\s++html\s++(?:public|system)\s", re.ASCII | re.IGNORECASE)


class Document:
    """Follows a page from its doctype to the end of its body, and reports what is out of order."""

    def __init__(self, stack: Stack, problems: Problems) -> None:
        self._stack = stack
        self._problems = problems
        self._reached = ""
        # What began the body, if no <body> did.
        self._first_content: tuple[str, int] | None = None
        self._reported: set[str] = set()
        # The end tags of a second page that was pasted into this one.
        self._inner_ends: set[str] = set()

    def begin(self) -> None:
        self._stack.append((_BEFORE, 0, el.OUTSIDE_BODY, ""))

    def doctype(self, text: str, offset: int) -> None:
        if self._reached:
            template = "The doctype must come first in the page, and only once."
            self._problems.add(offset, "misplaced-doctype", template)
            # It is not missing after all, and what follows is a second page within the first.
            found = self._problems.found
            if "missing-doctype" in self._reported:
                self._reported.remove("missing-doctype")
                found[:] = [problem for problem in found if problem.code != "missing-doctype"]
            self._reported.add("frame")
            return
        self._reached = "<!DOCTYPE>"
        if _DOCTYPE.match(text, offset):
            return
        if _OLD_DOCTYPE.match(text, offset):
            template = "This doctype is obsolete. Use <!DOCTYPE html>."
            self._problems.add(offset, "obsolete-doctype", template)
        else:
            template = "This doctype is malformed. Use <!DOCTYPE html>."
            self._problems.add(offset, "malformed-doctype", template)

    def content(self, name: str | None, offset: int) -> None:
        """Note a tag, or text, that comes while the body is not open."""
        stack = self._stack
        what = "Text" if name is None else f"<{name}>"
        self.require_doctype(offset)
        if stack[-1][0] == _AFTER:
            stack.pop()
            template = "{} comes after {}. Move it into the body."
            self._once("after", offset, "content-after-body", template, what, self._reached)
        elif stack[-1][0] == "noscript":
            if name not in _IN_HEAD_NOSCRIPT and stack.blame(-1):
                template = "{} cannot be in a <noscript> in the head. Move that into the body."
                self._problems.add(offset, "misplaced-in-head", template, what)
        elif name not in el.IN_HEAD or (name == "noscript" and self._reached == "</head>"):
            stack.pop()
            self._first_content = what, offset
        elif self._reached == "</head>":
            template = "{} stands between </head> and <body>. Move it into one of them."
            self._problems.add(offset, "misplaced-element", template, what)
        elif self._reached != "<head>":
            self._reached = "<head>"
            self._first_content = what, offset

    def frame_tag(self, tag: str, offset: int) -> None:
        """Take a start or end tag of html, head or body."""
        stack = self._stack
        self.require_doctype(offset)
        if stack[-1][0] == "noscript" and stack.state & el.OUTSIDE_BODY:
            template = "<noscript> is not closed before {} ({})."
            self._problems.add(stack.pop()[1], "unclosed-element", template, tag, offset)
        top = stack[-1][0]
        in_order = _ORDER.index(tag) > _ORDER.index(self._reached)
        if tag in self._inner_ends:
            self._inner_ends.remove(tag)
        elif tag in ("</body>", "</html>"):
            if top == _BEFORE:
                stack.pop()
            if top != _AFTER:
                stack.append((_AFTER, offset, el.OUTSIDE_BODY | el.BLAMED, ""))
            elif not in_order and "after" not in self._reported:
                self._once(
                    "frame", offset, "stray-end-tag", "{} comes after {}.", tag, self._reached
                )
            self._reached = tag
        elif in_order and top == _BEFORE:
            self._reached, self._first_content = tag, None
            if tag == "<body>":
                stack.pop()
        elif self._first_content and (in_order or (tag, top) == ("<head>", _BEFORE)):
            what, start = self._first_content
            if tag == "</head>":
                template = "{0} cannot be in the head, so browsers end the head here, not at {2}."
                self._once("frame", start, "misplaced-in-head", template, what, tag, offset)
            else:
                template = "{} comes before {} ({}). Move it after that tag."
                self._once("frame", start, "misplaced-element", template, what, tag, offset)
            self._reached = tag
        elif tag == "</head>":
            self._once("frame", offset, "stray-end-tag", "</head> comes after the head has ended.")
        else:
            template = "{} cannot be here: a page has one, near its start."
            self._once("frame", offset, "misplaced-element", template, tag)
            self._inner_ends.add(f"</{tag[1:]}")

    def end_tag(self, name: str, offset: int) -> None:
        """Note an end tag that comes while the body is not open."""
        if self._stack[-1][0] == _AFTER and self._stack.nearest((name,)):
            self.content(f"/{name}", offset)
        self.require_doctype(offset)

    def finish(self) -> None:
        self.require_doctype(0)
        self._stack[:] = [each for each in self._stack if each[0] not in (_BEFORE, _AFTER)]

    def require_doctype(self, offset: int) -> None:
        if not self._reached:
            self._reached = "<!DOCTYPE>"
            template = (
                "The page does not start with <!DOCTYPE html>, so browsers use their quirks mode."
            )
            self._once("missing-doctype", offset, "missing-doctype", template)

    def _once(self, key: str, offset: int, code: str, template: str, *details: str | int) -> None:
        if key not in self._reported:
            self._reported.add(key)
            self._problems.add(offset, code, template, *details)
