"""What each flawless tag means, remembered by its text: the pages of a site repeat their tags."""

from __future__ import annotations

import re

from scrapy_htmlq.dom.validation.content import NEEDS_ALT
from scrapy_htmlq.dom.validation.elements import Rule, html_rule, xml_rule
from scrapy_htmlq.dom.validation.problems import Problems, Stop
from scrapy_htmlq.dom.validation.tags import Tag, read_tag

# The rule, the id, and the tag itself. Without the last, the tag is read again if it needs care.
Meaning = tuple[Rule, str | None, Tag | None]

_MAX_TAGS = 10_000
_NO_RULE = html_rule("").with_care()
_UNKNOWN: Meaning = _NO_RULE, None, None
_WHOLE_TAG = re.compile("</?[a-zA-Z][^>]*+>")
# Up to four quoted attributes with distinct names, none of them an id: most links are like that.
_VALUE = '="[^"&<]*+"'
_PLAIN = re.compile(
    rf"""<(a|code|div|li|p|span)
    (?:\ (?!id=)([a-z-]++){_VALUE}
    (?:\ (?!id=|\2=)([a-z-]++){_VALUE}
    (?:\ (?!id=|\2=|\3=)([a-z-]++){_VALUE}
    (?:\ (?!id=|\2=|\3=|\4=)[a-z-]++{_VALUE})?)?)?)?>""",
    re.VERBOSE,
)


class KnownTags(dict[str, Meaning]):
    """A cache from the text of a tag to its meaning, which spares reading it again."""

    def __init__(self, *, xhtml: bool) -> None:
        super().__init__()
        self._xhtml = xhtml
        self._rule = xml_rule if xhtml else html_rule
        self._plain: dict[str, Meaning] = {
            name: (self._rule(name), None, None) for name in ("a", "code", "div", "li", "p", "span")
        }

    def __missing__(self, source: str) -> Meaning:
        if len(self) >= _MAX_TAGS:
            self.clear()
        plain = _PLAIN.fullmatch(source)
        meaning = self[source] = self._plain[plain[1]] if plain else self._read(source)
        return meaning

    def _read(self, source: str) -> Meaning:
        if not _WHOLE_TAG.match(source):
            return _UNKNOWN
        problems = Problems(0)
        try:
            tag = read_tag(source, 0, problems, xhtml=self._xhtml)
        except Stop:
            return _UNKNOWN
        if problems.found:
            return _UNKNOWN
        if source[1] == "/":
            return _NO_RULE, None, tag
        rule = self._rule(tag.name)
        if tag.self_closing or tag.name in NEEDS_ALT:
            rule = rule.with_care()
        return rule, tag.attributes.get("id"), tag


HTML_TAGS = KnownTags(xhtml=False)
XHTML_TAGS = KnownTags(xhtml=True)
