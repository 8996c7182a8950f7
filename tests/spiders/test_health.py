"""The rules for outages, rate limits and sessions, and the host queues, on a clock of our own."""

from types import SimpleNamespace

import pytest

from scrapy_htmlq.download.answers import diversion
from scrapy_htmlq.download.health import (
    Ask,
    Doubt,
    HostHealth,
    Hosts,
    LogIn,
    Symptom,
    Tries,
    Verdict,
    Wait,
)
from scrapy_htmlq.download.host_queues import HostQueues
from scrapy_htmlq.ledger.job import Job
from scrapy_htmlq.ledger.limits import Limits
from scrapy_htmlq.ledger.visit import Step, Visit

DOWN, FORBIDDEN = Symptom("500", 500), Symptom("403", 403)
BUSY = Symptom("429", 429, is_refusal=True)


class Host:
    """A HostHealth, and what `Recovery` would do with it."""

    def __init__(self, witnesses=("first", "last"), can_log_in=False, **limits):
        self.time, self.log_ins, self.asked = 0, 0, []
        self.health = HostHealth(Limits(**limits), lambda: self.time, lambda: can_log_in)
        for witness in witnesses:
            self.health.add_witness(witness)

    def send(self):
        self.time += 0.001
        attempt = self.health.send()
        self.time += 0.001
        return attempt

    def fail(self, symptom=DOWN, tries=None, attempt=None, **fields):
        """Returns the list that gets the verdict."""
        attempt, verdicts = attempt or self.send(), []
        self.health.received(attempt)
        self.health.doubt(Doubt(attempt, tries or Tries(), symptom, verdicts.append, **fields))
        return verdicts

    def succeed(self, attempt=None):
        attempt = attempt or self.send()
        self.health.received(attempt)
        self.health.answered(attempt)
        self.health.progressed(attempt)

    def recover(self, answer=lambda witness: None):
        """Take the steps until there are none. `answer` gives a witness's symptom."""
        while (step := self.health.next_step()) is not None:
            if isinstance(step, Wait):
                self.time += step.seconds
            elif isinstance(step, LogIn):
                self.log_ins += 1
                self.health.logged_in()
            elif symptom := answer(step.witness):
                self.asked.append(step.witness)
                self.health.witness_failed(step.witness, symptom)
            else:
                self.asked.append(step.witness)
                self.health.witness_answered(step.witness, self.time)
        self.time = max(self.time, self.health.paused_until)


def test_only_a_request_sent_after_a_failure_clears_it():
    host = Host()
    earlier = host.send()
    verdicts = host.fail()
    host.succeed(earlier)
    assert verdicts == []
    host.succeed()
    assert (verdicts, host.health.next_step()) == ([Verdict.OWN], None)


def test_a_lone_failure_is_the_pages_own_if_a_witness_answers():
    host = Host()
    verdicts = host.fail()
    host.recover()
    assert (verdicts, host.asked, host.health.trouble) == ([Verdict.OWN], ["last"], None)


def test_a_witness_is_not_asked_while_a_later_request_may_do_unless_failures_pile_up():
    host = Host()
    host.fail()
    host.send()
    host.time += 10
    assert isinstance(host.health.next_step(), Wait)
    for _ in range(4):
        host.fail()
    assert host.health.next_step() == Ask("last")
    assert not host.health.may_send()


@pytest.mark.parametrize("symptom", [DOWN, FORBIDDEN, Symptom("404", 404), Symptom("Unreachable")])
def test_an_outage_is_waited_out_and_blames_no_page(symptom):
    host = Host()
    slow = host.send()
    verdicts = host.fail(symptom)
    host.recover(lambda _: symptom if host.time < 45 else None)
    assert verdicts == host.fail(symptom, attempt=slow) == [Verdict.FIRST]
    assert 45 <= host.time < 50
    assert len(host.asked) < 16
    assert host.health.given_up is None


def test_a_host_that_is_back_gets_one_request_and_one_more_for_each_answer():
    host = Host()
    host.fail()
    host.recover(lambda _: DOWN if host.time < 1 else None)
    for allowed in (1, 2, 4):
        attempts = []
        while host.health.may_send():
            attempts.append(host.send())
        assert len(attempts) == allowed
        for attempt in attempts:
            host.succeed(attempt)


@pytest.mark.parametrize("outage", [1, 60, 600])
def test_a_host_is_given_up_after_the_longest_outage(outage):
    host = Host(outage=outage)
    host.fail()
    host.recover(lambda _: DOWN)
    assert host.health.given_up == DOWN
    assert outage <= host.time < outage + 1
    assert host.fail() == [Verdict.DUE]


def test_a_witness_that_has_broken_is_no_outage():
    host = Host()
    tries = Tries()
    assert host.fail(tries=tries) == []
    host.recover(lambda witness: DOWN if witness == "last" else None)
    verdicts = host.fail(tries=tries)
    host.recover(lambda witness: DOWN if witness == "last" else None)
    assert (verdicts, host.asked) == ([Verdict.OWN], ["last", "first", "first"])


def test_a_page_that_takes_its_host_down_each_time_is_left_due():
    host, tries, verdicts = Host(), Tries(), []
    while Verdict.DUE not in verdicts:
        decided, back = host.fail(tries=tries), host.time + 30
        host.recover(lambda _: DOWN if host.time < back else None)  # noqa: B023
        verdicts += decided
    assert verdicts == [Verdict.FIRST, *[Verdict.LATER] * 4, Verdict.DUE]
    assert host.health.given_up is None


