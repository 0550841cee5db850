"""Setting validation aside, and comparing fairly with a model whose data was split otherwise."""

import dataclasses
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import relnet
from relnet.answering.marking import Answered
from relnet.data.examples import Holdout
from relnet.data.holdout import TooFewStories, make_dataset, split_as
from relnet.data.joint import join
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.registry.fingerprint import data_hash
from relnet.registry.store import open_store
from relnet.registry.versions import new_version
from relnet.release import scores
from relnet.release.gate import Gate
from relnet.release.promotion import release
from tests.helpers.support import FEATURES_STORE, LOGS


def dataset(records):
    return make_dataset({"train": read_source(records, "records", RecordParser())}, "", False)


def held_out(data):
    return {example.id for example in data.valid}


def lines(number, count, greeting=()):
    return [*greeting, *(f"Job {number} reached step {step}." for step in range(count))]


def record(number, context, question="Which step?"):
    return {"id": number, "context": context, "question": question, "answer": "1"}


@pytest.mark.parametrize("greeting", [(), ("Hello.", "How can I help?")])
@pytest.mark.parametrize("joined", [list, "\n".join, " ".join])
def test_a_log_keeps_its_side_when_it_grows_and_when_others_are_added(joined, greeting):
    def split(logs, count):
        return held_out(
            dataset([record(n, joined(lines(n, count, greeting))) for n in range(logs)])
        )

    before = split(300, 3)

    assert split(300, 4) == before == {number for number in split(600, 3) if number < 300}
    assert len(before) == pytest.approx(30, abs=15)


@given(st.integers(10, 60), st.sampled_from([(), ("Hello.",)]), st.randoms(use_true_random=True))
def test_every_turn_of_a_chat_is_on_one_side(chats, greeting, rng):
    records = [
        record(chat, "\n".join(lines(chat, turn, greeting)))
        for chat in range(chats)
        for turn in rng.sample(range(1, 9), 3)
    ]

    data = dataset(rng.sample(records, len(records)))

    assert data.holdouts == {"": Holdout.STORIES}
    assert held_out(data).isdisjoint(example.id for example in data.train)


def test_with_one_log_the_same_questions_are_held_out_however_it_grows():
    def split(count):
        log = "\n".join(lines(0, count))
        return dataset([record(n % 50, log, f"When was step {n % 50}?") for n in range(100)])

    before, after = split(60), split(61)

    assert before.holdouts == {"": Holdout.QUESTIONS}
    assert held_out(before) == held_out(after)
    assert held_out(before).isdisjoint(example.id for example in before.train)


def test_one_question_about_one_growing_log_still_trains_and_a_handful_is_refused():
    assert dataset([record(n, lines(0, n + 1)) for n in range(50)]).holdouts == {"": Holdout.TEXTS}
    with pytest.raises(TooFewStories, match="too few different stories or questions"):
        dataset([record(0, lines(0, 2), f"Step {n}?") for n in range(5)])


@pytest.fixture(scope="module")
def org():
    return dataset(LOGS / "org/train.jsonl.gz")


def test_an_earlier_releases_split_is_found_again_exactly(org):
    described = relnet.load(FEATURES_STORE, "org").archive.description

    earlier = split_as(org, described.data["holdouts"])

    assert data_hash(earlier.valid) == described.data["valid_sha256"] != data_hash(org.valid)
    assert split_as(org, {"": "stories"}) is org
    joint = split_as(join({"a": org, "b": org}), {"a": "stories", "b": "texts"})
    assert joint.valid == [*org.valid, *earlier.valid]


@pytest.mark.parametrize(("accuracy", "is_promoted"), [(0.78, True), (0.5, False)])
def test_the_gate_gives_an_earlier_model_no_credit_for_what_it_memorised(
    org, tmp_path, monkeypatch, accuracy, is_promoted
):
    store = open_store(str(shutil.copytree(FEATURES_STORE, tmp_path / "store")))
    earlier = store.load("org")
    described = dataclasses.replace(earlier.description, version=new_version())
    unseen = split_as(org, {"": "texts"}).valid
    wrong = {one.line for one in random.Random(0).sample(unseen, len(unseen) // 5)}

    def memorising(model, examples, metric):  # All right where it was trained, and else 80%.
        return Answered([], [], [example.line not in wrong for example in examples])

    monkeypatch.setattr(scores, "mark", memorising)
    record = store.add(dataclasses.replace(earlier, description=described))

    verdict = release(store, record, Gate(), org, scores.Scores(accuracy, {}))

    assert verdict.is_current == is_promoted
    assert is_promoted or "split in different ways" in verdict.why


@pytest.mark.slow
def test_a_child_validates_on_questions_that_its_parent_was_not_trained_on():
    records = read_source(LOGS / "org/train.jsonl.gz", "", RecordParser())[:60]
    given = [record(n, one.query.context, one.query.question.text) for n, one in enumerate(records)]

    child = relnet.train(given, start_from=relnet.load(FEATURES_STORE, "org"), epochs=1)

    data = child.archive.description.data
    assert data["holdouts"] == {"": "texts"}
    assert data["valid_sha256"] == data_hash(split_as(dataset(given), {"": "texts"}).valid)
