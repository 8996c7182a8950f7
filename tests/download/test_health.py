"""The rules for a host in trouble, on a clock of their own."""

from types import SimpleNamespace

import pytest

from scrapy_htmlq.download.answers import keeps_name
from scrapy_htmlq.download.health import MOST_LOG_INS, Chore, Doubt, HostHealth, Hosts, Witness
from scrapy_htmlq.download.host_queues import HostQueues
from scrapy_htmlq.ledger.job import SECOND_LOOK_PRIORITY, Job
from scrapy_htmlq.ledger.limits import Limits
from scrapy_htmlq.ledger.outcome import Outcome
from scrapy_htmlq.ledger.visit import Answer, Kind, Step, Visit

PAGE = Answer(Kind.PAGE, "1 a")
MAINTENANCE = Answer(Kind.PAGE, "9 f")
GONE = Answer(Kind.ERROR, "404", status=404)
DOWN = Answer(Kind.OUTAGE, "503", status=503)
BUSY = Answer(Kind.REFUSAL, "429", status=429)
DENIED = Answer(Kind.DENIAL, "403", status=403)


def visit(name="page", host="a", **fields):
    return Visit(Job(name, f"http://{host}/{name}", **fields))


class Host:
    def __init__(self, *, can_log_in=False, witnesses=("first", "last"), **limits):
        self.time, self.steps = 0.0, []
        self.health = HostHealth(Limits(**limits), lambda: self.time, can_log_in=can_log_in)
        for name in witnesses:
            self.health.add_witness(Witness(visit(name).job, name))

    def send(self, sent=None):
        self.time += 0.001
        self.health.send(sent := sent or visit())
        return sent

    def answer(self, sent, answer, *, is_awaited=False):
        self.time += 0.001
        sent.failure = answer if answer.is_failure else None
        self.health.received(sent)
        if answer is PAGE:
            self.health.gave_a_page(sent)
            self.health.progressed(sent)
        else:
            self.health.doubt(Doubt(sent, answer, self.steps.append), is_awaited=is_awaited)

    def chore(self):
        while isinstance(chore := self.health.next_chore(), float):
            self.time += chore
        return chore

    def witness_gives(self, answer):
        assert self.chore() is Chore.ASK_WITNESS
        asked = self.health.witness().job.key
        self.health.witness_gave(answer, self.time)
        return asked

    def wait(self):
        pause, self.time = self.health.paused_until - self.time, self.health.paused_until
        return round(pause, 1)

    def room(self):
        visits = []
        while len(visits) < 100 and self.health.may_send(visit()):
            visits.append(self.send())
        for sent in visits:
            self.health.received(sent)
        return len(visits)


def test_a_second_look_that_is_due_while_a_witness_is_asked_still_gets_its_log_in():
    host = Host(can_log_in=True)
    host.health.note_bad(Kind.DENIAL, comes_back=True)
    host.answer(host.send(), DENIED)
    assert host.chore() is Chore.ASK_WITNESS
    host.health.renew_session()
    host.health.witness_gave(PAGE, host.time)
    assert host.chore() is Chore.LOG_IN


@pytest.mark.parametrize(
    ("outcome", "wanted"), [(Outcome.FAILED, MOST_LOG_INS), (Outcome.PAGE, 20)]
)
def test_only_a_page_that_works_earns_more_log_ins(outcome, wanted):
    host, log_ins = Host(can_log_in=True), 0
    for _ in range(20):
        host.health.note_bad(Kind.DENIAL, comes_back=False)
        host.health.renew_session()
        if host.chore() is Chore.LOG_IN:
            log_ins += 1
            host.health.logged_in()
        (sent := host.send()).end(outcome)
        host.health.progressed(sent)
    assert log_ins == wanted


def test_only_a_request_sent_after_a_failure_clears_it():
    host = Host()
    early = host.send()
    host.answer(host.send(), GONE)
    host.answer(early, PAGE)
    assert host.steps == []
    host.answer(host.send(), PAGE)
    assert (host.steps, host.chore()) == ([Step.GO_ON], None)


