import copy
import gc
import pickle
import weakref

import pytest
import scrapy
from scrapy import Request
from scrapy.http import HtmlResponse, JsonResponse, Response, TextResponse

from scrapy_htmlq import Html5Response, LimitError, Selector, document
from scrapy_htmlq.plugin import decoding, parsed
from scrapy_htmlq.plugin.response import wrap

URL = "http://shop.test/a/"
TABLE = b"<table><tr><td>7</table>"


class ApiResponse(HtmlResponse):
    """What a download handler with data of its own returns."""

    __slots__ = ("raw",)
    attributes = (*HtmlResponse.attributes, "raw")

    def __init__(self, *args, raw=None, **kwargs):
        super().__init__(*args, **kwargs)
        self.raw = raw


def served(body=TABLE, content_type="text/html", parser="html5", cls=HtmlResponse, **kwargs):
    return wrap(cls(URL, body=body, headers={"Content-Type": content_type}, **kwargs), parser)


@pytest.fixture
def parses(monkeypatch):
    """The options of each parse."""
    calls = []
    parse = parsed.parse_response

    def recording(text, **options):
        calls.append(options)
        return parse(text, **options)

    monkeypatch.setattr(parsed, "parse_response", recording)
    return calls


def test_wrapping_keeps_everything_and_reads_nothing(monkeypatch):
    monkeypatch.setattr(decoding, "decode", None)
    monkeypatch.setattr(HtmlResponse, "encoding", None)
    stock = HtmlResponse(URL, 404, {"A": "b"}, TABLE, ["x"], Request(URL), protocol="h2")
    response = wrap(stock)
    assert type(response) is Html5Response
    for name in Response.attributes:
        assert getattr(response, name) is getattr(stock, name)


def test_every_surface_shares_one_parse(parses):
    response = served()
    assert not parses
    assert response.select("tbody td") == [response.select_first("td")]
    assert response.css("tbody td::text").get() == response.xpath("//tbody//text()").get() == "7"
    assert document(response) is response.document
    assert isinstance(response.selector, Selector)
    assert len(parses) == 1


def test_a_dropped_response_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        response, stock = served(), HtmlResponse(URL, body=TABLE)
        kept = response.css("td"), response.select("td"), document(stock)
        references = weakref.ref(response), weakref.ref(stock)
        del response, stock
        assert [reference() for reference in references] == [None, None]
        assert kept[0].get() == "<td>7</td>"
    finally:
        gc.enable()


COPIES = {
    "copy": lambda response: response.copy(),
    "replace": lambda response: response.replace(flags=["new"]),
    "deepcopy": copy.deepcopy,
    "pickle": lambda response: pickle.loads(pickle.dumps(response)),
}
if scrapy.version_info >= (2, 19):
    COPIES["dict"] = lambda response: scrapy.utils.response.response_from_dict(response.to_dict())


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize(
    ("charset", "body", "text"),
    [("latin1", b"\x80\x81", "€\x81"), ("shift_jis", b"\x87\x40", "①"), ("utf-16", b"a\0", "a")],
)
def test_a_copy_reads_the_same_with_the_same_parser(how, charset, body, text, parses):
    response = served(body, f"text/html; charset={charset}", "html5lib")
    assert response.css("body::text").get() == text
    other = COPIES[how](response)
    assert other.text == other.css("body::text").get() == text
    assert [options["parser"] for options in parses] == ["html5lib", "html5lib"]


def test_replacing_the_body_or_encoding_gives_a_new_tree():
    response = served("<p>мир".encode("cp1251"), "text/html; charset=windows-1251")
    assert response.select_first("p").text() == "мир"
    assert response.replace(body="<p>да").select_first("p").text() == "да"
    assert response.replace(encoding="cp1252").select_first("p").text() == "ìèð"
    assert response.replace(body="<p>é".encode(), headers={}, encoding=None).text == "<p>é"
    assert type(response.replace(cls=HtmlResponse)) is HtmlResponse


@pytest.mark.parametrize("encoding", ["utf-8", "koi8_r", "cp855", "utf-32"])
def test_a_given_encoding_beats_the_header_and_the_page(encoding):
    page = "<meta charset=gbk><p>мир"
    response = served(page, "text/html; charset=big5", encoding=encoding)
    assert (response.text, response.encoding) == (page, encoding)


