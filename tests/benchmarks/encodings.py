"""Short pages that name no encoding, beside stock Scrapy: python -m tests.benchmarks.encodings

The texts are the translated messages of the programs in /usr/share/locale, and English shop lines.
"""

import argparse
import gettext
import random
from collections import defaultdict
from pathlib import Path
from statistics import mean

from scrapy.http import HtmlResponse

from scrapy_htmlq import Html5Response

# The locale, its country's domain, and its encodings.
LANGUAGES = {
    "Chinese, Japanese, Korean": "zh_TW tw big5, zh_CN cn gbk, ja jp cp932 euc_jp, ko kr cp949",
    "Other scripts": "ru ru cp1251 koi8-r, uk ua cp1251, el gr cp1253, he il cp1255, ar sa cp1256,"
    "th th cp874",
    "Other Latin": "pl pl cp1250 iso8859-2, cs cz cp1250, hu hu iso8859-2, tr tr cp1254,"
    "lt lt cp1257",
    "Western": "de de cp1252, fr fr cp1252, es es cp1252, pt_BR br cp1252, sv se cp1252",
}
ENGLISH = (
    "£12.99|GB£5|10 µm|Home » Shop|25°C ± 2|½ cup|5 m³|“£5–£10”|£5 at the café|naïve|100 Ø|© 2004"
    "|Acme® tools|It’s here…|€20|¥300|§ 12|2 × 4|crème brûlée|jalapeño|Zoë|œuvre|• New|¼ inch"
).split("|")
LONGEST = 40


def messages(folder, locale, codec, count):
    texts = set()
    for path in folder.glob(f"{locale}/LC_MESSAGES/*.mo"):
        with path.open("rb") as file:
            try:
                texts.update(gettext.GNUTranslations(file)._catalog.values())
            except (UnicodeError, ValueError, IndexError):
                continue
    short = (text for text in texts if len(text) <= LONGEST and not text.isascii())
    fitting = sorted(text for text in short if text.encode(codec, "ignore").decode(codec) == text)
    return random.Random(0).sample(fitting, min(count, len(fitting)))


def samples(folder, count):
    """The group, the domain, the codec and the texts of each language."""
    for group, languages in LANGUAGES.items():
        for locale, domain, *codecs in map(str.split, languages.split(",")):
            for codec in codecs:
                if texts := messages(folder, locale, codec, count):
                    yield group, domain, codec, texts
    yield "English", "uk", "cp1252", ENGLISH


def share_right(cls, domain, codec, texts):
    pages = [f"<title>Shop</title><p>{text}</p>" for text in texts]
    url = f"https://shop.example.{domain}/"
    return mean(cls(url, body=page.encode(codec)).text == page for page in pages)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locales", type=Path, default=Path("/usr/share/locale"))
    parser.add_argument("--count", type=int, default=200, help="texts of each encoding")
    arguments = parser.parse_args()
    print(f"{'':34}{'stock':>8}{'country':>8}{'.com':>8}")
    groups = defaultdict(list)
    for group, domain, codec, texts in samples(arguments.locales, arguments.count):
        contenders = (HtmlResponse, domain), (Html5Response, domain), (Html5Response, "com")
        shares = [share_right(*contender, codec, texts) for contender in contenders]
        groups[group].append(shares)
        print(f"  .{domain} {codec:28}", *(f"{share:7.0%}" for share in shares))
    for group, rows in groups.items():
        print(f"{group:34}", *(f"{mean(column):7.0%}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