@pytest.mark.parametrize("of_witness", [PAGE, Answer(Kind.ERROR, "400", status=400), None])
def test_an_answer_is_the_pages_own_unless_the_witness_gives_it_too(of_witness):
    host = Host()
    host.answer(host.send(), GONE)
    assert (host.witness_gives(of_witness), host.steps) == ("last", [Step.GO_ON])


@pytest.mark.parametrize("answer", [GONE, DOWN, DENIED, MAINTENANCE, Answer(Kind.REDIRECT, "/m")])
def test_an_outage_is_waited_out_and_blames_no_page(answer):
    host = Host()
    host.answer(host.send(), answer)
    asked = [host.witness_gives(answer) for _ in range(3)]
    assert (asked, host.steps, host.room()) == (["last", "first", "last"], [Step.AGAIN_FIRST], 0)
    host.witness_gives(PAGE)
    assert (host.room(), host.chore()) == (1, None)
    for _ in range(4):
        host.answer(host.send(), PAGE)
    assert host.room() == 3


@pytest.mark.parametrize("outage", [1, 60])
def test_a_host_is_given_up_after_the_longest_outage(outage):
    host = Host(outage=outage)
    host.answer(host.send(), DOWN)
    while not host.health.given_up:
        host.witness_gives(DOWN)
    assert outage <= host.time <= outage + 1


def test_a_page_that_takes_its_host_down_each_time_is_left_due():
    host, culprit = Host(), visit()
    while Step.LEAVE_DUE not in host.steps:
        host.answer(host.send(culprit), DOWN)
        host.witness_gives(DOWN)
        host.witness_gives(PAGE)
    assert host.steps == [Step.AGAIN_FIRST, *[Step.AGAIN_LAST] * 4, Step.LEAVE_DUE]


def test_refusals_pause_the_host_ever_longer_or_as_long_as_it_says():
    host, pauses = Host(witnesses=(), retry_after=10), []
    for answer in (BUSY, BUSY, BUSY, BUSY._replace(wait=7), BUSY._replace(wait=999)):
        host.answer(host.send(), answer)
        pauses.append(host.wait())
    assert pauses == [1, 2, 4, 7, 10]


def test_requests_that_were_under_way_do_not_lengthen_a_pause():
    host = Host()
    for sent in [host.send() for _ in range(8)]:
        host.answer(sent, BUSY)
    assert (host.wait(), host.steps) == (1, [Step.AGAIN_FIRST] * 8)


def test_urls_that_are_always_refused_cost_their_host_one_pause():
    host = Host()
    host.answer(host.send(), BUSY._replace(wait=30))
    assert host.wait() == 30
    for _ in range(8):
        host.answer(host.send(), BUSY._replace(wait=30))
        host.witness_gives(PAGE)
    assert (host.steps[1:], host.time < 31) == ([Step.GO_ON] * 8, True)
    host.answer(host.send(), BUSY._replace(wait=30))
    host.witness_gives(BUSY._replace(wait=30))
    assert host.wait() == 30


def test_a_host_that_refuses_parallel_requests_gets_fewer():
    host = Host()
    visits = [host.send() for _ in range(8)]
    for sent in visits:
        sent.failure = DOWN if sent in visits[:6] else None
        host.health.received(sent)
    assert host.room() == 1


def test_a_lost_session_is_logged_in_again_at_once_and_a_bounded_number_of_times():
    host, log_ins = Host(can_log_in=True), []
    while not host.health.given_up:
        if host.room():
            host.answer(host.send(), DENIED)
        if (chore := host.chore()) is Chore.LOG_IN:
            log_ins.append(host.time)
            host.health.logged_in()
        elif chore:
            host.health.witness_gave(DENIED, host.time)
    assert (len(log_ins), log_ins[0] < 1) == (5, True)


def test_an_outage_calls_for_no_log_in():
    host = Host(can_log_in=True)
    host.answer(host.send(), DOWN)
    assert [host.witness_gives(DOWN) for _ in "12"] == ["last", "first"]


def test_a_host_that_has_never_answered_is_waited_for_once():
    host = Host(witnesses=(), outage=20)
    while Step.GO_ON not in host.steps:
        host.time = max(host.time, host.health.paused_until)
        host.answer(host.send(), DOWN, is_awaited=True)
    host.answer(host.send(), DOWN, is_awaited=True)
    assert (round(host.time), host.steps[-2:], host.health.given_up) == (20, [Step.GO_ON] * 2, None)


