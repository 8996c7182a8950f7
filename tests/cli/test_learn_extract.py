import csv
import io
import json
import re
import shlex
import shutil

import pytest

from scrapy_htmlq.induction import Wrapper
from tests.cli.runner import run, run_on_terminal
from tests.induction.listings import records, rows_markup
from tests.support.needs import ROOT
from tests.support.site import Site


def page(title, price, tags=("a", "b"), note=None):
    return (
        f"<meta charset=utf-8><div id=item><h1>{title}</h1><p class=price>{price} €</p>"
        f"{f'<p class=note>{note}</p>' if note else ''}"
        f"<ul class=tags>{''.join(f'<li>{tag}' for tag in tags)}</ul></div>"
    )


PAGES = {
    "1.html": page("Oak desk", "8,71", note="Heavy"),
    "2.html": page("=SUM(A1)", "1.200,00", ['x "y"', "z,"]),
    "3.html": page("Lamp \x1b[2J 灯", "-3,00", ["q"], "@home"),
}
EXAMPLES = ["-e", "title=Oak desk", "--example", "price=8.71", "-e", "tags=a", "-e", "tags=b"]
EXAMPLES += ["-e", "note=Heavy"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name, markup in {**PAGES, "about.html": "<h1>About</h1>"}.items():
        (folder / name).write_text(markup, encoding="utf-8")
    assert run("learn", *PAGES, *EXAMPLES, "-o", "w.json", cwd=folder).status == 0
    return folder


def test_the_preview(folder):
    status, out, err = run("learn", *PAGES, "about.html", *EXAMPLES, cwd=folder)
    assert (status, err) == (0, "")
    assert [re.split(r"\s{2,}", line) for line in out.splitlines()[:3]] == [
        ["field", "coverage", *PAGES],
        ["title", "3/3 100%", "Oak desk", "=SUM(A1)", r"Lamp \u001b[2J 灯"],
        ["price", "3/3 100%", "8.71", "1200.00", "-3.00"],
    ]
    assert re.search(r"note +2/3 +67% +Heavy +- +@home", out)
    assert "of another template: about.html" in out
    assert "Not saved" in out


def test_the_wrapper_alone_goes_to_standard_output(folder):
    result = run("learn", "-e", "tags[]=q", "-o", "-", stdin=PAGES["3.html"])
    assert Wrapper.from_json(result.out).fields["tags"].repeated
    assert "coverage" in result.err
    assert "name more pages" in result.err


def test_proposals_and_a_file_of_examples(folder, tmp_path):
    assert re.search(r"^title .* Oak desk", run("learn", *PAGES, cwd=folder).out, re.MULTILINE)
    examples = tmp_path / "examples.json"
    examples.write_text('[{"price": 8.71}, {"price": 1200}]', encoding="utf-8-sig")
    out = run("learn", *PAGES, "--examples", examples, cwd=folder).out
    assert re.search(r"8.71 +1200 +-3\n", out)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["1.html", "-e", "title=Oak dsek"], "'Oak dsek' is not on 1.html; .* 'Oak desk'"),
        (["gone.html", "1.html", "-e", "title=Oak desk"], "gone.html: No such file"),
        (["1.html", "-e", "title"], "not FIELD=VALUE"),
        (["1.html", "--examples", "2.html"], "2.html: not valid JSON"),
    ],
)
def test_a_failed_learn_says_why_and_keeps_the_old_wrapper(folder, words, message):
    before = (folder / "w.json").read_bytes()
    status, out, err = run("learn", *words, "-o", "w.json", cwd=folder)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert re.search(message, err)
    assert (folder / "w.json").read_bytes() == before


def test_json_lines_from_a_file_a_url_and_standard_input(folder):
    with Site({"/2": PAGES["2.html"]}) as site:
        words = ["1.html", "gone.html", site.url("/2"), "about.html", "-", "--source", "from"]
        status, out, err = run("extract", "w.json", *words, cwd=folder, stdin=PAGES["3.html"])
        items = [json.loads(line) for line in out.splitlines()]
        assert [item["from"] for item in items] == ["1.html", site.url("/2"), "(standard input)"]
    assert [item["price"] for item in items] == ["8.71", "1200.00", "-3.00"]
    assert items[1]["note"] is None
    assert status == 2
    assert "gone.html" in err
    assert "about.html: skipped" in err


