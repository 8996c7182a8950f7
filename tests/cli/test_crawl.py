"""`scrapy-htmlq crawl`, against sites on loopback."""

import argparse
import codecs
import csv
import json
import os
import pty
import random
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from scrapy_htmlq import Html5Response, parse
from scrapy_htmlq.cli.crawl_content import Content, is_shell
from scrapy_htmlq.cli.crawl_facts import facts_of
from scrapy_htmlq.cli.page_files import file_name
from scrapy_htmlq.dom import resolve
from scrapy_htmlq.induction import learn
from tests.cli.runner import COMMAND
from tests.support.processes import run
from tests.support.site import Reply, Site

QUICK = ["-s", "AUTOTHROTTLE_START_DELAY=0", "-s", "RETRY_ENABLED=False"]


def page(title, *links, text="Tea."):
    menu = "".join(f'<a href="{link}">more</a>' for link in links)
    return (
        f"<meta charset=utf-8><title>{title}</title><nav>{menu}</nav>"
        f"<main><h1 class=name>{title}</h1><p class=text>{text}</main><footer>Imprint</footer>"
    )


@pytest.fixture
def crawl(tmp_path):
    def crawl(*words):
        command = ["scrapy_htmlq.cli", "crawl", *QUICK, *words]
        return run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"})

    return crawl


def lines(text):
    return sorted(map(json.loads, text.splitlines()), key=lambda item: item["url"])


def test_a_line_for_each_page_that_robots_txt_allows(crawl):
    routes = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", content_type="text/plain"),
        "/": page("Home", "/a", "/private", "/gone", "/denied"),
        "/a": page("A", text="<a href=a>2 * 3</a> \x1b\u202e\u2028é"),
    }
    with Site(routes) as site:
        done = crawl(site.url(), "--deny", "denied")
    assert lines(done.stdout) == [
        {"url": site.url(), "title": "Home", "markdown": "# Home\n\nTea."},
        {
            "url": site.url("/a"),
            "title": "A",
            "markdown": f"# A\n\n[2 \\* 3]({site.url('/a')}) \x1b\u202e\u2028é",
        },
    ]
    assert done.stdout.replace("\n", "").isprintable()
    assert not {"/private", "/denied"} & set(site.paths)
    assert done.returncode == 0
    assert f"{site.url('/gone')}: " in done.stderr
    assert "2 pages, 1 gone" in done.stderr


def test_a_file_for_each_page(crawl, tmp_path):
    links = ["/a", "/a/", "/a/index", "/A", "/a.md/b", "/a?b", "/..%2f..%2fout", "/" + "é" * 200]
    with Site(
        {"/": page('"Home": 1', *links)}, fallback=lambda request: page(request.path)
    ) as site:
        done = crawl(site.url(), "--folder", "pages")
    assert (done.returncode, done.stdout) == (0, "")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len({str(path).lower() for path in files}) == 1 + len(links)
    top = tmp_path / "pages" / f"127.0.0.1+http+{site.port}"
    assert all(path.is_relative_to(top) for path in files)
    assert (top / "a" / "index.md").exists()
    assert (top / "index.md").read_text() == (
        f'---\nurl: "{site.url()}"\ntitle: "\\"Home\\": 1"\n---\n\n# "Home": 1\n\nTea.\n'
    )


def test_no_url_takes_another_name_or_leaves_the_folder():
    steps = "a A a.md index index.md . .. %2e%2e %2f a%2fb a-b con _con é ? # \\ ~ : a.".split()
    steps += ["", "x" * 80, "x" * 77 + ".mdx", "x" * 300]
    hosts = ["https://a.example", "http://a.example", "https://a.example:81", "http://[::1]"]
    hosts += ["https://a.example.", "https://a-example", "https://u@a.example", "https://con"]
    rng = random.Random(0)
    urls = {
        resolve(f"{rng.choice(hosts)}/{'/'.join(rng.choices(steps, k=rng.randint(0, 4)))}", None)
        for _ in range(20_000)
    }
    urls |= {"https://a.example/" + "a/" * depth for depth in range(300)}
    names = [file_name(url) for url in urls]
    assert len({"/".join(name).lower() for name in names}) == len(urls)
    for *folders, file in names:
        assert file.endswith(".md")
        assert not any(folder.lower().endswith(".md") for folder in folders[1:])
        for step in (*folders, file):
            assert Path(step).name == step
            assert step.strip(".") == step
            assert len(step.encode()) < 120
            assert step.partition(".")[0] != "con"
    assert file_name("https://a.example/docs/intro.html") == ["a.example", "docs", "intro.html.md"]


