"""Costly requests beside cheap ones. The worker's costly answers wait until a test allows them."""

import dataclasses
import http.client
import json
import select
import threading
from contextlib import closing, contextmanager

import msgspec
import pytest
import torch

import relnet
from benchmarks.fairness import costly_body
from relnet.answering.predictor import Predictor
from relnet.registry.store import open_store
from serving.config import LOOPBACK
from serving.errors import TooLarge
from serving.limits import MAX_WORDS_READ
from serving.protocol import SharedFolder
from serving.supervisor.network import PREDICTION_PATH
from serving.worker import scheduler
from serving.worker.body import Body
from serving.worker.presence import Presence
from serving.worker.request import Entry, Request
from tests.helpers.rules import rule_text
from tests.helpers.support import (
    RECURRENT_STORE,
    WHERE,
    Server,
    read_request,
    run_at_start,
    wait_for,
)

ARCHIVE = open_store(str(RECURRENT_STORE)).load("demo-where")
COSTLY = costly_body("demo-where", sentences=40, words=50)
_GATED = """
import pathlib, time
from relnet import Predictor
def gated(self, excerpts, top_k=1, explain=False, real=Predictor.answer_excerpts):
    if explain:
        pathlib.Path({folder!r}, "begun").touch()
        while not pathlib.Path({folder!r}, "open").exists():
            time.sleep(0.01)
    return real(self, excerpts, top_k, explain=explain)
Predictor.answer_excerpts = gated
"""


@contextmanager
def gated_server(folder, *options):
    env = run_at_start(folder, _GATED.format(folder=str(folder)), only_workers=True)
    with Server(RECURRENT_STORE, folder / "log", *options, env=env) as server:
        yield server.wait_until_ready()


def send(server, body):
    connection = http.client.HTTPConnection(LOOPBACK, server.port, timeout=60)
    connection.request("POST", PREDICTION_PATH, json.dumps(body))
    return connection


def receive(connection):
    with closing(connection):
        response = connection.getresponse()
        return response.status, json.loads(response.read())


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_cheap_requests_pass_costly_ones_and_a_drain_loses_neither(tmp_path, workers):
    expected = Predictor(ARCHIVE).ask(COSTLY["context"], COSTLY["question"], explain=True)
    with gated_server(tmp_path, "--workers", workers, "--hang-seconds", 120) as server:
        # Every other body is large enough to be read in the background.
        bodies = [COSTLY | {"id": n, "notes": "x" * (n % 2 * 100_000)} for n in range(8)]
        costly = [send(server, body) for body in bodies]
        wait_for((tmp_path / "begun").exists)

        assert [server.ask(WHERE)[1]["answer"] for _ in range(10)] == ["library"] * 10
        assert server.metric("relnet_requests_total") == 10

        server.process.terminate()
        server.wait_for_log("draining")
        (tmp_path / "open").touch()
        replies = [receive(connection)[1] for connection in costly]
        assert server.process.wait(30) == 0

    assert [(r["id"], r["answer"]) for r in replies] == [(n, expected.answer) for n in range(8)]
    assert all(reply["evidence"] for reply in replies)
    assert "still busy" not in server.log.read_text()


@pytest.mark.slow
def test_a_worker_that_is_stuck_on_a_request_fails_it_and_is_replaced(tmp_path):
    with gated_server(tmp_path, "--hang-seconds", 3) as server:
        for body in (COSTLY, WHERE | {"explain": True}):  # In the background, and in a batch.
            assert server.ask(body)[0] >= 500
            wait_for(lambda: not server.is_ready())
            assert server.wait_until_ready().ask(WHERE)[0] == 200

    assert server.log.read_text().count("a worker was stuck for 3 s") == 2


@pytest.mark.filterwarnings("ignore::relnet.TrainingWarning")
@pytest.mark.slow
def test_a_slow_rule_is_stopped_and_holds_up_no_other_request(tmp_path):
    endless = "SELECT (SELECT sum(hash(x)) FROM range(10000000000000 * (count > 0)::INT) AS own(x)) FROM (SELECT count(*) AS count FROM taken)"  # noqa: E501
    table = "SELECT text, line FROM taken"
    rules = rule_text(select=endless, question="Slow?") + rule_text(select=table, name="two")
    (tmp_path / "rules.toml").write_text(rules)
    relnet.train(rules=tmp_path / "rules.toml", store=tmp_path / "store")
    cheap = {"context": "10:00:01 up", "question": "What about it?"}

    with Server(tmp_path / "store", tmp_path / "log") as server:
        server.wait_until_ready().ask(cheap)
        slow = send(server, cheap | {"question": "Slow?"})
        replies = [server.ask(cheap)[1] for _ in range(5)]
        is_still_running = not select.select([slow.sock], [], [], 0)[0]
        status, error = receive(slow)

    assert is_still_running
    assert replies[-1]["table"] == {"columns": ["text", "line"], "rows": [["10:00:01 up", 1]]}
    assert (status, error["message"].startswith("the rule one failed: it was stopped")) == (
        422,
        True,
    )


