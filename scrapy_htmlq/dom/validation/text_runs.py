"""Stretches in which "<" starts no tag: comments, scripts and other raw text."""

from __future__ import annotations

import re

from scrapy_htmlq.dom.validation.elements import RAW_TEXT
from scrapy_htmlq.dom.validation.problems import Problems, Stop

_FLAGS = re.ASCII | re.IGNORECASE
_END_TAGS = {name: re.compile(rf"</{name}[\t\n\f />]", _FLAGS) for name in RAW_TEXT}
_COMMENT_END = re.compile("--!?>")
# In a script, "<!--" and then "<script>" make the next "</script>" mere text.
_IN_SCRIPT = re.compile(r"<(?:/script[\t\n\f />]|!(?=--))", _FLAGS)
_IN_SCRIPT_COMMENT = re.compile(r"</?script[\t\n\f />]|-->", _FLAGS)


def raw_text_end(text: str, start: int, name: str) -> int | None:
    """The offset of the end tag of a raw text element."""
    if name != "script":
        match = _END_TAGS[name].search(text, start)
        return match.start() if match else None
    pattern, in_inner_script = _IN_SCRIPT, False
    while match := pattern.search(text, start):
        start = match.end()
        if match[0] == "<!":
            pattern = _IN_SCRIPT_COMMENT
        elif match[0] == "-->":
            pattern, in_inner_script = _IN_SCRIPT, False
        elif match[0][1] != "/":
            in_inner_script = True
        elif in_inner_script:
            in_inner_script = False
        else:
            return match.start()
    return None


def skip_comment(text: str, start: int, problems: Problems, *, xhtml: bool) -> int:
    """The offset after the comment at `start`."""
    inside = start + len("<!--")
    if text.startswith((">", "->"), inside):
        template = 'This comment ends at once, at its first ">". Write <!-- and --> in full.'
        problems.add(start, "abrupt-closing-of-empty-comment", template)
        return text.index(">", inside) + 1
    end = _COMMENT_END.search(text, inside)
    if not end:
        template = 'This comment has no "-->", so it hides the rest of the page.'
        problems.add(start, "eof-in-comment", template)
        raise Stop
    if (nested := text.find("<!--", inside, end.start() + 1)) >= 0:
        template = 'Comments do not nest. Is the "-->" of the one before ({}) missing?'
        problems.add(nested, "nested-comment", template, start)
    elif end[0] != "-->":
        template = 'A comment ends with "-->", not "--!>".'
        problems.add(end.start(), "incorrectly-closed-comment", template)
    elif xhtml and (dashes := text.find("--", inside, end.start() + 1)) >= 0:
        problems.add(dashes, "dashes-in-comment", 'In XHTML, a comment must not hold "--".')
    return end.end()


def skip_past(text: str, start: int, ending: str) -> int:
    end = text.find(ending, start)
    return len(text) if end < 0 else end + len(ending)