def test_a_second_run_adds_what_failed(crawl, tmp_path):
    routes = {"/": page("Home", "/a", "/b"), "/a": page("A"), "/b": Reply(status=500)}
    name = "100% of it %(time)s.jsonl"
    (tmp_path / name).write_text("old\n")
    with Site(routes) as site:
        words = site.url(), "--state", "state", "-o", name
        first = crawl(*words)
        site.routes["/b"] = page("B")
        other, second = crawl(*words, "--folder", "pages"), crawl(*words)
    assert [done.returncode for done in (first, other, second)] == [1, 2, 0]
    assert "1 failed" in first.stderr
    assert "another --folder" in other.stderr
    assert [item["title"] for item in lines((tmp_path / name).read_text())] == ["Home", "A", "B"]


def test_a_crawl_that_is_cut_short_is_no_success(crawl):
    with Site({"/": page("Home", "/a"), "/a": page("A", "/b"), "/b": page("B")}) as site:
        done = crawl(site.url(), "-s", "HTMLQ_MAX_DEPTH=1")
    assert done.returncode == 2
    assert "incomplete" in done.stderr


def test_a_crawl_with_nothing_to_show_leaves_the_file(crawl, tmp_path):
    (tmp_path / "out.jsonl").write_text("old\n")
    with Site() as site:
        done = crawl(site.url(), "-o", "out.jsonl")
    assert done.returncode == 2
    assert (tmp_path / "out.jsonl").read_text() == "old\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "out.XML"], "name it out.jsonl"),
        (["--remove", "p["], "--remove: "),
        (["--max-pages", "0"], "not a number above 0"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(crawl, tmp_path, words, message):
    with Site({"/": page("Home")}) as site:
        done = crawl(site.url(), *words)
    assert (done.returncode, site.paths, list(tmp_path.iterdir())) == (2, [], [])
    assert message in done.stderr


def test_the_options_say_where_the_content_is(crawl):
    facts = (
        "<div class=facts><p>Weight <a href=/a>40 kg</a><img src=i.png alt=''><p class=ad>Buy"
        "<div class=facts>Blue</div></div><aside>Ask us</aside>"
    )
    with Site({"/": page("Home") + facts, "/a": page("A")}) as site:
        words = "--select", ".facts", "--select", "aside", "--remove", ".ad"
        done = crawl(site.url(), *words, "--no-links", "--no-images")
        unfit = crawl(site.url("/a"), "--select", ".facts")
        whole = crawl(site.url("/a"), "--select", "body")
    assert [row["markdown"] for row in lines(done.stdout)] == ["Weight 40 kg\n\nBlue\n\nAsk us"]
    assert f"{site.url('/a')}: --select finds nothing" in done.stderr
    assert done.returncode == 0
    assert (unfit.returncode, unfit.stdout) == (1, "")
    assert lines(whole.stdout)[0]["markdown"].endswith("Tea.\n\nImprint")


@pytest.mark.parametrize(
    ("css", "wanted"),
    [
        ("main", "Why?\n\nHeat.\n\nSecond tab\n\nS M\n\n[Late](https://a.example/late)"),
        ("details", "Why?\n\nHeat."),
        ("main a", "[Late](https://a.example/late)"),
        (".draft", "Draft"),
        ("code", "```\na\n b\n```"),
    ],
)
def test_a_selected_part_is_read_as_a_reader_gets_to_see_it(css, wanted):
    document = parse(
        """<button aria-controls=two>Two</button><main><details><summary>Why?</summary>Heat.
        </details><div id=two hidden>Second tab</div><p class=draft hidden>Draft<i hidden>x</i></p>
        <p><select><option>S<option>M</select></p><!--$?--><template id=B:0></template>Wait<!--/$-->
        </main><div hidden id=S:0><a href=late>Late</a><b class=ad>Buy</b></div>
        <pre><code>a\n b<i hidden>x</i></code></pre>""",
        url="https://a.example/",
    )
    options = argparse.Namespace(select=[css], remove=["main .ad"], no_links=False, no_images=False)
    assert Content(options).markdown(document) == wanted


def dated(day, kind="Article"):
    return (
        f'<script type=application/ld+json>{{"@type": "{kind}", "datePublished": "{day}"}}</script>'
    )


@pytest.mark.parametrize(
    ("markup", "headers", "facts"),
    [
        ("<html lang=de>", {"Content-Language": "en"}, {"language": "de"}),
        ("", {"Content-Language": "en"}, {"language": "en"}),
        ("<meta name=Description content=' A\n b'>", {}, {"description": "A b"}),
        (
            "<meta name=description content><meta property=og:description content=B>",
            {},
            {"description": "B"},
        ),
        ("<meta property=article:published_time content=2026>", {}, {"published": "2026"}),
        (dated("2026-03-04") + dated("2026-05-06", "Comment"), {}, {"published": "2026-03-04"}),
        (dated("2026-03-04") + dated("2026-05-06"), {}, {}),
        (
            "<h1>Us</h1><aside><p itemscope><time itemprop=datePublished datetime=2011></time>",
            {},
            {"title": "Us"},
        ),
        (
            f"{dated('2026')}<aside itemscope><meta itemprop=datePublished content=2011></aside>",
            {},
            {"published": "2026"},
        ),
        (
            "<article><h1>A</h1><footer><time class=published datetime=2026></time></footer>"
            "</article><div><h2>Next</h2><time class=published datetime=2011></time>",
            {},
            {"title": "A", "published": "2026"},
        ),
        ("<h1>A</h1><article><time class=published datetime=2011></time>", {}, {"title": "A"}),
        ("<meta itemprop=datePublished content=2026>", {}, {"published": "2026"}),
        ("<meta name=dcterms.date content=2026>", {}, {"published": "2026"}),
        (
            '<script type=application/ld+json>{"mainEntity": {"datePublished": "2026"}}</script>',
            {},
            {"published": "2026"},
        ),
        ("<link rel=canonical href=/b>", {}, {"canonical": "https://a.example/b"}),
        ("<link rel=canonical href=javascript:x>", {}, {}),
        ("<meta name=robots content='follow,NOINDEX'>", {}, {"noindex": True}),
        ("<meta name=robots content='max-image-preview: none'>", {}, {}),
        ("", {"X-Robots-Tag": "max-snippet: 9, none"}, {"noindex": True}),
        ("", {"X-Robots-Tag": "otherbot: nofollow, noindex"}, {}),
    ],
)
def test_what_a_page_says_of_itself(markup, headers, facts):
    response = Html5Response("https://a.example/", headers=headers, body=markup.encode())
    assert facts_of(response) == {"title": "", **facts}


@pytest.mark.parametrize("state", [[], ["--state", "state"]])
def test_json_and_csv(crawl, tmp_path, state):
    home = "<html lang=de><meta name=robots content=noindex>" + page("=Öl", "/a")
    with Site({"/": home, "/a": page("A")}) as site:
        crawl(site.url(), "-o", "out.csv", "--folder", "pages", *state)
        crawl(site.url(), "-o", "out.JSON", *state[:1], *["other"] * bool(state))
    assert [row["title"] for row in json.loads((tmp_path / "out.JSON").read_bytes())] == [
        "=Öl",
        "A",
    ]
    assert table(tmp_path / "out.csv") == [
        "url title language description published canonical noindex markdown".split(),
        [site.url(), "'=Öl", "de", "", "", "", "true", "# =Öl\n\nTea."],
        [site.url("/a"), "A", "", "", "", "", "", "# A\n\nTea."],
    ]
    (file,) = tmp_path.rglob("index.md")
    assert '"=Öl"\nlanguage: "de"\nnoindex: true\n---' in file.read_text()


@pytest.mark.parametrize("state", [[], ["--state", "state"]])
@pytest.mark.parametrize("name", ["out.json", "out.csv"])
def test_a_file_without_rows_can_be_read(crawl, tmp_path, name, state):
    with Site({"/": page("Home")}) as site:
        assert crawl(site.url(), "--select", ".none", "-o", name, *state).returncode == 1
    if name == "out.json":
        assert json.loads((tmp_path / name).read_bytes()) == []
    else:
        assert [row[0] for row in table(tmp_path / name)] == ["url"]


def table(path):
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_row_for_each_record_of_all_pages_and_runs(crawl, tmp_path):
    def listing(n):
        goods = "".join(f"<li><h2>{name} {n}</h2><b>{n}{i}.50</b>" for i, name in enumerate(names))
        return f"<h1>Goods</h1><ul>{goods}</ul><a href=/2>Next</a>"

    names = "Alder", "Birch", "Cedar", "Elm"
    example = {"goods": [{"name": "Alder 1", "price": "10.50"}]}
    learn([(parse(listing(1)), example)]).save(tmp_path / "goods.json")
    with Site({"/": listing(1), "/2": Reply(status=500)}) as site:
        words = site.url(), "--wrapper", "goods.json", "-o", "goods.csv", "--state", "state"
        crawl(*words)
        site.routes["/2"] = listing(2)
        assert crawl(*words).returncode == 0
        assert "not go with --wrapper" in crawl(*words, "--no-links").stderr
    assert table(tmp_path / "goods.csv") == [["url", "name", "price"]] + [
        [site.url(path), f"{name} {n}", f"{n}{i}.50"]
        for n, path in ((1, "/"), (2, "/2"))
        for i, name in enumerate(names)
    ]


def test_cookies_need_no_download_of_the_public_suffix_list():
    script = (
        "import sys; from scrapy_htmlq.cli import main; main(sys.argv[1:]);"
        "from scrapy.downloadermiddlewares.cookies import _split_domain;"
        "print(len(_split_domain.suffix_list_urls))"
    )
    env = os.environ | {"no_proxy": "*"}
    del env["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"]
    with Site({"/": page("Home")}) as site:
        command = [sys.executable, "-c", script, "crawl", *QUICK, site.url()]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[1:] == ["0"]


def test_records_from_a_wrapper(crawl, tmp_path):
    examples = [
        (parse(page(name, text=f"{name} tea")), {"name": name}) for name in ("Red", "Green")
    ]
    learn(examples).save(tmp_path / "tea.json")
    routes = {"/": "<a href=/a>a</a>", "/a": page("Black"), "/empty": "<p>Nothing"}
    with Site(routes) as site:
        done = crawl(site.url(), "--wrapper", "tea.json")
        unfit = crawl(site.url("/empty"), "--wrapper", "tea.json")
    assert (done.returncode, lines(done.stdout)) == (0, [{"url": site.url("/a"), "name": "Black"}])
    assert unfit.returncode == 1
    assert "none of 1 pages has the template" in unfit.stderr


def test_it_stops_when_nobody_reads():
    reader, writer = os.pipe()
    os.close(reader)
    with Site(fallback=lambda request: page(request.path, request.path + "a")) as site:
        command = [*COMMAND, "crawl", *QUICK, site.url()]
        environment = os.environ | {"no_proxy": "*"}
        done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    assert len(site.paths) < 10


def test_a_password_in_the_start_url_is_not_written(crawl):
    with Site({"/": page("Home", text="<a href=a>a</a>"), "/a": page("A")}) as site:
        done = crawl(site.url().replace("//", "//ann:secret@"))
    assert (done.returncode, len(lines(done.stdout))) == (0, 2)
    assert "secret" not in done.stdout + done.stderr


def test_pages_with_the_same_markdown_are_written_once_and_the_summary_counts(crawl):
    article = page("Cones", text="<a href=#heat>Heat</a> " + "matters. " * 9)
    draft = page("Glaze", "/final")
    shell = "<div id=app>Loading…</div><script src=/app.js></script>"
    routes = {
        "/": page("Home", "/a", "/draft", "/app", "/1.pdf", "/2.pdf", "/3"),
        "/a": article + "<nav><a href=/a?highlight=x>Search</a></nav>",
        "/a?highlight=x": article,
        "/draft": "<meta name=robots content=noindex>" + draft,
        "/final": draft,
        "/app": shell,
        **{f"/{n}.pdf": Reply(f"%PDF{n}", content_type="application/pdf") for n in (1, 2)},
        "/3": Reply("PK", content_type="application/zip"),
        "/map.xml": Reply("<urlset/>", content_type="application/xml"),
    }
    with Site(routes) as site:
        done = crawl(site.url(), "--sitemap", "/map.xml")
    paths = [row["url"].removeprefix(site.url("")) for row in lines(done.stdout)]
    assert paths == ["/", "/a", "/app", "/draft", "/final"]
    assert done.stderr.splitlines() == [
        "scrapy-htmlq: 6 pages (not written: 1 duplicate),"
        " 3 skipped files (2 application/pdf, 1 application/zip)",
        "scrapy-htmlq: 1 page had scripts and next to no content: try --render",
    ]


def test_what_counts_as_the_same_page(crawl):
    article = page("Cones", text="<a href=#heat>Heat</a> matters.")
    routes = {"/": page("Home", "/a", "/a_(b)", "/c", "/d"), "/a": article, "/a_(b)": article}
    with Site(routes | {"/c": "<title>C</title>", "/d": "<title>D</title>"}) as site:
        done = crawl(site.url())
    assert [row["title"] for row in lines(done.stdout)] == ["Home", "Cones", "C", "D"]


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("This shop works only if you enable JavaScript.", True),
        ("<img src=/static/images/spinner.gif alt=''>", True),
        ("<img src=loading.gif data-src=/uploads/jug.jpg>", False),
        ("Our course on JavaScript starts in the first week of May.", False),
    ],
)
def test_a_shell_is_told_from_a_short_page(markup, wanted):
    document = parse(f"<div id=app>{markup}</div><script src=a.js></script>")
    assert is_shell(document, document.main_content().markdown()) == wanted


