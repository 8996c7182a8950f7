"""Web components as they are shown: a host shows its shadow root, and a slot what it is given."""

from __future__ import annotations

from collections import defaultdict

from turbohtml import Element, Node, Text

_SHADOW_ROOT = "template:is([shadowrootmode=open i], [shadowrootmode=closed i])"


def composed_children(root: Node) -> dict[Element, list[Node]]:
    """The elements in `root` that show other nodes than their children, each with those nodes."""
    shown: dict[Element, list[Node]] = {}
    unslotted: dict[Node | None, dict[str, list[Node]]] = {}
    for element in root.select(f"{_SHADOW_ROOT}, slot"):
        if element.tag == "slot":
            waiting = unslotted.get(element.closest("template"), {})
            if nodes := waiting.pop(element.attr("name") or "", None):  # the first slot gets them
                shown[element] = nodes
        elif isinstance(host := element.parent, Element) and host not in shown:
            shown[host] = list(element)
            unslotted[element] = _by_slot_name(host, element)
    return shown


def flatten(top: Element) -> None:
    """Make what each element shows its children."""
    for element, nodes in composed_children(top).items():
        for child in list(element):
            child.extract()
        for node in nodes:
            element.append(node)


def _by_slot_name(host: Element, shadow_root: Element) -> dict[str, list[Node]]:
    nodes: defaultdict[str, list[Node]] = defaultdict(list)
    for child in host:
        if isinstance(child, Text):
            nodes[""].append(child)
        elif isinstance(child, Element) and child != shadow_root:
            nodes[child.attr("slot") or ""].append(child)
    return nodes
