"""Forms send what Chromium sends, also when their fields stand outside them."""

import pytest
from form2request import form2request
from scrapy import FormRequest

from scrapy_htmlq import Html5Response, Selector
from tests.support.site import Site

pytestmark = pytest.mark.filterwarnings("ignore:FormRequest.from_response")

FORM = "<form id=f method=post action=/sent>"
GO = "<input type=submit name=go value=Go>"
PAGES = {
    "in a table": f"""<table>{FORM}<input type=hidden name=token value=t>
        <tr><td><input name=user value=ann>
        <td><select name=size><option>S<option selected>M</select>
        <tr><td><textarea name=note>hi</textarea><input type=checkbox name=a value=1 checked>
        <input type=checkbox name=b value=2>{GO}</td></tr></form></table>
        <input name=later value=no>""",
    "one to a row": f"""<table><tr><form action=/other><td><input name=q value=1></td></form></tr>
        <tr>{FORM}<td><input name=q value=2>{GO}</td></form></tr>
        <tr><form><td><input name=q value=3></td></form></tr></table>""",
    "moved before the table": f"""<table>{FORM}<tr><td><input name=a value=1></td></tr>
        <input name=b value=2><tr><td>{GO}</table>""",
    "closed early by a div": f"<div>{FORM}<input name=a value=1></div><input name=b value=2>{GO}",
    "a second form inside": f"""<table>{FORM}<tr><td><form><input name=a value=1>{GO}</form>
        <input name=b value=2></table>""",
    "named by attribute": f"""<input form=f name=a value=1>{FORM}<input form=g name=b value=2>
        <input name=c value=3>{GO}</form><form id=g></form>""",
    "end tag in a script": f"""<table>{FORM}<tr><td><script>"</form>"</script><!-- </form> -->
        <template></form><input name=no></template><input name=a value=1>{GO}</table>""",
    "disabled": f"""{FORM}<input name=a value=1 disabled><input name=b value=2>
        <textarea name=c disabled>x</textarea><select name=d disabled><option>x</select>
        <input type=checkbox name=e value=1 checked disabled><button name=f disabled>x</button>
        {GO}</form><input form=f name=g value=1 disabled>""",
    "disabled fieldset": f"""{FORM}<fieldset disabled><legend><input name=a value=1></legend>
        <legend><input name=b value=2></legend><p><input name=c value=3>
        <fieldset><legend><input name=d value=4></legend></fieldset></fieldset>{GO}""",
    "disabled options": f"""{FORM}<select name=a><option disabled selected>Choose<option>1</select>
        <select name=b><option disabled>Choose<option>2</select>
        <select name=c multiple><optgroup disabled><option selected>3</optgroup>
        <option selected>4</select><select name=d><option disabled>5</select>{GO}""",
    "ordinary": f"{FORM}<table><tr><td><input name=a value=1>{GO}</table></form><input name=b>",
}


@pytest.mark.parametrize("name", PAGES)
def test_body(browser, name):
    with Site({"/": PAGES[name], "/sent": "thanks"}) as site:

        def submit(page):
            page.goto(site.url())
            with page.expect_navigation():
                page.click("[name=go]")

        browser.run(submit)
    [sent] = [visit.body for visit in site.visits if visit.path == "/sent"]

    for parser in "html5", "html5lib":
        response = Html5Response(site.url(), body=PAGES[name].encode(), parser=parser)
        for request in (
            form2request(response.css("#f")),
            FormRequest.from_response(response, formid="f"),
        ):
            assert (request.url, request.body) == (site.url("/sent"), sent), parser


def test_the_tree_stays_the_browsers():
    response = Html5Response("http://a.example/", body=PAGES["in a table"].encode())
    form = response.css("form")[0]
    assert form.root.fields["user"] == "ann"
    assert len(form.root) == 0
    assert form.css("input") == form.xpath("descendant::input") == []
    request = FormRequest.from_response(response, clickdata={"name": "go"}, formdata={"user": "bo"})
    assert request.body == b"token=t&size=M&note=hi&a=1&go=Go&user=bo"


def test_a_form_keeps_its_fields_without_its_selector():
    form = Selector(text=PAGES["closed early by a div"]).root.forms[0]
    assert form2request(form).body == b"a=1&b=2&go=Go"


def test_disabled_controls_can_still_be_found_and_sent():
    response = Html5Response("http://a.example/", body=PAGES["disabled"].encode())
    form = response.css("form")[0].root
    assert form.fields["a"] == form.xpath("descendant::input/@value")[0] == "1"
    assert FormRequest.from_response(response, formdata={"a": "9"}).body == b"b=2&go=Go&a=9"
