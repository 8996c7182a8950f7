"""Which file gets which items, over several runs."""

import gzip
import json
import os
import random
import shutil
import sqlite3
import threading
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
import scrapy
from scrapy.exporters import CsvItemExporter, JsonLinesItemExporter
from scrapy.extensions.feedexport import FileFeedStorage, ItemFilter

from scrapy_htmlq.feeds.errors import FeedError
from scrapy_htmlq.feeds.manifest import Spans
from tests.feeds.reading import GZIP, items_in, numbers_in
from tests.feeds.runs import by_scrapy, numbered, page, run

FORMATS = ["jsonl", "json", "csv", "xml"]
FIRST, SECOND = page(numbered(range(5))), page(numbered(range(5, 10)))
ALL = list(range(10))


def files(pattern="*"):
    return sorted(path for path in Path().glob(pattern) if path.name != "journal.db")


def state_of_files():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files()}


class Special(scrapy.Item):
    n = scrapy.Field()


class FirstOfEach(ItemFilter):
    def __init__(self, feed_options):
        self.seen = set()

    def accepts(self, item):
        is_new = item["n"] // 2 not in self.seen
        self.seen.add(item["n"] // 2)
        return is_new


class Counting(JsonLinesItemExporter):
    count = 0

    def export_item(self, item):
        self.count += 1
        super().export_item(item | {"count": self.count})


def test_spans_are_sets():
    chance = random.Random(1)
    for _ in range(300):
        runs = [[range(chance.randrange(30), chance.randrange(30)) for _ in "abcd"] for _ in "ab"]
        (a, b), (x, y) = map(Spans, runs), ({n for r in some for n in r} for some in runs)
        for spans, wanted in (
            (a | b, x | y),
            (a - b, x - y),
            (a & b, x & y),
            (a.before(9), x & {*range(9)}),
        ):
            assert [n for run in spans for n in run] == sorted(wanted)
        assert (len(a), a.count(sorted(y))) == (len(x), len(x & y))


def test_resumed_feeds_have_the_bytes_that_one_run_of_scrapy_writes():
    def feeds(folder):
        return {f"{folder}/{name}": options for name, options in {
            **{f"a.{f}": {} for f in [*FORMATS, "pickle"]},
            "b.json": {"indent": 2, "fields": {"n": "N"}},
            "b.csv": {"encoding": "utf-8-sig", "item_export_kwargs": {"delimiter": ";"}},
            "c.json.gz": {"format": "json", "gzip_mtime": 0, **GZIP},
            "d-%(batch_id)02d.csv": {"batch_item_count": 3},
            "e-%(name)s-%(batch_id)d.jsonl": {"batch_item_count": 4},
            "f.jsonl": {"item_classes": [Special]},
            "g.jsonl": {"item_classes": [Special], "store_empty": False},
            "h.own": {},
        }.items()}  # fmt: skip

    settings = {"FEED_EXPORTERS": {"own": Counting}}
    by_scrapy(feeds("stock"), numbered(ALL), **settings)
    run(feeds("ours"), FIRST, **settings)
    run(feeds("ours"), SECOND, **settings)
    stock, ours = ({p.name: p.read_bytes() for p in files(f"{f}/*")} for f in ("stock", "ours"))
    assert ours == stock


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jsonl", {}),
        ("a.jsonl", {"overwrite": True}),
        ("a.json", {}),
        ("a-%(batch_id)d.jsonl", {"batch_item_count": 4, "overwrite": True}),
        ("a-%(batch_time)s.jsonl", {"batch_item_count": 4}),
        ("a-%(batch_time)s.xml", {"batch_item_count": 4}),
        ("a-{run}.jsonl", {}),
        ("a-{run}.csv", {"overwrite": True}),
    ],
)
def test_a_kill_at_any_step_leaves_each_item_once(name, options, monkeypatch, tmp_path):
    for step in count():
        (tmp_path / str(step)).mkdir()
        monkeypatch.chdir(tmp_path / str(step))
        pages, results = [FIRST, SECOND], []
        for number, kill_at in enumerate([step, step % 5, None]):
            feeds = {name.format(run=number): options}
            results.append(run(feeds, *pages, kill_at=kill_at))
            del pages[: results[-1].pages]
        assert numbers_in(*files()) == ALL
        if not results[0].was_killed:
            break
    assert step > 5


