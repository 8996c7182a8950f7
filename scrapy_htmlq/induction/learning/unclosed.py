"""Find items whose end tags are missing. Each holds all the later ones, which hides the list."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from scrapy_htmlq.induction.learning import weights
from scrapy_htmlq.induction.learning.index import Element, Sample
from scrapy_htmlq.induction.wrappers.rules import Unclosed
from scrapy_htmlq.induction.xpath_text import element_test, has_class

_MOST_LEVELS = 8  # from one item down to the next
_SHORTEST_CHAIN = 4
_LONGER_THAN_MEANT = 16  # replies to replies seldom go so deep
_MOST_CLASSES = 3  # that items take by turns
_END_BY_THEMSELVES = frozenset("li dd dt p td th tr tbody option".split())


def unclosed_items(pages: Iterable[Sample]) -> Unclosed | None:
    """The items of the longest chain on these pages, in which each is inside the one before."""
    longest, found = 0, None
    for members in (members for page in pages for members in _kinds(page)):
        chain, levels = _longest_chain(members)
        is_all = len(chain) >= max(_SHORTEST_CHAIN, weights.MOST * len(members))
        is_long = is_all or len(chain) >= _LONGER_THAN_MEANT
        if is_long and len(chain) > longest and (step := _step(chain)):
            longest, found = len(chain), Unclosed(f"//{step}", levels)
    return found


def _kinds(page: Sample) -> Iterator[list[Element]]:
    """Elements of one tag that share a class, or that start alike."""
    kinds: dict[tuple[str, str, str], list[Element]] = defaultdict(list)
    for element in (e for e in page.elements if e.tag not in _END_BY_THEMSELVES):
        for name in _classes(element) or [""]:
            kinds[element.tag, "class", name].append(element)
        if element.children:
            kinds[element.tag, "first", element.children[0].tag].append(element)
    return (members for members in kinds.values() if len(members) >= _SHORTEST_CHAIN)


def _longest_chain(members: list[Element]) -> tuple[list[Element], int]:
    """Members that each follow some content of the one around them, and the levels between."""
    links: Counter[tuple[int, Element]] = Counter({(1, members[0]): 0})
    kind = set(members)
    for element in members:
        follows_content = False
        for levels, inner in enumerate(element.lineage(_MOST_LEVELS), 1):
            if (outer := inner.parent) is None:
                break
            follows_content |= inner.position > 0 or outer.start < inner.start
            if follows_content and outer in kind:
                links[levels, element] = links[levels, outer] + 1
                break
    [((levels, last), count)] = links.most_common(1)
    return [*islice(last.lineage(), 0, count * levels + 1, levels)], levels


def _step(chain: Sequence[Element]) -> str | None:
    """A step to elements like these. None if their classes show that they are not one kind."""
    tag, names = element_test(chain[0].tag), [_classes(element) for element in chain]
    if not any(names):
        return tag if any("class" in e.attrs for e in chain) else f"{tag}[not(@class)]"
    shared = [name for name in names[0] if all(name in own for own in names)]
    firsts = shared[:1] or sorted({own[0] if own else "" for own in names})
    if not all(firsts) or len(firsts) > _MOST_CLASSES or 2 * len(firsts) > len(chain):
        return None
    return f"{tag}[{' or '.join(map(has_class, firsts))}]"


def _classes(element: Element) -> list[str]:
    """Those that hold no number or state, as written."""
    written = dict.fromkeys(element.attrs.get("class", "").split())
    return [name for name in written if name in element.classes and name.isprintable()]