def test_only_the_words_that_are_read_count_towards_the_limit():
    def question(window, sentences):
        predictor = Predictor(ARCHIVE)
        answerer = predictor.answerer
        answerer.selector = msgspec.structs.replace(answerer.selector, window=window)
        return (
            read_request(costly_body("demo-where", sentences, 200), predictor).entries[0].asked[0]
        )

    assert question(40, 200).seconds == question(40, 40).seconds
    assert question(200, MAX_WORDS_READ // 200).seconds > question(40, 40).seconds
    with pytest.raises(TooLarge, match=r"101 sentences .* 20,200 words; the limit is 20,000"):
        raise question(200, 101)


class Lanes:
    """A real scheduler whose jobs are noted, and whose background waits for `gate`."""

    def __init__(self, folder, monkeypatch):
        self.jobs, self.gate = [], threading.Event()
        monkeypatch.setattr(scheduler, "answer", self._answer)
        self.shared = SharedFolder(folder / "shared").create()
        self.scheduler = scheduler.Scheduler(Presence(self.shared), forward=None)
        (self._question,) = read_request(WHERE, Predictor(ARCHIVE)).questions

    def submit(self, costs):
        """Each request has a cost, or a list of them. Its key stands as its questions' task."""
        requests = {}
        for key, cost in costs.items():
            seconds = cost if isinstance(cost, list) else [cost]
            asked = [dataclasses.replace(self._question, task=key, seconds=s) for s in seconds]
            requests[key] = Request([Entry(asked=asked)], questions=asked, seconds=sum(seconds))
        return self.scheduler.submit(requests)

    def _answer(self, questions):
        self.jobs.append([question.task for question in questions])
        if threading.current_thread() is not threading.main_thread():
            self.gate.wait()
        return {question: {} for question in questions}


@pytest.fixture
def lanes(tmp_path, monkeypatch):
    lanes = Lanes(tmp_path, monkeypatch)
    yield lanes
    lanes.gate.set()
    wait_for(lanes.scheduler._jobs.empty)


def test_a_batch_answers_its_cheapest_and_the_background_takes_cheaper_jobs_first(lanes):
    assert lanes.submit({"first": 1}) == {}
    wait_for(lambda: lanes.jobs)
    lanes.submit({"costly": 5})
    middling = {f"m{n}": 0.02 for n in range(10)}

    at_once = lanes.submit(middling | {"cheap": 0.001})
    lanes.gate.set()
    wait_for(lambda: len(lanes.jobs) == 4)

    assert list(at_once) == ["cheap", *list(middling)[:7]]
    assert lanes.jobs[2:] == [["m7", "m8", "m9"], ["costly"]]


def test_a_cheaper_request_passes_between_the_parts_of_one_with_many_questions(lanes):
    assert lanes.submit({"many": [0.07] * 6}) == {}
    wait_for(lambda: lanes.jobs)

    lanes.submit({"one": 0.04})
    lanes.gate.set()
    wait_for(lambda: len(lanes.jobs) == 4)

    assert lanes.jobs == [["many"] * 2, ["one"], ["many"] * 2, ["many"] * 2]


def test_a_costly_job_keeps_the_heartbeat_going_while_torch_runs(lanes, monkeypatch):
    monkeypatch.setattr(Predictor, "uses_torch", True)
    beats = set()

    def answer_slowly(job):
        lanes.jobs.append(job)
        while not lanes.gate.wait(0.01):
            torch.nn.Identity()(0)
        return {question: {} for question in job}

    def has_beaten_often():
        beats.update(lanes.shared.heartbeats().values())
        return len(beats) > 3

    monkeypatch.setattr(scheduler, "answer", answer_slowly)
    lanes.submit({"costly": 5})
    wait_for(lambda: lanes.jobs)

    wait_for(has_beaten_often, seconds=10)
    assert lanes.scheduler.collect([]) == {}


def test_only_a_long_backlog_turns_costly_requests_away(lanes):
    assert lanes.submit({f"a{n}": 0.1 for n in range(40)}) == {}

    outcomes = lanes.submit({"cheap": 0.001, "long": 7, "longer": 8})

    assert outcomes.keys() == {"cheap", "longer"}
    assert json.loads(outcomes["longer"].body)["type"] == "Overloaded"


def test_a_batch_does_not_wait_while_a_large_body_or_many_questions_are_read(lanes):
    sizes, parsed = {"large": 200_000, "b": 40_000, "a": 30_000, "small": 300}, []
    texts = {key: json.dumps({"id": key}).ljust(size) for key, size in sizes.items()}
    texts["many"] = json.dumps({"id": "many", "questions": ["a"] * 500})
    bodies = {key: Body({"body": text}) for key, text in texts.items()}

    def parse(body):
        if threading.current_thread() is not threading.main_thread():
            lanes.gate.wait()
        parsed.append(body.json()["id"])
        return Request([])

    def read_on():
        done = lanes.scheduler.read(bodies, parse)
        for key in done:
            del bodies[key]
        return list(done)

    assert read_on() == ["small", "a"]
    assert read_on() == []
    lanes.gate.set()
    wait_for(lambda: read_on() and not bodies)
    assert parsed == ["small", "a", "b", "many", "large"]
