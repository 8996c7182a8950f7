"""`scrapy-htmlq crawl` with --refresh, --changes, --archive and --replay."""

import csv
import json
import os

import pytest

from tests.history.shop import rows_in
from tests.support.processes import run
from tests.support.site import Reply, Site

QUICK = ["-s", "AUTOTHROTTLE_ENABLED=0", "-s", "RETRY_TIMES=0", "-s", "HTMLQ_MAX_OUTAGE=0.2"]


def page(title, *links):
    return f"<main><h1>{title}</h1></main>" + "".join(f"<a href={link}>x</a>" for link in links)


@pytest.fixture
def site():
    paths = "/a", "/old/b", "/c", "/d"
    with Site({"/": page("Home", *paths), **{path: page(path) for path in paths}}) as site:
        yield site


@pytest.fixture
def crawl(site, tmp_path):
    def crawl(*words, path="/"):
        command = ["scrapy_htmlq.cli", "crawl", site.url(path), *QUICK, *words]
        return run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"})

    return crawl


def test_a_folder_is_brought_up_to_date(crawl, site, tmp_path):
    def files():
        paths = (path for path in tmp_path.glob("pages/*/**/*"))
        return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}

    words = "--folder", "pages", "--state", "state"
    crawl(*words)
    before = files()
    site.routes |= {"/a": page("Uno"), "/old/b": Reply("Gone", 404), "/c": Reply("No", 400)}
    assert "add --refresh" in crawl(*words).stderr
    bad = crawl(*words, "--refresh", "--changes", "changes.jsonl")
    assert "0 new, 1 changed, 0 removed, 2 unknown" in bad.stderr
    assert files().keys() == before.keys()
    site.routes["/c"] = page("/c")
    good = crawl(*words, "--refresh", "--changes", "changes.csv")
    assert good.returncode == 0, good.stderr
    touched = {name for name, stamp in files().items() if stamp != before[name]}
    assert (sorted(files()), touched) == (["a.md", "c.md", "d.md", "index.md"], {"a.md"})
    changed = [row for row in rows_in(tmp_path / "changes.jsonl") if row["change"] == "changed"]
    assert [(row["key"], row["item"]["markdown"]) for row in changed] == [(site.url("/a"), "# Uno")]
    with (tmp_path / "changes.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert (row["change"], json.loads(row["before"])["url"]) == ("removed", site.url("/old/b"))
    other = crawl(*words, "--refresh", path="/a")
    assert (other.returncode, len(files())) == (2, 4)
    assert "another start URL" in other.stderr


def test_an_incomplete_round_keeps_the_files_of_pages_that_gave_no_text(crawl, site, tmp_path):
    words = "--folder", "pages", "--state", "state", "--refresh", "--select", "main"
    crawl(*words)
    site.routes |= {"/a": "<p>Are you human?", "/c": Reply("No", 400)}
    assert "0 removed, 2 unknown" in crawl(*words).stderr
    assert len(list(tmp_path.glob("pages/**/*.md"))) == 5


def test_of_pages_with_one_text_the_same_stays_the_original(crawl, site, tmp_path):
    words = (
        "--folder",
        "pages",
        "--state",
        "state",
        "-o",
        "pages.jsonl",
        "-s",
        "CONCURRENT_REQUESTS=1",
    )
    site.routes = {"/": page("Home", "/a"), "/a": page("Same", "/b"), "/b": page("Same", "/a")}
    crawl(*words)
    site.routes["/"] = page("Home", "/b")
    assert "0 new, 0 changed, 0 removed" in crawl(*words, "--refresh").stderr
    assert sorted(path.name for path in tmp_path.glob("pages/*/*")) == ["a.md", "index.md"]
    assert [row["url"] for row in rows_in(tmp_path / "pages.jsonl")] == [site.url(), site.url("/a")]


def test_refresh_resumes_a_round_that_has_not_ended(crawl, site):
    words = "--state", "state", "--refresh", "-o", "pages.jsonl", "--changes", "-"
    stop = "-s", "CLOSESPIDER_ITEMCOUNT=1", "-s", "CONCURRENT_REQUESTS=1"
    assert crawl(*words, *stop).stdout == ""
    assert len(crawl(*words).stdout.splitlines()) == 5
    assert site.paths.count("/a") == 1


def test_archive_and_replay(crawl, site):
    live = crawl("--archive", "kept")
    site.visits.clear()
    again = crawl("--replay", "kept")
    assert sorted(again.stdout.splitlines()) == sorted(live.stdout.splitlines())
    assert (again.returncode, len(again.stdout.splitlines()), site.paths) == (0, 5, [])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--refresh"], "--refresh needs --state DIR"),
        (["--state", "s", "--changes", "a.jsonl", "-o", "./a.jsonl"], "a file each"),
        (["--replay", "none"], "does not exist"),
    ],
)
def test_what_cannot_work_is_refused(crawl, site, words, message):
    done = crawl(*words)
    assert (done.returncode, site.paths, done.stderr.count("\n")) == (2, [], 1)
    assert message in done.stderr
