"""Paths stay exact where `response.xpath()` sees through implied wrappers."""

import random
from itertools import product

import pytest

from scrapy_htmlq import Html5Response
from scrapy_htmlq.induction import xpathify

PARTS = [
    *["<table>", "</table>", "<tbody>", "</tbody>", "<thead>", "<caption>", "<col span=#>"],
    *["<tr>", "<tr class=a>", "</tr>", "<td>", "</td>", "#", "<form action=#>", "</form>"],
    *["<input type=hidden value=#>", "<input type=hidden name=a value=#>"],
    *["<script>#</script>", "<style>#</style>", "<template>#</template>"],
]


@pytest.mark.parametrize("seed", range(5))
def test_each_path_selects_its_value_in_table_soup(seed):
    rng = random.Random(seed)
    for _ in range(300):
        parts = (rng.choice(PARTS).replace("#", str(n)) for n in range(rng.randint(3, 14)))
        source = rng.choice(["<table>", "<table>", "<tr>"]) + "".join(parts)
        response = Html5Response("http://a.example/", body=source.encode())
        for strict, shrink in product((False, True), repeat=2):
            for path, value in xpathify(response.document, strict, shrink):
                assert response.xpath(path).getall() == [value], (source, path)
