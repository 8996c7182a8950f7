"""Presentation MathML as TeX. Symbols stay Unicode's, which KaTeX and MathJax both read."""

from __future__ import annotations

import re

from turbohtml import Element

_SOURCE = "annotation:is([encoding=application\\/x-tex i], [encoding=tex i], [encoding*=latex i])"
_TOKENS = frozenset(("mi", "mn", "mo", "ms", "mtext"))
_UNSEEN = frozenset(("annotation", "annotation-xml", "mphantom", "none"))
_ESCAPES = str.maketrans(
    {
        **{special: f"\\{special}" for special in "#$%&_{}"},
        **dict.fromkeys("\u2061\u2062\u2063\u2064"),  # operators that are only implied
        "\\": r"\backslash ",
        "^": r"\hat{}",
        "~": r"\sim ",
    }
)
_FUNCTIONS = frozenset(
    """arccos arcsin arctan cos cosh cot csc det dim exp gcd inf lim ln log max min sec sin sinh
    sup tan tanh""".split()
)
_FONTS = {
    "bold": "mathbf",
    "double-struck": "mathbb",
    "fraktur": "mathfrak",
    "script": "mathcal",
}
_ACCENTS = {
    **dict.fromkeys((r"\hat{}", "ˆ"), "hat"),
    **dict.fromkeys((r"\sim", "˜"), "tilde"),
    **dict.fromkeys("¯ˉ‾―", "overline"),
    **dict.fromkeys("→\u20d7", "vec"),
    "˙": "dot",
    "¨": "ddot",
    "⏞": "overbrace",
}
# The pieces of a bracket that was stretched, by its top one.
STRETCHED = dict(zip("⎛⎞⎡⎤⎧⎫", "()[]{}", strict=True))
_TAKES_LIMITS = frozenset((*"∑∏∐∫∬∭∮⋀⋁⋂⋃", *(f"\\{name}" for name in _FUNCTIONS)))
# By tag and number of children.
_PATTERNS = {
    ("mfrac", 2): r"\frac{%s}{%s}",
    ("msub", 2): "%s_{%s}",
    ("msup", 2): "%s^{%s}",
    ("msubsup", 3): "%s_{%s}^{%s}",
}
_AS_SCRIPTS = {"munder": "msub", "mover": "msup", "munderover": "msubsup"}
_ONE_SYMBOL = re.compile(r".|[\d.]+|\\[a-zA-Z]+")
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+\Z")
_LONGEST_COMMAND = 16


def tex_of(math: Element) -> str:
    """The TeX that a `math` element was made from, or else TeX for what it shows."""
    annotation = math.select_one(_SOURCE)
    if source := (annotation and annotation.text.strip()) or math.attr("alttext"):
        return source
    written: dict[Element, str] = {}
    for element in reversed(list(math.iter_elements(include_self=True))):
        parts = [written.pop(child) for child in element if isinstance(child, Element)]
        written[element] = _written(element, parts).strip()
    return written[math]


def _written(element: Element, parts: list[str]) -> str:
    tag = element.tag
    if tag in _UNSEEN:
        return ""
    if tag in _TOKENS or not parts:
        return _row(parts) if parts else _token(element)
    if tag in _AS_SCRIPTS and len(parts) > 1 and parts[0] not in _TAKES_LIMITS:
        return _stacked(tag, *parts[:3])
    if tag == "mfrac" and len(parts) == 2 and element.attr("linethickness") in ("0", "0px"):
        return rf"{{{parts[0]} \atop {parts[1]}}}"
    if pattern := _PATTERNS.get((_AS_SCRIPTS.get(tag, tag), len(parts))):
        return pattern % (parts[0] if tag == "mfrac" else _base(parts[0]), *parts[1:])
    match tag:
        case "msqrt":
            return rf"\sqrt{{{_row(parts)}}}"
        case "mroot":
            return rf"\sqrt[{_row(parts[1:])}]{{{parts[0]}}}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mfenced":
            opening, closing = element.attr("open", "("), element.attr("close", ")")
            between = (element.attr("separators", ",") or "").strip()[:1].translate(_ESCAPES)
            inside = between.join(parts)
            return _row(
                [(opening or "").translate(_ESCAPES), inside, (closing or "").translate(_ESCAPES)]
            )
        case "mmultiscripts":
            return _with_scripts(element, parts)
        case "maction":
            return parts[0]
    return _row(parts)


def _token(element: Element) -> str:
    text = " ".join(element.text.split())
    escaped = text.translate(_ESCAPES)
    if text in _FUNCTIONS and element.tag != "mtext":
        return f"\\{text}"
    if element.tag in ("ms", "mtext"):
        return text and rf"\text{{{element.text.translate(_ESCAPES)}}}"
    if font := _FONTS.get(element.attr("mathvariant") or ""):
        return rf"\{font}{{{escaped}}}"
    return rf"\mathrm{{{escaped}}}" if len(text) > 1 and text.isalpha() else escaped


def _row(parts: list[str]) -> str:
    """A space keeps a command from the letter after it, and a number from the next."""
    row: list[str] = []
    for part in filter(None, parts):
        last = row[-1][-_LONGEST_COMMAND:] if row else ""
        if _ENDS_IN_COMMAND.search(last) or (last[-1:].isdigit() and part[0].isdigit()):
            row.append(" ")
        row.append(part)
    return "".join(row)


def _base(tex: str) -> str:
    return tex if _ONE_SYMBOL.fullmatch(tex) else f"{{{tex}}}"


def _stacked(tag: str, base: str, first: str, second: str = "") -> str:
    under, over = ("", first) if tag == "mover" else (first, second)
    if under:
        base = rf"\underset{{{under}}}{{{base}}}"
    if over in _ACCENTS:
        return rf"\{_ACCENTS[over]}{{{base}}}"
    return rf"\overset{{{over}}}{{{base}}}" if over else base


def _with_scripts(element: Element, parts: list[str]) -> str:
    """A base, pairs of a subscript and a superscript, `mprescripts`, and the pairs before it."""
    tags = [child.tag for child in element if isinstance(child, Element)]
    end = tags.index("mprescripts") if "mprescripts" in tags else len(tags)

    def pairs(scripts: list[str]) -> str:
        below, above = _row(scripts[::2]), _row(scripts[1::2])
        return (below and f"_{{{below}}}") + (above and f"^{{{above}}}")

    before = pairs(parts[end + 1 :])
    return (before and f"{{}}{before}") + _base(parts[0]) + pairs(parts[1:end])
