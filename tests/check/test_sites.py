"""What `check` makes of sites as they are served: scope, trust, soft 404s and other sites."""

import itertools
import json
import random
import re
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.check.running import ENVIRONMENT, HEAD, check
from tests.spiders.faults import closed_port, links
from tests.support.processes import run
from tests.support.site import Reply, Site, redirect

HASTY = "-sRETRY_TIMES=0", "-sHTMLQ_MAX_OUTAGE=0.1"
BASE = "https://docs.example/v2/"


def broken(process):
    found = (finding for finding in process.findings if finding["kind"].startswith("broken"))
    return sorted(re.sub(r"^\w+://[^/]*", "", finding["url"]) for finding in found)


def sitemap(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return Reply(f"<urlset>{entries}</urlset>", content_type="application/xml")


def test_fragments_through_redirects_and_urls_in_stylesheets():
    old = "<script>location = '/guide' + location.hash</script>"
    padding = "p { color: red }\n" * 5000  # so that its body would be abandoned
    routes = {
        "/": links("/old#setup", "/moved", "/emptied#x", "/page#install", "/page#lost", "/two")
        + "<link rel=stylesheet href=/css/a.css><script src=/guide></script>"
        + "<form action=/search></form><form action=/lost-form></form>",
        "/guide": "<h2 id=install>x</h2>",
        "/old": redirect("/guide#install"),
        "/moved": redirect("/guide#gone"),
        "/emptied": redirect("/guide#"),
        "/two": redirect("/old#replaced"),
        "/page": old + "<meta http-equiv=refresh content='0; url=/guide'>",
        "/css/a.css": Reply(padding + "a { mask: url(../font) }", content_type="text/css"),
        "/search": Reply(status=400),
    }
    with Site(routes) as site:
        process = check(site.url(), "--no-markup")
    assert broken(process) == ["/font", "/guide", "/guide#gone", "/lost-form", "/page#lost"]
    found = {f["url"].removeprefix(site.url("")): f for f in process.findings}
    assert found["/guide#gone"]["referrers"] == [
        {"url": site.url(), "line": 2, "text": "to /moved"}
    ]
    assert [link["line"] for link in found["/font"]["referrers"]] == [5001]
    assert found["/guide"]["message"] == "A script that is served as HTML"


def test_within_and_several_starts():
    routes = {
        "/": redirect("/docs/"),
        "/docs/": HEAD + links("/blog/#a", "/blog/#b") + "<img alt='' src=/assets/gone.png>",
        "/docs/orphan": HEAD + links("lost"),
        "/blog/": "<p id=a>" + links("/blog/gone"),
    }
    with Site(routes) as site:
        process = check(site.url(), site.url("/docs/orphan"), "--within", "/docs/")
    assert broken(process) == ["/assets/gone.png", "/blog/#b", "/docs/lost"]
    assert process.stderr.endswith(
        "Checked 2 pages: 2 broken links, 1 broken fragment, 1 redirect.\n"
    )


@pytest.mark.parametrize("root", ["/", "/v2/", "/pr-7/"])
def test_a_staging_server_answers_for_the_published_address(root):
    routes = {
        root: links(f"{BASE}a#lost", f"{BASE}gone", "/v2/old") + "<script src=s.js></script>",
        f"{root}a": "<p>",
        f"{root}s.js": Reply(content_type="text/javascript"),
        f"{root}old": redirect(f"{BASE}moved"),
        f"{root}sitemap.xml": sitemap(f"{BASE}listed"),
    }
    with Site(routes) as site:
        process = check(site.url(root), "--base-url", BASE, "--sitemap", f"{BASE}sitemap.xml")
    assert broken(process) == [root + path for path in ("a#lost", "gone", "listed", "moved")]
    assert "Skipped" not in process.stderr


def test_mixed_content_is_judged_as_on_the_published_site():
    script = "<script src=http://cdn.example/{}></script>".format
    policy = {"Content-Security-Policy": "upgrade-insecure-requests"}
    routes = {
        "/": script("blocked") + "<script src=//cdn.example/fine></script>" + links("/upgraded"),
        "/upgraded": Reply(script("upgraded"), headers=policy),
    }
    with Site(routes) as site:
        assert broken(check(site.url(), "--base-url", BASE)) == ["/blocked"]


def test_the_summary_warns_of_a_check_that_saw_little():
    routes = {"/": HEAD + links(BASE, f"{BASE}a"), "/sitemap.xml": sitemap(f"{BASE}b")}
    with Site(routes) as site:
        process = check(site.url(), "--sitemap", "/sitemap.xml", "--allow", "typo")
    assert process.stderr.splitlines() == [
        "Skipped 3 URLs on other sites (--external checks them).",
        f"The sitemap {site.url('/sitemap.xml')} lists no page that is checked.",
        "--allow typo matched no link.",
        "Most links lead to https://docs.example, which counts as another site."
        f" If this site is published there, add --base-url {BASE}",
        "Checked 1 page: no broken links.",
    ]


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [
        ("/busy", [], 2),
        ("/busy", ["--ignore", "busy"], 0),
        ("/a/b/c/d", ["-sHTMLQ_MAX_PATH_DEPTH=2"], 2),
        ("/next", ["-sDEPTH_LIMIT=1"], 2),
        ("/broken", ["-sHTMLQ_MAX_PATH_DEPTH=2"], 1),
    ],
)
def test_pages_left_unchecked_are_no_pass(path, options, status):
    routes = {"/": links(path), "/busy": Reply(status=429), "/next": links("/last"), "/last": ""}
    with Site(routes | {"/broken": links("/gone", "/a/b/c/d")}) as site:
        process = check(site.url(), *HASTY, *options)
    assert process.returncode == status, process.stderr
    assert ("1 URL of the site went unchecked" in process.stderr) == bool(status)
    assert ("no broken links" in process.stderr) == (status == 0)


