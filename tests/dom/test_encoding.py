import pytest

from scrapy_htmlq.dom.parsing.encoding import decode
from scrapy_htmlq.dom.parsing.parsers import parse

RUSSIAN = "<p>Добрый вечер, сегодня хорошая погода и мы идём гулять</p>"
CHINESE = "<p>今天的天气很好，我们去公园散步。</p>"
PADDING = f"<script>{'x' * 2000}</script>"


@pytest.mark.parametrize(
    ("text", "written_in", "label", "codec"),
    [
        (RUSSIAN, "utf-8-sig", "koi8-r", "utf-8"),
        (RUSSIAN, "utf-16", "utf-8", "utf-16-le"),
        ("<meta charset=utf-8>" + RUSSIAN, "koi8-r", "KOI8-R", "koi8-r"),
        ("<meta charset=koi8-r>" + RUSSIAN, "koi8-r", "no-such-label", "koi8-r"),
        ("<meta charset=koi8-r>" + RUSSIAN, "koi8-r", "utf-7", "koi8-r"),
        (
            '<meta httpequiv=ContentType content="text/html; charset=gbk">' + CHINESE,
            "gbk",
            None,
            "gb18030",
        ),
        ("<!-- <meta charset=koi8-r> --><meta charset=utf-8>" + RUSSIAN, "utf-8", None, "utf-8"),
        ("<meta charset=utf-16><p>crème", "utf-8", None, "utf-8"),
        ("<p>Crème brûlée à 5€</p>", "cp1252", None, "cp1252"),
        ("<p>5€", "cp1252", "latin-1", "cp1252"),
        ("<p>①", "cp932", "shift_jis", "cp932"),
        (RUSSIAN, "cp1251", None, "cp1251"),
        (PADDING + RUSSIAN, "utf-8", None, "utf-8"),
        (PADDING + "<META CHARSET=iso-8859-15><p>5€", "iso8859-15", None, "iso8859-15"),
        (PADDING + "<script>'<meta charset=koi8-r>'</script>" + RUSSIAN, "utf-8", None, "utf-8"),
        (PADDING + "<!--<meta charset=utf-8>--><meta charset=koi8-r>", "ascii", None, "koi8-r"),
        (PADDING * 600 + CHINESE * 30_000, "utf-8", None, "utf-8"),
        (PADDING * 600 + RUSSIAN, "cp1251", None, "cp1251"),
        ("é" + "語" * 500_000, "utf-8", None, "utf-8"),
        ("", "ascii", None, "cp1252"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_decode(text, written_in, label, codec):
    assert decode(text.encode(written_in), label) == (text, codec)


WEB_ENCODINGS = [
    *("utf-8", "ibm866", "koi8-r", "koi8-u", "macintosh", "x-mac-cyrillic", "windows-874"),
    *(f"iso-8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, "8-i", 10, 13, 14, 15, 16)),
    *(f"windows-{page}" for page in range(1250, 1259)),
    *("gbk", "gb18030", "big5", "euc-jp", "iso-2022-jp", "shift_jis", "euc-kr"),
    *("utf-16be", "utf-16le"),
]


@pytest.mark.parametrize("label", WEB_ENCODINGS)
def test_the_codec_encodes_and_names_the_same_encoding_again(label):
    body = bytes(range(32, 256))
    text, codec = decode(body, label)
    assert "a".encode(codec).decode(codec) == "a"
    assert decode(body, codec) == (text, codec)


def test_parse_decodes_bytes_and_keeps_the_codec():
    root = parse(RUSSIAN.encode("koi8-r"), encoding="koi8-r")
    assert root.text() == RUSSIAN[3:-4]
    assert root._tree.encoding == "koi8-r"


def test_for_a_str_the_encoding_is_only_noted():
    root = parse(RUSSIAN, encoding="shift_jis")
    assert root.text() == RUSSIAN[3:-4]
    assert root._tree.encoding == "cp932"


def test_a_caller_may_name_a_codec_that_the_web_lacks():
    assert parse("é".encode("cp437"), encoding="cp437").text() == "é"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [("iso-8859-15", "iso8859-15", "5 €"), ("KOI8-R", "koi8-r", "чай"), ("utf-16", "utf-8", "é")],
)
def test_an_xml_declaration_names_the_encoding(label, codec, text):
    page = f'<?xml version="1.0" encoding="{label}"?><p>{text}'
    assert decode(page.encode(codec)) == (page, codec)


SHOP = "<title>Our shop</title><h1>Welcome</h1><p>{}</p><div>Free delivery on all orders.</div>"
SIGNS = [
    "£12.99",
    "GB£5",
    "10 µm",
    "Home » Shop",
    "25°C ± 2",
    "½ cup",
    "5 m³",
    "«Hi»",
    "“£5–£10”",
    "£\xa05",
]


@pytest.mark.parametrize("times", [1, 50])
@pytest.mark.parametrize(
    "text", [*SIGNS, "£5 at the café", "Home\xa0»\xa0Shop", "naïve", "I’m NAÏVE", "100 Ø", "œuvre"]
)
def test_weak_evidence_is_windows_1252(text, times):
    page = SHOP.format(f"{text} " * times)
    assert decode(page.encode("cp1252")) == (page, "cp1252")


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Zażółć gęślą jaźń, wysyłka już dziś", "cp1250"),
        ("Dziękujemy, wysyłka w ciągu dnia", "iso8859-2"),
        ("Sprawdź naszą ofertę", "iso8859-2"),
        ("Wysyłka gratis", "cp1250"),
        ("Děkujeme za nákup", "cp1250"),
        ("Teşekkür ederiz, ağaç ışık", "cp1254"),
        ("Цена двенадцать рублей » далее", "cp1251"),
        ("価格は千円です", "cp932"),
        ("今天的天氣很好", "big5hkscs"),
        ("£5 » µ", "utf-8"),
    ],
)
def test_words_still_tell_their_encoding(text, codec):
    page = SHOP.format(text)
    assert decode(page.encode(codec)) == (page, codec)


@pytest.mark.parametrize(
    ("text", "codec", "host"),
    [
        ("価格は100円です", "cp932", "shop.example.jp"),
        ("一", "big5hkscs", "shop.example.com.tw"),
        ("首頁", "big5hkscs", "SHOP.EXAMPLE.TW.:8080"),
        ("你好", "gb18030", "shop.example.cn"),
        ("가격", "cp949", "shop.example.kr"),
        ("Вход", "cp1251", "пример.рф"),
        ("Giriş", "cp1254", "shop.example.tr"),
        ("środa", "iso8859-2", "shop.example.pl"),
    ],
)
def test_the_domain_settles_a_short_page(text, codec, host):
    page = SHOP.format(text)
    assert decode(page.encode(codec), url=f"https://{host}/") == (page, codec)
    assert parse(page.encode(codec), url=f"https://{host}/").select_first("p").text() == text


@pytest.mark.parametrize(
    ("text", "codec", "url"),
    [
        ("Καλώς ήρθατε στο κατάστημά μας, η αποστολή είναι δωρεάν", "cp1253", "http://example.ru"),
        ("Zażółć gęślą jaźń", "cp1250", "http://example.io"),
        ("© 2004, £12.99", "cp1252", "http://example.jp"),
        ("価格", "utf-8", "http://example.tw"),
        *(
            ("naïve", "cp1252", url)
            for url in ("http://127.0.0.1", "http://[::1]", "a.ru", "\ud800")
        ),
    ],
    ids=ascii,
)
def test_the_domain_does_not_outweigh_the_page(text, codec, url):
    page = SHOP.format(text)
    assert decode(page.encode(codec), url=url) == (page, codec)
