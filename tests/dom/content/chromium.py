"""Chromium's innerText of a page's body, with no stylesheet."""

import json

# The policy keeps the page from running or loading anything. Style attributes still apply.
_BLANK = """<!doctype html><meta http-equiv=Content-Security-Policy
content="default-src 'none'; style-src-attr 'unsafe-inline'">"""
_READ = """pages => JSON.stringify(JSON.parse(pages).map(html => {
    const body = new DOMParser().parseFromString(html, "text/html").body
    body.querySelectorAll("style, link, meta, base").forEach(element => element.remove())
    document.body.replaceWith(body)
    return body.innerText
}))"""


def inner_texts(browser, pages):
    def read(page):
        page.set_content(_BLANK)
        return json.loads(page.evaluate(_READ, json.dumps(pages)))

    return browser.run(read, offline=True)
