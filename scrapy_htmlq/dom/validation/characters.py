"""Characters and character references that a page must not hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html.entities import html5

from scrapy_htmlq.dom.validation.problems import Problem

# Every "&" but those of the commonest valid references.
_COMMON = r"(?:amp|lt|gt|quot|nbsp|#(?:3[2-9]|[4-9]\d|160|8\d\d\d|x2[0-9a-fA-F]));"
SUSPECT = re.compile(rf"&(?!{_COMMON})(?:#[xX][0-9a-fA-F]*;?|#\d*;?|[a-zA-Z\d]+;?)", re.ASCII)
SUSPECT_IN_XML = re.compile(rf"&(?!{_COMMON})(?:#x[0-9a-fA-F]*;?|#\d*;?|[\w.-]*;?)", re.ASCII)
_WITHOUT_SEMICOLON = re.compile(
    "|".join(sorted((name for name in html5 if name[-1] != ";"), key=len, reverse=True))
)

_PLANE_ENDS = "".join(chr(plane << 16 | low) for plane in range(17) for low in (0xFFFE, 0xFFFF))
_FORBIDDEN = re.compile(
    rf"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_PLANE_ENDS}]"
)
_PRINTABLE_ASCII = bytes([*range(32, 127), *b"\t\n\f\r"])
_CHUNK = 2**16


def forbidden_characters(text: str) -> Iterator[Problem]:
    """One problem for each forbidden character, where it first stands: they come in swarms."""
    seen: set[str] = set()
    for start in range(0, len(text), _CHUNK):
        # Dropping the ASCII first is several times as fast as searching it.
        data = text[start : start + _CHUNK].encode("utf-8", "surrogatepass")
        rest = data.translate(None, _PRINTABLE_ASCII).decode("utf-8", "surrogatepass")
        for character in set(_FORBIDDEN.findall(rest)) - seen:
            seen.add(character)
            kind, name = _kind(ord(character))
            yield Problem(
                text.index(character, start),
                "unexpected-null-character" if character == "\0" else f"{kind}-in-input-stream",
                f"The page holds U+{ord(character):04X}, {name}, here and perhaps further on. "
                "Remove it, or check the page's encoding.",
            )


def bad_references(
    text: str, start: int, end: int, *, xhtml: bool, in_attribute: bool = False
) -> Iterator[Problem]:
    for match in (SUSPECT_IN_XML if xhtml else SUSPECT).finditer(text, start, end):
        written = match[0]
        if written.startswith("&#"):
            if fault := _numeric_fault(written):
                yield Problem(match.start(), *fault, (written,))
        elif written[1:] in html5 and written[-1] == ";":
            continue
        elif xhtml and written[-1] != ";":
            yield Problem(match.start(), "unescaped-ampersand", 'In XHTML, write "&" as "&amp;".')
        elif (
            not xhtml
            and (known := _WITHOUT_SEMICOLON.match(written, 1))
            and not (in_attribute and _continues_a_query(text, match.start() + known.end()))
        ):
            yield Problem(
                match.start(),
                "missing-semicolon-after-character-reference",
                'Browsers read "&{0}" as "&{0};". Add the ";", or write the "&" as "&amp;".',
                (known[0],),
            )
        elif written[-1] == ";":
            yield Problem(
                match.start(),
                "unknown-named-character-reference",
                '"{}" names no character. Correct it, or write the "&" as "&amp;".',
                (written,),
            )


def _continues_a_query(text: str, offset: int) -> bool:
    following = text[offset : offset + 1]
    return following == "=" or (following.isascii() and following.isalnum())


def _numeric_fault(written: str) -> tuple[str, str] | None:
    digits = written.strip("&#xX;")
    if not digits:
        return (
            "absence-of-digits-in-numeric-character-reference",
            '"{}" has no number. Add it, or write the "&" as "&amp;".',
        )
    if written[-1] != ";":
        return "missing-semicolon-after-character-reference", '"{}" needs a ";" after it.'
    number = int(digits.lstrip("0")[:8] or "0", 16 if written[2] in "xX" else 10)
    if number > 0x10FFFF:
        return "character-reference-outside-unicode-range", '"{}" is past the end of Unicode.'
    if number != 0x0D and not _FORBIDDEN.match(chr(number)):
        return None
    kind, name = _kind(number)
    template = f'"{{}}" stands for {name}, which a page must not hold.'
    if 0x80 <= number <= 0x9F and (meant := bytes([number]).decode("cp1252", "ignore")):
        template += f' For "{meant}", write "&#{ord(meant)};".'
    return kind.removesuffix("-character") + "-character-reference", template


def _kind(number: int) -> tuple[str, str]:
    """The standard's word for a forbidden character, and ours."""
    if number == 0:
        return "null", "the NUL character"
    if number <= 0x9F:
        return "control-character", "a control character"
    if number <= 0xDFFF:
        return "surrogate", "half of a UTF-16 pair"
    return "noncharacter", "a code that is no character"