@pytest.mark.parametrize("later_name", ["a.jsonl", "b.jsonl"])
@pytest.mark.parametrize("written", [1, 30, 60])
def test_an_append_that_was_cut_short(written, later_name):
    run({"a.jsonl": {}}, FIRST)
    size = Path("a.jsonl").stat().st_size
    run({"a.jsonl": {}}, SECOND, kill_at=2)
    assert numbers_in("a.jsonl") == ALL
    os.truncate("a.jsonl", size + written)
    run({later_name: {}})
    assert numbers_in(*files()) == ALL


@pytest.mark.parametrize(
    ("name", "options"), [("a.jsonl", {}), ("a-%(batch_id)d.json", {"batch_item_count": 5})]
)
@pytest.mark.parametrize("lost_bytes", [0, 30])
def test_a_write_that_another_machine_took_over_is_undone(
    name, options, lost_bytes, monkeypatch, tmp_path, caplog
):
    here, there, warnings = {f"here/{name}": options}, {f"there/b{name}": options}, 0
    monkeypatch.setattr("scrapy_htmlq.feeds.local.token_hex", lambda _: "draft")
    for step in count():
        (tmp_path / str(step)).mkdir()
        monkeypatch.chdir(tmp_path / str(step))
        run(here, FIRST, is_shared=True)
        size = sum(path.stat().st_size for path in files("here/*.jsonl"))
        if not run(here, SECOND, is_shared=True, kill_at=step).was_killed:
            break
        for path in files("here/*.jsonl") if step == 2 else ():
            os.truncate(path, max(size, path.stat().st_size - lost_bytes))
        if options and step and not Path("here/a-2.json").exists():
            Path("here/.a-2.json.draft.part").touch()  # as a real kill leaves it
        caplog.clear()
        Path("here").rename("unseen")
        run(there, is_shared=True)
        if "A worker died while it wrote" in caplog.text:
            warnings += 1
        else:
            assert numbers_in(*files("*/a*"), *files("there/*")) == ALL
        Path("unseen").rename("here")
        Path("there").rename("unseen")
        caplog.clear()
        run(here, is_shared=True)
        assert (numbers_in(*files("*/*")), caplog.text) == (ALL, "")
    assert warnings


def test_only_json_lines_and_full_batches_are_written_on_the_way():
    feeds = {"a.jsonl": {}, "b.json": {}, "c-%(batch_id)d.csv": {"batch_item_count": 4}}
    run(feeds, FIRST, is_killed=True)
    assert {path.name: len(items_in(path)) for path in files()} == {"a.jsonl": 5, "c-1.csv": 4}


def test_a_finished_crawl_leaves_its_feeds_as_they_are():
    feeds = {f"a.{f}": {"overwrite": True} for f in FORMATS}
    feeds |= {"b-%(batch_time)s.json": {}, "c-%(batch_time)s.jsonl": {"batch_item_count": 5}}
    run(feeds, FIRST, SECOND)
    before = state_of_files()
    assert not run(feeds).slots
    assert state_of_files() == before


@pytest.mark.parametrize("earlier", [[], [-2, -1]])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{f}", {}) for f in [*FORMATS, "pickle"]),
        ("a.json", {"indent": 2}),
        ("a.xml", {"indent": 2}),
        ("a.csv", {"encoding": "utf-8-sig"}),
        ("a.jsonl.gz", {"format": "jsonl", **GZIP}),
    ],
)
def test_what_a_file_held_is_kept_or_overwritten(name, options, earlier):
    feeds = {name: options, f"over-{name}": options}
    by_scrapy(feeds, numbered(earlier))
    feeds[f"over-{name}"] = options | {"overwrite": True}
    for pages, wanted in ([], []), ([FIRST], ALL[:5]), ([SECOND], ALL):
        run(feeds, *pages)
        assert numbers_in(name) == earlier + wanted
        assert numbers_in(f"over-{name}") == wanted


class Wide(CsvItemExporter):
    def __init__(self, file, **options):
        super().__init__(file, **options | {"encoding": "utf-16", "include_headers_line": False})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk"])
