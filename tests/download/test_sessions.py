"""Log-ins: on resuming, when a session is lost, and when a callback raises Blocked."""

import threading

import pytest
from scrapy import FormRequest, Request, Spider

from scrapy_htmlq.spiders import Blocked
from tests.spiders.faults import Pages, findings_of, links, pages_of
from tests.support.crawl import crawl
from tests.support.site import Reply, Site, redirect

BRISK = {"HTMLQ_MAX_RETRY_AFTER": 0.02}
SIZE = 60
ALL = sorted(f"/{number}" for number in range(SIZE))


class Member(Pages):
    name = "member"
    deny = ["/login"]

    def log_in(self):
        yield Request(f"{self.url}login", self.fill_in)

    async def start(self):
        yield Request(f"{self.url}0")
        yield Request(f"{self.url}prices", self.prices)

    def fill_in(self, response):
        yield FormRequest(
            response.urljoin("/session"), formdata={"t": response.text}, callback=self.enter
        )

    def enter(self, response):
        if "wrong" in response.text:
            raise Blocked("a wrong password")

    def prices(self, response):
        yield {"prices": True}

    def parse_page(self, response):
        if "captcha" in response.text:
            raise Blocked("a captcha")
        yield {"page": response.url}


class Guest(Spider):
    name = "guest"

    async def start(self):
        yield Request(f"{self.url}0")

    def parse(self, response):
        if "captcha" in response.text:
            raise Blocked("a captcha")
        yield {"page": response.url}
        yield from response.follow_all(css="a")


class Club(Site):
    """A tree behind a log-in, whose sessions last for so many pages. The root may be public."""

    def __init__(self, lifetime=999, bounce=None, is_root_public=False):
        routes = {"/login": lambda _: str(len(self.visits)), "/session": self.log_in}
        super().__init__(routes | {"/prices": "<p>prices", "/welcome": "<p>"}, fallback=self.page)
        self.lifetime, self.bounce, self.is_root_public = lifetime, bounce, is_root_public
        self.uses, self.lock, self.is_open = {}, threading.Lock(), True

    def log_in(self, handler):
        cookie = f"session={len(self.uses)}"
        self.uses[cookie] = 0 if self.is_open else self.lifetime
        return Reply(status=302, headers={"Set-Cookie": cookie, "Location": "/welcome"})

    def page(self, handler):
        if self.is_root_public and handler.path == "/0":
            return links(*ALL)
        with self.lock:
            cookie = handler.headers["Cookie"]
            if self.uses.get(cookie, self.lifetime) >= self.lifetime:
                return self.bounce or redirect(f"/login?next={handler.path}")
            self.uses[cookie] += 1
        number = int(handler.path[1:])
        children = range(3 * number + 1, min(3 * number + 4, SIZE))
        return f"<h1>{number}</h1>" + links(*(f"/{child}" for child in children))


def test_each_run_logs_in_first_and_repeats_no_item(state, tmp_path):
    with Club() as site:
        arguments = {"folder": tmp_path, "url": site.url()}
        crawl(Member, state | {"CLOSESPIDER_ITEMCOUNT": 5}, **arguments)
        result = crawl(Member, state, **arguments)
        before = len(site.visits)
        assert "finished already" in crawl(Member, state, **arguments).log
    assert (pages_of(result.items), result.items.count({"prices": True})) == (ALL, 1)
    assert (site.paths.count("/session"), site.paths.count("/prices")) == (3, 1)
    assert site.paths[:3] == site.paths[before:] == ["/login", "/session", "/welcome"]


class Former(Member):
    name = "former"

    def fill_in(self, response):
        assert response.url.endswith("/login"), "there is no form"
        yield from super().fill_in(response)


def test_a_resumed_crawl_logs_in_as_the_first_run_did_and_keeps_its_other_cookies(state, tmp_path):
    """Many a site shows its log-in form only to those who have no session."""
    with Club() as site:
        site.routes["/login"] = lambda h: redirect("/welcome") if h.headers["Cookie"] else "token"
        site.routes["/0"] = Reply(links("/1"), headers={"Set-Cookie": "shop=north"})
        site.routes["/1"] = Reply(status=500)
        arguments = {"folder": tmp_path, "url": site.url()}
        crawl(Former, state | BRISK, **arguments)
        site.routes["/1"] = "<p>mended"
        site.visits.clear()
        result = crawl(Former, state | BRISK, **arguments)
    assert (result.stats["finish_reason"], pages_of(result.items)) == ("finished", ["/0", "/1"])
    assert site.paths == ["/login", "/session", "/welcome", "/1"]
    assert sorted(site.visits[-1].headers["Cookie"].split("; ")) == ["session=1", "shop=north"]


