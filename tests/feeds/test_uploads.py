"""Feeds on an FTP server and in S3."""

from itertools import count
from pathlib import Path

import pytest

from tests.feeds.reading import numbers_in
from tests.feeds.runs import by_scrapy, numbered, page, run
from tests.support.uploads import FTP_PASSWORD, Bucket, ftp_server

FIRST, SECOND = page(numbered(range(5))), page(numbered(range(5, 10)))
ALL = list(range(10))


@pytest.fixture
def ftp(tmp_path):
    with ftp_server(tmp_path / "ftp") as url:
        yield url


def test_ftp_gets_whole_files_and_a_finished_crawl_uploads_nothing(ftp, caplog):
    caplog.set_level("DEBUG", "scrapy_htmlq")
    feeds = {f"{ftp}/a.jsonl": {}, f"{ftp}/new/b-%(batch_id)d.json": {"batch_item_count": 4}}
    for visit in FIRST, SECOND:
        assert not run(feeds, visit).errors
    assert not run(feeds).slots
    assert numbers_in("ftp/a.jsonl") == numbers_in(*Path("ftp/new").iterdir()) == ALL
    assert "Stored jsonl feed (10 items) in: ftp://127.0.0.1" in caplog.text
    assert FTP_PASSWORD not in caplog.text
    assert FTP_PASSWORD.encode() not in Path("journal.db").read_bytes()


@pytest.mark.parametrize(
    ("name", "options", "earlier"),
    [
        ("a-{run}.json", {}, []),
        ("a-%(batch_time)s.csv", {"batch_item_count": 6}, []),
        ("a.json", {"overwrite": False}, [-1]),
        ("a.jsonl", {"overwrite": False}, []),
    ],
)
def test_a_kill_at_any_step_leaves_each_item_once(ftp, name, options, earlier):
    for step in count():
        Path("journal.db").unlink(missing_ok=True)
        if earlier:
            by_scrapy({f"ftp/{step}/{name}": {}}, numbered(earlier))
        pages, results = [FIRST, SECOND], []
        for number, kill_at in enumerate([step, step % 3, None]):
            feeds = {f"{ftp}/{step}/{name.format(run=number)}": options}
            results.append(run(feeds, *pages[: 1 + bool(number)], kill_at=kill_at))
            del pages[: results[-1].pages]
        assert numbers_in(*Path(f"ftp/{step}").iterdir()) == earlier + ALL
        if not results[0].was_killed:
            break
    assert step > 3


def test_a_file_to_append_to_that_cannot_be_read_is_not_replaced(tmp_path):
    with ftp_server(tmp_path / "ftp", "elafmw") as url:
        Path("ftp/a.jsonl").write_text('{"n": -1}\n')
        [error] = run({f"{url}/a.jsonl": {"overwrite": False}}, FIRST).errors
    assert "550" in str(error)
    assert numbers_in("ftp/a.jsonl") == [-1]


def test_a_name_that_could_not_be_written_can_be_given_up(ftp, caplog):
    Path("ftp/file").touch()
    [error] = run({f"{ftp}/file/a.json": {}}, FIRST).errors
    assert FTP_PASSWORD not in str(error)
    assert not run({f"{ftp}/a.json": {}}, SECOND).errors
    assert numbers_in("ftp/a.json") == ALL
    assert "file/a.json cannot be written again" in caplog.text


def test_s3_and_a_failed_upload_that_the_next_run_makes(tmp_path):
    feeds = {"s3://bucket/a.json": {}, "local.json": {}}
    with Bucket(tmp_path / "s3") as bucket:
        assert not run(feeds, FIRST, **bucket.settings).errors
        bucket.is_open = False
        failed = run(feeds, SECOND, **bucket.settings)
        assert "Cannot write the feed s3://bucket/a.json" in str(failed.errors[0])
        assert failed.stats["feedexport/failed_count/S3FeedStorage"] == 1
        assert (numbers_in("s3/a.json"), numbers_in("local.json")) == (ALL[:5], ALL)
        bucket.is_open = True
        assert not run(feeds, **bucket.settings).errors
    assert numbers_in("s3/a.json") == ALL
