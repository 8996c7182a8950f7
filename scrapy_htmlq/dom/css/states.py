"""The elements that each state pseudo-class matches on a page that has just loaded."""

from __future__ import annotations

import re
import unicodedata
from typing import TYPE_CHECKING, TypeVar

from turbohtml import Element, Namespace, Node, Text

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

T = TypeVar("T")


def _input(*types: str) -> str:
    return f"input:is({','.join(f'[type={name}]' for name in types)})"


_BUTTON = _input("button", "image", "reset", "submit")
_CHOICE = _input("checkbox", "radio")
_DATE = _input("date", "datetime-local", "month", "time", "week")
_ALWAYS_FILLED = f"{_BUTTON},{_input('color', 'hidden', 'range')}"
_TYPED = f":is(textarea,input:not({_ALWAYS_FILLED},{_CHOICE},[type=file]))"
_REQUIRED = f":is(input,select,textarea)[required]:not({_ALWAYS_FILLED})"
_IN_DISABLED_FIELDSET = "fieldset[disabled]>*,fieldset[disabled]>:not(legend:first-of-type) *"
_DISABLED = (
    f":is(button,fieldset,input,select,textarea):is([disabled],{_IN_DISABLED_FIELDSET}),"
    ":is(optgroup,option):is([disabled],select:disabled *),optgroup[disabled] option"
)
_SUBMIT = f"{_input('image', 'submit')},button:not([type=button],[type=reset])"
_CUSTOM_NAME = re.compile("[a-z].*-")
_RESERVED_NAME = re.compile(
    "annotation-xml|color-profile|font-face(-format|-name|-src|-uri)?|missing-glyph"
)
_LIST_BOX_SIZE = re.compile(r"\s*\+?0*(?:[2-9]|1[0-9])", re.ASCII)
_EDITABLE = {"": "yes", "true": "yes", "plaintext-only": "yes", "false": ""}
_STRONG = {"L": "ltr", "R": "rtl", "AL": "rtl"}
_DIRECTIONS = ("ltr", "rtl", "auto")


def is_html(element: Element) -> bool:
    return element.namespace is Namespace.HTML


def languages(root: Node) -> dict[Element, str]:
    """Each element's language; "" where it is unknown."""

    def declared(element: Element) -> str | None:
        language = None if is_html(element) else element.attr("xml:lang")
        if language is None and element.namespace is not Namespace.MATHML:
            return element.attr("lang")
        return language

    metas = root.select("meta[http-equiv=content-language][content]")
    return _inherit(root, declared, (metas and metas[-1].attr("content")) or "")


def directions(root: Node) -> dict[Element, str]:
    """Each element's direction of writing, "ltr" or "rtl"."""

    def resolved(element: Element) -> str | None:
        direction = _declared_direction(element)
        return _first_strong(element) if direction == "auto" else direction

    return _inherit(root, resolved, "ltr")


def _declared_direction(element: Element) -> str | None:
    if not is_html(element):
        return None
    direction = (element.attr("dir") or "").lower()
    if direction in _DIRECTIONS:
        return direction
    if element.tag == "input" and element.matches("[type=tel]"):
        return "ltr"
    return "auto" if element.tag == "bdi" else None


def _first_strong(element: Element) -> str:
    pending = [Text(element.attr("value") or "")] if element.tag == "input" else [*element][::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, Text):
            for character in node.data:
                if direction := _STRONG.get(unicodedata.bidirectional(character)):
                    return direction
        elif isinstance(node, Element) and not (
            node.tag in ("script", "style", "textarea") or _declared_direction(node)
        ):
            pending += [*node][::-1]
    return "ltr"


def _nearest(root: Node, tag: str) -> dict[Element, Element | None]:
    return _inherit(root, lambda it: it if it.tag == tag and is_html(it) else None, None)


def _inherit(root: Node, own: Callable[[Element], T | None], default: T) -> dict[Element, T]:
    values: dict[Element, T] = {}
    for element in root.iter_elements(include_self=True):
        value, parent = own(element), element.parent
        if value is None:
            value = values[parent] if isinstance(parent, Element) else default
        values[element] = value
    return values


def _all(root: Node, css: str) -> list[Element]:
    itself = [root] if isinstance(root, Element) and root.matches(css) else []
    return itself + root.select(css)


def _html(root: Node, css: str) -> list[Element]:
    return [element for element in _all(root, css) if is_html(element)]


def _empty(root: Node) -> Iterator[Element]:
    # The engine's :empty overlooks whitespace.
    return (element for element in _all(root, ":empty") if not element.text)


