"""The check of a build folder."""

import os
import subprocess
import sys

import pytest

from tests.cli.check.conftest import links

BASE = "https://docs.example/v2/"


def test_production_urls_are_local_and_orphans_are_checked(build, check):
    build(
        {
            "index.html": links(f"{BASE}guide/", f"{BASE}gone/", "guide/#nowhere", "/v2/guide/#go")
            + links("http://docs.example/v2/old", "https://docs.example/v2", "/guide/"),
            "guide/index.html": "<h2 id=go>x</h2>",
            "orphan.html": '\n<img alt="Lost" src=lost.png></b>',
        }
    )
    run = check("--base-url", BASE.rstrip("/"))
    assert run.status == 1
    assert [(f["kind"], f["url"]) for f in run.findings] == [
        ("broken-link", f"{BASE}gone/"),
        ("broken-link", f"{BASE}lost.png"),
        ("broken-link", f"{BASE}old"),
        ("broken-fragment", f"{BASE}guide/#nowhere"),
        ("unverified", "https://docs.example/guide/"),
        ("markup", f"{BASE}orphan.html"),
    ]
    assert run.findings[1]["referrers"] == [
        {"url": f"{BASE}orphan.html", "line": 3, "text": "Lost", "file": "site/orphan.html"}
    ]
    assert 'from site/orphan.html:3  "Lost"' in run.err
    assert "site/orphan.html:3:30" in run.err


def test_it_answers_as_a_static_host(build, check):
    fine = ["a/", "a/index.html?x=1#top", "a%20b.html", "a b.html", "caf%C3%A9.txt", "café.txt"]
    fine += ["100%25.txt", "q%3F.txt", "old/", "a//index.html", "../../a/", "?page=2", "%61/"]
    broken = {
        "/A/": "No such file: the letter case differs from a",
        "/a/Index.html": "No such file: the letter case differs from index.html",
        "/a%2Findex.html": "No such file",
        "/a%20b": "No such file: with --clean-urls it would be a b.html",
        "/a%20b.html/": "No such file: a b.html is no folder",
        "/empty": "No such file: the folder has no index.html",
        "/empty/": "No such file: the folder has no index.html",
        "/%00": "No such file",
        "/%FF": "No such file",
        "http://[": "Not a valid URL",
    }
    names = ["a/index.html", "a b.html", "café.txt", "100%.txt", "q?.txt", "old/index.htm"]
    build(dict.fromkeys([*names, "empty/x"], "") | {"index.html": links(*fine, *broken, "a?x#y")})
    run = check("--no-markup")
    assert run.broken == broken | {"/a?x#y": 'No element has the id "y"'}
    assert run.findings[-1]["message"] == "Redirects: 301 to /a/?x"
    assert "/a%20b" not in check("--clean-urls").broken


