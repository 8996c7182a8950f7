"""The HTML report, in Chromium."""

import io

import pytest

from scrapy_htmlq.check.report import write_report
from scrapy_htmlq.dom.validation import markup_errors

SITE = "https://shop.example/"


def finding(kind, path, message="", status=None, referrers=(), **more):
    links = [{"url": SITE + page, "line": line, "text": text} for page, line, text in referrers]
    record = {"kind": kind, "url": SITE + path, "status": status, "message": message}
    return record | {"referrers": links} | more


def markup(path, code, message, line=1, column=1):
    return finding("markup", path, message, 200, code=code, line=line, column=column)


FINDINGS = [
    markup("a", "duplicate-id", 'The id "menu" is already used (line 3).', 9, 5),
    markup("b", "duplicate-id", 'The id "menu" is already used (line 4).', 12, 5),
    markup("b", "missing-alt", "<img> has no alt text.", 20, 7),
    finding("redirect", "old", "Redirects twice", 301, [("", 4, "Old shop")]),
    finding("unverified", "members", "Forbidden", 403),
    finding("broken-fragment", "faq#returns", "No such id", 200, [("cart", 8, "Returns")]),
    finding("broken-link", "lost", "Connection refused", None, [("about", None, "")]),
    finding("broken-link", "gone", "Not Found", 404, [("", 7, "Kettles"), ("tea", 31, "Théière")]),
]


def many_findings():
    yield finding("broken-link", "terms", "", 404, [(f"p{n}", n, "Terms") for n in range(10_000)])
    for n in range(25_000):
        yield finding("broken-link", f"gone/{n}", "Not Found", 404, [(f"p{n}", 3, f"Item {n}")])
    for n in range(24_999):
        yield markup(f"p{n % 5000}", f"code-{n % 20}", f"Mistake {n}", n + 1)


def report(findings, site=SITE, pages=12, **options):
    file = io.StringIO()
    write_report(iter(findings), file, site=site, pages=pages, **options)
    return file.getvalue()


@pytest.fixture
def use(browser, tmp_path):
    """Open a report and call `action(page)`. The page may neither complain nor ask for anything."""

    def use(html, action, **options):
        path = tmp_path / "report.html"
        path.write_text(html, "ascii")

        def run(page):
            events = []
            page.on("console", lambda message: events.append(message.text))
            page.on("pageerror", lambda error: events.append(str(error)))
            page.on("request", lambda request: events.append(request.url))
            page.goto(path.as_uri())
            result = action(page)
            assert events == [path.as_uri()]
            return result

        return browser.run(run, offline=True, **options)

    return use


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def test_totals_and_order(use):
    def check(page):
        assert texts(page, "h1, h1 + p") == ["3 links to fix", "12 pages checked, 8 findings."]
        assert texts(page, ".total") == [
            "8 All findings",
            "2 Broken links",
            "1 Broken fragments",
            "1 Redirects",
            "1 Could not verify",
            "3 Markup errors",
        ]
        assert texts(page, ".entry")[:2] == [
            f"404 {SITE}gone Not Found 2 links on {SITE} line 7 “Kettles” "
            f"on {SITE}tea line 31 “Théière”",
            f"{SITE}lost Connection refused on {SITE}about",
        ]

    use(report(FINDINGS), check)


def test_markup_errors_are_grouped_by_code_and_then_by_message(use):
    def check(page):
        assert texts(page, "summary") == ["Duplicate id 2 on 2 pages", "Missing alt 1 on 1 page"]
        page.click("summary")
        page.wait_for_selector("details .entry")
        assert texts(page, "details .entry") == [
            f'The id "menu" is already used. 2 places {SITE}a line 9, column 5 (see line 3) '
            f"{SITE}b line 12, column 5 (see line 4)"
        ]

    use(report(FINDINGS), check)


def test_search_and_kind_filter_together(use):
    def check(page):
        for words, shown in [
            ("404", "1 of 8"),
            ("THÉIÈRE gone", "1 of 8"),
            ("duplicate id", "2 of 8"),
            ("example/b", "2 of 8"),
            ("kettles refused", "0 of 8"),
            ("", "8"),
        ]:
            page.fill("#search", words)
            assert page.inner_text("#shown") == f"{shown} findings", words
        page.get_by_label("Redirects").check()
        assert texts(page, "h2") == ["Redirects 1"]
        page.fill("#search", "gone")
        assert texts(page, "#findings") == ["No finding matches."]

    use(report(FINDINGS), check)


