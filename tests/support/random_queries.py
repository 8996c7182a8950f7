"""Seeded random pages, XPath expressions and CSS selectors."""

TAGS = ["div", "p", "span", "a", "b", "li", "ul", "h2", "svg", "template", "x-y", "fb:like"]
NAMES = ["div", "p", "span", "a", "b", "li", "*", "*", "html", "template"]
TEXTS = ["a", "b c", " a ", "1", "2", " 3 ", "1e3", "-", "0.5", "é", "\n", "A", "a\fb", "&nbsp;"]
VALUES = ["a", "b", "a b", " b  a ", "A", "1", "2", "1e1", "", "a-b", "en-GB", "a\fb"]
ATTRIBUTES = ["class", "id", "lang", "href", "data-x", "type"]
AXES = [
    *["child"] * 4,
    *["ancestor", "ancestor-or-self", "descendant", "descendant-or-self", "following"],
    *["following-sibling", "parent", "preceding", "preceding-sibling", "self"],
]


def page(rng, size=40):
    """Tag soup. Every element that is written has its own `n`."""
    parts = [rng.choice(["<!doctype html>", "", "<!--first-->"])]
    for number in range(size):
        roll = rng.random()
        if roll < 0.45:
            names = rng.sample(ATTRIBUTES, rng.randrange(3))
            attributes = "".join(f' {name}="{rng.choice(VALUES)}"' for name in names)
            parts.append(f"<{rng.choice(TAGS)} n={number}{attributes}>")
        elif roll < 0.7:
            parts.append(f"</{rng.choice(TAGS)}>")
        else:
            parts.append(rng.choice(TEXTS) if roll < 0.96 else f"<!--{number}-->")
    return "".join(parts)


def xpath(rng, depth=2):
    return rng.choice([_nodes, _nodes, _nodes, _string, _number, _boolean])(rng, depth)


def _nodes(rng, depth):
    roll = rng.random()
    if depth and roll < 0.1:
        return f"{_nodes(rng, depth - 1)} | {_nodes(rng, depth - 1)}"
    if depth and roll < 0.2:
        return f"({_nodes(rng, depth - 1)})[{_predicate(rng, depth - 1)}]"
    path = rng.choice(["", "", "//", "//", ".//", "/"]) + _step(rng, depth)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        path += rng.choice(["/", "/", "//"]) + _step(rng, depth)
    return path


def _step(rng, depth):
    roll = rng.random()
    if roll < 0.08:
        return rng.choice([".", ".."])
    if roll < 0.2:
        step = "@" + rng.choice([*ATTRIBUTES, "*"])
    else:
        test = rng.choice([*NAMES, "text()", "text()", "node()", "comment()"])
        step = f"{rng.choice(AXES)}::{test}".removeprefix("child::")
    while depth and rng.random() < 0.3:
        step += f"[{_predicate(rng, depth - 1)}]"
    return step


def _predicate(rng, depth):
    if rng.random() < 0.4:
        return rng.choice(["1", "2", "last()", "position() > 1", "last() - 1", "$number"])
    return _boolean(rng, depth)


def _literal(rng):
    return f"'{rng.choice(VALUES[:-1])}'"  # lxml takes no form feed in a query


def _string(rng, depth):
    if not depth:
        simple = [".", "@class", "@id", "text()", "name()", "normalize-space()", "$text"]
        return rng.choice([_literal(rng), rng.choice(simple)])
    one, two = _string(rng, depth - 1), _string(rng, depth - 1)
    return rng.choice(
        [
            f"string({xpath(rng, depth - 1)})",
            f"normalize-space({_nodes(rng, depth - 1)})",
            f"{rng.choice(['name', 'local-name', 'namespace-uri'])}({_nodes(rng, depth - 1)})",
            f"concat({one}, {two})",
            f"substring-{rng.choice(['before', 'after'])}({one}, {two})",
            f"substring({one}, {_number(rng, depth - 1)}, {_number(rng, 0)})",
            f"translate({one}, 'ab ', {two})",
        ]
    )


def _number(rng, depth):
    if not depth:
        return rng.choice(["0", "1", "2", "3", "-1", "$number", "count(*)", "string-length()"])
    one, two = _number(rng, depth - 1), _number(rng, depth - 1)
    return rng.choice(
        [
            f"count({_nodes(rng, depth - 1)})",
            f"({one} {rng.choice(['+', '-', '*', 'div', 'mod'])} {two})",
            f"{one} - {two} * 2",
            f"{rng.choice(['round', 'floor', 'ceiling'])}({one} div 2)",
            f"string-length({_string(rng, depth - 1)})",
            rng.choice([f"sum({_nodes(rng, 0)})", f"number({_string(rng, 0)})", "1e3", "1.5"]),
        ]
    )


def _boolean(rng, depth):
    less = max(depth - 1, 0)
    choices = [
        lambda: _nodes(rng, less),
        lambda: f"{_string(rng, less)} {rng.choice(['=', '!='])} {_string(rng, less)}",
        lambda: f"{_nodes(rng, less)} {rng.choice(['=', '!='])} {_literal(rng)}",
        lambda: f"{_number(rng, less)} {rng.choice(['=', '<', '>='])} {_number(rng, less)}",
        lambda: f"{rng.choice(['contains', 'starts-with'])}({_string(rng, less)}, {_literal(rng)})",
        lambda: f"re:test({_string(rng, less)}, '^a|\\d$'{rng.choice(['', ', ' + repr('i')])})",
        lambda: f"self::*[has-class({rng.choice([repr('a'), repr('a') + ', ' + repr('b')])})]",
    ]
    if depth:
        choices += [
            lambda: f"not({_boolean(rng, less)})",
            lambda: f"{_boolean(rng, less)} {rng.choice(['and', 'or'])} {_boolean(rng, less)}",
            lambda: f"({xpath(rng, less)}) {rng.choice(['=', '>'])} ({xpath(rng, less)})",
            lambda: "lang('en')",
        ]
    return rng.choice(choices)()


def css(rng):
    return ", ".join(_selector(rng) for _ in range(rng.choice([1, 1, 1, 2])))


def _selector(rng):
    selector = _compound(rng)
    for _ in range(rng.randrange(3)):
        selector += rng.choice([" ", " > ", " + ", " ~ "]) + _compound(rng)
    return selector + rng.choice(["", "", "::text", " ::text", "::attr(class)", " ::attr(id)"])


def _compound(rng, nested=False):
    name = rng.choice(NAMES)
    operator = rng.choice(["=", "~=", "|=", "^=", "$=", "*=", "!="])
    tests = [
        *["", "", ".a", ".b", ".a.b", "#a", "#A", f"[{rng.choice(ATTRIBUTES)}]"],
        f"[{rng.choice(ATTRIBUTES)}{operator}'{rng.choice(['a', 'A', 'a b', '1'])}']",
        *[":first-child", ":last-child", ":only-child", ":empty", ":root", ":lang(en)"],
        *[":nth-child(2)", ":nth-child(odd)", ":nth-last-child(-n+2)", ":contains(a)", ":link"],
    ]
    if name != "*":
        tests += [":first-of-type", ":nth-of-type(2)"]
    if not nested:
        inner = _compound(rng, nested=True)
        tests += [f":not({inner})", f":has({inner})", f":has(+ {inner})", f":is({inner}, b)"]
    return name + rng.choice(tests)
