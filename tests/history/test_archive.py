"""What goes into an archive, and what comes back."""

import gzip
import json
import random
import resource
import signal
from contextlib import closing
from pathlib import Path

import pytest
from scrapy import FormRequest, Request
from scrapy.http import HtmlResponse, JsonRequest, Response
from warcio import ArchiveIterator

from scrapy_htmlq.history.credentials import clean_url
from scrapy_htmlq.history.keeper import Keeper
from scrapy_htmlq.history.reader import Archive, files_in
from scrapy_htmlq.history.writer import ArchiveError
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.plugin.rendered import RenderedResponse
from tests.history.archives import URL, bodies, crawler, page, replayed, text_of, write

SAMPLES = Path(__file__).parent / "samples"


def checked_by_warcio(file):
    with file.open("rb") as stream:
        for record in ArchiveIterator(stream, check_digests="raise"):
            body = record.content_stream().read()
            assert record.digest_checker.passed or record.rec_type == "revisit"
            yield record.rec_type, record.rec_headers.get_header("WARC-Target-URI"), body


def test_warcio_reads_and_checks_each_kind_of_record(tmp_path):
    dom = RenderedResponse(URL + "app", body=b"<p>dom", encoding="utf-8", snapshot="[]")
    zipped = page(gzip.compress(b"one"), Content_Encoding="gzip", Transfer_Encoding="chunked")
    file = write(
        tmp_path,
        ("1", zipped),
        ("old", page(b"", 301, Location="/1")),
        (FormRequest(URL + "find", formdata={"q": "a"}), page(b"found")),
        ("app", dom),
    )
    records = list(checked_by_warcio(file))
    kinds = "warcinfo response response response request response metadata".split()
    assert [kind for kind, *_ in records] == kinds
    assert records[1] == ("response", URL + "1", b"one")


def test_any_response_comes_back_as_it_was(tmp_path):
    pick = random.Random(1)
    parts = [b"\r\n\r\n", b"WARC/1.1\r\n", b"\x1f\x8b\x08", b"\0", b"5\r\nhello\r\n", b"\n"]
    exchanges = []
    for n in range(200):
        body = b"".join(
            pick.choice([*parts, pick.randbytes(900)]) for _ in range(pick.randrange(9))
        )
        headers = {
            "X-Many": [b"a", b"caf\xe9"],
            "X-Empty": "",
            "Content-Length": pick.randrange(99),
        }
        status = pick.choice([200, 204, 302, 404, 500, 999])
        exchanges.append((f"é {n}?a=%2F", Response(URL, status=status, headers=headers, body=body)))
    write(tmp_path, *exchanges)
    answers = replayed(tmp_path, *(path for path, _ in exchanges))
    assert [(r.status, r.headers, r.body) for r in answers] == [
        (r.status, r.headers, r.body) for _, r in exchanges
    ]


def test_an_archive_of_format_1_is_read():
    post = FormRequest(URL + "find", formdata={"q": "a", "password": "other"})
    answers = replayed(SAMPLES, "", post, "app", Request(URL, meta={"cookiejar": 2}), rendered=True)
    assert [answer.body for answer in answers] == [b"home", b"found", b"<p>dom", b"jar"]
    assert answers[2].snapshot == "[]"


def test_a_later_format_is_refused(tmp_path):
    file = write(tmp_path, ("", page(b"a")))
    (tmp_path / "later.warc").write_bytes(text_of(tmp_path).replace(b"Format: 1", b"Format: 2"))
    file.unlink()
    with pytest.raises(ArchiveError, match="later release"):
        replayed(tmp_path)


def test_requests_are_told_apart_by_method_body_and_variant(tmp_path):
    requests = [
        Request(URL),
        Request(URL, method="POST"),
        Request(URL, method="POST", body="page=1"),
        Request(URL, method="POST", body="page=2"),
        JsonRequest(URL, data={"token": "a" * 30}),
        JsonRequest(URL, data={"token": "b" * 30}),
        Request(URL + "?pass=1"),
        Request(URL + "?pass=2"),
        Request(URL + "?token=" + "a" * 30),
        Request(URL + "?token=" + "b" * 30),
        Request(URL, headers={"Accept-Language": "de"}),
        Request(URL, cookies={"currency": "EUR"}),
        Request(URL, meta={"cookiejar": 0}),
    ]
    wanted = [b"%d" % n for n in range(len(requests))]
    write(tmp_path, *zip(requests, map(page, wanted), strict=True))
    assert bodies(tmp_path, *requests) == wanted
    (missing,) = replayed(tmp_path, Request(URL, method="POST", body="page=3"))
    assert missing.outcome is Outcome.FAILED


