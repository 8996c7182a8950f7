"""Answers as servers really send them, by what Chromium makes of them.

tests/web/test_chromium.py holds these tables to a real Chromium.
"""

import gzip
import zlib

import brotli

from scrapy_htmlq.web.compression import zstd

# Its heading comes last, so a page that has it is whole.
PAGE = b"<!DOCTYPE html>" + b"".join(b"<p>%d" % (n * n) for n in range(300)) + b"<h1>OK</h1>"
_GZIP, _ZLIB, _BROTLI = gzip.compress(PAGE), zlib.compress(PAGE), brotli.compress(PAGE)
_CHUNKS = b"%x\r\n%b\r\n0\r\n\r\n" % (len(PAGE), PAGE)


def answer(*lines, body=PAGE, type="text/html", status="HTTP/1.1 200 OK", length=True):
    """The bytes of a response with these further header lines."""
    lines = [status, *lines, "Connection: close"]
    lines += [f"Content-Type: {type}"] * (type is not None)
    lines += [f"Content-Length: {len(body)}"] * length
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


def routes(answers):
    """For a `Site`."""
    return {
        f"/{name}": lambda handler, data=data: handler.wfile.write(data) and None
        for name, data in answers.items()
    }


def _encoded(coding, body):
    return answer(f"Content-Encoding: {coding}", body=body)


def _flushed():
    packer = zlib.compressobj(wbits=31)
    return packer.compress(PAGE) + packer.flush(zlib.Z_SYNC_FLUSH)


def _redirect(name, *lines, body=b"junk", length=False):
    location = f"Location: /plain?{name}"
    return answer(location, *lines, body=body, status="HTTP/1.1 302 Found", length=length)