def test_adding_to_a_file_gives_the_bytes_of_writing_it_at_once(encoding):
    def feeds(folder):
        bare = {"item_export_kwargs": {"include_headers_line": False}}
        named = {"a.csv": {}, "bare.csv": bare, "a.xml": {}, "a.jsonl": {}, "a.wide": {}}
        return {f"{folder}/{name}": own | {"encoding": encoding} for name, own in named.items()}

    # In UTF-16, the second text has the bytes of a line end between its characters.
    items = [{"text": "茶"}, {"text": "一\u0a05一" if "utf" in encoding else "tea"}]
    settings = {"FEED_EXPORTERS": {"wide": Wide}}
    by_scrapy(feeds("stock"), items * 3, **settings)
    by_scrapy(feeds("ours"), items, **settings)
    run(feeds("ours"), page(items[:1]), page(items[1:]), **settings)
    with Path("ours/a.jsonl").open("ab") as file:
        file.write('{"half": "一\u0a05一'.encode(encoding, "ignore")[:-1])
    run(feeds("ours"), page(items), **settings)
    stock, ours = ({p.name: p.read_bytes() for p in files(f"{f}/*")} for f in ("stock", "ours"))
    assert ours == stock


@pytest.mark.parametrize(("old", "new"), [("utf-16", "utf-8"), ("utf-8", "utf-16")])
def test_a_file_in_another_encoding_is_not_added_to(old, new):
    Path("a.csv").write_text("n,text\n-1,xy", old)
    with pytest.raises(FeedError, match="would not parse"):
        run({"a.csv": {"encoding": new}}, FIRST)


def test_files_as_editors_save_them_are_added_to():
    Path("a.jsonl").write_text('{"n": -1}')
    Path("a.csv").write_bytes(b"\xef\xbb\xbfn,text\n-1,x")
    Path("a.json").write_bytes(b'\xef\xbb\xbf[{"n": -1}\r\n]\r\n')
    run({path.name: {} for path in files()}, FIRST, SECOND)
    assert [numbers_in(path) for path in files()] == [[-1, *ALL]] * 3


@pytest.mark.parametrize(
    ("options", "held"), [({}, b'[{"n": 1},'), (GZIP, gzip.compress(b"[]", mtime=0))]
)
def test_a_file_that_cannot_be_added_to_is_refused_at_the_start(options, held):
    Path("a.json").write_bytes(held)
    with pytest.raises(FeedError, match=r"a\.json: it is not empty.*-O"):
        run({"over.jsonl": {"overwrite": True}, "a.json": options})
    assert [path.read_bytes() for path in files()] == [held]


def test_a_folder_that_cannot_be_made_is_refused_at_the_start():
    Path("file").touch()
    with pytest.raises(FeedError, match=r"Cannot write the feed file/a\.json"):
        run({"file/a.json": {}})


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("later_name", ["a", "b"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 30)])
def test_the_items_of_a_harmed_file_are_written_again(harm, later_name, format_):
    run({f"a.{format_}": {}}, FIRST)
    harm(Path(f"a.{format_}"))
    run({f"{later_name}.{format_}": {}}, SECOND)
    assert numbers_in(f"{later_name}.{format_}") == ALL


def test_a_missing_batch_is_written_again_in_its_place():
    feeds = {"a-%(batch_id)d.json": {"batch_item_count": 3}}
    run(feeds, FIRST, SECOND)
    Path("a-2.json").unlink()
    run(feeds)
    assert [numbers_in(path) for path in files()] == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9]]


def test_a_file_that_someone_changed_is_overwritten_only_on_request():
    run({"a.jsonl": {}}, FIRST)
    Path("a.jsonl").write_text('{"n": -1}\n')
    with pytest.raises(FeedError, match="has changed since this crawl wrote it"):
        run({"a.jsonl": {}}, SECOND)
    assert numbers_in("a.jsonl") == [-1]
    run({"a.jsonl": {"overwrite": True}}, SECOND)
    assert numbers_in("a.jsonl") == ALL


def test_lines_that_another_program_appended_stay():
    run({"a.jsonl": {}}, FIRST)
    with Path("a.jsonl").open("a") as file:
        file.write('{"n": -1}\n{"n": -')
    run({"a.jsonl": {}}, SECOND)
    run({"a.jsonl": {}})
    assert numbers_in("a.jsonl") == [-1, *ALL]


def test_renamed_feeds_go_on_and_added_ones_begin_at_the_beginning():
    run({"a1.jsonl": {}, "b1.jsonl": {}, "same.csv": {}}, FIRST)
    Path("b1.jsonl").unlink()
    feeds = ["a2.jl", "b2.jsonl", "added.csv", "same.csv", "added.xml"]
    run({name: {} for name in feeds}, SECOND)
    assert [numbers_in(name) for name in feeds] == [ALL[5:], ALL, ALL, ALL, ALL]