def test_other_headers_get_the_answer_that_there_is_with_a_warning(tmp_path, caplog):
    write(tmp_path, ("", page(b"a")))
    assert bodies(tmp_path, Request(URL, headers={"Referer": URL, "X-Api-Key": "k"})) == [b"a"]
    assert not caplog.text
    assert bodies(tmp_path, Request(URL, headers={"X-Request-Id": "7"})) == [b"a"]
    assert "other headers" in caplog.text


def test_the_latest_answer_counts_unless_it_is_a_failure(tmp_path):
    write(tmp_path, ("a", page(b"old")), ("b", page(b"good")), ("c", page(b"there")))
    write(tmp_path, ("a", page(b"new")), ("b", page(b"busy", 503)), ("c", page(b"gone", 404)))
    assert bodies(tmp_path, "a", "b", "c", "a#part") == [b"new", b"good", b"gone", b"new"]


def test_part_of_a_body_is_not_passed_off_as_the_whole(tmp_path):
    link = Request(URL, meta={"htmlq_role": "page"})
    write(
        tmp_path, (link, page(b"%PD", Content_Type="application/pdf").replace(flags=["dataloss"]))
    )
    same, other = replayed(tmp_path, link, "")
    assert "dataloss" in same.flags
    assert "only a part" in other.message


def test_the_limit_on_size_holds(tmp_path):
    write(tmp_path, ("", page(bytes(3_000_000), Content_Type="video/mp4")), ("a", page(bytes(200))))
    link = Request(URL, meta={"htmlq_role": "page"})
    large, larger, file = replayed(tmp_path, "a", "", link, DOWNLOAD_MAXSIZE=100)
    assert "DOWNLOAD_MAXSIZE" in large.message
    assert "DOWNLOAD_MAXSIZE" in larger.message
    assert (file.status, file.body) == (200, b"")


def test_a_browsers_page_keeps_its_dom_address_and_encoding(tmp_path):
    dom = RenderedResponse(URL + "to", body=b"\xe9", encoding="cp1252", snapshot='["\ud800"]')
    write(tmp_path, ("from", dom))
    (answer,) = replayed(tmp_path, "from")
    assert (answer.url, answer.text, answer.snapshot) == (URL + "to", "é", dom.snapshot)


def test_a_dom_is_kept_without_the_credentials_in_its_addresses(tmp_path):
    url = f"{URL}?api_key=S3CRET"
    snapshot = json.dumps([1, url, url, "UTF-8", False], separators=(",", ":"))
    dom = RenderedResponse(url, body=b"<p>", encoding="utf-8", snapshot=snapshot)
    with closing(Keeper(crawler(), tmp_path, None, is_pruned=False)) as keeper:
        keeper.keep(Request(url), dom)
        keeper.keep_dom(Request(url), dom, {"missed": {url: {"url": url}}, "scripts": [url]})
    assert b"S3CRET" not in text_of(tmp_path)
    assert replayed(tmp_path, Request(url), rendered=True)[0].snapshot == snapshot


def test_no_credential_is_written(tmp_path):
    secret = "S3CRET" * 4
    form = f'--b\r\nContent-Disposition: form-data; name="pwd"\r\n\r\n{secret}\r\n--b--'
    headers = {"Authorization": secret, "Cookie": secret, "X-Anything": secret}
    answer = page(
        b"",
        302,
        Set_Cookie=f"s={secret}",
        X_Auth_Token=secret,
        Location=f"http://me:{secret}@shop.test/;jsessionid={secret}#access_token={secret}",
        Link=f'<{URL}?page=2&api_key={secret}>; rel="next"',
    )
    granted = gzip.compress(json.dumps({"user": "me", "accessToken": secret}).encode())
    logins = [
        FormRequest(URL + "in", formdata={"user[password]": secret}),
        JsonRequest(URL + "in", data={"name": "me", "password": secret}),
        Request(URL + "in", method="POST", body=form),
    ]
    requests = [
        Request(f"http://me:{secret}@shop.test/?apikey={secret}&password={secret}&key={secret}"),
        Request(URL, headers=headers, cookies={"s": secret}, method="POST", body=secret),
    ]
    write(
        tmp_path,
        *((request, answer) for request in requests),
        *((login, page(granted, Content_Encoding="gzip")) for login in logins),
    )
    assert b"S3CRET" not in text_of(tmp_path)
    assert [answer.status for answer in replayed(tmp_path, *requests)] == [302, 302]
    # Not even a digest of the password is there to be guessed at.
    others = [login.replace(body=login.body.replace(b"S3CRET", b"other")) for login in logins]
    assert [json.loads(body)["user"] for body in bodies(tmp_path, *others)] == ["me"] * 3


