"""State of format 1 opens. The samples are that release's own, and must never be written anew."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.spiders.faults import pages_of
from tests.spiders.old_site import ORIGIN, ROUTES, Old
from tests.support.crawl import crawl
from tests.support.ledger import ledger, status
from tests.support.redis import RedisServer
from tests.support.site import Reply, Site

SAMPLES = Path(__file__).with_name("samples")
COUNTS = {
    "page": 4,
    "file": 1,
    "redirect": 2,
    "gone": 2,
    "excluded": 1,
    "failed": 3,
    "cut": 1,
    "due": 1,
}


def restore(server):
    for key, dump in json.loads((SAMPLES / "format-1-redis.json").read_text()).items():
        server.client.restore(key, 0, bytes.fromhex(dump))


@pytest.fixture(params=["folder", "redis"])
def old_state(request, tmp_path):
    if request.param == "folder":
        (tmp_path / "state").mkdir()
        with closing(sqlite3.connect(tmp_path / "state" / "htmlq.sqlite3")) as database:
            database.executescript((SAMPLES / "format-1-with-failures.sql").read_text())
        yield {"JOBDIR": str(tmp_path / "state")}
    else:
        with RedisServer(tmp_path) as server:
            restore(server)
            yield {"HTMLQ_FRONTIER": server.url}


@pytest.mark.parametrize("is_read_first", [False, True])
def test_its_failures_become_failed_and_the_next_run_finishes_the_crawl(old_state, is_read_first):
    settled = {
        **dict.fromkeys(["/home", "/leaf", "/1", "/2"], "page"),
        "/": "redirect",
        "/moved": "redirect",
        "/doc.pdf": "file",
        "/gone": "gone",
        "http://[bad": "gone",
        "http://remote.test/": "excluded",
    }
    failed = dict.fromkeys(["/broken", "/raises", "/sitemap.xml"], "failed")
    if is_read_first:
        assert ledger(old_state, ORIGIN) == settled | failed | {"/stop": "cut", "/api": "due"}
    sitemap = f"<urlset><url><loc>{ORIGIN}/new</loc></url></urlset>"
    mended = {"/broken": "<p>", "/new": "<p>", "/sitemap.xml": Reply(sitemap, 200, "text/xml")}
    with Site({ORIGIN + path: route for path, route in (ROUTES | mended).items()}) as site:
        result = crawl(Old, old_state | {"TEST_PROXY": site.url()}, is_mended="yes")
    again = ["/api", "/broken", "/new", "/raises", "/stop"]
    assert (pages_of(result.items), result.stats["finish_reason"]) == (again, "finished")
    assert sorted(site.paths) == sorted(ORIGIN + path for path in [*again, "/sitemap.xml"])
    assert ledger(old_state, ORIGIN) == settled | dict.fromkeys(again, "page") | {
        "/sitemap.xml": "file"
    }


def test_status_counts_a_folder_and_changes_no_byte(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "htmlq.sqlite3")) as database:
        database.executescript((SAMPLES / "format-1-with-failures.sql").read_text())
    before = file.read_bytes()
    assert json.loads(status(str(tmp_path), "--json").stdout) == COUNTS
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], before)


def test_a_crawl_that_the_earlier_release_is_working_on_is_only_read(tmp_path):
    with RedisServer(tmp_path, appendonly="no") as server:
        restore(server)
        crawl_id = server.client.hget("htmlq:old:crawl", "id").decode()
        server.client.zadd(f"htmlq:old:{crawl_id}:workers", {"old-worker": 2**53})
        changes = server.client.info()["rdb_changes_since_last_save"]
        process = status(server.url, "--json")
        result = crawl(Old, {"HTMLQ_FRONTIER": server.url}, check=False)
        assert server.client.info()["rdb_changes_since_last_save"] == changes
    assert (json.loads(process.stdout), process.stderr, result.returncode) == (COUNTS, "", 1)
    assert "An earlier release of scrapy_htmlq is working on the crawl 'old'" in result.log