def test_each_markdown_is_written_once_through_kills(tmp_path):
    def serve(request):
        number = int(request.path[1:] or 0)
        if len(site.paths) in (20, 45):
            process.kill()
        children = (f"/{n}" for n in range(1, 80) if n // 4 == number)
        return page(f"Text {number % 25}", request.path, *children)

    words = "--state", "state", "-o", "out.jsonl", "--folder", "pages", "-sAUTOTHROTTLE_ENABLED=0"
    options = {"cwd": tmp_path, "env": os.environ | {"no_proxy": "*"}, "stderr": subprocess.PIPE}
    statuses = []
    with Site({"/robots.txt": Reply(status=404)}, fallback=serve) as site:
        for _ in range(3):
            process = subprocess.Popen([*COMMAND, "crawl", *QUICK, site.url(), *words], **options)
            summary = process.communicate(timeout=120)[1].decode()
            statuses.append(process.returncode)
    assert statuses == [-9, -9, 0]
    assert "80 pages (not written: 55 duplicates)" in summary
    rows = lines((tmp_path / "out.jsonl").read_text())
    assert sorted(row["title"] for row in rows) == sorted(f"Text {n}" for n in range(25))
    files = {tmp_path.joinpath("pages", *file_name(row["url"])) for row in rows}
    assert set(tmp_path.rglob("*.md")) == files


def test_a_higher_budget_goes_on_from_the_last(crawl, tmp_path):
    home = page("Home", *(f"/{n}" for n in range(9)))
    with Site({"/": home}, fallback=lambda request: page(request.path)) as site:
        for most in (4, 7):
            done = crawl(site.url(), "--max-pages", str(most), "--state", "state", "-o", "out.json")
            assert (done.returncode, "--max-pages is reached" in done.stderr) == (0, True)
            assert "run it again" not in done.stderr
            assert len(json.loads((tmp_path / "out.json").read_text())) == most


def test_a_terminal_shows_progress():
    def slow(request):
        is_shown.wait(60)
        return page("A")

    is_shown, shown = threading.Event(), b""
    ours, theirs = pty.openpty()
    with Site({"/": page("Home", "/a"), "/a": slow}) as site:
        options = {"stdout": subprocess.DEVNULL, "env": os.environ | {"no_proxy": "*"}}
        with subprocess.Popen([*COMMAND, "crawl", *QUICK, site.url()], stderr=theirs, **options):
            os.close(theirs)
            with suppress(OSError):  # Linux's way to say that the other end has closed
                while chunk := os.read(ours, 4096):
                    shown += chunk
                    if b"1 page, 1 to go" in shown:
                        is_shown.set()
    os.close(ours)
    assert is_shown.is_set()
    assert shown.endswith(b"\x1b[Kscrapy-htmlq: 2 pages\r\n")


def test_no_page_gives_a_ci_runner_a_command_through_the_log(crawl):
    with Site({"/": page("##[error]Home")}) as site:
        done = crawl(site.url(), "-s", "LOG_LEVEL=DEBUG")
    assert lines(done.stdout)[0]["title"] == "##[error]Home"
    assert "error]Home" in done.stderr
    assert "##[" not in done.stdout + done.stderr