NAVIGATION = "<nav>" + "Home Products Prices Contact " * 50 + "</nav>"
TIPS = itertools.cycle(["Try the kettles", "See our teapots and cups", "Visit sale"])


def apology(handler):
    return f"{NAVIGATION}<h1>No such page</h1>{handler.path} at {time.time()}. {next(TIPS)}"


@pytest.mark.parametrize(
    ("fallback", "expected"),
    [
        (apology, ["/docs/typo", "/logo.png"]),
        (redirect("/oops?from=x"), ["/docs/typo", "/logo.png"]),
        (redirect("/"), ["/docs/typo", "/logo.png"]),
        (redirect("/log-in"), ["/logo.png"]),
        ("<div id=app>Loading</div><script src=/app.js></script>", ["/logo.png"]),
    ],
    ids=["page", "redirect", "home", "log-in", "shell"],
)
def test_soft_404s(fallback, expected):
    routes = {
        "/": NAVIGATION + links("/about", "/docs/typo", "/oops", "/index.html"),
        "/about": NAVIGATION + "<h1>About</h1><img src=/logo.png>",
        "/oops": "<h1>Oops</h1>",
        "/index.html": redirect("/"),
        "/log-in": "<input type=password>",
        "/app.js": Reply(content_type="text/javascript"),
    }
    with Site(routes, fallback=fallback) as site:
        process = check(site.url(), "--no-markup")
    assert broken(process) == expected


@pytest.mark.parametrize(
    ("script", "kind"), [("", "broken-link"), ("<script></script>", "unverified")]
)
def test_a_site_that_shows_its_start_page_for_missing_ones(script, kind):
    home = "<h1>Shop</h1>" + links("/about", "/typo", "/index.html", "/?page=2") + script
    with Site({"/about": "<h1>About</h1>" + links("/")}, fallback=home) as site:
        for start, expected in {"/": kind, "/about": "broken-link"}.items():
            process = check(site.url(start), "--no-markup")
            assert [(f["kind"], f["url"]) for f in process.findings] == [
                (expected, site.url("/typo"))
            ]


def test_a_busy_site_is_asked_again_how_it_answers_for_a_missing_page():
    answers = iter([Reply(status=503)])
    with Site({"/": links("/typo")}, fallback=lambda _: next(answers, "<h1>Sorry</h1>")) as site:
        assert broken(check(site.url())) == ["/typo"]


def test_an_app_that_serves_one_page_for_all_paths_raises_no_alarm():
    with Site(fallback=HEAD + "<h1>Shop</h1>" + links("/cart", "/help")) as site:
        process = check(site.url())
    assert process.returncode == 0
    assert "serves one page for any URL" in process.stderr


def test_other_sites_are_spaced_retried_and_read_on_request():
    times, answers = [], iter([Reply(status=503), "<p id=a>"])

    def timed(handler):
        times.append(time.monotonic())
        return "<p id=a><p id=user-content-b>" + links("/beyond") + " " * 100_000

    routes = {"/flaky": lambda _: next(answers), "/teapot": Reply(status=418)}
    with Site(routes, fallback=timed) as remote, Site() as site:
        paths = "/flaky#a", "/teapot", "/1#a", "/2#b", "/3#lost", "/ignored"
        page = HEAD + links(*map(remote.url, paths))
        site.routes["/"] = lambda _: times.append(time.monotonic()) or page
        process = check(site.url(), "--external-fragments", "--accept=418", "--ignore=ignored")
    assert [finding["url"] for finding in process.findings] == [remote.url("/3#lost")]
    assert sorted(remote.paths) == ["/1", "/2", "/3", "/flaky", "/flaky", "/teapot"]
    assert times[-1] - times[0] >= 2 * 0.25


