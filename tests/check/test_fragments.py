"""Where a fragment lands, with Chromium as the judge."""

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.check.fragments import Anchors, element_named
from scrapy_htmlq.dom import resolve
from tests.support.site import Site

MARKUP = """<meta charset=utf-8><p id=café><p id="a b"><p id=x%20y><p id=100%><p id=Id><p name=p>
<a name=Named></a><a name=É></a><svg><a name=svg-name /><g id=g /></svg><p id="trail "><p id=a+b>
<p id='q"r'><p id=ü\ufffd><template id=template><p id=inert><a name=inert-name></a></template>
<div><template shadowrootmode=open id=root><p id=shadow></template></div>"""
FRAGMENTS = [
    *"café caf%C3%A9 caf%E9 x%20y x%2520y 100% 100%25 id Id p named Named é svg-name g".split(),
    *"trail%20 a+b a%2Bb %C3%BC%FF template inert inert-name root shadow Id:~:x".split(),
    *("a b", "x y", "trail ", "Id ", "c\taf\né", 'q"r'),
]
TARGETS = """fragments => fragments.map(fragment => {
    Object.assign(document.createElement("a"), { href: "#" + fragment }).click();
    return document.querySelector(":target") !== null;
})"""
TRANSITIONAL = '<!DOCTYPE html PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN"'


@pytest.mark.parametrize(
    "doctype", ["<!DOCTYPE html>", "", f"{TRANSITIONAL}>", f'{TRANSITIONAL} "loose.dtd">']
)
def test_targets_are_chromiums(browser, doctype):
    with Site({"/": doctype + MARKUP}) as site:
        expected = browser.visit(site.url(), TARGETS, FRAGMENTS)
    anchors = Anchors.from_json(Anchors.of(parse(doctype + MARKUP)).to_json())
    parsed = [resolve(f"#{fragment}", site.url()).partition("#")[2] for fragment in FRAGMENTS]
    found = [anchors.has(element_named(fragment)) for fragment in parsed]
    assert dict(zip(FRAGMENTS, found, strict=True)) == dict(zip(FRAGMENTS, expected, strict=True))


@pytest.mark.parametrize("fragment", ["", "TOP", "%74op", "/route", "!route", ":~:text=word"])
def test_fragments_that_need_no_element(fragment):
    assert element_named(fragment) == ""


@pytest.mark.parametrize(
    ("script", "refresh", "expected"),
    [
        ("var a = location.hash; location.href = '/new' + a", "0; url=/new", True),
        ("window.location.replace('/new' + window.location.hash)", "", True),
        ("location = '/new'", "0; url=/new", False),
    ],
)
def test_redirect_pages(script, refresh, expected):
    markup = f"<script>{script}</script><meta http-equiv=refresh content='{refresh}'>"
    anchors = Anchors.of(parse(markup, url="http://s/old"))
    assert (anchors.leads_to, anchors.passes_on) == ("http://s/new", expected)


def test_a_page_that_only_reads_its_fragment_is_no_redirect():
    anchors = Anchors.of(parse("<script>showTab(location.hash)</script>"))
    assert (anchors.leads_to, anchors.passes_on) == (None, False)
