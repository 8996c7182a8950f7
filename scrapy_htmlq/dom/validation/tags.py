"""One tag: where it ends, its attributes, and what is wrong with its syntax."""

from __future__ import annotations

import re
from typing import NamedTuple

from scrapy_htmlq.dom.validation.characters import bad_references
from scrapy_htmlq.dom.validation.problems import Problem, Problems, Stop

_MAX_ATTRIBUTES = 1000
_NAME = re.compile(r"</?([^\t\n\f />]*+)")
_ATTRIBUTE = re.compile(
    r"""([\t\n\f /]*+)
    (?: ([^>][^\t\n\f />=]*+)
        (?: [\t\n\f ]*+ = [\t\n\f ]*+ ("[^"]*+"?|'[^']*+'?|[^\t\n\f >]*+) )?
    )?""",
    re.VERBOSE,
)
_BAD_IN_NAME = re.compile("[\"'<]")
_BAD_IN_BARE_VALUE = re.compile("[\"'<=`]")


class Tag(NamedTuple):
    """A start or end tag, as the tokenizer reads it."""

    name: str
    attributes: dict[str, str]
    self_closing: bool
    length: int


def read_tag(text: str, start: int, problems: Problems, *, xhtml: bool) -> Tag:
    """Read the tag at `start`. Only its first slip counts: one lost quote upsets all the rest."""
    opening = _NAME.match(text, start)
    assert opening
    name = opening[1] if xhtml else opening[1].lower()
    attributes: dict[str, str] = {}
    slip = None
    for match in _ATTRIBUTE.finditer(text, opening.end()):
        gap, key, value = match.groups()
        if key is None:
            break
        slip = slip or _slip(match, name, xhtml)
        key = key if xhtml else key.lower()
        if key in attributes:
            if not slip:
                template = '<{}> has "{}" twice; browsers use only the first.'
                problems.add(match.start(2), "duplicate-attribute", template, name, key)
        elif len(attributes) <= _MAX_ATTRIBUTES:
            attributes[key] = value[1:-1] if value and value[0] in "\"'" else value or ""
            if len(attributes) > _MAX_ATTRIBUTES:
                template = "<{}> has too many attributes to check the rest."
                problems.add(match.start(2), "too-large", template, name)
        if value and "&" in value and not slip:
            for problem in bad_references(text, *match.span(3), xhtml=xhtml, in_attribute=True):
                problems.append(problem)
    if match.end() == len(text):
        template = 'The page ends inside the tag <{}>: a quote or a ">" is missing.'
        problems.add(start, "eof-in-tag", template, name)
        raise Stop
    if "/" in gap[:-1]:
        slip = slip or _stray_slash(match, name)
    if text[start + 1] == "/":
        if attributes:
            template = 'The end tag </{}> must hold only its name. Is its ">" missing?'
            slip = Problem(start, "end-tag-with-attributes", template, (name,))
        elif gap.endswith("/"):
            template = 'The end tag </{}> must not end in "/>".'
            slip = Problem(start, "end-tag-with-trailing-solidus", template, (name,))
    if slip:
        problems.append(slip)
    return Tag(name, attributes, gap.endswith("/"), match.end() + 1 - start)


def _slip(match: re.Match[str], tag: str, xhtml: bool) -> Problem | None:
    gap, name, value = match.groups()
    if "/" in gap:
        return _stray_slash(match, tag)
    offset = match.start(2)
    if not gap:
        code = "missing-whitespace-between-attributes"
        template = 'In <{0}>, no space comes before "{1}". Is a quote missing, or one too many?'
    elif name[0] == "=":
        code = "unexpected-equals-sign-before-attribute-name"
        template = 'In <{0}>, "=" has no attribute name before it.'
    elif bad := _BAD_IN_NAME.search(name):
        offset += bad.start()
        code = "unexpected-character-in-attribute-name"
        template = (
            'The tag <{0}> runs into a "<". Is its ">" missing?'
            if bad[0] == "<"
            else 'In <{0}>, {1} has a quote outside any value. Is an "=" or a quote missing?'
        )
    elif value == "":
        code = "missing-attribute-value"
        template = 'In <{0}>, "{1}=" has no value after it.'
    elif value and value[0] in "\"'":
        if not xhtml or "<" not in value:
            return None
        code = "unescaped-less-than-sign"
        template = 'In XHTML, write the "<" in the value of "{1}" as "&lt;".'
    elif xhtml:
        code = "unquoted-attribute-value"
        template = 'In XHTML, "{1}" of <{0}> needs a value in quotes.'
    elif value and (bad := _BAD_IN_BARE_VALUE.search(value)):
        offset = match.start(3) + bad.start()
        code = "unexpected-character-in-unquoted-attribute-value"
        template = (
            f'In <{{0}}>, the value of "{{1}}" holds a {bad[0]} and so needs quotes around it.'
        )
    else:
        return None
    return Problem(offset, code, template, (tag, name))


def _stray_slash(match: re.Match[str], tag: str) -> Problem:
    template = 'In <{}>, a "/" stands among the attributes. It may only come right before ">".'
    offset = match.start() + match[1].index("/")
    return Problem(offset, "unexpected-solidus-in-tag", template, (tag,))