def test_nus_limit_neither_fails_a_page_nor_passes_for_a_full_check():
    def nu(handler):
        """As the real one: filtered messages do not count."""
        unwanted = parse_qs(urlsplit(handler.path).query).get("filterpattern", ["(?!)"])[0]
        is_endless = b"endless" in handler.visit.body
        texts = [f"Hint {n}." if is_endless else f"Hint on “{n}”." for n in range(1500)]
        hints = [{"type": "info", "message": t} for t in texts if not re.fullmatch(unwanted, t)]
        if len(hints) > 1000:
            hints[1000:] = [{"type": "error", "subType": "fatal", "message": "Too many messages."}]
        return json.dumps({"messages": hints})

    with Site({"/": "<p>", "/endless": "endless"}) as site, Site(fallback=nu) as server:
        valid, cut = (
            check(site.url(path), "--nu", server.url(), "--strict") for path in site.routes
        )
    assert (valid.returncode, valid.findings) == (0, [])
    assert (cut.returncode, [finding["kind"] for finding in cut.findings]) == (2, ["limit"])


@pytest.mark.parametrize("base", [[], ["--base-url", BASE]])
def test_a_folder_gives_the_same_findings_through_a_crawl(tmp_path, base):
    chance = random.Random(len(base))
    pages = ["index.html", "a/index.html", "a/b c.html", "é.html", "no/index.html", "z/x.xhtml"]
    urls = [*pages, "", "a", "a/", "A/", "s.css", "lost.png", "?q", "htps://x", "http://["]
    urls += ["i.svg", "old", "dead", "same"]

    def url():
        prefix = chance.choice(["", "../", "/v2/" if base else "/", BASE if base else "./"])
        return prefix + chance.choice(urls) + chance.choice(["", "#a", "#b"])

    files = {"s.css": "a { mask: url(lost.png) }", "map.xml": sitemap().body}
    files["sitemap.xml"] = sitemap(BASE, f"{BASE}a/", f"{BASE}a", f"{BASE}unbuilt/").body
    files["i.svg"] = "<svg xmlns='http://www.w3.org/2000/svg'><symbol id='a'/></svg>"
    files["_redirects"] = "\n".join(
        f"{root}{old} {root}{new}"
        for root in ("/", "/v2/")
        for old, new in (("old", "a/#b 302"), ("dead", "end"), ("same", "a/index.html 200"))
    )
    for page in pages:
        elements = ['<a href="{}">a</a>'] * 3 + [
            '<img src="{}">',
            '<svg><use href="{}"/></svg>',
            '<link rel=stylesheet href="{}">',
        ]
        markup = [chance.choice(elements).format(url()) for _ in range(30)]
        files[page] = "<meta charset=utf-8><p id=a>\n" + "\n".join(markup)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    options = [tmp_path, *base, "--deny", "no/"]
    direct, crawled = (
        check(*options),
        check(*options, "--sitemap", (BASE if base else "/") + "map.xml"),
    )
    assert len({finding["kind"] for finding in direct.findings}) >= 4
    assert crawled.findings == direct.findings


def test_a_folders_links_to_other_sites(tmp_path):
    with Site({"/fine": "<p>"}) as remote, closed_port() as port:
        urls = remote.url("/fine"), remote.url("/gone"), f"http://127.0.0.1:{port}/down"
        (tmp_path / "index.html").write_text(HEAD + links(*urls, "lost"))
        process = check(tmp_path, "--external", *HASTY)
    assert broken(process) == ["/down", "/gone", "/lost"]
    assert all(f["referrers"][0]["file"].endswith("index.html") for f in process.findings)


def test_a_served_site_that_is_built_for_a_path(tmp_path):
    routes = {"/": HEAD + links("/manual/a", "/manual/b/"), "/a": HEAD, "/b/": HEAD}
    with Site(routes) as site:
        words = "check", site.url(), "-o", tmp_path / "r.sarif", *HASTY
        bare = run(["scrapy_htmlq.cli", *words], env=ENVIRONMENT)
        based = check(site.url(), "--base-url", "/manual")
        site.routes["/"] += links("/a", "/b/", "/b/?c")
        section_gone = check(site.url(), *HASTY)
    assert "add --base-url /manual/\n" in bare.stdout
    assert (based.returncode, based.findings) == (0, [])
    assert "--base-url" not in section_gone.stdout + section_gone.stderr
    # Code scanning takes no location with a scheme.
    (log,) = json.loads((tmp_path / "r.sarif").read_text())["runs"]
    (place,) = log["results"][0]["locations"]
    assert place["physicalLocation"]["artifactLocation"] == {"uri": f"127.0.0.1%3A{site.port}/"}
    assert place["message"] == {"text": site.url()}