def test_nothing_outside_the_folder_is_read(build, check, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/index.html").write_text(links("/read"))
    outside = ["out/", "out.html", "..%2Foutside/", "%2e%2e/outside/", "loop", "pipe.html"]
    site = build({"index.html": links(*outside, "v2/#a", "here/here/v1/"), "v1/index.html": ""})
    for name, target in {"out": "../outside", "out.html": "../outside/index.html"}.items():
        (site / name).symlink_to(target)
    for name, target in {"v2": "v1", "here": ".", "loop": "loop"}.items():
        (site / name).symlink_to(target)
    os.mkfifo(site / "pipe.html")
    run = check()
    expected = "/out/ /out.html /..%2Foutside/ /outside/ /loop /pipe.html /v2/#a"
    assert sorted(run.broken) == sorted(expected.split())
    assert "Checked 2 pages" in run.err


def test_stylesheets_are_read_if_they_are_loaded(build, check):
    build(
        {
            "index.html": "<link rel=stylesheet href=css/a.css?v=1><script src=page.html></script>",
            "page.html": "",
            "css/a.css": '@import "b.css";',
            "css/b.css": '\ufeff@import "a.css";\r\np { background: url(../lost.png) }',
            "unused.css": "p { background: url(never.png) }",
        }
    )
    run = check()
    assert run.broken == {
        "/lost.png": "No such file",
        "/page.html": "A script that is served as HTML",
    }
    assert "from site/css/b.css:2" in run.err


def test_urls_that_cannot_work(build, check):
    wrong = ["htps://a.example/", "file:///home/me/a.pdf", "C:\\a.doc", "localhost:8000/a"]
    wrong += ["mailto:", "mailto:me", "mailto:me@a.example/x", "maito:me@a.example"]
    right = ["mailto:a@a.example,%20Me%20<b@a.example>?cc=c", "mailto:?subject=Look", "tel:+1"]
    right += ["ftps://a.example/", "git+https://a.example/", "vscode://file/a", "about:blank"]
    build({"index.html": links(*wrong, *right) + '<img alt="" src="">'})
    run = check()
    assert sorted(run.broken) == sorted([*wrong, "/"])
    assert run.broken["htps://a.example/"] == 'No browser knows "htps:". Is it "https:"?'


def test_mixed_content(build, check):
    assets = (
        '<script src=http://cdn.example/a.js></script><img alt="" src=http://cdn.example/a.png>'
    )
    policy = "<meta http-equiv=Content-Security-Policy content=upgrade-insecure-requests>"
    harmless = links("http://a.example/") + "<script src=http://localhost:1/a.js></script>"
    build({"index.html": assets + harmless, "upgraded.html": policy + assets})
    run = check("--base-url", BASE)
    assert [(f["kind"], f["url"], len(f["referrers"])) for f in run.findings] == [
        ("broken-link", "http://cdn.example/a.js", 1),
        ("mixed-content", "http://cdn.example/a.png", 1),
    ]
    statuses = [check("--base-url", BASE, "--ignore", "js", *s).status for s in ([], ["--strict"])]
    assert statuses == [0, 1]
    assert check("--base-url", "http://docs.example/").findings == []


def test_a_redirect_page_passes_a_fragment_on_only_by_script(build, check):
    refresh = f'<meta http-equiv=refresh content="0; url={BASE}new/">'
    build(
        {
            "index.html": links("old/#a", "old/#b", "alias/#a", "part/#b", "loop/#a"),
            "old/index.html": refresh + "<script>location = '../new/' + location.hash</script>",
            "alias/index.html": refresh,
            "part/index.html": refresh.replace("new/", "new/#a"),
            "loop/index.html": "<script>location = '?again' + location.hash</script>",
            "new/index.html": "<p id=a>",
        }
    )
    assert check("--base-url", BASE).broken == {
        f"{BASE}old/#b": 'No element has the id "b"',
        f"{BASE}loop/#a": 'No element has the id "a"',
        f"{BASE}alias/#a": f"The page refreshes to {BASE}new/, which loses the fragment",
    }


def test_within_reads_one_part_and_verifies_where_it_leads(build, check):
    build(
        {
            "docs/index.html": links("/blog/#a", "/blog/#b", "/gone"),
            "blog/index.html": "<p id=a></b>" + links("/blog/gone"),
            "docs-old/index.html": links("/old/gone"),
        }
    )
    run = check("--within", "/docs")
    assert [finding["url"] for finding in run.findings] == ["/gone", "/blog/#b"]
    assert "Checked 1 page" in run.err


def test_the_summary_says_what_was_skipped(build, check):
    build(
        {
            "index.html": links(f"{BASE}a/", f"{BASE}b/", f"{BASE}c/", "private/gone", "#top")
            + "<a href=gone data-proofer-ignore><img src=gone.png data-proofer-ignore></a>",
            "private/index.html": links("gone"),
        }
    )
    run = check("--deny", "private", "--allow", "/", "--allow", "typo")
    assert (run.status, run.findings) == (0, [])
    assert run.err.splitlines() == [
        "Skipped 3 URLs on other sites (--external checks them), 2 URLs left out by a pattern,"
        " 2 URLs marked data-proofer-ignore.",
        "--allow typo matched no link.",
        "Most links lead to https://docs.example, which counts as another site."
        f" If this site is published there, add --base-url {BASE}",
        "Checked 1 page: no broken links.",
    ]


def test_a_page_that_cannot_be_read_is_no_pass(build, check):
    site = build({"index.html": ""})
    with (site / "huge.html").open("wb") as file:
        file.truncate(2**30)
    run = check()
    assert run.status == 2
    assert run.err.endswith("1 URL of the site went unchecked: /huge.html\n")
    assert check("--ignore", "^/huge").status == 0
    build({"index.html": links("gone")})
    assert check().status == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a folder or a URL"),
        (["public"], "'public' is no folder"),
        (["./public"], "'./public' is no folder"),
        (["site/a.txt"], "name the folder of the site"),
        (["site"], "no page was checked: site gives no HTML"),
        (["site", "site"], "check it alone"),
        (["site", "--accept", "599-500"], "'599-500' is no status"),
        (["site", "--baseline", "site/a.txt"], "site/a.txt:1: not a finding"),
        (["site", "--baseline", "none.jsonl"], "none.jsonl is not there yet"),
    ],
)
def test_bad_input(build, command, words, message):
    build({"a.txt": "[1]"})
    run = command(*words)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err


