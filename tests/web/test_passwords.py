"""A URL as it may be shown, without its password."""

import pytest

from scrapy_htmlq.web.urls import without_password


@pytest.mark.parametrize(
    "login",
    "me:pw me:p/w me:p#w me:p?w :p/w me@a.test:p/w me:p/@w me:99999/w me:12/w me:/w".split(),
)
def test_no_part_of_a_password_is_left(login):
    url = f"https://{login}@site.test:81/a"
    assert without_password(url) == "https://site.test:81/a"
    assert (
        without_password(f"Ask a@b.test: <GET {url}>")
        == "Ask a@b.test: <GET https://site.test:81/a>"
    )


def test_nor_in_a_url_that_is_wrong_in_other_ways():
    assert without_password("https://me:p /w@site.test/") == "https://site.test/"
    assert without_password("https//me:p/w@site.test/") == "https//site.test/"
    assert without_password("me:p//w@site.test/") == "site.test/"
    assert (
        without_password("http://a.test/?to=http://me:pw@b.test")
        == "http://a.test/?to=http://b.test"
    )


@pytest.mark.parametrize(
    "text",
    [
        "https://site.test:81/@me/a@b.test",
        "http://localhost:8000/users/a@b.test",
        "http://web:8000/@me.too",
        "mailto:a@b.test",
        "http://site.test/ is down, ask a@b.test",
    ],
)
def test_other_at_signs_stay(text):
    assert without_password(text) == text
