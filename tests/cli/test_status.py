"""`scrapy-htmlq status`, on state that the tests fill themselves."""

import asyncio
import json

import pytest
from scrapy.settings import Settings

from scrapy_htmlq.ledger.job import Job, Role
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.store import Batch, Entry, Offer, store_for
from tests.ledger.old_state import restore_folder
from tests.support.ledger import status

ENTRIES = [
    ("http://whole.test/", "page", ""),
    ("https://WHOLE.test/a", "gone", "404 Not Found"),
    ("http://whole.test/b", "excluded", "Denied"),
    ("http://whole.test:81/", "failed", "500\tand\n\x1b[2J"),
    ("http://cut.test/", "cut", "Too deep"),
    ("http://due.test/", "page", ""),
    ("http://set-aside.test/", "due", "Its host is out"),
    ("http://remote.test/", "excluded", "On another site"),
]


@pytest.fixture
def where(state):
    async def fill():
        store = store_for(Settings(state), "test")
        entries = [Entry(Job(url, url), Outcome(outcome), why) for url, outcome, why in ENTRIES]
        jobs = [Job("next", "http://due.test/next"), Job("end", "", Role.CONCLUSION)]
        await store.commit(Batch(settled=entries, offers=list(map(Offer, jobs)), hidden=["link"]))
        await store.close()

    asyncio.run(fill())
    return next(iter(state.values()))


def printed(*arguments):
    process = status(*arguments)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.splitlines()


def test_counts_and_listings(where):
    counts = dict(zip(Outcome, [2, 0, 0, 1, 2, 1, 1, 3], strict=True))
    assert json.loads(*printed(where, "--json")) == counts
    table = [line.split()[:2] for line in printed(where)]
    assert table == [*([name, str(count)] for name, count in counts.items()), ["all", "10"]]
    assert printed(where, "--outcome", "due", "--outcome", "failed") == [
        "http://whole.test:81/\tfailed\t500\\tand\\n\\u001b[2J",
        "http://due.test/next\tdue\t",
        "http://set-aside.test/\tdue\tIts host is out",
    ]
    rows = list(map(json.loads, printed(where, "--outcome", "all", "--json")))
    assert {tuple(row) for row in rows} == {("url", "outcome", "reason")}
    assert {tuple(row.values()) for row in rows} == {*ENTRIES, ("http://due.test/next", "due", "")}


def test_by_host_says_which_sites_are_whole(where):
    assert printed(where, "--by-host") == [
        "whole  page  file  redirect  gone  excluded  failed  cut  due  host",
        "no        0     0         0     0         0       0    1    0  cut.test",
        "no        1     0         0     0         0       0    0    1  due.test",
        "no        0     0         0     0         0       0    0    1  set-aside.test",
        "yes       1     0         0     1         1       0    0    0  whole.test",
        "no        0     0         0     0         0       1    0    0  whole.test:81",
    ]
    rows = list(map(json.loads, printed(where, "--by-host", "--json")))
    counts = dict.fromkeys(Outcome, 0) | {"page": 1, "gone": 1, "excluded": 1}
    assert [row for row in rows if row["whole"]] == [{"host": "whole.test", "whole": True} | counts]


def test_old_state_is_read_and_not_changed(tmp_path):
    folder = restore_folder("format-2", tmp_path)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert printed(folder, "--outcome", "due") == ["http://old.test/api\tdue\t"]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