@pytest.mark.parametrize(
    "request_",
    [
        FormRequest(URL, formdata={"grant_type": "client_credentials"}),
        Request(URL + "?user=me&password=p"),
        JsonRequest(URL, data={"password": "p"}),
    ],
)
def test_granted_tokens_go_and_data_stays(tmp_path, request_):
    write(tmp_path, (request_, page(b'{"access_token": "S3CRET", "key": "S1"}')))
    assert b"S3CRET" not in text_of(tmp_path)
    assert json.loads(*bodies(tmp_path, request_))["key"] == "S1"


@pytest.mark.parametrize(
    "start",
    ["clientSecret=", "userPass=", "consumer_key=", "AWSAccessKeyId=", "next=%2F%3Fapi_key%3D"],
)
def test_other_spellings_of_a_credential(start):
    cleaned = clean_url(f"{URL}?{start}S3CRET")
    assert "S3CRET" not in cleaned
    assert clean_url(cleaned) == cleaned


def test_a_header_with_a_token_can_still_be_read(tmp_path):
    write(tmp_path, ("", page(b"", X_Csrf_Token="t", Access_Control_Allow_Credentials="true")))
    (answer,) = replayed(tmp_path, "")
    assert answer.headers["X-Csrf-Token"] == b"redacted"
    assert answer.headers["Access-Control-Allow-Credentials"] == b"true"


def test_a_request_that_got_several_answers_in_one_run_gets_a_warning(tmp_path, caplog):
    write(tmp_path, ("a", page(b"EUR")), ("a", page(b"USD")), ("b", page(b"old")))
    write(tmp_path, ("b", page(b"new")))
    assert (bodies(tmp_path, Request(URL + "b", dont_filter=True)), caplog.text) == ([b"new"], "")
    assert bodies(tmp_path, Request(URL + "a", dont_filter=True)) == [b"USD"]
    assert "different answers" in caplog.text


def test_a_body_that_came_compressed_is_not_compressed_again(tmp_path):
    body = gzip.compress(random.Random(1).randbytes(25_000).hex().encode())
    file = write(tmp_path, ("", page(body, Content_Encoding="gzip")))
    assert body in file.read_bytes()
    assert bodies(tmp_path, "") == [body]


@pytest.mark.parametrize(
    "query", ["key=red", "session=2024", "author=me", "bypass=1", "pageToken=" + "a" * 30]
)
def test_plain_parameters_stay(query):
    assert clean_url(f"{URL}?{query}") == f"{URL}?{query}"


def test_a_redirect_to_a_url_with_a_token_is_followed(tmp_path):
    target = URL + "file?X-Amz-Signature=abc"
    write(tmp_path, ("", page(b"", 302, Location=target)), (Request(target), page(b"file")))
    (redirect,) = replayed(tmp_path, "")
    assert bodies(tmp_path, Request(redirect.headers["Location"].decode())) == [b"file"]


def test_a_full_disk_is_an_error_and_leaves_whole_records(tmp_path):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    with closing(Keeper(crawler(), tmp_path, None, is_pruned=False)) as keeper:
        keeper.keep(Request(URL), page(b"a"))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
        try:
            with pytest.raises(ArchiveError, match="Cannot write the archive"):
                keeper.keep(Request(URL + "b"), page(random.randbytes(9000)))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
    assert text_of(tmp_path).count(b"WARC-Type: response") == 1


MONDAY, TUESDAY = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"