def test_pages_of_another_template(folder):
    assert run("extract", "w.json", "about.html", cwd=folder)[:2] == (1, "")
    out = run("extract", "w.json", "about.html", "--all", cwd=folder).out
    assert json.loads(out)["title"] == "About"


def test_csv_keeps_text_as_text(folder, tmp_path):
    assert run("extract", "w.json", *PAGES, "-o", tmp_path / "out.csv", cwd=folder) == (0, "", "")
    written = (tmp_path / "out.csv").read_bytes().decode()
    rows = list(csv.DictReader(io.StringIO(written)))
    assert [row["title"] for row in rows] == ["Oak desk", "'=SUM(A1)", "Lamp \x1b[2J 灯"]
    assert [row["note"] for row in rows] == ["Heavy", "", "'@home"]
    assert rows[2]["price"] == "-3.00"
    assert json.loads(rows[1]["tags"]) == ['x "y"', "z,"]
    assert run("extract", "w.json", *PAGES, "--format", "csv", cwd=folder).out == written
    assert (
        "\x1b" not in run_on_terminal("extract", "w.json", *PAGES, "--format=csv", cwd=folder).out
    )


def test_a_list_is_one_csv_row_a_record(tmp_path):
    rows = records(1)
    (tmp_path / "list.html").write_text(f"<h1>Fees</h1>{rows_markup('table', rows)}")

    def table(*examples):
        learned = run("learn", "list.html", *examples, "-o", "w.json", cwd=tmp_path)
        assert re.search(r"^  name +12/12 100%", learned.out, re.MULTILINE)
        out = run("extract", "w.json", "list.html", "--format=csv", cwd=tmp_path).out
        return list(csv.reader(io.StringIO(out)))

    header, *lines = table()
    assert header == ["date", "no", "name", "link", "fee"]
    assert [(line[1], line[4]) for line in lines] == [(r["code"], r["fee"] or "") for r in rows]
    assert table("-e", "name=Fees", "-e", f"cases[].name={rows[7]['name']}") == [
        ["name", "cases.name"],
        *(["Fees", row["name"]] for row in rows),
    ]


def test_a_refused_value_is_reported(tmp_path):
    field = {"rules": [{"xpath": "//p"}], "shapes": ["code"]}
    (tmp_path / "w.json").write_text(json.dumps({"format": 2, "fields": {"no": field}}))
    status, out, err = run("extract", "w.json", cwd=tmp_path, stdin="<p>2024-01-02")
    assert (status, json.loads(out)) == (1, {"no": None})
    assert "field 'no' is left empty, as '2024-01-02' is unlike" in err


def test_a_bad_wrapper_gets_one_line(folder):
    status, _, err = run("extract", "1.html", "2.html", cwd=folder)
    assert status == 2
    assert err == "scrapy-htmlq: 1.html: not valid JSON at line 1, column 1: Expecting value\n"


def test_the_manual_s_list(tmp_path):
    manual = (ROOT / "docs/induction.md").read_text("utf-8")
    pattern = r"\$ scrapy-htmlq (learn index.*)\n([^$]*)\$ scrapy-htmlq (.*) \| head -3\n([^`]*)"
    learning, preview, extracting, table = re.search(pattern, manual).groups()
    shutil.copy(ROOT / "example_project/site/dishes/index.html", tmp_path)
    assert run(*shlex.split(learning), cwd=tmp_path, env={"COLUMNS": "90"}).out == preview
    assert run(*extracting.split(), cwd=tmp_path).out.splitlines()[:3] == table.splitlines()


def test_the_manual_s_command_makes_the_example_s_wrapper(tmp_path):
    manual = (ROOT / "docs/induction.md").read_text("utf-8").replace("\\\n", "")
    command, shown = re.search(r"\$ scrapy-htmlq (learn .*)\n([^$`]*)", manual).groups()
    pages = ROOT / "example_project/site/dishes"
    words = shlex.split(command)
    star = words.index("*.html")
    words[star : star + 1] = sorted(path.name for path in pages.iterdir())
    result = run(*words[:-1], tmp_path / "w.json", cwd=pages, env={"COLUMNS": "90"})
    assert result.out.split("Saved")[0] == shown.split("Saved")[0]
    assert Wrapper.load(tmp_path / "w.json") == Wrapper.load(pages / words[-1])
