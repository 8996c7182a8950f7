"""Our trees against the standard's own tests and against Chromium. See docs/conformance.md."""

import json

import pytest
import scrapy
import turbohtml

from scrapy_htmlq import Selector
from scrapy_htmlq.dom.parsing.parsers import parse, parse_fragment, parse_response
from tests.dom.trees import dump, standard_cases
from tests.support.needs import shared_pages

PROCESSING_INSTRUCTIONS = {"html5test-com:12", "tests1:40", "tests1:44", "tests1:47"}
HTML5LIB_MISSES = {
    *("foreign-fragment:4", "foreign-fragment:62", "foreign-fragment:63"),
    *("foreign-fragment:64", "foreign-fragment:66"),
    *("webkit02:45", "webkit02:46", "webkit02:47", "webkit02:48"),
}


def misses(cases, parser="html5"):
    def tree(case):
        if case.context:
            return parse_fragment(case.markup, case.context, parser=parser)
        return parse(case.markup, parser=parser)

    return {case.name for case in cases if dump(tree(case)) != case.tree}


def test_the_standards_documents():
    cases = [case for case in standard_cases() if not case.context and not case.scripting]
    assert len(cases) == 1592
    assert misses(cases) == PROCESSING_INSTRUCTIONS


def test_the_standards_documents_that_need_the_scripting_flag(monkeypatch):
    """parse() has no such flag, so it is set on the engine underneath."""
    engine_parse = turbohtml.parse
    monkeypatch.setattr(
        turbohtml, "parse", lambda text, **options: engine_parse(text, scripting=True, **options)
    )
    cases = [case for case in standard_cases() if case.scripting]
    assert len(cases) == 8
    assert misses(cases) == set()


def test_the_standards_fragments():
    cases = [case for case in standard_cases() if case.context]
    assert len(cases) == 192
    assert misses(cases) == set()


def test_the_standards_cases_through_html5lib():
    cases = [case for case in standard_cases() if not case.scripting]
    assert misses(cases, "html5lib") == HTML5LIB_MISSES


def test_the_standards_documents_on_the_route_for_large_pages(monkeypatch):
    monkeypatch.setattr("scrapy_htmlq.dom.parsing.engine._is_small", lambda *_: False)
    cases = [case for case in standard_cases() if not case.scripting]
    assert misses(cases) == PROCESSING_INSTRUCTIONS


CHROMIUM_DUMP = r"""html => {
    const lines = [];
    const spaces = {
        "http://www.w3.org/2000/svg": "svg ",
        "http://www.w3.org/1998/Math/MathML": "math ",
    };
    const walk = (parent, indent) => {
        for (const node of parent.childNodes) {
            if (node instanceof Text) lines.push(`${indent}"${node.data}"`);
            else if (node instanceof Comment) lines.push(`${indent}<!-- ${node.data} -->`);
            else if (node instanceof ProcessingInstruction)
                lines.push(`${indent}<?${node.target} ${node.data}?>`);
            else if (node instanceof DocumentType) {
                const ids = ` "${node.publicId}" "${node.systemId}"`;
                lines.push(`${indent}<!DOCTYPE ${node.name}${ids == ' "" ""' ? "" : ids}>`);
            } else {
                lines.push(`${indent}<${spaces[node.namespaceURI] ?? ""}${node.localName}>`);
                const attributes = Reflect.get(Element.prototype, "attributes", node);
                [...attributes]
                    .map(a => [a.prefix ? `${a.prefix} ${a.localName}` : a.name, a.value])
                    .sort((a, b) => (a[0] < b[0] ? -1 : 1))
                    .forEach(([name, value]) => lines.push(`${indent}  ${name}="${value}"`));
                if (node instanceof HTMLTemplateElement) {
                    lines.push(`${indent}  content`);
                    walk(node.content, indent + "    ");
                } else walk(node, indent + "  ");
            }
        }
    };
    walk(parse(JSON.parse(html)), "| ");
    return JSON.stringify(lines.join("\n"));
}"""


def test_real_pages_give_chromiums_tree(browser):
    pages = shared_pages()
    different = []
    for name, body in pages.items():
        text = body.decode("utf-8-sig")
        expected = json.loads(browser.evaluate(CHROMIUM_DUMP, json.dumps(text)))
        if dump(parse(text)) != expected:
            different.append(name)
    assert pages
    assert different == []


@pytest.mark.parametrize("markup", ["<?import a='b'>", "<?", "<?COMMENT?>", "<?COM--MENT?>"])
def test_chromium_reads_processing_instructions_as_we_do(browser, markup):
    expected = json.loads(browser.evaluate(CHROMIUM_DUMP, json.dumps(markup)))
    assert dump(parse(markup)) == expected


def test_a_response_that_is_a_whole_page_gets_the_same_tree():
    for body in list(shared_pages().values())[::10]:
        assert parse_response(body.decode())._raw.equals(parse(body.decode())._raw)


def test_stock_scrapy_builds_another_tree_on_one_page_in_eight():
    def shape(selector):
        return [(element.tag.lower(), len(element)) for element in selector.root.iter("*")]

    texts = [body.decode() for body in shared_pages().values()]
    differing = sum(shape(scrapy.Selector(text=t)) != shape(Selector(text=t)) for t in texts)
    assert 15 <= differing <= 30  # 21 with libxml2 2.14
