"""Trees in the notation of the standard's parser tests, and those tests."""

import re
from typing import NamedTuple

import turbohtml

from tests.support.needs import shared

FOREIGN_ATTRIBUTE = re.compile(
    r"(xlink):(actuate|arcrole|href|role|show|title|type)|(xml):(lang|space)|(xmlns):(xlink)"
)


def dump(node):
    """A Node's descendants. A template's children stand under "content", as the notation has it."""
    lines = []
    pending = [(child, 0) for child in reversed(list(node._raw.children))]
    while pending:
        raw, depth = pending.pop()
        indent = "| " + "  " * depth
        lines.append(indent + _describe(raw))
        if not isinstance(raw, turbohtml.Element):
            continue
        foreign = raw.namespace is not turbohtml.Namespace.HTML
        names = {
            name.replace(":", " ") if foreign and FOREIGN_ATTRIBUTE.fullmatch(name) else name: name
            for name in raw.attrs
        }
        lines += [f'{indent}  {shown}="{raw.attr(names[shown])}"' for shown in sorted(names)]
        if raw.tag == "template" and not foreign:
            lines.append(f"{indent}  content")
            depth += 1
        pending += [(child, depth + 1) for child in reversed(list(raw.children))]
    return "\n".join(lines)


def _describe(raw):
    match raw:
        case turbohtml.Element():
            space = raw.namespace.value
            return f"<{raw.tag}>" if space == "html" else f"<{space} {raw.tag}>"
        case turbohtml.Text():
            return f'"{raw.data}"'
        case turbohtml.Comment():
            return f"<!-- {raw.data} -->"
        case turbohtml.ProcessingInstruction():
            return f"<?{raw.target} {raw.data}?>"
        case turbohtml.Doctype() if raw.public_id or raw.system_id:
            return f'<!DOCTYPE {raw.name} "{raw.public_id or ""}" "{raw.system_id or ""}">'
        case turbohtml.Doctype():
            return f"<!DOCTYPE {raw.name}>"
    raise AssertionError(f"{raw!r} does not belong in a tree")


class Case(NamedTuple):
    name: str
    markup: str
    context: str | None
    scripting: bool
    tree: str


def standard_cases():
    for path in sorted(shared("tree-construction").glob("*.dat")):
        blocks = ("\n\n" + path.read_bytes().decode()).split("\n\n#data\n")[1:]
        for number, block in enumerate(blocks, 1):
            markup, rest = ("\n" + block).split("\n#errors\n", 1)
            options, tree = ("\n" + rest).split("\n#document\n", 1)
            context = re.search(r"\n#document-fragment\n(.*)", options)
            yield Case(
                f"{path.stem}:{number}",
                markup[1:],
                context and context[1],
                "\n#script-on" in options,
                tree.rstrip("\n"),
            )