def _links(root: Node) -> list[Element]:
    anchors = root.select(r"a[href],a[xlink\:href]")
    return _html(root, "a[href],area[href]") + [a for a in anchors if a.namespace is Namespace.SVG]


def _defined(root: Node) -> Iterator[Element]:
    for element in root.iter_elements(include_self=True):
        custom = _CUSTOM_NAME.match(element.tag) and not _RESERVED_NAME.fullmatch(element.tag)
        if not is_html(element) or not (custom or "is" in element.attrs):
            yield element


def _read_write(root: Node) -> set[Element]:
    def declared(element: Element) -> str | None:
        value = element.attr("contenteditable")
        if not is_html(element):
            return ""
        return None if value is None else _EDITABLE.get(value.lower())

    editable = {element for element, yes in _inherit(root, declared, "").items() if yes}
    editable.difference_update(root.select("input,textarea"))
    return editable.union(_html(root, f"{_TYPED}:not([readonly],:disabled)"))


def _read_only(root: Node) -> set[Element]:
    return set(_html(root, "*")) - _read_write(root)


def _by_form(root: Node, css: str) -> Iterator[tuple[Element | None, Element]]:
    """The controls that match, each with the form that owns it."""
    named = {element.attr("id"): element for element in reversed(root.select("[id]"))}
    around = _nearest(root, "form")
    for control in _html(root, css):
        name = control.attr("form")
        form = around.get(control) if name is None else named.get(name)
        yield (form if form and form.tag == "form" else None), control


def _radio_groups(root: Node) -> Iterator[tuple[list[Element], list[Element]]]:
    """Each group of radio buttons, with the one that is checked, if any."""
    groups: dict[object, list[Element]] = {}
    for form, radio in _by_form(root, "input[type=radio]"):
        groups.setdefault((form, radio.attr("name") or radio), []).append(radio)
    for group in groups.values():
        yield group, [radio for radio in group if "checked" in radio.attrs][-1:]


def _checked(root: Node) -> Iterator[Element]:
    yield from _html(root, "input[type=checkbox][checked]")
    for _, checked in _radio_groups(root):
        yield from checked
    yield from _html(root, "option[selected]:not(select:not([multiple]) *)")
    # A drop-down shows its last selected option, or else the first that can be chosen.
    around, shown = _nearest(root, "select"), {}
    usable = "select:not([multiple]) option:not([disabled],optgroup[disabled] *)"
    for option in reversed(_html(root, usable)):
        select = around[option]
        if select and not _LIST_BOX_SIZE.match(select.attr("size") or ""):
            shown[select] = option
    for option in _html(root, "select:not([multiple]) option[selected]"):
        if select := around[option]:
            shown[select] = option
    yield from shown.values()


def _default(root: Node) -> list[Element]:
    buttons = {form: button for form, button in reversed(list(_by_form(root, _SUBMIT))) if form}
    return [*buttons.values(), *_html(root, f"{_CHOICE}[checked],option[selected]")]


def _indeterminate(root: Node) -> Iterator[Element]:
    yield from _html(root, "progress:not([value])")
    for group, checked in _radio_groups(root):
        if not checked:
            yield from group


def _placeholder_shown(root: Node) -> Iterator[Element]:
    for field in _html(root, f"{_TYPED}[placeholder]:not({_DATE})"):
        if not (field.text if field.tag == "textarea" else field.attr("value")):
            yield field


def _open(root: Node) -> list[Element]:
    # Of the <details> that share a name, only the first stays open.
    first = {it.attr("name") or it: it for it in reversed(_html(root, "details[open]"))}
    return [*first.values(), *_html(root, "dialog[open]")]


def _selecting(css: str) -> Callable[[Node], list[Element]]:
    return lambda root: _html(root, css)


STATES: dict[str, Callable[[Node], Iterable[Element]]] = {
    "checked": _checked,
    "default": _default,
    "defined": _defined,
    "disabled": _selecting(_DISABLED),
    "empty": _empty,
    "enabled": _selecting(
        f":is(button,fieldset,input,optgroup,option,select,textarea):not({_DISABLED})"
    ),
    "indeterminate": _indeterminate,
    "link": _links,
    "open": _open,
    "optional": _selecting(f":is(button,input,select,textarea):not({_REQUIRED})"),
    "placeholder-shown": _placeholder_shown,
    "read-only": _read_only,
    "read-write": _read_write,
    "required": _selecting(_REQUIRED),
}