@pytest.mark.parametrize(
    ("bounce", "is_root_public"),
    [
        (None, False),
        (None, True),
        (Reply(status=403), False),
        (Reply(status=401), True),
        ("<p>captcha", False),
    ],
)
def test_a_lost_session_is_logged_in_again(bounce, is_root_public):
    with Club(25, bounce, is_root_public) as site:
        result = crawl(Member, BRISK, url=site.url())
    assert (pages_of(result.items), findings_of(result.items)) == (ALL, {})
    assert result.stats["finish_reason"] == "finished"
    assert 2 <= result.stats["htmlq/site/log_ins"] == site.paths.count("/session") - 1 <= 4
    assert result.items.count({"prices": True}) == 1


@pytest.mark.parametrize("bounce", [None, "<p>captcha"])
def test_the_cache_holds_neither_a_log_in_nor_a_bounce_against_it(tmp_path, bounce):
    settings = BRISK | {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path)}
    with Club(25, bounce) as site:
        assert pages_of(crawl(Member, settings, url=site.url()).items) == ALL
        site.visits.clear()
        assert pages_of(crawl(Member, settings, url=site.url()).items) == ALL
    assert set(site.paths) == {"/login", "/session", "/welcome"}


@pytest.mark.parametrize("place", ["/session?again", "/users/sign_in"])
def test_one_lone_redirect_to_the_log_in_page_is_a_lost_session(place):
    with Club(2, redirect(place), is_root_public=True) as site:
        result = crawl(Member, BRISK, url=site.url(), deny=r"/login|/session|/users|/[4-9]$|/\d\d$")
    assert pages_of(result.items) == ["/0", "/1", "/2", "/3"]
    assert result.stats["htmlq/site/log_ins"] == 1


def test_even_a_session_of_one_page_is_enough():
    with Club(1) as site:
        result = crawl(Member, BRISK, url=site.url(), deny=r"/login|/\d\d$")
    assert pages_of(result.items) == [f"/{number}" for number in range(10)]


@pytest.mark.parametrize("bounce", [None, "<p>captcha"])
def test_a_session_that_is_not_recovered_leaves_its_pages_due(tmp_path, bounce):
    state = {"JOBDIR": str(tmp_path / "state")}
    with Club(20, bounce) as site:
        site.routes["/welcome"] = lambda _: setattr(site, "is_open", False) or "<p>"
        site.routes["/prices"] = Reply(status=404)  # a public witness would have the pages fail
        settings = BRISK | state | {"HTMLQ_MAX_OUTAGE": 1}
        first = crawl(Member, settings, folder=tmp_path, url=site.url())
        assert 2 <= site.paths.count("/session") <= 6
        site.routes["/welcome"], site.is_open, site.lifetime = "<p>", True, 999
        site.uses = dict.fromkeys(site.uses, 999)
        second = crawl(Member, settings, folder=tmp_path, url=site.url())
    assert first.stats["finish_reason"] == "htmlq_incomplete"
    assert first.stats["htmlq/site/outcomes/due"] > 0 == first.stats["htmlq/site/outcomes/failed"]
    assert (pages_of(second.items), second.stats["finish_reason"]) == (ALL, "finished")


def test_a_page_that_is_always_blocked_or_logs_out_costs_no_other(tmp_path):
    def log_out(handler):
        site.uses[handler.headers["Cookie"]] = site.lifetime
        return redirect("/login")

    with Club() as site:
        site.routes |= {"/25": "<p>captcha", "/30": log_out}
        settings = BRISK | {"JOBDIR": "state", "HTMLQ_MAX_OUTAGE": 1.5}
        result = crawl(Member, settings, folder=tmp_path, url=site.url())
    assert set(ALL) - set(pages_of(result.items)) == {"/25", "/30"}
    assert result.stats["finish_reason"] == "htmlq_incomplete"
    assert set(findings_of(result.items)) == {site.url("/25"), site.url("/30")}
    assert result.stats["htmlq/site/outcomes/page"] == SIZE - 2 + 1


