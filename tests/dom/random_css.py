"""Seeded random pages and selectors, small enough that the selectors often match."""

TAGS = ["div", "p", "span", "b", "a", "li", "x-y", "section"]
FOREIGN = ["svg", "linearGradient", "foreignObject", "math", "mi"]
CONTROLS = [
    *("fieldset", "legend", "select", "optgroup", "option", "option", "input", "input", "input"),
    *("button", "textarea", "progress", "details", "form"),
]
ATTRIBUTES = {
    "class": ["a", "b", "a b", "A", " a\tb ", "é", "É", "1", ""],
    "id": ["a", "b", "A"],
    "title": ["a", "a-b", "A", "a b", "", "ab", '"', "é"],
    "type": ["a", "A"],
    "href": ["a"],
    "lang": ["en", "EN-us", "en-Latn-US", "de", ""],
    "xml:lang": ["de"],
    "xlink:href": ["a"],
    "xmlns": ["a"],
    "viewBox": ["a", "A"],
    "definitionURL": ["a"],
    "dir": ["rtl", "ltr", "auto"],
    "contenteditable": ["", "true", "false", "a"],
}
CONTROL_ATTRIBUTES = {
    "type": ["radio", "RADIO", "radio", "checkbox", "hidden", "submit", "date", "file", "a"],
    "name": ["a", "a", "b"],
    "size": ["1", "3"],
    "value": ["", "a"],
    **{name: [""] for name in ("checked", "selected", "disabled", "required", "readonly")},
    **{name: [""] for name in ("multiple", "open", "placeholder")},
}
STRUCTURAL = [
    *("first-child", "last-child", "only-child", "first-of-type", "last-of-type", "only-of-type"),
    *("empty", "EMPTY", "root", "scope", "scope"),
]
STATES = [
    *("checked", "default", "defined", "disabled", "enabled", "indeterminate", "link", "any-link"),
    *("open", "optional", "placeholder-shown", "read-only", "read-write", "required", "hover"),
    *("lang(en)", "lang(en-US)", "lang(de)", "dir(rtl)", "dir(ltr)"),
]
FORMULAS = ["1", "2", "odd", "EVEN", "n", "2n+1", "-n+2", "n + 2", "+3n - 1", "0", "-1", "n-1"]
NOISE = [*" ,>+~*|.#:[]()=\"'\\-1aé&!\n", "/**/", "::before", "\\61 ", " i", "*|"]


def page(rng):
    def nodes(depth):
        return "".join(node(depth) for _ in range(rng.randint(0, 4) if depth else 0))

    def node(depth):
        if rng.random() < 0.2:
            return rng.choice(["text", " ", "\n", "<!--c-->", "שלום"])
        tag = rng.choice(rng.choice([TAGS, TAGS, TAGS, FOREIGN]))
        return f"<{tag}{attributes(rng, ATTRIBUTES, 3)}>{nodes(depth - 1)}</{tag}>"

    return rng.choice(["<!DOCTYPE html>", ""]) + "".join(node(4) for _ in range(4))


def form_page(rng):
    def node(depth, in_form):
        tag = rng.choice(CONTROLS)
        start = f"<{tag}{attributes(rng, CONTROL_ATTRIBUTES, 6)}>"
        if tag == "select":
            options = [option() for _ in range(rng.randint(0, 3))]
            group = f"<optgroup{rng.choice(['', ' disabled'])}>{option()}</optgroup>"
            return f"{start}{''.join(rng.sample([*options, group], len(options) + 1))}</select>"
        if tag == "textarea":
            return f"{start}{rng.choice(['', 'a'])}</textarea>"
        if tag in ("input", "option", "optgroup", "button") or not depth:
            return "" if tag == "form" else f"{start}</{tag}>"
        if tag == "form" and in_form:
            return ""
        inside = "".join(node(depth - 1, in_form or tag == "form") for _ in range(5))
        return f"{start}{inside}</{tag}>"

    def option():
        return f"<option{rng.choice(['', '', ' selected', ' disabled'])}>a</option>"

    return "<!DOCTYPE html>" + "".join(node(3, False) for _ in range(10))


def attributes(rng, choices, most):
    names = rng.sample(sorted(choices), rng.randint(0, most))
    return "".join(f" {name}='{rng.choice(choices[name])}'" for name in names)


def selector(rng, depth=2):
    return ", ".join(complex_selector(rng, depth) for _ in range(rng.choice([1, 1, 1, 2])))


def complex_selector(rng, depth):
    text = compound(rng, depth)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        text += rng.choice([" ", " ", " > ", ">", " + ", " ~ "]) + compound(rng, depth)
    return text


def compound(rng, depth):
    name = rng.choice(["", "", "", "*", rng.choice(TAGS), rng.choice([*FOREIGN, "P", "*|a"])])
    return name + "".join(simple(rng, depth) for _ in range(rng.randint(0 if name else 1, 1)))


def simple(rng, depth):
    kind = rng.randrange(10 if depth else 6)
    if kind == 0:
        return rng.choice([".a", ".b", ".A", ".é", ".\\31", "#a", "#A", "#\\62 "])
    if kind in (1, 2):
        name = rng.choice(sorted(ATTRIBUTES))
        value = rng.choice(ATTRIBUTES[name])
        test = f"{rng.choice(['', *'~|^$*'])}='{value}'{rng.choice(['', '', ' i'])}"
        name = rng.choice([name, name, name.upper(), f"*|{name}"]).replace(":", "\\:")
        return f"[{name}{rng.choice(['', test])}]"
    if kind == 3:
        return ":" + rng.choice(STRUCTURAL)
    if kind == 4:
        return ":" + rng.choice(rng.choice([STRUCTURAL, STATES]))
    if kind == 5:
        name = rng.choice(["child", "last-child", "of-type", "last-of-type"])
        return f":nth-{name}({rng.choice(FORMULAS)})"
    inner = selector(rng, depth - 1)
    if kind == 6:
        return f":nth-{rng.choice(['', 'last-'])}child({rng.choice(FORMULAS)} of {inner})"
    if kind == 7:
        return f":has({rng.choice(['', '', '> ', '+ ', '~ '])}{inner})"
    return f":{rng.choice(['is', 'where', 'not', 'not'])}({inner})"


def damaged(rng, css):
    at = rng.randint(0, len(css))
    if rng.random() < 0.2:
        return css[:at]
    return css[:at] + rng.choice(["", *NOISE]) + css[at + rng.randint(0, 1) :]
