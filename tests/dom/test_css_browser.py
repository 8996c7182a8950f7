"""Selectors give Chromium's answers, and are refused where Chromium refuses them."""

import json
import random

import pytest

from scrapy_htmlq import SelectorError, parse
from tests.dom import random_css
from tests.support.needs import shared_pages

# Elements are named by their place in document order; the scope -1 is the document.
ASK = """input => {
    const [html, queries] = JSON.parse(input);
    const page = parse(html);
    const all = [...page.querySelectorAll('*')];
    const places = new Map(all.map((element, place) => [element, place]));
    const place = element => places.get(element) ?? null;
    return JSON.stringify(queries.map(([css, at]) => {
        const scope = all[at] ?? page;
        try {
            const found = [...scope.querySelectorAll(css)].map(place);
            const up = at < 0 ? [false, null] : [scope.matches(css), place(scope.closest(css))];
            return [found, place(scope.querySelector(css)), ...up];
        } catch (error) {
            return 'invalid';
        }
    }));
}"""
REAL_SELECTORS = [
    *("a[href^='http']:not([rel~=nofollow])", "div > p:first-of-type", "li + li", "h2 ~ p"),
    *("ul > li:nth-child(2n+1)", "div:has(> img, > a img)", ":is(h1, h2) :last-child", ":empty"),
    *("svg[viewBox]", "[preserveaspectratio]", "use[*|href]", "meta[name=description i]"),
    *(":lang(en)", "a:link", ":checked", ":disabled", ":required", ":not(:defined)", ".content"),
]


def differences(browser, html, selectors, rng=None):
    root = parse(html)
    elements = root.select("*")
    places = {element: place for place, element in enumerate(elements)}

    def answer(css, at):
        scope = root if at < 0 else elements[at]
        try:
            found = [places[element] for element in scope.select(css)]
        except SelectorError:
            return "invalid"
        first, closest = scope.select_first(css), scope.closest(css)
        return [found, places.get(first), scope.matches(css), places.get(closest)]

    queries = [
        (css, rng.choice([-1, rng.randrange(len(elements))]) if rng else -1) for css in selectors
    ]
    wanted = json.loads(browser.evaluate(ASK, json.dumps([html, queries])))
    return [
        {"css": css, "scope": at, "ours": ours, "chromium": want, "html": html[:3000]}
        for (css, at), want in zip(queries, wanted, strict=True)
        if (ours := answer(css, at)) != want
    ]


@pytest.mark.parametrize("seed", range(20))
def test_random_selectors(browser, seed):
    rng = random.Random(seed)
    selectors = [random_css.selector(rng) for _ in range(150)]
    assert differences(browser, random_css.page(rng), selectors, rng) == []


@pytest.mark.parametrize("seed", range(10))
def test_damaged_selectors(browser, seed):
    rng = random.Random(seed)
    selectors = [random_css.damaged(rng, random_css.selector(rng, 1)) for _ in range(300)]
    assert differences(browser, random_css.page(rng), selectors, rng) == []


@pytest.mark.parametrize("make_page", [random_css.page, random_css.form_page])
def test_states(browser, make_page):
    selectors = [f":{state}" for state in random_css.STATES]
    for seed in range(40):
        assert differences(browser, make_page(random.Random(seed)), selectors) == []


def test_real_pages(browser):
    # Template contents are children here and not in a browser.
    pages = [page for page in shared_pages().values() if b"<template" not in page.lower()]
    assert len(pages) > 150
    for page in pages[::4]:
        assert differences(browser, page.decode("utf-8-sig"), REAL_SELECTORS) == []