def test_a_folder_needs_no_scrapy(build):
    build({"index.html": ""})
    code = "from scrapy_htmlq.cli import *; main(['check', 'site']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "Checked" in words
    assert {"scrapy", "asyncio", "socket"}.isdisjoint(words)


def test_a_site_that_is_built_for_a_path(build, check):
    pages = "/org/manual/guide/a.html", "/org/manual/guide/b.html", "/org/manual/guide/gone.html"
    build({"index.html": links(*pages), "guide/a.html": "", "guide/b.html": ""})
    assert "add --base-url /org/manual/\n" in check().err
    assert list(check("--base-url", "/org/manual").broken) == [pages[2]]
    assert "nor a path such as" in check("--base-url", "manual/").err
    build({"index.html": links("/blog/c.html", "/blog/d.html")})
    assert "--base-url" not in check().err


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f"<{root}>{entries}</{root}>"


@pytest.mark.parametrize(("base", "shown"), [(None, "/"), ("/v2/", "/v2/"), (BASE, BASE)])
def test_the_folders_own_sitemap(build, check, base, shown):
    parts = [f"{BASE}{name}.xml" for name in ("pages", "sitemap", "cut", "lost")]
    build(
        {
            "index.html": "",
            "sitemap.xml": sitemap(*parts, root="sitemapindex", entry="sitemap"),
            "pages.xml": sitemap(BASE, f"{BASE}gone/"),
            "cut.xml": "<urlset><url>",
        }
    )
    options = ["--base-url", base] if base else []
    run = check(*options)
    assert list(run.broken) == [shown + name for name in ("cut.xml", "gone/", "lost.xml")]
    assert run.findings[1]["referrers"][0]["file"] == "site/pages.xml"
    assert check(*options, "--deny", "sitemap").findings == []
    assert "lists no page" in check("--base-url", "https://other.example/").err


def test_the_symbols_of_use(build, check):
    def uses(*urls):
        return "<svg><g id=here />" + "".join(f'<use href="{url}"/>' for url in urls) + "</svg>"

    build(
        {
            "icons.svg": "<?xml version='1.0'?><svg><title/><symbol id='cart'/></svg>",
            "index.html": uses("icons.svg#cart", "icons.svg#gone", "lost.svg#a", "#here", "#no")
            + links("icons.svg#svgView(viewBox(0,0,1,1))"),
            "based.html": "<base href=/elsewhere/>" + uses("#here"),
            "scripted.html": uses("#added") + "<script>addIcons()</script>",
        }
    )
    assert list(check().broken) == ["/lost.svg", "/#no", "/icons.svg#gone"]


def test_the_rules_of_a_static_host(build, check):
    rules = """
        # moved
        /old/           /guide/       302!
        /older          /old
        /v1/*           /:splat
        /by/:year/:name /:name/#top
        /app/*          /index.html   200
        /chat           https://chat.example/
        /dead           /end
        /loop           /loop
        /index.html     /end
        /german         /guide/       302  Language=de
        /*              /index.html   200
    """
    working = "old#a", "older", "v1/guide/", "by/1/guide#b", "app/x/y", "chat", "index.html"
    broken = ["/dead", "/german", "/loop", "/typo", "/v1/typo", "/old#b"]
    build(
        {
            "_redirects": rules,
            "index.html": links(*working, *broken),
            "guide/index.html": "<p id=a>",
        }
    )
    run = check()
    assert list(run.broken) == broken
    assert run.broken["/dead"] == "No such file: its rule in _redirects leads to none"
    assert "Redirects: 302 to /guide/" in [finding["message"] for finding in run.findings]
