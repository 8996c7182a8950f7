"""Generated listing pages: the same records in many kinds of markup."""

import random

from scrapy_htmlq import parse

URL = "http://list.test/a/"
FIRST = "Alder Birch Cedar Dogwood Elm Fir Gum Hazel Ivy Juniper Kapok Larch Maple Nutmeg".split()
SECOND = ["Works", "Holdings, Inc.", "and Sons", "Trading Company", "v. State", "Mill, LLC", "Bank"]
MONTHS = "January February March April May June".split()

TABLE = "<table><tr><th>Date<th>No.<th>Name<th>Fee{}</table>"
CELLS = "<td>{date}<td>{code}<td><a href={link}>{name}</a><td>{fee}"
# The markup around a group's rows, and that of a row. [] is left out where a record has no fee.
LAYOUTS = {
    "table": (TABLE, "<tr>" + CELLS),
    "table with plain heads": (
        "<table><tr><td><b>Date</b><td><b>No.</b><td><b>Name</b><td><b>Fee</b>{}</table>",
        "<tr class={parity}>" + CELLS,
    ),
    "table with spacers": (TABLE, "<tr>" + CELLS + "<tr><td colspan=4><hr>"),
    "table with row heads": (
        "<table>{}</table>",
        "<tr><th><a href={link}>{name}</a><td>{code}<td>{date}<td>{fee}",
    ),
    "two table rows": (
        "<table>{}</table>",
        "<tr class=top><td>{code}<td><a href={link}>{name}</a><tr><td><td>{date} [<i>{fee}</i>]",
    ),
    "cards": (
        "<div class=grid>{}</div>",
        "<div class='card {parity}' id=c{n}><a href={link}><img src=x.png></a><h3>{name}</h3>"
        "[<p class=fee>{fee}</p>]<p><b>Ref:</b> {code}</p><time>{date}</time>"
        "<button>Open</button></div>",
    ),
    "bare blocks": (
        "<div>{}</div>",
        "<div><div><a href={link}>{name}</a></div><div>{code}</div><div>{date}</div>"
        "[<div>{fee}</div>]</div>",
    ),
    "labelled lines": (
        "<ul>{}</ul>",
        "<li><a href={link}>{name}</a>[<br>Fee: {fee}]<br>Number: {code}<br>Filed: {date}",
    ),
    "one text": ("<ol>{}</ol>", "<li><a href={link}>{name} | {code} | {date}[ | {fee}]</a>"),
    "sentence": (
        "<div>{}</div>",
        "<p>{name}, No. {code} ({date})[, fee {fee}] <a href={link}>PDF</a>",
    ),
    "terms": (
        "<dl>{}</dl>",
        "<dt><a href={link}>{name}</a><dd class=no>{code}[<dd class=fee>{fee}]<dd class=on>{date}",
    ),
    "headed runs": (
        "<div>{}</div>",
        "<h4><a href={link}>{name}</a></h4><p>{code}</p><p>{date}</p>[<em>{fee}</em>]",
    ),
    "runs after a date": (
        "<div>{}</div>",
        "<p>{date}</p><p><a href={link}>{name}</a></p><p>{code}</p>[<b>{fee}</b>]<hr>",
    ),
    "lines": ("<p>{}</p>", "{date} - <a href={link}>{name}</a> ({code})[ <b>{fee}</b>]<br>"),
    "paragraphs": (
        "<div>{}</div>",
        "Filed {date}, No. {code}<br>\n<a href={link}>{name}</a><br>\n[{fee}<br>]<br>\n",
    ),
    "preformatted": (
        "<pre>Name      No.     Date    Fee\n{}</pre>",
        "<a href={link}>{name}</a>    {code}  {date}[   {fee}]\n",
    ),
}


def records(seed, count=12):
    rng = random.Random(seed)
    return [
        {
            "name": f"{name} {rng.choice(SECOND)}",
            "code": f"{rng.randint(10, 24)}-{rng.randint(100, 99999)}",
            "date": f"{MONTHS[n // 5]} {n // 3 + 1}, 2024",
            "fee": f"${rng.randint(1, 400)}.50" if n % 4 != 1 else None,
            "link": f"{URL}{rng.getrandbits(24):x}.pdf",
        }
        for n, name in enumerate(rng.sample(FIRST, count))
    ]


def only(record, *keys):
    return {key: record[key] for key in keys}


def rows_markup(layout, rows):
    around, row = LAYOUTS[layout]

    def markup(n, record):
        parts = row.replace("]", "[").split("[")
        text = "".join(parts if record["fee"] else parts[::2])
        values = record | {"fee": record["fee"] or "", "link": record["link"].removeprefix(URL)}
        return text.format(n=n, parity=("odd", "even")[n % 2], **values)

    return around.format("".join(markup(n, record) for n, record in enumerate(rows)))


def page(content):
    menu = "".join(f"<li><a href=/{n}>{name} office</a>" for n, name in enumerate(FIRST))
    return parse(
        f"<!DOCTYPE html><title>Register</title><nav><ul>{menu}</ul></nav>"
        "<div id=main><h1>Register</h1>"
        f"{content}</div><div class=side><h2>See also</h2><ul>{menu}</ul></div>"
        "<footer><p>Call 555-0100<br>1 Elm Street<br><a href=/terms>Terms</a></footer>",
        url=URL,
    )


def listing(layout, rows, groups=None):
    """With `groups`, the rows are dealt out under these headings."""
    if not groups:
        return page(rows_markup(layout, rows))
    size = -(-len(rows) // len(groups))
    parts = (rows_markup(layout, rows[n * size : (n + 1) * size]) for n in range(len(groups)))
    return page("".join(f"<h2>{name}</h2>{part}" for name, part in zip(groups, parts, strict=True)))