def test_grouping_by_page(use):
    def check(page):
        page.get_by_label("Group by page").check()
        assert texts(page, "summary")[:2] == [
            f"{SITE}tea 2 broken links 1 markup error",
            f"{SITE} 1 broken link 1 redirect",
        ]
        assert f"{SITE}members 1 unverified link" in texts(page, "summary")
        page.click("summary")
        page.wait_for_selector("details .entry")
        assert texts(page, "details .entry") == [
            f"404 {SITE}cups Not Found line 2 “Cups” line 40",
            f"404 {SITE}gone Not Found line 31 “Théière”",
            "Stray line 5, column 1",
        ]
        page.fill("#search", "kettles")
        assert texts(page, "summary") == [f"{SITE} 1 broken link"]

    cups = finding("broken-link", "cups", "Not Found", 404, [("tea", 2, "Cups"), ("tea", 40, "")])
    use(report([*FINDINGS, cups, markup("tea", "stray", "Stray", 5)]), check)


def test_the_keyboard_is_enough(use):
    def check(page):
        for key in ("Tab", "ArrowLeft"):
            page.keyboard.press(key)
        assert texts(page, "h2") == ["Markup errors 3"]
        for key in ("Tab", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        page.wait_for_selector("details .entry")
        page.keyboard.type("/alt")
        assert texts(page, "details .message") == ["<img> has no alt text."]

    use(report(FINDINGS), check)


def test_text_from_pages_stays_text(use):
    text = "</script><!--<script><b id=made>$data ${style} &amp; \"' \u2028 😀"
    links = ["javascript:void(0)", " JavaScript:void(0)", "data:text/html,x", "file:///x", text]
    findings = [
        {"kind": text, "url": url, "status": None, "message": text + "\ud800"}
        | {"referrers": [{"url": url, "line": 1, "text": text}]}
        for url in links
    ]
    findings.append(markup("", text + "\udfff", text) | {"url": text})

    def check(page):
        assert page.locator("#made, a").count() == 0
        assert page.locator(".message").all_text_contents() == [text + "\ufffd"] * 5 + [text]
        assert page.text_content("header bdi") == text + "\ufffd"
        assert page.text_content(".note") == f"“{text}”"
        page.locator("[name=kind]").nth(1).check()
        assert page.inner_text("#shown") == "5 of 6 findings"

    use(report(findings, site=text + "\ud800"), check)


def test_a_large_report_draws_little_and_reaches_everything(use):
    def check(page):
        assert page.inner_text("#shown") == "50,000 findings"
        assert page.locator("*").count() < 1000
        referrers = page.locator(".places").first
        referrers.get_by_text("Show 100 more of 9,997").click()
        assert referrers.locator("a").count() == 103
        assert f"{SITE}p3 " in page.evaluate("document.activeElement.innerText")
        page.fill("#search", "terms p9999")
        assert texts(page, ".places li") == [f"on {SITE}p9999 line 9999 “Terms”"]
        page.fill("#search", "mistake 24998")
        assert texts(page, ".message") == ["Mistake 24998"]
        page.fill("#search", "gone/249")
        page.get_by_text("Show 11 more").click()
        assert (page.locator(".entry").count(), page.locator("button").count()) == (111, 0)

    use(report(many_findings()), check)


@pytest.mark.parametrize(
    ("findings", "pages", "verdict"),
    [
        ([], 1, "No problems found"),
        ([], 0, "No page was checked"),
        (FINDINGS[:1], 5, "No broken links found"),
    ],
)
def test_verdict(use, findings, pages, verdict):
    seen = use(
        report(findings, pages=pages), lambda page: (page.inner_text("h1"), page.is_visible("main"))
    )
    assert seen == (verdict, bool(findings))


def test_an_unfinished_check_is_no_clean_result(use):
    html = report([], trouble="The <Nu> server is down.")
    assert use(html, lambda page: texts(page, "h1, h1 + p")) == [
        "The check did not finish",
        "12 pages checked, 0 findings. The <Nu> server is down.",
    ]


def test_narrow_and_dark(use):
    html = report([*FINDINGS, finding("limit", "x" * 5000, "y" * 500)])
    script = "[document.documentElement.scrollWidth, getComputedStyle(document.body).color]"
    options = {"viewport": {"width": 320, "height": 600}}
    light = use(html, lambda page: page.evaluate(script), **options)
    dark = use(html, lambda page: page.evaluate(script), color_scheme="dark", **options)
    assert light[0] <= 320
    assert light[1] != dark[1]


def test_the_report_has_no_markup_errors():
    assert markup_errors(report(FINDINGS)) == []
