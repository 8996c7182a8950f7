"""Other tools' archives, and damaged ones."""

import gzip
import random
import subprocess
import tracemalloc
from io import BytesIO

import pytest
from scrapy import Request
from warcio import StatusAndHeaders, WARCWriter

from scrapy_htmlq.history.writer import ArchiveError
from tests.history.archives import URL, bodies, page, replayed, text_of, write
from tests.support.needs import program
from tests.support.site import Reply, Site, redirect


def raw(head, body):
    return lambda handler: (
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (head, body)) and None
    )


@pytest.mark.parametrize("options", [[], ["--no-warc-compression"]])
def test_wgets_archive(tmp_path, options):
    zipped = gzip.compress(b"<p>zipped")
    chunks = b"5;x=y\r\n%b\r\n%x\r\n%b\r\n0\r\n\r\n" % (zipped[:5], len(zipped) - 5, zipped[5:])
    routes = {
        "/": "<p>home",
        "/old": redirect("/a%20b?c=%c3%a9"),
        "/a%20b": "<p>spaced",
        "/both": raw(b"Transfer-Encoding: chunked\r\nContent-Encoding: gzip", chunks),
        "/short": raw(b"Content-Length: 99", b"part"),
        "/torn": raw(b"Transfer-Encoding: chunked", b"9\r\npart"),
        "/find": lambda handler: Reply(b"found " + handler.visit.body),
    }
    with Site(routes) as site:

        def wget(name, *arguments):
            command = [program("wget"), "-q", "--no-proxy", "--tries=1", f"--warc-file={name}"]
            subprocess.run([*command, *options, *arguments], cwd=tmp_path, check=False)

        wget("a", "--warc-cdx", *map(site.url, routes))
        wget("b", "--post-data=q=1", site.url("/find"))
        wget("c", "--warc-dedup=a.cdx", site.url("/"))
    paths = ["/", "/old", "/a b?c=é", "/both", "/short", "/torn", "/find"]
    posts = [Request(site.url("/find"), method="POST", body=body) for body in ("q=1", "q=2")]
    assert bodies(tmp_path, *(Request(site.url(path)) for path in paths), *posts) == [
        *(b"<p>home", b"", b"<p>spaced", zipped, None, None, b"found "),
        *(b"found q=1", None),
    ]


def by_warcio(contents, *, is_zipped=True):
    out = BytesIO()
    writer = WARCWriter(out, gzip=is_zipped)
    for n, body in enumerate(contents):
        head = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
        parts = {"payload": BytesIO(body), "http_headers": head}
        writer.write_record(writer.create_warc_record(f"{URL}{n}", "response", **parts))
    return out.getvalue()


@pytest.fixture(params=["ours", "gzip", "plain"])
def archive(request, tmp_path):
    """A file, and the bodies of its pages 0 to 9."""
    pick = random.Random(2)
    contents = [pick.randbytes(pick.choice([20, 3000])).hex().encode() for _ in range(10)]
    if request.param == "ours":
        return write(tmp_path, *((str(n), page(body)) for n, body in enumerate(contents))), contents
    file = tmp_path / "other.warc"
    file.write_bytes(by_warcio(contents, is_zipped=request.param == "gzip"))
    return file, contents


def test_damage_costs_only_its_record_and_names_the_file(archive, caplog):
    file, contents = archive
    whole, pick, losses = file.read_bytes(), random.Random(3), 0
    starts = [at for at in range(len(whole)) if whole.startswith((b"\x1f\x8b\x08", b"WARC/"), at)]
    for at in [*pick.sample(range(len(whole)), 60), *(starts[4] + n for n in range(24))]:
        file.write_bytes(whole[:at] + pick.choice([b"", b"\xff", bytes(99)]) + whole[at + 1 :])
        caplog.clear()
        found = bodies(file, *map(str, range(10)))
        lost = [body for body, own in zip(found, contents, strict=True) if body != own]
        assert lost in ([], [None])
        # A plain record whose URL or type is misspelt is only another record.
        assert not lost or str(file) in caplog.text or whole.startswith(b"WARC")
        losses += len(lost)
    assert losses > 40


def test_a_file_that_is_cut_short_keeps_its_other_records(archive, caplog):
    file, contents = archive
    file.write_bytes(file.read_bytes()[:-30])
    assert bodies(file, *map(str, range(10))) == [*contents[:9], None]
    assert caplog.text.count(str(file)) == 1


def test_a_file_that_was_compressed_whole_or_unpacked(tmp_path):
    file = write(tmp_path, ("0", page(b"a")), ("1", page(b"b")))
    plain = text_of(tmp_path)
    for data in plain, gzip.compress(plain):
        file.write_bytes(data)
        assert bodies(tmp_path, "0", "1") == [b"a", b"b"]


def test_a_revisit_that_says_not_modified(tmp_path):
    out = BytesIO(by_warcio([b"kept"]))
    out.seek(0, 2)
    writer, head = WARCWriter(out), StatusAndHeaders("304 X", [("Age", "5")], protocol="HTTP/1.1")
    fields = {"WARC-Profile": "http://netpreserve.org/warc/1.0/revisit/server-not-modified"}
    parts = {"http_headers": head, "warc_headers_dict": fields}
    writer.write_record(writer.create_warc_record(URL + "0", "revisit", **parts))
    (tmp_path / "a.warc.gz").write_bytes(out.getvalue())
    (answer,) = replayed(tmp_path, "0")
    assert (answer.status, answer.body, answer.headers["Age"]) == (200, b"kept", b"5")


def test_a_huge_record_is_never_in_memory(tmp_path):
    (tmp_path / "a.warc.gz").write_bytes(by_warcio([bytes(40_000_000), b"small"]))
    tracemalloc.start()
    found = bodies(tmp_path, "0", "1", DOWNLOAD_MAXSIZE=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [None, b"small"]
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("name", "why"), [("no", "does not exist"), ("", "no WARC"), ("a", "no WARC")]
)
def test_what_is_no_archive_is_refused(tmp_path, name, why):
    (tmp_path / "a").write_text("<p>WARC/")
    with pytest.raises(ArchiveError, match=why):
        replayed(tmp_path / name)