@pytest.mark.parametrize(
    ("answers", "wait"), [("x.", 0), ("x.x.", 0), ("xx.", 5), ("x.x.x.", 5), ("x.x.x", 5)]
)
def test_a_second_look_waits_only_for_bad_answers_in_a_run_or_in_numbers(answers, wait):
    host = Host()
    for answer in answers:
        if answer == "x":
            host.health.note_bad(Kind.ERROR, comes_back=True)
        else:
            host.answer(host.send(), PAGE)
    assert round(host.health.look_delay(is_last=True)) == wait
    assert round(host.health.look_delay()) == 5


@pytest.mark.parametrize(("is_cached", "bad", "wait"), [(True, 8, 60), (True, 7, 5), (False, 8, 5)])
def test_a_long_run_of_bad_answers_behind_a_cache_is_waited_out(is_cached, bad, wait):
    host = Host(outage=60)
    host.health.is_witness_cached = is_cached
    for _ in range(bad):
        host.health.note_bad(Kind.ERROR, comes_back=True)
    assert round(host.health.look_delay(is_last=True)) == wait
    host.answer(host.send(), PAGE)
    assert round(host.health.look_delay(is_last=True)) == 5


def test_a_pages_own_retries_wait_ever_longer():
    page = visit()
    assert [page.next_delay(60) for _ in range(5)] == [1, 4, 16, 60, 60]


@pytest.mark.parametrize(
    ("path", "target", "is_kept"),
    [
        ("/a", "/a/", True),
        ("/post/5", "/post/5/title", True),
        ("/a/index.html", "/a/", True),
        ("/a?p=1", "/en/a?lang=en&p=1", True),
        ("/a", "/login?next=/a", False),
        ("/a", "/", False),
        ("/?p=1", "/", False),
    ],
)
def test_a_redirect_may_keep_a_pages_name(path, target, is_kept):
    assert keeps_name(f"http://a{path}", f"http://a{target}") is is_kept


class Queues:
    def __init__(self, concurrency=99):
        self.time = 0
        self.hosts = Hosts(Limits(), lambda: self.time, can_log_in=False)
        slot_of = lambda request: (request.host, concurrency)  # noqa: E731
        self.queues = HostQueues(self.hosts, slot_of, lambda: self.time)
        self.push = self.queues.push

    def sent(self):
        def build(visit):
            return SimpleNamespace(host=visit.job.host, method="GET")

        return [visit.job.key for visit in iter(lambda: self.queues.pop(build), None)]


def test_hosts_take_turns_by_priority_and_none_gets_more_than_its_slot_runs():
    queues = Queues(concurrency=2)
    for name in ("a1", "a2", "b1", "b2", "b3"):
        queues.push(visit(name, name[0]))
    queues.push(visit("a3", priority=1))
    assert queues.sent() == ["a3", "b1", "a1", "b2"]


def test_a_paused_host_a_delayed_retry_and_a_second_look_hold_up_no_other():
    queues = Queues()
    queues.hosts["a"].pause(7)
    queues.hosts["c"].note_bad(Kind.ERROR, comes_back=True)
    queues.push(visit("paused"))
    queues.push(visit("retry", "b"), delay=3)
    queues.push(visit("look", "c", priority=SECOND_LOOK_PRIORITY), delay=1)
    queues.push(visit("free", "b"))
    sent = {}
    for queues.time in range(8):
        sent |= dict.fromkeys(queues.sent(), queues.time)
    assert sent == {"free": 0, "retry": 3, "look": 5, "paused": 7}


def test_a_log_in_passes_the_pages_that_wait_for_it():
    queues, step = Queues(), visit("log-in")
    queues.hosts["a"] = HostHealth(Limits(), lambda: 0, can_log_in=True)
    turned_away = visit()
    turned_away.sent_at = 0
    queues.hosts["a"].blocked(turned_away, DENIED)
    step.is_log_in = True
    queues.push(visit(), first=True)
    queues.push(step)
    assert queues.sent() == ["log-in"]
