"""Which URLs a thorough reading finds. Chromium says which of them a browser loads."""

import pytest

from scrapy_htmlq import parse
from scrapy_htmlq.dom.parsing.parsers import parse_response
from scrapy_htmlq.spiders.links.css_urls import css_urls
from scrapy_htmlq.spiders.links.extraction import (
    every_link,
    page_links,
    stylesheet_links,
)
from scrapy_htmlq.spiders.links.uses import Use
from tests.support.site import Reply, Site

SITE = "https://site.example/"

# Each URL that starts with "yes" is loaded, and none that starts with "no".
LOADED = """<!DOCTYPE html><link rel=icon href="data:,">
<link rel=stylesheet href=yes-sheet><link rel=preload as=image imagesrcset="yes-preload 1x">
<link rel=modulepreload href=yes-module><link rel=dns-prefetch href=no-prefetch>
<style>
  @import "yes-import"; @import url(yes-import-url) screen; @namespace x url(no-namespace);
  p { background: URL( "yes-quoted" ); filter: url(#blur); behavior: url(no.htc) }
  @import "no-late"; /* url(no-comment) */ p::after { content: "url(no-string)" }
  @supports (background: url(no-condition)) { p { border: solid; border-image: url(yes-nested) } }
  div { background: image-set("yes-set" 1x type("image/png")); & b { mask: u\\72l(yes-escaped) } }
  @font-face { font-family: F; src: url(no.eot?#iefix) format("eot"), url(yes-font) }
  b { font-family: F; --unused: url(no-variable) }
</style><style type=text/less>p { background: url(no-less) }</style>
<p>text</p><div><b style="background: url(yes-inline)">text</b></div>
<img src=yes-img><picture><source src=no-source srcset=yes-source><img></picture>
<video poster=yes-poster><source src=yes-video srcset=no-srcset></video>
<audio src=yes-audio poster=no-poster><source src=no-fallback></audio>
<iframe src=no-frame srcdoc=text></iframe><iframe src=yes-frame href=no-href></iframe>
<script src=yes-script></script><script type=module src=yes-type-module></script>
<script type=text/template src=no-data></script><script nomodule src=no-legacy></script>
<input type=IMAGE src=yes-button><input src=no-input><a src=no-anchor></a>
<object data=yes-object></object><embed src=yes-embed>
<svg><image href=yes-image /><use xlink:href=yes-use#icon /><script href=yes-svg-script></script>
<filter><feImage href=yes-filter /></filter></svg>
<template><img src=no-template></template>
<div><template shadowrootmode=open><img src=yes-shadow></template></div>
"""


def read(markup, url=SITE):
    return every_link(parse(markup, url=url), "utf-8", 1000)


def paths(urls):
    return sorted(url.removeprefix(SITE) for url in urls)


def test_the_assets_are_those_that_chromium_loads(browser):
    found = paths(read(LOADED).targets)
    assert len(found) == LOADED.count("yes-")

    def load(page):
        page.goto(site.url())
        while len(set(site.paths)) <= len(found):
            page.wait_for_timeout(20)
            assert page.evaluate("performance.now()") < 20_000, site.paths

    with Site({"/": LOADED}, fallback=Reply(status=404)) as site:
        browser.run(load)
    assert found == sorted({path[1:] for path in site.paths} - {""})


def test_urls_for_other_programs():
    links = read("""
        <link rel=canonical href=canonical><link rel=alternate hreflang=de href=de>
        <link rel="alternate" type=application/atom+xml href=feed><link rel=license href=license>
        <link rel=pingback href=no><link rel=schema.DC href=no><link itemprop=url href=no>
        <meta property=og:image content=og><meta name=twitter:image content=card>
        <meta property=og:url content=self><meta property=og:image:width content=600>
        <form action="search?dropped"></form><form method=POST action=no></form>
        <blockquote cite=quote></blockquote><del cite=edit></del><p cite=no>
        <svg><a xlink:href=old></a><a href=new xlink:href=no></a><use href=#no /></svg>""")
    expected = "canonical de feed license og card self search quote edit old new"
    assert paths(links.targets) == sorted(expected.split())
    assert paths(links.assets) == ["card", "og"]


def test_names_in_xml_have_their_own_case():
    markup = '<svg xmlns="http://www.w3.org/2000/svg"><IMAGE href="no"/><image href="yes"/></svg>'
    page = f'<html xmlns="http://www.w3.org/1999/xhtml">{markup}</html>'
    root = parse_response(page, url=SITE, xhtml=True)
    assert paths(every_link(root, "utf-8", 10).targets) == ["yes"]


def test_css_has_lines_and_its_own_base():
    links = read("<p>\n<style>\n\np { background: url(a.png) }</style>")
    assert links.uses == {(SITE + "a.png", Use.IMAGE): [(4, "")]}
    links = stylesheet_links('@import "b.css";\r\na{b:url(../c)}', SITE + "css/a.css", 10)
    assert links.targets == {SITE + "css/b.css": [(1, "")], SITE + "c": [(2, "")]}


@pytest.mark.parametrize("opening", ["a{", "a:f(", "url(", "@import "])
def test_no_css_is_too_deep(opening):
    assert len(list(css_urls("a{b:url(x)}" + opening * 20_000))) == 1


def test_rules_that_are_skipped_for_speed_keep_lines_and_strings_whole():
    css = 'a{b:c}d{e:f(1)}\r\ng{\nh:i}/* }j{k:l} */m{n:url("{o}-{p}.png")}q{r:url(s)}'
    assert [(url.reference, url.line) for url in css_urls(css)] == [("{o}-{p}.png", 3), ("s", 3)]


def test_empty_sources_and_other_schemes():
    links = read("""<img src="">\n<script src=" "></script>\n<a href=C:\\a.doc>Doc</a>
        <img src="" srcset=a><img src="" data-lazy=/a><iframe src=""></iframe><a href="">Here</a>
        <img src="data:,"><a href="javascript:go()"></a><a href="MAILTO:me">Me</a>""")
    assert links.others == {
        "": [(1, ""), (2, "")],
        "C:\\a.doc": [(3, "Doc")],
        "mailto:me": [(5, "Me")],
    }


def test_data_proofer_ignore_holds_for_an_element_and_its_content_in_a_check_alone():
    root = parse(
        "<a href=a data-proofer-ignore></a><p data-proofer-ignore><img src=b></p><a href=c></a>",
        url=SITE,
    )
    links = page_links(root, "utf-8", 10, thorough=True)
    assert (paths(links.targets), links.ignored) == (["c"], 2)
    assert paths(page_links(root, "utf-8", 10, thorough=False).targets) == ["a", "c"]


def test_the_limit_counts_urls_and_not_their_fragments():
    root = parse("".join(f"<a href=/{n % 3}#{n}></a>" for n in range(30)), url=SITE)
    assert not every_link(root, "utf-8", 3).cut
    assert every_link(root, "utf-8", 2).cut


def test_a_crawl_follows_the_next_and_the_previous_page():
    markup = "<link rel=Next href=3><link rel='prev x' href=1><link rel=stylesheet href=no>"
    found = page_links(parse_response(markup, url=SITE), "utf-8", 10, thorough=False)
    assert paths(found.targets) == ["1", "3"]