def test_a_project_can_move_with_its_state(tmp_path, monkeypatch):
    def feeds():
        return {str(Path("a-%(batch_id)d.jsonl").absolute()): {"batch_item_count": 3}, "b.json": {}}

    Path("old").mkdir()
    monkeypatch.chdir("old")
    run(feeds(), FIRST)
    monkeypatch.chdir(shutil.move(tmp_path / "old", tmp_path / "new"))
    run(feeds(), SECOND)
    assert numbers_in(*files("a*")) == numbers_in("b.json") == ALL


def test_a_filter_sees_each_item_once():
    options = {"item_filter": FirstOfEach, "batch_item_count": 2}
    run({"a-%(batch_id)d.json": options}, FIRST, SECOND)
    run({"late-%(batch_id)d.csv": options})
    assert numbers_in(*files("a*")) == numbers_in(*files("late*")) == [0, 2, 4, 6, 8]


def test_a_crawl_that_began_without_a_journal_keeps_its_lines():
    Path("a.jsonl").write_text('{"n": -1}\n{"n": -')
    for visit in FIRST, SECOND:
        run({"a.jsonl": {"overwrite": True}}, visit, inherits=True)
    assert numbers_in("a.jsonl") == [-1, *ALL]


@pytest.mark.parametrize("change", [{"is_stale": True}, {}])
def test_the_state_cannot_have_another_kind_of_file_changed(change):
    run({"a.jsonl": {}}, FIRST)
    text = Path("a.jsonl").read_text() + "# half a line"
    Path("spider.py").write_text(text)
    with closing(sqlite3.connect("journal.db")) as database, database:
        [(note,)] = database.execute("SELECT note FROM feed_files")
        note = json.loads(note) | change | {"uri": str(Path("spider.py").absolute())}
        database.execute("UPDATE feed_files SET note = ?", [json.dumps(note)])
    run({"a.jsonl": {"overwrite": True}}, SECOND)
    assert Path("spider.py").read_text() == text


def test_signals_and_stats_are_scrapys(caplog):
    caplog.set_level("INFO")
    result = run({"a.jsonl": {}, "b-%(batch_id)d.json": {"batch_item_count": 6}}, FIRST, SECOND)
    assert [(slot.uri, slot.batch_id, slot.itemcount) for slot in result.slots] == [
        ("b-1.json", 1, 6),
        ("a.jsonl", 1, 10),
        ("b-2.json", 2, 4),
    ]
    assert result.slots[0].storage.path == "b-1.json"
    assert result.stats == {"feedexport/success_count/FileFeedStorage": 3}
    assert "Stored jsonl feed (10 items) in: a.jsonl" in caplog.text


def test_a_link_and_the_mode_of_a_file_are_kept():
    Path("real.json").touch(0o600)
    Path("a.json").symlink_to("real.json")
    run({"a.json": {}}, FIRST, SECOND)
    assert (numbers_in("real.json"), Path("real.json").stat().st_mode & 0o777) == (ALL, 0o600)


@pytest.mark.parametrize("format_", ["jsonl", "json"])
def test_standard_output_gets_what_no_earlier_run_printed(format_, capfdbinary):
    for visits, wanted in ([FIRST], ALL[:5]), ([SECOND], ALL[5:]), ([], []):
        run({"stdout:": {"format": format_}}, *visits)
        Path(f"out.{format_}").write_bytes(capfdbinary.readouterr().out)
        assert numbers_in(f"out.{format_}") == wanted


def test_a_pipe_stays_open_for_the_whole_run():
    os.mkfifo("pipe")
    copy = Path("out.jsonl").absolute()
    reader = threading.Thread(target=lambda: copy.write_bytes(Path("pipe").read_bytes()))
    reader.start()
    run({"pipe": {"format": "jsonl"}}, FIRST, SECOND)
    reader.join()
    assert numbers_in(copy) == ALL


class Zipping(FileFeedStorage):
    def open(self, spider):
        return gzip.open(self.path, self.write_mode)


def test_a_projects_own_file_storage_writes_whole_files():
    settings = {"FEED_STORAGES": {"": Zipping}}
    for visit in page([]), FIRST, SECOND:
        run({"a.json.gz": {"format": "json"}}, visit, **settings)
    assert numbers_in("a.json.gz") == ALL
    Path("journal.db").unlink()
    with pytest.raises(FeedError, match="Zipping can only write it anew"):
        run({"a.json.gz": {"format": "json"}}, **settings)