@pytest.mark.parametrize(
    ("answer", "lifetime", "log_ins", "failed"),
    [(redirect("/1"), 999, 3, 0), (Reply(status=403), 999, 3, 14), (redirect("/login"), 15, 9, 14)],
)
def test_pages_that_are_really_turned_away_cost_few_log_ins(answer, lifetime, log_ins, failed):
    with Club(lifetime) as site:
        site.routes |= {f"/{number}": answer for number in range(20, SIZE, 3)}
        result = crawl(Member, BRISK, url=site.url())
    assert len(pages_of(result.items)) == SIZE - 14
    assert result.stats["htmlq/site/outcomes/failed"] == failed
    assert result.stats["htmlq/site/log_ins"] <= log_ins


class Plain(Pages):
    """It logs in from start(): by a form, or with a cookie that it knows."""

    name = "plain"

    async def start(self):
        if self.way == "form":
            yield FormRequest(f"{self.url}session", formdata={"user": "me"})
        else:
            yield Request(f"{self.url}0", cookies={"session": "0"})


@pytest.mark.parametrize("way", ["form", "cookie"])
def test_a_log_in_from_start_is_made_once_and_its_cookies_are_kept(tmp_path, way):
    with Club() as site:
        site.uses["session=0"], site.routes["/welcome"] = 0, redirect("/0")
        arguments = {"folder": tmp_path, "url": site.url(), "way": way}
        crawl(Plain, {"JOBDIR": "state", "CLOSESPIDER_ITEMCOUNT": 5}, **arguments)
        assert pages_of(crawl(Plain, {"JOBDIR": "state"}, **arguments).items) == ALL
    assert site.paths.count("/session") == (way == "form")


@pytest.mark.parametrize("is_root_public", [False, True])
def test_such_a_spider_is_told_of_log_in_when_it_loses_its_session(is_root_public):
    with Club(10, is_root_public=is_root_public) as site:
        site.routes["/welcome"] = redirect("/0")
        result = crawl(Plain, BRISK | {"HTMLQ_MAX_OUTAGE": 0.5}, url=site.url(), way="form")
    assert (result.stats["finish_reason"], site.paths.count("/session")) == ("htmlq_incomplete", 1)
    assert "give the spider a log_in() method" in result.log


def test_a_log_in_whose_callback_raises_blocked_is_tried_twice_and_no_page():
    with Club() as site:
        site.routes["/welcome"] = "<p>wrong"
        result = crawl(Member, BRISK, url=site.url())
    assert site.paths == ["/login", "/session", "/welcome"] * 2
    assert result.stats["finish_reason"] == "htmlq_incomplete"
    assert "incomplete: log_in() failed: " in result.log
    assert "Blocked: a wrong password" in result.log


def test_a_page_that_is_always_blocked_makes_no_round_of_second_looks_after_another():
    with Site({"/0": links("/1", "/gone"), "/1": "<p>captcha"}) as site:
        result = crawl(Guest, BRISK | {"HTMLQ_LEDGER": True}, url=site.url())
    assert (pages_of(result.items), result.stats["htmlq/site/outcomes/failed"]) == (["/0"], 1)
    assert result.log.count("/1: Blocked: a captcha") == 1


def test_a_wrong_password_on_a_site_with_a_public_home_page_is_no_finished_crawl():
    with Club(is_root_public=True) as site:
        site.is_open = False
        result = crawl(Member, BRISK, url=site.url())
    assert result.stats["htmlq/site/outcomes/failed"] == SIZE - 1
    assert result.stats["finish_reason"] == "htmlq_incomplete"
    assert 2 <= site.paths.count("/session") <= 6


class Ordinary(Spider):
    """Its log-in ends with the first page of the crawl."""

    name = "ordinary"

    async def log_in(self):
        yield FormRequest(f"{self.url}session", formdata={"user": "me"}, callback=self.enter)

    def enter(self, response):
        yield response.follow("/0")

    def parse(self, response):
        yield {"page": response.url}
        yield from response.follow_all(css="a")


def test_any_spider_has_its_session_renewed(state):
    with Club(25) as site:
        result = crawl(Ordinary, BRISK | state | {"HTMLQ_LEDGER": True}, url=site.url())
    assert (pages_of(result.items), result.stats["finish_reason"]) == (ALL, "finished")
    assert site.paths.count("/session") == 3
