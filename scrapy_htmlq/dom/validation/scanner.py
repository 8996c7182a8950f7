"""One pass over a page, which hands each piece of markup to the check for it."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress

from scrapy_htmlq.dom.parsing.budget import MAX_DEPTH
from scrapy_htmlq.dom.validation import characters
from scrapy_htmlq.dom.validation import elements as el
from scrapy_htmlq.dom.validation.closing import Closer
from scrapy_htmlq.dom.validation.content import Content
from scrapy_htmlq.dom.validation.document import Document
from scrapy_htmlq.dom.validation.known_tags import HTML_TAGS, XHTML_TAGS
from scrapy_htmlq.dom.validation.opening import Opener
from scrapy_htmlq.dom.validation.problems import MarkupError, Problem, Problems, Stop, to_errors
from scrapy_htmlq.dom.validation.stack import Stack
from scrapy_htmlq.dom.validation.tags import Tag, read_tag
from scrapy_htmlq.dom.validation.text_runs import raw_text_end, skip_comment, skip_past

# Tags that do not simply nest cost microseconds each, and no page may hold up a crawl for long.
_MAX_STEPS = 1_000_000
# Well-formed phrases such as <code class="a"><span>b</span></code>, which can be passed over.
_OPEN = r'(span|code|em|strong|b|i)(?: class="[^"<&]*+")?>[^<&]*+'
_PHRASES = rf"{_OPEN}(?:<{_OPEN}</\2>[^<&]*+){{0,50}}</\1>(?:[^<&]*+<{_OPEN}</\3>){{0,50}}"
# Or a whole tag, unless it is long or has ">" in a value: then it is read again with care.
_LIKELY_MARKUP = re.compile(rf"<(?:{_PHRASES}|[^>]{{0,500}}+>?)")
_ENDING = el.OPTIONAL_END | el.BLAMED | el.IN_STRAY_TABLE_PART
_TAG_START = re.compile("</?[a-zA-Z]")
_XML_TAG_START = re.compile(r"</?[^\W\d]")
_NOT_SPACE = re.compile(r"[^\t\n\f ]")
_LESS_THAN_SIGNS = re.compile("<+(?![a-zA-Z/!?])")
_XML_DOCTYPE = re.compile(r"[^>\[]*+(\[)?")


def markup_errors(text: str, *, xhtml: bool = False, limit: int = 100) -> list[MarkupError]:
    """The mistakes in a page's markup, in page order.

    `xhtml` is for a page served as XML. If there are more than `limit`, the list ends with one
    more entry, whose code is "too-many-errors".
    """
    if not isinstance(text, str):
        raise TypeError(f"a page must be a str, not {type(text).__name__}")
    if limit < 0:
        raise ValueError(f"limit must not be negative, but is {limit}")
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    problems = _Scanner(text, xhtml, limit).problems()
    return to_errors(text, [*problems, *characters.forbidden_characters(text)], limit)


def _is_open(tag: Tag | None) -> bool:
    return not (tag and tag.self_closing)


class _Scanner:
    """The state of one pass over one page."""

    def __init__(self, text: str, xhtml: bool, limit: int) -> None:
        self._text = text
        self._steps = 0
        self._xhtml = xhtml
        self._problems = problems = Problems(limit)
        self._stack = stack = Stack()
        self._closer = Closer(stack, problems, xhtml=xhtml)
        self._content = Content(stack, problems)
        self._document = Document(stack, problems)
        self._opener = Opener(stack, problems, self._closer, self._document, self._content)
        # The offset of the next "&" that may be wrong: text before it needs no look.
        self._suspect = self._next_suspect(0)
        if not xhtml:
            self._document.begin()

    def problems(self) -> list[Problem]:
        with suppress(Stop):
            position = 0
            while position < len(self._text):
                position = self._scan(position)
            if not self._xhtml:
                self._document.finish()
            self._closer.close_inside(0, "", position)
        return [*self._problems.found, *self._closer.problems()]

    def _scan(self, position: int) -> int:
        """Check from `position` until the text has to be searched afresh, and return where.

        Nearly all the time goes here, so tags that simply nest are dealt with in line.
        """
        text, stack, suspect = self._text, self._stack, self._suspect
        known = XHTML_TAGS if self._xhtml else HTML_TAGS
        push, pop = stack.append, stack.pop
        no_text, no_phrases = el.NO_TEXT, el.NO_TEXT | el.FOREIGN
        _, _, state, end_tag = stack[-1]
        for match in _LIKELY_MARKUP.finditer(text, position):
            start, end = match.span()
            if (start > suspect or state & no_text) and start > position:
                self._check_text(position, start)
                suspect = self._suspect
                _, _, state, end_tag = stack[-1]
            position = end
            source = match[0]
            if source == end_tag:
                pop()
                _, _, state, end_tag = stack[-1]
                continue
            if match.lastindex:
                if not state & no_phrases:
                    continue
                source = "<"  # which is no known tag
            rule, identifier, tag = known[source]
            name, its_end_tag, asks, wants, keeps, gains = rule
            if identifier:
                self._content.check_id(identifier, start)
            if state & asks == wants and len(stack) < MAX_DEPTH:
                state = state & keeps | gains
                end_tag = its_end_tag
                push((name, start, state, end_tag))
                continue
            if its_end_tag == end_tag and state & _ENDING == el.OPTIONAL_END and _is_open(tag):
                sibling = pop()  # as in <li>a<li>b
                if name == "p":
                    self._closer.note_ended_p(sibling[1], "<p>", start)
                push((name, start, state, end_tag))
                continue
            self._steps += 1
            if self._steps > _MAX_STEPS:
                self._problems.add(start, "too-large", "The page is too large to check further.")
                raise Stop
            position = self._tag(tag, start) if tag else self._markup(start)
            if position != end:
                return position
            _, _, state, end_tag = stack[-1]
        self._check_text(position, len(text))
        return len(text)

    def _check_text(self, start: int, end: int) -> None:
        state = self._stack.state
        if state & el.NO_TEXT and (word := _NOT_SPACE.search(self._text, start, end)):
            if state & el.OUTSIDE_BODY:
                self._document.content(None, word.start())
            if self._stack.state & el.TABLE_FRAME:
                self._opener.misplaced_in_table("Text", word.start())
        if self._suspect < end:
            self._check_references(start, end)

    def _check_references(self, start: int, end: int) -> None:
        for problem in characters.bad_references(self._text, start, end, xhtml=self._xhtml):
            self._problems.append(problem)
        if self._suspect < end:
            self._suspect = self._next_suspect(end)

    def _next_suspect(self, start: int) -> int:
        pattern = characters.SUSPECT_IN_XML if self._xhtml else characters.SUSPECT
        match = pattern.search(self._text, start)
        return match.start() if match else len(self._text)

    def _markup(self, start: int) -> int:
        """Check whatever begins with the "<" at `start`, and return its end."""
        text, add, xhtml = self._text, self._problems.add, self._xhtml
        if (_XML_TAG_START if xhtml else _TAG_START).match(text, start):
            tag = read_tag(text, start, self._problems, xhtml=xhtml)
            if "id" in tag.attributes and text[start + 1] != "/":
                self._content.check_id(tag.attributes["id"], start)
            return self._tag(tag, start)
        opening = text[start : start + 9]
        if opening.startswith("<!--"):
            return skip_comment(text, start, self._problems, xhtml=xhtml)
        if opening.upper() == "<!DOCTYPE":
            if not xhtml:
                self._document.doctype(text, start)
            elif (doctype := _XML_DOCTYPE.match(text, start)) and doctype[1]:
                start = skip_past(text, start, "]")
        elif opening == "<![CDATA[":
            if xhtml or self._stack.state & (el.FOREIGN | el.HOLDS_HTML):
                if (end := text.find("]]>", start)) >= 0:
                    return end + len("]]>")
                add(start, "eof-in-cdata", 'This CDATA section has no "]]>".')
                raise Stop
            template = "CDATA works only in SVG and MathML. Browsers hide this as a comment."
            add(start, "cdata-in-html-content", template)
        elif opening.startswith("<!"):
            add(start, "incorrectly-opened-comment", 'A comment must begin with "<!--".')
        elif opening.startswith("<?"):
            if xhtml:
                return skip_past(text, start, "?>")
            template = '"<?" begins no tag. Is this server code that did not run?'
            if opening.startswith("<?xml"):
                template = '"<?xml" belongs in XML, but this page is served as HTML. Remove it.'
            add(start, "unexpected-question-mark-instead-of-tag-name", template)
        elif opening.startswith("</>"):
            add(start, "missing-end-tag-name", '"</>" has no tag name.')
        elif opening.startswith("</"):
            template = 'A tag name must come right after "</". For text, write "&lt;/".'
            add(start, "invalid-first-character-of-tag-name", template)
        else:
            signs = _LESS_THAN_SIGNS.match(text, start)
            assert signs
            template = '"<" begins no tag here. For the sign itself, write "&lt;".'
            add(start, "invalid-first-character-of-tag-name", template)
            self._check_text(*signs.span())
            return signs.end()
        return skip_past(text, start, ">")

    def _tag(self, tag: Tag, start: int) -> int:
        """Take a tag, and return where the markup goes on."""
        stack, name, end = self._stack, tag.name, start + tag.length
        if len(stack) >= MAX_DEPTH:
            template = (
                f"Elements nest more than {MAX_DEPTH:,} deep here, so the rest is not checked. "
                "Are the end tags of <{}> missing?"
            )
            [(commonest, _)] = Counter(element[0] for element in stack).most_common(1)
            self._problems.add(start, "nested-too-deeply", template, commonest)
            raise Stop
        if self._text[start + 1] == "/":
            self._end_tag(name, start)
        elif self._xhtml:
            if name != "image":  # SVG has one
                self._content.check_html_element(tag, start)
            if not tag.self_closing:
                stack.push(el.xml_rule(name), start)
        elif self._opener.start_tag(tag, start):
            return self._skip_raw_text(tag, start)
        return end

    def _end_tag(self, name: str, start: int) -> None:
        if name in el.DOCUMENT_PARTS and not self._xhtml and self._stack[-1][0] != name:
            self._document.frame_tag(f"</{name}>", start)
            return
        if self._stack.state & el.OUTSIDE_BODY:
            self._document.end_tag(name, start)
        self._closer.end_tag(name, start)

    def _skip_raw_text(self, tag: Tag, start: int) -> int:
        text, name, inside = self._text, tag.name, start + tag.length
        if name == "plaintext":
            raise Stop
        end = raw_text_end(text, inside, name)
        if end is None:
            template = "<{}> is never closed, so browsers take the rest of the page for its text."
            if not tag.self_closing:
                self._problems.add(start, "unclosed-element", template, name)
            raise Stop
        if name in el.ESCAPABLE_TEXT:
            self._check_references(inside, end)
        return end + read_tag(text, end, self._problems, xhtml=False).length