SHOWN = {
    "plain": answer(),
    "line-17k": answer("Content-Security-Policy: img-src" + " a.example" * 1700),
    "line-250k": answer("X-Long: " + "a" * 250_000),
    "many-headers": answer(*(f"X-{number}: a" for number in range(300))),
    "name-with-space": answer("X Powered By: a"),
    "name-with-brackets": answer("X(a): b"),
    "name-not-ascii": answer("X-Größe: a"),
    "name-empty": answer(": a"),
    "line-without-colon": answer("hello"),
    "space-before-colon": answer("Content-Encoding : gzip", body=_GZIP),
    "first-line-folded": answer(" X: a"),
    "value-folded": answer("Content-Encoding:", " gzip", body=_GZIP),
    "value-not-utf-8": answer("X-Name: Größe"),
    "value-with-cr": answer("X: a\rb"),
    "bare-line-feeds": answer().replace(b"\r\n", b"\n"),
    "status-lower-case": answer(status="http/1.1 200 ok"),
    "status-http-2": answer(status="HTTP/2 200"),
    "status-spaced": answer(status="HTTP/1.1  200  OK"),
    "status-missing": answer(status="HTTP/1.1 OK"),
    "status-after-blank-line": b"\r\n" + answer(),
    "early-hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>; rel=help\r\n\r\n" + answer(),
    "length-none": answer(length=False),
    "length-twice": answer(f"Content-Length: {len(PAGE)}"),
    "length-no-number": answer("Content-Length: -1", length=False),
    "chunked-with-length": answer("Transfer-Encoding: chunked", body=_CHUNKS),
    "chunked-twice": answer("Transfer-Encoding: chunked, Chunked", body=_CHUNKS, length=False),
    "transfer-identity": answer("Transfer-Encoding: identity"),
    "gzip": _encoded("GZIP", _GZIP),
    "gzip-no-trailer": _encoded("gzip", _GZIP[:-8]),
    "gzip-bad-trailer": _encoded("x-gzip", _GZIP[:-8] + bytes(8)),
    "gzip-with-tail": _encoded("gzip", _GZIP + b"<!-- cached -->"),
    "gzip-only-flushed": _encoded("gzip", _flushed()),
    "gzip-in-brotli": _encoded("gzip, br", brotli.compress(_GZIP)),
    "deflate": _encoded("deflate", _ZLIB),
    "deflate-raw": _encoded("deflate", _ZLIB[2:-4]),
    "deflate-no-trailer": _encoded("deflate", _ZLIB[:-4]),
    "brotli": _encoded("br", _BROTLI),
    "brotli-with-tail": _encoded("br", _BROTLI + b"<!-- cached -->"),
    "zstd": _encoded("zstd", zstd.compress(PAGE)),
    "coding-unknown": _encoded("UTF-8", PAGE),
    "type-none": answer(type=None),
    "type-empty": answer(type=""),
    "type-only-charset": answer(type="charset=utf-8"),
    "type-any": answer(type="*/*"),
    "type-unknown": answer(type="unknown/unknown"),
    "type-unknown-application": answer(type="application/unknown"),
    "type-any-gzipped": answer("Content-Encoding: gzip", body=_GZIP, type="*/*"),
    "type-last-of-two": answer("Content-Type: text/plain"),
    "type-then-any": answer("Content-Type: text/html", body=b"Hi" + PAGE, type="*/*"),
    "type-without-semicolon": answer(body=b"Hi" + PAGE, type="text/html charset=utf-8"),
    "type-none-heading-first": answer(body=b"\n <h1>OK</h1>", type=None),
    "location-but-no-redirect": answer("Location: /nowhere"),
}
# Each leads to /plain?NAME.
FOLLOWED = {
    "bad-gzip": _redirect("bad-gzip", "Content-Encoding: gzip", length=True),
    "short-body": _redirect("short-body", "Content-Length: 99"),
    "huge-body": _redirect("huge-body", "Content-Length: 99999999999"),
    "bad-chunk": _redirect("bad-chunk", "Transfer-Encoding: chunked", body=b"zz\r\n"),
    "backslash": answer("Location: \\plain?backslash", status="HTTP/1.1 301 Moved"),
}
# Chromium shows these as text.
NOT_HTML = {
    "text": answer(type="text/plain"),
    "text-last": answer("Content-Type: text/html", type="text/plain"),
    "type-like-html": answer(type="text/htmlx"),
    "no-type-no-sniffing": answer("X-Content-Type-Options: nosniff", type=None),
    "no-type-json": answer(body=b'{"a": "<h1>OK</h1>"}', type="*/*"),
}
REFUSED = {
    "head-too-large": answer("X-Long: " + "a" * 270_000),
    "two-lengths": answer("Content-Length: 5"),
    "no-head": PAGE + b"\n",
}

# Content-Type, and whether it makes a page Latin-1 whose <meta> says UTF-8.
CHARSETS = {
    "text/html; charset=iso-8859-1": True,
    'text/html; charset="iso-8859-1"': True,
    'text/html; charset="iso-8859\\-1': True,
    "text/html;; CHARSET= ISO-8859-1 ;": True,
    "text/html; charset=iso-8859-1; charset=utf-8": True,
    "text/html; charset=; charset=iso-8859-1": True,
    "text/html; charset=iso-8859-1, text/html": True,
    "unknown/unknown; charset=iso-8859-1": True,
    "text/html; charset=latin-1": False,
    "text/html; charset='iso-8859-1'": False,
    "text/html; charset =iso-8859-1": False,
    "text/html; charset=iso-8859-1 x": False,
    "text/html charset=iso-8859-1": False,
    "text/html, charset=iso-8859-1": False,
    'text/html; a="b;charset=iso-8859-1"': False,
    "text/html; charset=iso-8859-1, text/html; charset=utf-8": False,
    "text/plain; charset=iso-8859-1, text/html": False,
    "charset=iso-8859-1": False,
}
ACCENTED = "<!DOCTYPE html><meta charset=utf-8><h1>ö</h1>".encode()

# A Refresh header on /from, and the path that it leads to.
REFRESHES = {
    "0; url=/to": "/to",
    "0;URL = '/to'junk": "/to",
    '0, "/to': "/to",
    "0.5 /to": "/to",
    "0; urlto": "/urlto",
    "0; url=/to?a=1;b=2,c": "/to?a=1;b=2,c",
}