def next_round(folder, *, is_pruned=False):
    return closing(Keeper(crawler(), folder, Archive(files_in(folder)), is_pruned=is_pruned))


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_304_becomes_the_kept_response(tmp_path, is_pruned):
    first = write(tmp_path, ("", page(b"kept", ETag='W/"1"', Last_Modified=MONDAY, Date=TUESDAY)))
    for night in "23":
        with next_round(tmp_path, is_pruned=is_pruned) as keeper:
            keeper.ask(request := Request(URL))
            assert request.headers.to_unicode_dict() == {
                "If-None-Match": 'W/"1"',
                "If-Modified-Since": MONDAY,
            }
            said = page(b"", 304, ETag='W/"1"', Content_Type="text/plain", Age=night)
            response = keeper.keep(request, said)
        assert (type(response), response.status, response.body) == (HtmlResponse, 200, b"kept")
        assert not request.headers
    assert text_of(tmp_path).count(b"kept") == (3 if is_pruned else 1)
    assert all(list(checked_by_warcio(file)) for file in tmp_path.iterdir())
    (answer,) = replayed(tmp_path, "")
    assert (answer.status, answer.body, answer.headers["Age"]) == (200, b"kept", b"3")
    first.unlink()
    assert bodies(tmp_path, "") == [b"kept" if is_pruned else None]


@pytest.mark.parametrize(
    ("kept", "request_"),
    [
        (page(b"a", Last_Modified=MONDAY, Date=MONDAY), Request(URL)),
        (page(b"a", 404, ETag="1"), Request(URL)),
        (page(b"a", ETag="1").replace(flags=["dataloss"]), Request(URL)),
        (page(b"a", ETag="1"), Request(URL, headers={"Accept-Language": "de"})),
        (page(b"a", ETag="1"), Request(URL, headers={"If-None-Match": "own"})),
        (page(b"a", ETag="1"), Request(URL, method="POST")),
    ],
)
def test_a_request_stays_as_it_is_where_a_304_could_mislead(tmp_path, kept, request_):
    write(tmp_path, ("", kept))
    before = request_.headers.copy()
    with next_round(tmp_path) as keeper:
        keeper.ask(request_)
        assert request_.headers == before
        assert keeper.keep(request_, page(b"", 304)).status == 304


@pytest.mark.parametrize(
    "withheld",
    [
        {"Set_Cookie": "region=de; Path=/"},
        {"X_Csrf_Token": "t"},
        {"Link": f"<{URL}?token={'a' * 30}>; rel=next"},
    ],
)
def test_a_304_must_repeat_what_the_archive_withholds(tmp_path, withheld):
    write(tmp_path, *((path, page(b"a", ETag="1", **withheld)) for path in "ab"))
    with next_round(tmp_path) as keeper:
        keeper.ask(request := Request(URL + "a", headers={"Cookie": "session=1"}))
        response = keeper.keep(request, page(b"", 304, **withheld))
        assert (response.body, response.headers) == (b"a", page(b"", ETag="1", **withheld).headers)
        keeper.ask(request)
        again = keeper.keep(request, page(b"", 304, Set_Cookie="other=1"))
        keeper.ask(again)
        keeper.ask(other := Request(URL + "b"))
    assert (again.url, "If-None-Match" in again.headers, other.headers) == (URL + "a", False, {})


def test_a_record_that_does_not_say_what_it_withholds_is_not_relied_on(tmp_path):
    file = write(tmp_path, ("", page(b"a", ETag="1")))
    (tmp_path / "old.warc").write_bytes(text_of(tmp_path).replace(b"Htmlq-Withheld: []\r\n", b""))
    file.unlink()
    with next_round(tmp_path) as keeper:
        keeper.ask(request := Request(URL))
    assert (request.headers, bodies(tmp_path, "")) == ({}, [b"a"])


def test_a_304_about_another_body_is_asked_again(tmp_path):
    write(tmp_path, ("", page(b"maintenance", Last_Modified=TUESDAY)))
    with next_round(tmp_path) as keeper:
        keeper.ask(request := Request(URL))
        again = keeper.keep(request, page(b"", 304, Last_Modified=MONDAY))
        keeper.ask(again)
    assert (again.url, again.headers, again.meta) == (URL, {}, {})
