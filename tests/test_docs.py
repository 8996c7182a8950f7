"""The examples in the README and the manual run as written."""

import doctest
import re
import sys
import textwrap
from types import ModuleType

import pytest

from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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
