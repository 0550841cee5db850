"""Batches of a chosen make-up, through TorchServe's own context class."""

import json
import logging

import msgspec
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from ts.context import Context, RequestProcessor

from relnet import RelationNet
from relnet.legacy.tokenisers import Tokeniser1
from relnet.networks.paper.model import PaperModel
from relnet.registry.store import open_store
from serving.config import ServeConfig
from serving.handler import Handler
from serving.protocol import WORKER_CONFIG_FILE, SharedFolder, WorkerConfig
from serving.supervisor.sync import Sync
from serving.worker import metrics
from tests.helpers.support import FORMAT_1_STORE, WHERE, WHO


@pytest.fixture(scope="module")
def handle(tmp_path_factory):
    folder, store = tmp_path_factory.mktemp("model"), open_store(str(FORMAT_1_STORE))
    shared = SharedFolder(folder / "exchange").create()
    Sync(store, shared, ServeConfig(), print).poll()
    plan = WorkerConfig(folder=str(shared.folder), default_task=None, probe_token="secret")
    (folder / WORKER_CONFIG_FILE).write_bytes(msgspec.json.encode(plan))
    handler, context = Handler(), Context("relnet", str(folder), {}, 32, None, "0.12.0")
    threads = torch.get_num_threads()
    handler.initialize(context)
    torch.set_num_threads(threads)  # A worker's settings would reach the other tests.
    torch.set_flush_denormal(False)
    logging.disable(logging.NOTSET)

    def handle(*bodies):
        sent = [body if isinstance(body, bytes) else json.dumps(body).encode() for body in bodies]
        context.request_processor = [RequestProcessor({}) for _ in bodies]
        replies = handler.handle([{"body": body} for body in sent], context)
        return [
            (context.get_response_status(index)[0], json.loads(reply.decode("ascii")))
            for index, reply in enumerate(replies)
        ]

    return handle


def test_a_mixed_batch_takes_one_pass_per_task_and_each_request_its_own_status(handle, monkeypatch):
    forward, sizes = RelationNet.forward, []

    def counting(net, story, question):
        sizes.append(len(story))
        return forward(net, story, question)

    monkeypatch.setattr(RelationNet, "forward", counting)
    bruno = WHERE | {"question": "Where is Bruno?", "top_k": 3}

    results = handle(WHERE, WHO | {"task": "other"}, WHO, WHERE | {"question": 7}, bruno)

    assert sizes == [2, 1]
    assert [(status, reply.get("answer")) for status, reply in results] == [
        (200, "library"),
        (404, None),
        (200, "Bruno"),
        (422, None),
        (200, "harbour"),
    ]
    assert [len(results[index][1]["top_k"]) for index in (0, 4)] == [1, 3]


def test_a_model_that_fails_takes_no_other_task_with_it(handle, monkeypatch):
    forward = RelationNet.forward

    def failing_for_pairs(net, story, question):
        assert len(story) != 2
        return forward(net, story, question)

    monkeypatch.setattr(RelationNet, "forward", failing_for_pairs)

    assert [status for status, _ in handle(WHERE, WHO, WHERE)] == [500, 200, 500]


def test_an_arrays_questions_share_a_pass_and_a_failure_in_it_is_counted(handle, monkeypatch):
    forward, failures = RelationNet.forward, metrics.ENTRY_FAILURES.labels("demo-where")
    before = failures._value.get()

    def failing_for_three(net, story, question):
        assert len(story) != 3
        return forward(net, story, question)

    monkeypatch.setattr(RelationNet, "forward", failing_for_three)

    (status, replies), (alone, _) = handle([WHERE, WHO, WHERE], WHERE)

    assert (status, [reply.get("code") for reply in replies], alone) == (200, [500, None, 500], 500)
    assert failures._value.get() == before + 2


def test_a_story_is_split_once_for_all_its_questions(handle, monkeypatch):
    spans, split = Tokeniser1.find_sentences, []
    monkeypatch.setattr(Tokeniser1, "find_sentences", lambda t, s: split.append(s) or spans(t, s))
    story = "Bruno drove to the market. Ada cycled to the harbour."

    ((_, reply),) = handle({"task": "demo-where", "context": story, "questions": ["Ada?"] * 5})

    assert (len(reply["answers"]), split) == (5, [story])


def test_evidence_is_computed_only_for_the_requests_that_ask(handle, monkeypatch):
    weigh, weighed = PaperModel._weigh_sentences, []

    def counting(model, queries):
        weighed.extend(queries)
        return weigh(model, queries)

    monkeypatch.setattr(PaperModel, "_weigh_sentences", counting)

    results = handle(WHERE, WHERE | {"explain": True}, WHERE | {"explain": False})

    assert len(weighed) == 1
    assert ["evidence" in reply for _, reply in results] == [False, True, False]
    assert sorted(evidence["index"] for evidence in results[1][1]["evidence"]) == [0, 1, 2]


TEXT = st.text(st.characters(exclude_categories=()), max_size=30)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=5,
)


def test_each_id_comes_back_with_its_own_answer(handle):
    results = handle(WHERE | {"id": 7}, WHERE, WHO | {"id": "7"})

    assert [reply.get("id", "none") for _, reply in results] == [7, "none", "7"]


@given(st.sampled_from(["id", "task", "context", "question", "top_k", "explain"]), VALUES)
def test_no_field_value_disturbs_a_batch_mate(handle, field, value):
    (status, reply), (_, mate) = handle(WHERE | {field: value}, WHERE)

    assert mate["answer"] == "library"
    assert status == 200 or (status in (404, 422) and reply["code"] == status)


@given(st.lists(VALUES, max_size=3))
def test_no_entry_or_question_disturbs_the_one_after_it(handle, values):
    many = WHERE | {"question": None, "questions": [*values, WHERE["question"]]}

    ((status, replies),) = handle([*values, many])

    assert (status, len(replies)) == (200, len(values) + 1)
    assert replies[-1]["answers"][len(values)]["answer"] == "library"


@settings(max_examples=200)
@given(st.data())
def test_no_damage_to_a_body_disturbs_a_batch_mate(handle, data):
    whole = json.dumps(WHERE | {"top_k": 2, "explain": False}).encode()
    start = data.draw(st.integers(0, len(whole)))
    end = data.draw(st.integers(start, min(start + 12, len(whole))))
    pieces = st.sampled_from([b"\\ud800", b"NaN", b"1e999", b"[", b'"', b"\0", b"\xff", b"-"])
    damaged = whole[:start] + data.draw(pieces | st.binary(max_size=4)) + whole[end:]

    (status, reply), (_, mate) = handle(damaged, WHERE)

    assert mate["answer"] == "library"
    assert status == 200 or (status in (400, 404, 422) and reply["message"])
