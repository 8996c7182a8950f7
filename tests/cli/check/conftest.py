import json
from types import SimpleNamespace

import pytest

from scrapy_htmlq.cli import main

HEAD = "<!DOCTYPE html><html lang=en><meta charset=utf-8><title>t</title>\n"


def links(*urls):
    """Each on a line of its own."""
    return "".join(f'<a href="{url}">link</a>\n' for url in urls)


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Writes files into the folder `site`. HTML ones get a head, which is their first line."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()

    def build(files):
        for name, text in files.items():
            path = tmp_path / "site" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(HEAD * name.endswith(".html") + text, "utf-8")
        return tmp_path / "site"

    return build


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `check` in this process, which only a folder allows."""
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    for name in ("gc.freeze", "gc.set_threshold"):
        monkeypatch.setattr(name, lambda *_: None)

    def command(*words):
        try:
            status = main(["check", *map(str, words)])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return command


@pytest.fixture
def check(command):
    """Checks `site`. The result has `.findings`, and `.broken` as {URL: message}."""

    def check(*words):
        run = command("site", "-o", "-", *words)
        run.findings = [json.loads(line) for line in run.out.split("\n")[:-1]]
        run.broken = {f["url"]: f["message"] for f in run.findings if "broken" in f["kind"]}
        return run

    return check
