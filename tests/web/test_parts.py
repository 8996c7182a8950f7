import gzip
import io
import os
import random
import sys
import zlib
from itertools import pairwise

import brotli
import certifi
import pytest

from scrapy_htmlq.web.compression import DamagedBody, codings_of, decompress, zstd
from scrapy_htmlq.web.content_type import content_type, looks_like_html
from scrapy_htmlq.web.heads import MAX_HEAD, HeadMender, HeadTooLarge
from scrapy_htmlq.web.redirects import refresh_reference
from scrapy_htmlq.web.trust import provide_trusted_roots
from tests.support import answers

PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
}
CONTENT = random.Random(1).randbytes(150_000).hex().encode()


@pytest.mark.parametrize(("header", "is_latin"), answers.CHARSETS.items())
def test_the_charset_of_a_header(header, is_latin):
    assert (content_type([header.encode()]).encoding == "windows-1252") == is_latin


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["text/html;charset=gbk", "*/*", "", "text/html"], ("text/html", "gbk")),
        (["text/html;charset=gbk", "x/x", "text/html"], ("text/html", None)),
        (["text/html;charset=gbk", "text/html;charset=big5", "text/html"], ("text/html", "gbk")),
        (['text/html;a="', "text/plain"], ("text/html", None)),
        (["TEXT/HTML ; Charset=GBK"], ("text/html", "GBK")),
        (["text /html"], ("", None)),
        ([], ("", None)),
    ],
)
def test_several_content_types_by_the_fetch_standard(values, expected):
    assert content_type(value.encode() for value in values) == expected


def test_sniffing():
    pages = [b"\xef\xbb\xbf<!doctype HTML>", b"<?xml version='1.0'?>\n<html\n>", b" <p>", b"<br/>"]
    others = [b"", b"%PDF-1.7 <html>", b"<?xml version='1.0'?><rss>", b"<svg>", b"<pathway>"]
    assert all(map(looks_like_html, pages))
    assert not any(map(looks_like_html, others))


def test_refresh():
    for header, path in answers.REFRESHES.items():
        assert refresh_reference(header).lstrip("/") == path.lstrip("/")
    for header in ["5", "5; ", "0; url=", "0; url=''", "url=/to", "-1; url=/to", "0url=/to"]:
        assert refresh_reference(header) is None


@pytest.mark.parametrize("coding", PACKERS)
def test_a_body_is_whole_or_damaged_or_past_the_limit(coding):
    packed = PACKERS[coding](CONTENT)
    assert decompress(packed, [coding], len(CONTENT)) == CONTENT
    assert len(decompress(packed, [coding], len(CONTENT) - 1)) == len(CONTENT)
    for length in (5, len(packed) // 2, len(packed) - 20):
        with pytest.raises(DamagedBody, match="ends too early") as damage:
            decompress(packed[:length], [coding], len(CONTENT))
        assert CONTENT.startswith(damage.value.start)
    with pytest.raises(DamagedBody, match=f"Corrupt {coding} body"):
        decompress(b"\xff<p>not compressed at all", [coding], 1000)
    assert len(decompress(PACKERS[coding](bytes(30_000_000)), [coding], 1000)) < 5_000_000


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br"])
def test_bytes_after_the_stream_do_not_count(coding):
    assert decompress(PACKERS[coding](CONTENT) + b"<!-- 3 ms -->", [coding], 1e9) == CONTENT


def test_gzip_members_and_optional_fields():
    named = io.BytesIO()
    with gzip.GzipFile("page.html", "wb", fileobj=named) as file:
        file.write(b"a")
    plain = gzip.compress(b"b")
    with_all = plain[:3] + b"\x1e" + plain[4:10] + b"\2\0xxname\0comment\0cc" + plain[10:]
    assert decompress(named.getvalue() + with_all + plain, ["gzip"], 9) == b"abb"


def test_codings():
    assert codings_of([b"UTF-8, GZIP", b"identity,br "]) == ["br", "gzip"]


def test_a_head_is_mended_alike_however_it_arrives():
    rng = random.Random(2)
    for data in (answers.SHOWN | answers.FOLLOWED).values():
        whole = b"".join(HeadMender().feed(data))
        cuts = [0, *sorted({*range(1, 9), *rng.sample(range(1, 90), 40)}), len(data)]
        mender = HeadMender()
        pieces = [piece for a, b in pairwise(cuts) for piece in mender.feed(data[a:b])]
        assert b"".join(pieces) == whole
        assert whole.startswith(b"HTTP/1.")


def test_an_endless_head_is_refused():
    mender = HeadMender()
    assert mender.feed(b"HTTP/1.1 200 OK\r\n") == []
    with pytest.raises(HeadTooLarge):
        mender.feed(b"a: b\r\n" * (MAX_HEAD // 6))


@pytest.mark.parametrize(
    ("platform", "chosen", "expected"),
    [
        ("win32", {}, certifi.where()),
        ("darwin", {}, certifi.where()),
        ("darwin", {"SSL_CERT_FILE": "ours.pem"}, "ours.pem"),
        ("win32", {"SSL_CERT_DIR": "ours"}, None),
        ("linux", {}, None),
    ],
)
def test_trusted_roots(monkeypatch, platform, chosen, expected):
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", environment := dict(chosen))
        patch.setattr(sys, "platform", platform)
        provide_trusted_roots()
    assert environment.get("SSL_CERT_FILE") == expected