def test_refusals_pause_the_host_ever_longer_or_as_long_as_it_says():
    host, pauses = Host(retry_after=10, outage=1000), []
    for symptom in [BUSY] * 5 + [BUSY._replace(wait=3), BUSY._replace(wait=9999)]:
        assert host.fail(symptom) != [Verdict.DUE]
        pauses.append(round(host.health.paused_until - host.time))
        assert not host.health.may_send()
        host.recover()
    assert (pauses, host.asked) == ([1, 2, 4, 8, 10, 3, 10], [])


def test_requests_that_were_on_their_way_do_not_lengthen_a_pause():
    host = Host()
    for attempt in [host.send() for _ in range(16)]:
        assert host.fail(BUSY, attempt=attempt) == [Verdict.FIRST]
    assert round(host.health.paused_until - host.time) == 1


def test_a_lost_session_is_logged_in_again_at_once_and_a_bounded_number_of_times():
    host = Host(can_log_in=True)
    verdicts = host.fail(FORBIDDEN)
    host.recover(lambda _: FORBIDDEN)
    assert (verdicts, host.log_ins, host.time < 1) == ([Verdict.FIRST], 1, True)
    while not host.health.given_up:
        host.fail(FORBIDDEN)
        host.recover(lambda _: FORBIDDEN)
    assert host.log_ins == 5
    assert 60 <= host.time < 65


def test_an_outage_calls_for_no_log_in():
    host = Host(can_log_in=True)
    host.fail()
    host.recover(lambda _: DOWN)
    assert host.log_ins == 0


def test_a_bounce_is_not_cleared_by_other_pages():
    host = Host(can_log_in=True)
    verdicts = host.fail(Symptom("Redirected", 302), witness="source", needs_own_witness=True)
    host.succeed()
    assert (verdicts, host.health.next_step()) == ([], Ask("source"))


@pytest.mark.parametrize("witnesses", [(), ("cached",)])
def test_what_may_be_an_outage_is_waited_for_once(witnesses):
    host, verdicts = Host(witnesses), []
    while host.time < 100:
        decided = host.fail(is_patient=True)
        host.recover()
        verdicts += [(host.time > 61, *decided)]
        host.time += 5 * (host.time > 60)
    assert [verdict for _, verdict in verdicts[-3:]] == [Verdict.OWN] * 3
    assert sum(verdict is Verdict.OWN for is_late, verdict in verdicts if not is_late) <= 4
    assert host.health.given_up is None


def test_a_pages_own_retries_wait_ever_longer():
    tries = Tries()
    assert [tries.next_delay(60) for _ in range(5)] == [1, 4, 16, 60, 60]


@pytest.mark.parametrize(
    ("path", "target", "is_diverted"),
    [
        ("/a", "/a/", False),
        ("/a.html", "https://www.site.test/en/a", False),
        ("/docs/index.html", "/docs/", False),
        ("/post/5?x=1", "/post/5/title?x=1&y=2", False),
        ("/a", "/login?next=/a", True),
        ("/", "/maintenance.html", True),
        ("/index.php?page=5", "/index.php?login", True),
    ],
)
def test_a_redirect_that_keeps_a_pages_name_is_no_symptom(path, target, is_diverted):
    request = SimpleNamespace(url=f"http://site.test{path}")
    response = SimpleNamespace(url=request.url, status=302, headers={"Location": target.encode()})
    assert bool(diversion(request, response)) is is_diverted


class Queues:
    """HostQueues whose slots take two requests each."""

    def __init__(self):
        self.time = 0
        self.hosts = Hosts(Limits(), lambda: self.time, lambda: False)
        self.queues = HostQueues(self.hosts, lambda name: (name[0], 2), lambda: self.time)
        self.visits = {}

    def push(self, *names, priority=0, step=None, **options):
        for name in names:
            job = Job(name, f"http://{name[0]}/{name}", priority=priority)
            self.visits[name] = Visit(job, step=step)
            self.queues.push(self.visits[name], **options)

    def drain(self):
        def build(visit):
            return None if "!" in visit.job.key else visit.job.key

        return [*iter(lambda: self.queues.pop(build), None)]


def test_hosts_take_turns_and_none_gets_more_than_its_slot_runs():
    lines = Queues()
    lines.push("a1", "a2", "a3", "b!", "b1")
    assert lines.drain() == ["a1", "b1", "a2"]
    lines.push("a4", priority=1)
    lines.queues.downloaded(lines.visits["a1"])
    assert lines.drain() == ["a4"]


def test_a_paused_host_and_a_delayed_retry_hold_up_no_other():
    lines = Queues()
    lines.hosts["a"].pause(5)
    lines.push("a1", "b2")
    lines.push("b1", delay=3)
    assert (lines.drain(), sorted(lines.queues.waits())) == (["b2"], [3, 5])
    lines.time = 3
    assert lines.drain() == ["b1"]
    lines.time = 5
    assert (lines.drain(), lines.queues.waits()) == (["a1"], [])


def test_a_log_in_passes_the_pages_that_wait_for_it():
    lines = Queues()
    lines.hosts["a"].witness_failed("witness", FORBIDDEN)
    lines.time = 9
    lines.push("a1")
    lines.push("a2", delay=99)
    lines.push("a-login", step=Step())
    assert lines.drain() == ["a-login"]
    assert [visit.job.key for visit in lines.queues.take_all("a")] == ["a1", "a2"]
    assert lines.queues.waits() == []
