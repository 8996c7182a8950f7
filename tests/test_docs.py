"""The examples in the README and the manual run as written."""

import doctest
import re
import sys
import textwrap
from dataclasses import fields
from importlib import import_module
from types import ModuleType

import pytest

from scrapy_htmlq.ledger.limits import Limits
from tests.support.needs import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(pycon|python)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def run_examples(markdown, name, namespace):
    """Run a page's blocks in order and return the report of those that print something else."""
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for block in BLOCK.finditer(markdown):
        line = markdown.count("\n", 0, block.start(3))
        code = textwrap.dedent(block[3])
        if block[2] == "python":
            exec(compile("\n" * line + code, name, "exec"), namespace)
            continue
        test = doctest.DocTestParser().get_doctest(code, {}, name, name, line)
        assert test.examples, f"{name}:{line}: a pycon block without >>>"
        test.globs = namespace
        runner.run(test, out=report.append, clear_globs=False)
    return "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = ModuleType("docs_page")  # dataclasses look their module up
    monkeypatch.setitem(sys.modules, module.__name__, module)
    if report := run_examples(page.read_text("utf-8"), str(page), vars(module)):
        pytest.fail(report, pytrace=False)


def test_a_wrong_example_is_reported():
    markdown = "```python\nx = 1\n```\n\n```pycon\n>>> x + 1\n3\n```\n"
    assert "line 6" in run_examples(markdown, "page.md", {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`(?!])", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, fragment in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if fragment:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert fragment in anchors, f"{path}#{fragment}"


def test_every_setting_and_stat_is_on_one_page():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "scrapy_htmlq").rglob("*.py"))
    names = set(re.findall(r"\"(HTMLQ_[A-Z_]+(?=\")|htmlq/[a-z_/]+)", source))
    names |= {f"HTMLQ_MAX_{field.name.upper()}" for field in fields(Limits)[:-1]}
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")
    assert [name for name in sorted(names) if name not in page] == []
    assert set(re.findall(r"`(HTMLQ_[A-Z_]+)`", page)) <= names


@pytest.mark.parametrize("module", ["", ".scrapers", ".induction", ".spiders", ".dom.validation"])
def test_every_public_name_is_in_the_reference(module):
    module, page = import_module(f"scrapy_htmlq{module}"), (ROOT / "docs/api.md").read_text("utf-8")
    names = list(module.__all__)
    for name in {"Node", "Scraper", "Wrapper", "Watch", "SiteSpider", "CheckSpider"} & {*names}:
        names += [member for member in vars(getattr(module, name)) if member[0] != "_"]
    missing = [name for name in names if not re.search(rf"[`.]{name}\b", page)]
    assert set(missing) <= {"name", "start", "parse", "from_crawler", "update_settings"}  # Scrapy's