def test_scrapys_guess_from_the_cache_yields_to_the_browser_and_a_given_encoding_does_not():
    body = b"<?xml version='1.0' encoding='koi8-r'?><meta charset=cp1251>\xff"
    assert HtmlResponse(URL, body=body).encoding == "koi8-r"
    cached = served(body, encoding="koi8-r", flags=["cached"])
    assert cached.text[-1] == "я"
    assert cached.replace(encoding="koi8-r").text[-1] == "Ъ"
    assert served(body, encoding="cp1252", flags=["cached"]).text[-1] == "ÿ"


@pytest.mark.parametrize(
    "content_type", ['text/html;charset="KOI8-R"', "text/html; a=b; Charset=koi8-r; c=d"]
)
def test_the_header_names_the_encoding(content_type):
    assert served(b"\xcd", content_type).text == "м"


@pytest.mark.parametrize("how", ["copy", "pickle"])
def test_another_handlers_subclass_keeps_its_class_and_data(how):
    response = COPIES[how](served(cls=ApiResponse, raw={"id": 1}))
    assert isinstance(response, ApiResponse)
    assert response.raw == {"id": 1}
    assert response.css("tbody").get() == response.select_first("tbody").outer_html()
    if "dict" in COPIES:
        assert COPIES["dict"](response).raw == {"id": 1}


@pytest.mark.parametrize("charset", ["", ";charset=utf-8", ";charset=UTF8", ";charset=latin1"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf" * 2, b"\xff\xfe", b"<meta charset=koi8-r>"])
@pytest.mark.parametrize("end", [b"", b"\xf0\x9f\x41\xed\xa0\x80"])
def test_text_that_scrapy_has_decoded_is_taken_over_only_if_it_is_ours(charset, start, end):
    body, headers = start + "<p>é".encode() + end, {"Content-Type": f"text/html{charset}"}
    read, unread = (HtmlResponse("http://a.example/", body=body, headers=headers) for _ in "ab")
    stock_text = read.text
    ours, wanted = wrap(read), wrap(unread)
    assert (ours.text, ours.encoding) == (wanted.text, wanted.encoding)
    if charset == ";charset=utf-8" and not start + end:
        assert ours.text is stock_text


def test_json_served_as_html_is_still_json(parses):
    response = served(b'{"html": "<b>x"}')
    assert response.json() == COPIES["pickle"](response).json() == {"html": "<b>x"}
    assert response.replace(cls=JsonResponse).jmespath("html").get() == "<b>x"
    stock = response.replace(cls=HtmlResponse)  # what it finds depends on parsel's version
    assert response.jmespath("html").getall() == stock.jmespath("html").getall()
    assert not parses


def test_xhtml_is_parsed_as_such(parses):
    served(content_type="application/XHTML+xml; charset=utf-8").select("td")
    served().select("td")
    assert [options["xhtml"] for options in parses] == [True, False]


def test_a_page_past_the_limits_is_refused_once_and_keeps_its_text(parses, caplog):
    page = "<a href=b>é</a>" + "<div>" * 100_000
    response = served(page.encode())
    for _ in range(2):
        with pytest.raises(LimitError, match=URL):
            response.select("div")
        assert response.css("a::text").get() == response.xpath("//a/text()").get() == "é"
    [warning] = caplog.messages
    assert warning.startswith(f"{URL}: the page nests")
    assert "stock Scrapy's tree" in warning
    assert len(parses) == 1
    assert response.text == page


def test_document_takes_any_text_response(parses):
    request = Request(URL, meta={"htmlq_parser": "html5lib"})
    response = TextResponse(URL, body="<a href=b>мир", encoding="cp1251", request=request)
    link = document(response).select_first("a")
    assert (link.text(), link.url()) == ("мир", URL + "b")
    assert document(response) is document(response)
    assert [options["parser"] for options in parses] == ["html5lib"]
    with pytest.raises(TypeError, match="needs a text response, not Response"):
        document(Response(URL))


def test_a_short_page_that_names_no_encoding_is_read_as_usual_in_its_country():
    response = Html5Response("https://shop.example.jp/", body="<p>価格は100円です".encode("cp932"))
    assert response.css("p::text").get() == "価格は100円です"
