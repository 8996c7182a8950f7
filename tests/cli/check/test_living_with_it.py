"""--ignore, --baseline, files of options, and the summary of a large site."""

from pathlib import Path

import pytest

from scrapy_htmlq.check.baseline import identity
from tests.cli.check.conftest import links


def test_ignore_matches_a_url_with_its_fragment_or_a_code(build, check):
    build({"index.html": links("#tab-2", "#gone", "lost#tab-1") + "</b><p id=a><p id=a>"})
    run = check("--ignore", r"#tab-\d", "--ignore", "^duplicate-id$")
    assert [f.get("code", f["url"]) for f in run.findings] == ["/lost", "/#gone", "stray-end-tag"]
    assert "Ignored 2 findings" in run.err


def test_a_baseline_excuses_what_it_holds_wherever_that_has_moved(build, check, command):
    known = links("gone", "#nowhere") + "<p id=a>\n<p id=a></b>"
    build({"index.html": known + links("mended")})
    assert command("site", "-o", "known.jsonl").status == 1
    build({"index.html": "\n\n<hr>" + known})
    arguments = "--baseline", "known.jsonl", "--strict"
    run = check(*arguments)
    assert run.status == 0
    assert [finding["known"] for finding in run.findings] == [True] * 4
    assert run.err.splitlines() == [
        "1 mended",
        "  /mended  No such file",
        "",
        "Of the baseline's findings, 4 still there, 1 mended.",
        "Checked 1 page: no new broken links.",
    ]
    assert ", 1 mended" in check(*arguments, "--no-markup").err
    build({"index.html": known + "</b>" + links("new")})
    run = command("site", *arguments, "-o", "known.jsonl")
    assert run.status == 1
    assert run.out.endswith("Checked 1 page: 1 new broken link, 1 new markup error.\n")
    assert command("site", *arguments, "-o", "known.jsonl", "--within", "/none").status == 2
    assert check(*arguments).status == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_as_windows_saves_it(build, check, encoding):
    build({"index.html": links("café") + "<a href=gone>\u2028</a>"})
    Path("known.jsonl").write_text(check().out + "\n", encoding, newline="\r\n")
    assert check("--baseline", "known.jsonl").status == 0


def test_a_baseline_holds_on_another_port():
    def broken(site, url):
        return identity({"kind": "broken-link", "url": url, "referrers": [{"url": f"{site}/"}]})

    assert broken("http://a:1", "http://a:1/x") == broken("http://a:2", "http://a:2/x")
    assert broken("http://a:1", "http://a:1/x") != broken("http://a:1", "http://b/x")


OPTIONS = """
start = ["site"]
base-url = "https://docs.example/"
ignore = ["one", "--two"]
no-markup = true
strict = true
accept = [403, "500-503"]
output = "findings.md"
set = { DOWNLOAD_TIMEOUT = 5 }
"""


def test_options_of_a_project_hold_in_its_folders(build, command, monkeypatch):
    site = build({"index.html": links("one", "--two", "https://docs.example/three") + "</b>"})
    Path("pyproject.toml").write_text(f"[tool.scrapy-htmlq.check]{OPTIONS}")
    monkeypatch.chdir(site)
    assert command().out.endswith("1 broken link.\n")
    assert (site.parent / "findings.md").read_text().startswith("## Check of `../site`")
    assert command("--ignore", "three").status == 0
    assert command("--ignore", "three", "--markup").status == 1
    assert command("--ignore", "three", "--markup", "--no-strict").status == 0
    assert command("--format", "github").out.startswith("::error ")


@pytest.mark.parametrize("table", ["", "[tool.scrapy-htmlq.check]"])
def test_a_named_file_takes_the_projects_place(build, command, table):
    build({"index.html": links("one")})
    Path("pyproject.toml").write_text("[tool.scrapy-htmlq.check]\nwrong = 1")
    Path("links.toml").write_text(table + OPTIONS, "utf-8-sig", newline="\r\n")
    assert command("--config", "links.toml").status == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ingore = []", "unknown key 'ingore'; is it 'ignore'?"),
        ("base_url = ''", "unknown key 'base_url'; is it 'base-url'?"),
        ("no-ignore = ['a']", "unknown key 'no-ignore'"),
        ("config = 'a'", "unknown key 'config'"),
        ("strict = 'yes'", "strict: it must be true or false"),
        ("baseline = false", "baseline: it cannot be true or false"),
        ("baseline = ['a', 'b']", "baseline: it takes one string"),
        ("ignore = ['(']", "ignore: '(' is no regular expression"),
        ("format = 'csv'", "format: invalid choice"),
        ("ignore = ", "not TOML"),
    ],
)
def test_a_wrong_key_is_named(build, check, line, message):
    build({"index.html": ""})
    Path("pyproject.toml").write_text(f"[tool.scrapy-htmlq.check]\n{line}")
    run = check()
    assert run.status == 2
    assert run.err.startswith(f"scrapy-htmlq: pyproject.toml: {message}")


def test_one_page_does_not_crowd_the_others_out_of_the_summary(build, command):
    build({"log.html": links(*(f"a/{n}" for n in range(424))), "index.html": links("y", "z")})
    lines = command("site").out.splitlines()
    assert len(lines) < 20
    assert "  /z  No such file" in lines
    assert "      424 of the 426 are only on site/log.html" in lines


def test_the_first_run_makes_the_baseline_that_the_options_name(build, command):
    build({"index.html": links("gone")})
    options = "[tool.scrapy-htmlq.check]\nstart = 'site'\nbaseline = 'known.jsonl'"
    Path("pyproject.toml").write_text(options)
    assert "make it with -o known.jsonl" in command().err
    assert command("-o", "known.jsonl").status == 1
    assert command("-o", "known.jsonl", "--format", "junit").status == 2
    assert command().status == 0
