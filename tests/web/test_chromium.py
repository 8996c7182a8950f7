"""The tables of answers say what Chromium does."""

import pytest

from tests.support import answers
from tests.support.answers import answer, routes
from tests.support.site import Site

# Frames load side by side, which is much quicker than page after page.
HEADINGS = """paths => Promise.all(paths.map(path => new Promise(resolve => {
    const frame = document.createElement('iframe')
    frame.onload = () => resolve(frame.contentDocument?.querySelector('h1')?.textContent ?? null)
    frame.src = '/' + path
    document.body.append(frame)
})))"""


@pytest.fixture
def headings(browser):
    def of(table):
        with Site({"/": "", **routes(answers.SHOWN | table)}) as site:
            return dict(zip(table, browser.visit(site.url(), HEADINGS, list(table)), strict=True))

    return of


def test_what_is_a_page(headings):
    pages, others = answers.SHOWN | answers.FOLLOWED, answers.NOT_HTML | answers.REFUSED
    assert headings(pages | others) == dict.fromkeys(pages, "OK") | dict.fromkeys(others)


def test_charsets(headings):
    table = {
        str(number): answer(body=answers.ACCENTED, type=header)
        for number, header in enumerate(answers.CHARSETS)
    }
    shown = headings(table).values()
    assert list(shown) == ["Ã¶" if is_latin else "ö" for is_latin in answers.CHARSETS.values()]


def test_refreshes(browser):
    def follow(page):
        for header, path in answers.REFRESHES.items():
            site.routes |= routes({"from": answer(f"Refresh: {header}")})
            page.goto(site.url("/from"), wait_until="commit")
            page.wait_for_url(lambda url: not url.endswith("/from"))
            assert page.url == site.url(path)

    with Site(fallback="") as site:
        browser.run(follow)
