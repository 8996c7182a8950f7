"""Each format, read as its consumers read it."""

import json
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from scrapy_htmlq import parse
from scrapy_htmlq.cli.check.options import FORMATS
from tests.cli.check.conftest import links

TEXT = "]]><b>*x* `y` [z](w) @me ::error::a%0A|&amp;{0}"
FILE = "a,b:c %0A`\n.html"


@pytest.fixture(autouse=True)
def _site(build):
    written = TEXT.replace("&", "&amp;").replace("<", "&lt;")
    build({FILE: f'<a href="#{written}\x1b\uffff.">{written}</a>', "index.html": links("gone")})


def test_github(command):
    run = command("site", "--format", "github")
    assert run.status == 1
    pattern = r"::(\w+) file=([^,:]*),line=(\d+)(?:,col=\d+)?,title=([\w-]+)::(.*)"
    notes = [re.fullmatch(pattern, line).groups() for line in run.out.splitlines()]
    assert notes[0] == ("error", "site/index.html", "2", "broken-link", "/gone: No such file")
    assert unquote(notes[1][1]) == f"site/{FILE}".replace("\n", "\\n")
    assert "::error::a\\n|" in unquote(notes[1][4])
    assert {note[0] for note in notes[2:]} == {"warning"}


def test_junit(command):
    command("site", "-o", "out.xml")
    (suite,) = ElementTree.parse("out.xml").getroot()
    assert [case.get("name") for case in suite][:2] == ["The whole site is checked", "/gone"]
    for name, path in {"tests": "*", "failures": "*/failure", "skipped": "*/skipped"}.items():
        assert int(suite.get(name)) == len(suite.findall(path)) > 0
    assert "]]><b>*x*" in suite.findall("*/failure")[1].get("message")


def test_sarif(command):
    command("site", "-o", "known.jsonl", "--ignore", "gone")
    command("site", "-o", "out.sarif", "--baseline", "known.jsonl")
    (run,) = json.loads(Path("out.sarif").read_text())["runs"]
    gone, fragment, *_ = results = run["results"]
    assert {result["ruleId"] for result in results} == {
        rule["id"] for rule in run["tool"]["driver"]["rules"]
    }
    assert (gone["baselineState"], fragment["baselineState"]) == ("new", "unchanged")
    assert fragment["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "site/a%2Cb%3Ac%20%250A%60%0A.html"},
        "region": {"startLine": 2},
    }
    assert r"\[z\](w)" in fragment["message"]["text"]
    assert "{{0}}" in fragment["message"]["text"]


def test_markdown(command):
    command("site", "-o", "out.md")
    page = parse(MarkdownIt().render(Path("out.md").read_text()))
    made = {node.tag() for node in page.select("body *")}
    assert made == {"h2", "h3", "p", "strong", "ul", "li", "code"}
    assert TEXT in [code.text() for code in page.select("code")]
    assert "@" not in "".join(map(str, page.xpath("//text()[not(parent::code)]")))


def test_a_file_named_html_gets_the_report(command):
    command("site", "-o", "out.HTML", "--report", "report.html")
    assert Path("out.HTML").read_text() == Path("report.html").read_text()
    assert "/gone" in Path("out.HTML").read_text()


def test_a_file_named_csv_is_refused_unless_a_format_is_given(command):
    run = command("site", "-o", "out.csv")
    assert (run.status, Path("out.csv").exists()) == (2, False)
    assert "cannot be written as CSV" in run.err
    assert command("site", "-o", "out.csv", "--format", "jsonl").status == 1


@pytest.mark.parametrize("name", ["github", "junit", "sarif", "markdown", "html"])
def test_no_format_hides_an_incomplete_check(command, name):
    run = command("site", "--within", "/nowhere/", "--format", name)
    assert run.status == 2
    assert "no page was checked" in run.out


@pytest.mark.parametrize("name", FORMATS)
def test_no_page_gives_a_ci_runner_a_command(build, command, monkeypatch, name):
    text = "##[error]a #\u200b#[group]b ##vso[task.complete]"
    site = build(
        {"::error::c.html": f'<a href="#x{text}">{text}</a><p id="{text}"><p id="{text}">'}
    )
    monkeypatch.chdir(site)
    run = command(".", "--format", name)
    log = (run.out + run.err).replace("\u200b", "")
    assert not re.search(r"##(vso)?\[", log)
    for line in log.splitlines():
        assert not re.match(r"\s*::", line) or re.match(r"::\w+ file=", line)
    if name == "jsonl":
        records = map(json.loads, run.out.splitlines())
        assert text in [link["text"] for record in records for link in record["referrers"]]


def test_annotations_that_differ_come_first(build, command):
    build({f"{n}.html": links("everywhere") + "</b>" for n in range(12)} | {"z.html": "</i>"})
    lines = command("site", "--format", "github").out.splitlines()
    errors, warnings = (
        [line.split("::", 2)[2] for line in lines if line.startswith(f"::{level}")]
        for level in ("error", "warning")
    )
    assert [error[:3] for error in errors] == ["/ev", "/go", "/a,", *["/ev"] * 9]
    assert any("z.html" in warning for warning in warnings[:10])


def test_the_job_summary_is_added_to_and_stays_within_its_limit(command, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "job.md")
    job, markdown = Path("job.md"), command("site", "--format", "markdown").out
    assert not job.exists()
    job.write_text("Built.\n")
    command("site", "--format", "github")
    assert job.read_text() == f"Built.\n{markdown}\n"
    job.write_text("\n" * (2**20 - 200))
    command("site", "--format", "github")
    assert job.stat().st_size <= 2**20
    assert "1 broken link" in job.read_text()
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "no/job.md")
    run = command("site", "--format", "github")
    assert (run.status, "no job summary" in run.err) == (1, True)
