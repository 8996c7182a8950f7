"""Workers that are paused, and a Redis that goes back in time."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.ledger.store import StateError
from tests.feeds.reading import numbers_in
from tests.feeds.runs import by_scrapy, numbered, page, run
from tests.support.redis import PASSWORD, RedisServer
from tests.support.uploads import ftp_server

PAGES = [page(numbered(range(first, first + 3))) for first in (0, 3, 6)]
ALL = list(range(9))
BATCHES = {"batch_item_count": 5}


@pytest.fixture(scope="module")
def _server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("server"), appendonly="no") as server:
        yield server


@pytest.fixture
def server(_server, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # no power is cut here
    _server.client.flushall()
    return _server


def written(folder):
    return [p for p in Path(folder).rglob("*") if p.is_file() and ".htmlq" not in p.parts]


def snapshot_of(server):
    return {key: server.client.dump(key) for key in server.client.keys("*")}


def restore(server, snapshot):
    server.client.flushall()
    for key, value in snapshot.items():
        if not key.endswith(b":feed-lock"):  # which has expired by then
            server.client.restore(key, 0, value)


def with_a_pause(server, step, feeds, other):
    """A run that stands still at a step, while its lock expires and `other` runs. Did it pause?"""
    results = []

    def pause(number):
        if number == step:
            server.client.delete(*server.client.keys("*:feed-lock"))
            with ThreadPoolExecutor() as pool:
                results.append(pool.submit(other).result())

    paused = run(feeds, *PAGES[:2], redis=server.url, at_step=pause)
    assert [error for result in (paused, *results) for error in result.errors] == []
    assert not any("failed" in name for name in paused.stats)
    return bool(results)


@pytest.mark.parametrize(
    ("mine", "theirs", "options"),
    [
        ("a.jsonl", "a.jsonl", {}),
        ("a.jsonl", "a.jsonl", {"overwrite": True}),
        ("a.jsonl", "b.jsonl", {}),
        ("a.json", "a.json", {}),
        ("a-%(batch_id)d.json", "a-%(batch_id)d.json", BATCHES),
        ("a-%(batch_id)d.jsonl", "b-%(batch_id)d.jsonl", BATCHES),
        ("ftp/a.json", "ftp/a.json", {}),
        ("ftp/a.jsonl", "ftp/a.jsonl", {"overwrite": False}),
    ],
)
def test_a_pause_at_any_step_leaves_each_item_once(server, mine, theirs, options):
    with ExitStack() as stack:
        root = stack.enter_context(ftp_server(Path.cwd())) if "ftp" in mine else "."
        for step in count():
            server.client.flushall()
            if options.get("overwrite"):
                by_scrapy({f"{step}/{mine}": {}}, numbered([-1]))

            def other(feeds={f"{root}/{step}/{theirs}": options}):  # noqa: B006
                return run(feeds, PAGES[2], redis=server.url)

            if not with_a_pause(server, step, {f"{root}/{step}/{mine}": options}, other):
                break
            assert numbers_in(*written(str(step))) == ALL, step
    assert step > 3


@pytest.mark.parametrize(("name", "options"), [("a.jsonl", {}), ("%(batch_id)d.json", BATCHES)])
def test_a_paused_worker_takes_back_what_another_machine_has_written(server, name, options):
    for step in count():
        server.client.flushall()
        here = Path(f"{step}/here")
        here.mkdir(parents=True)

        def other(here=here):
            unseen = here.rename(here.with_name("unseen"))
            result = run({f"{here.parent}/there/b{name}": options}, PAGES[2], redis=server.url)
            unseen.rename(here)
            return result

        if not with_a_pause(server, step, {f"{here}/{name}": options}, other):
            break
        assert numbers_in(*written(str(step))) == ALL, step
    assert step > 3


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jsonl", {}),
        ("a.json", {}),
        ("a-{run}.jsonl", {}),
        ("a-%(batch_id)d.csv", BATCHES),
        ("%(batch_time)s/a.jsonl", BATCHES),
    ],
)
def test_a_run_on_a_snapshot_of_any_step_leaves_each_item_once(server, name, options):
    for step in count():
        server.client.flushall()
        first, later = ({f"{step}/{name.format(run=number)}": options} for number in (1, 2))
        earlier = [] if options or "{" in name else [-1]
        by_scrapy(first if earlier else {"unused.json": {}}, numbered(earlier))
        snapshots = []

        def save(number, step=step, snapshots=snapshots):
            if number == step:
                snapshots.append(snapshot_of(server))

        run(first, *PAGES, redis=server.url, at_step=save)
        if not snapshots:
            break
        restore(server, snapshots[0])
        done = sum(map(server.client.llen, server.client.keys("*:items:*"))) // 3
        assert not run(later, *PAGES[done:], redis=server.url).errors
        assert numbers_in(*written(str(step))) == earlier + ALL, step
    assert step > 3


def test_forgotten_items_among_the_lines_of_another_program_are_refused(server):
    run({"a.jsonl": {}}, PAGES[0], redis=server.url)
    snapshot = snapshot_of(server)
    run({"a.jsonl": {}}, PAGES[1], redis=server.url)
    with Path("a.jsonl").open("a") as file:
        file.write('{"n": -1}\n')
    restore(server, snapshot)
    with pytest.raises(FeedError, match=r"gone back in time.*Move it away"):
        run({"a.jsonl": {}}, PAGES[1], redis=server.url)
    Path("a.jsonl").rename("kept.jsonl")
    run({"a.jsonl": {}, "all.json": {}}, PAGES[1], redis=server.url)
    assert numbers_in("all.json") == ALL[:6]


def test_a_crawl_that_starts_afresh_leaves_the_earlier_ones_items(server):
    for visit in PAGES:
        server.client.flushall()
        run({"a.jsonl": {}}, visit, redis=server.url)
    assert numbers_in("a.jsonl") == ALL


@pytest.mark.parametrize(
    ("denied", "policy", "message"),
    [
        ("-info", "noeviction", None),
        ("-info", "allkeys-lru", "Set its maxmemory-policy to noeviction"),
        ("-@dangerous", "noeviction", "Allow the command INFO"),
    ],
)
def test_eviction_is_guarded_against_without_info(tmp_path, denied, policy, message):
    with RedisServer(tmp_path, maxmemory="100mb", maxmemory_policy=policy) as own:
        rules = "on", f">{PASSWORD}", "~*", "+@all", denied
        own.client.execute_command("ACL", "SETUSER", "worker", *rules)
        url = own.url.replace("//:", "//worker:")
        if message:
            with pytest.raises(StateError, match=message):
                run({"a.jsonl": {}}, *PAGES, redis=url)
        else:
            run({"a.jsonl": {}}, *PAGES, redis=url)
            assert numbers_in("a.jsonl") == ALL
