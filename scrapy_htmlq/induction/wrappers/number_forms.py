"""Numbers as pages write them, and in the form that the user typed.

Digits stay strings throughout, so nothing is ever rounded.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

JSON_NUMBER = "json"
DECIMAL_MARKS = (".", ",", " ", "")

_FORM = re.compile(r"0(?:([.,])(0{1,9})|\[([.,])(0{1,9})\])?")
_TYPED = re.compile(r"(-?)(0|[1-9][0-9]{0,14})(?:([.,])([0-9]{1,9}))?")
_GROUPED = r"[0-9]{1,3}(?:[ '’][0-9]{3}){1,5}(?![0-9])"
_WRITTEN = re.compile(
    rf"(?P<digits>(?:{_GROUPED}|[0-9]+|(?<!\w)(?=\.[0-9]))"
    r"(?:€[0-9]{2}(?![0-9.,€])|(?:[.,][0-9]+)*))"
)
# Cents in an element of their own, as in $19<sup>99</sup>.
_RAISED = re.compile(r"(?P<digits>[0-9]+(?:[.,][0-9]{3}(?![0-9]))*(?: [0-9]{2}(?![0-9]))?)")
_THOUSANDS = re.compile(r"[0-9]*|[1-9][0-9]{0,2}(?:\D[0-9]{2,3})*\D[0-9]{3}")
_NOT_DIGIT = re.compile(r"\D")
_OTHER_DIGITS = re.compile(r"[^\D0-9]|(?<=\d)[٫٬．，](?=\d)")
_OTHER_MARKS = {"٫": ".", "٬": ",", "．": ".", "，": ","}
_CURRENCY = r"[$¢-¥֏؋৳฿៛\u20a0-\u20cf﷼＄￠￡￥￦]"
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY} ?[-−–(]?$")
# What may stand between a sign and its digits: $, R$, US$, EUR or kr.
_CODES = """AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK
JPY KES KRW KWD MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RMB RON RSD RUB SAR SEK SGD THB TRY TWD
UAH USD VND ZAR"""
_CODE = rf"(?:{'|'.join(_CODES.split())}|(?:kr|Rs|Fr)\.?|zł|Kč)"
_UNIT = rf"(?:[A-Z]{{0,3}}{_CURRENCY}|[A-Z]{{3}}(?= )|{_CODE}) ?"
_MINUS_BEFORE = re.compile(
    rf"(?<![\w%.,])(?<!\d )(?<!\d{_CURRENCY})(?<!\d {_CURRENCY})"
    rf"(?<!\d {_CURRENCY} )(?<!\d{_CURRENCY} ){_CODE}?(?P<sign>[-–]|− ?)(?:{_UNIT})?$"
)
_MINUS_AFTER = re.compile(rf"-(?: ?(?:{_CURRENCY}|{_CODE}))?$")
_BRACKETED = re.compile(
    rf"(?:[^:()]*: ?)?(?:{_UNIT})?\((?:{_UNIT})?[0-9.,'’ ]+(?:{_CURRENCY}|{_CODE})?\)"
)
_HAS_CODE = re.compile(rf"(?<![^\W\d]){_CODE}(?![^\W\d])").search
_SCALE = re.compile(r"([kKM]|bn| (?i:thousand|million|billion)|[mB])(?![\w/²])")
_ZEROS = {"k": 3, "t": 3, "m": 6, "b": 9}
_REACH = 12
_HAS_CURRENCY = re.compile(_CURRENCY).search
_CURRENCY_AFTER = re.compile(rf"(?:[.,][-–]{{1,2}})? ?{_CURRENCY}(?![0-9])")
_FORMER = re.compile(r"\b(?:was|rrp|msrp|uvp|statt)\W*$", re.IGNORECASE)
_BARE_AMOUNT = re.compile(
    r"\(?[-−–]?(?:[A-Z]{3} ?)?[-−–]?[0-9][0-9.,'’ ]*[-–]?(?:[^\W\d_]{1,3}\.?)?\)?"
)


class Number(NamedTuple):
    """A number as its digits."""

    negative: bool
    whole: str
    fraction: str

    def equals(self, other: Number) -> bool:
        return self[:2] == other[:2] and self.fraction.rstrip("0") == other.fraction.rstrip("0")


class Written(NamedTuple):
    """A number and where it stands in a text."""

    start: int
    end: int
    number: Number
    is_money: bool
    digits: str  # without the sign and a factor such as k


def typed_number(text: str) -> Number | None:
    """The number, if the text is nothing else."""
    match = _TYPED.fullmatch(text)
    return Number(bool(match[1]), match[2], match[4] or "") if match else None


def ascii_digits(text: str) -> str:
    """Numbers of any script in ASCII, with every character at its place."""
    if text.isascii():
        return text
    return _OTHER_DIGITS.sub(lambda c: _OTHER_MARKS.get(c[0]) or str(unicodedata.digit(c[0])), text)


def written_numbers(text: str, decimal: str) -> Iterator[Written]:
    """Each number in a text."""
    for match in _matches(text, decimal):
        if number := _read(match, decimal):
            minus = _minus(match)
            start = minus.start("sign") if minus else match.start()
            yield Written(start, match.end(), number, _is_money(match), match[0])


def first_number(text: str, decimal: str, money: bool = False) -> Number | None:
    """`decimal` settles only what could be read both ways, such as 1,299.

    With `money`, a number counts if it has a currency sign and is no former price, or stands alone.
    """
    needs_sign = money and not _BARE_AMOUNT.fullmatch(ascii_digits(text))
    for match in _matches(text, decimal):
        if not needs_sign or _is_money(match):
            return _read(match, decimal)
    return None


def _matches(text: str, decimal: str) -> Iterator[re.Match[str]]:
    return (_RAISED if decimal == " " else _WRITTEN).finditer(ascii_digits(text))


def _is_money(match: re.Match[str]) -> bool:
    text, (start, end) = match.string, match.span("digits")
    if _FORMER.search(text, max(0, start - _REACH), start):
        return False
    before = _CURRENCY_BEFORE.search(text, max(0, start - 3), start)
    return bool(before or _CURRENCY_AFTER.match(text, end) or "€" in match["digits"])


def _read(match: re.Match[str], decimal: str) -> Number | None:
    digits = match["digits"]
    whole, fraction = digits, ""
    if marks := _NOT_DIGIT.findall(digits):
        mark = marks[-1]
        head, _, tail = digits.rpartition(mark)
        could_group = _THOUSANDS.fullmatch(digits) and len(set(marks)) == 1
        if not could_group or (mark == decimal and len(marks) == 1):
            whole, fraction = head, tail
            if mark in head or not _THOUSANDS.fullmatch(head):
                return None
    whole, text, is_money = _NOT_DIGIT.sub("", whole), match.string, _is_money(match)
    scale = _SCALE.match(text, match.end()) if len(whole) <= 3 else None
    if scale and (is_money or scale[1] not in ("m", "B") or (scale[1] == "B" and fraction)):
        zeros = _ZEROS[scale[1].strip()[0].lower()]
        whole, fraction = whole + fraction.ljust(zeros, "0")[:zeros], fraction[zeros:]
    # Accounts write a debit as ($2.50) or 2.50-, but "Tea ($2.50)" and "(12)" are none.
    is_bracketed = len(text) < 5 * _REACH and _BRACKETED.fullmatch(text)
    is_debit = is_bracketed and (is_money or _HAS_CODE(text))
    is_negative = _minus(match) or is_debit or (fraction and _MINUS_AFTER.match(text, match.end()))
    return Number(bool(is_negative), whole.lstrip("0") or "0", fraction)


def _minus(match: re.Match[str]) -> re.Match[str] | None:
    """The sign before a number. After a number, or a word that is no currency, a dash is none."""
    return _MINUS_BEFORE.search(match.string, max(0, match.start() - _REACH), match.start())


def has_currency(text: str) -> bool:
    return len(text) < 40 and _HAS_CURRENCY(text) is not None


def is_former_price(text: str) -> bool:
    """Whether a text's only number comes after a word such as "was"."""
    starts = [match.start() for match in _matches(text, ".")]
    return len(starts) == 1 and bool(_FORMER.search(text, max(0, starts[0] - _REACH), starts[0]))


def is_form(form: str) -> bool:
    return form == JSON_NUMBER or _FORM.fullmatch(form) is not None


def form_of(typed: Sequence[str]) -> str | None:
    """The form that writes all these numbers as they are; None if there is none."""
    matches = [match for text in typed if (match := _TYPED.fullmatch(text))]
    if not matches or len(matches) < len(typed):
        return None
    mark = next((match[3] for match in matches if match[3]), ".")
    zeros = "0" * min((len(match[4]) for match in matches if match[4]), default=2)
    return f"0{mark}{zeros}" if all(match[4] for match in matches) else f"0[{mark}{zeros}]"


def write_number(number: Number, form: str) -> str:
    """`0.00` has two decimals or more; `0[.00]` too, but a whole number has none."""
    match = _FORM.fullmatch(form if form != JSON_NUMBER else "0")
    assert match is not None
    fraction = number.fraction.rstrip("0")
    fraction = fraction.ljust(len(match[2] or (fraction and match[4]) or ""), "0")
    mark = (match[1] or match[3] or ".") if fraction else ""
    return f"{'-' * number.negative}{number.whole}{mark}{fraction}"
