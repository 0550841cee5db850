"""Warnings about answers that a model cannot give, and about models that have not learnt."""

import random
import warnings

import pytest

import relnet
from relnet.answering.catalogue import untrained
from relnet.data.examples import Dataset, Example
from relnet.evaluation.diagnosis import find_unreachable, unbeaten_baseline
from relnet.registry.store import open_store
from tests.helpers import support
from tests.helpers.files import write
from tests.helpers.support import configured, json_lines, make_query

ROOMS = ["kitchen", "garden", "office", "cellar"]


def record(room, answer=None):
    return {
        "context": f"Ada took INC-7 to the {room}.",
        "question": "Where?",
        "answer": answer or room,
    }


def records(count):
    return [record(room) for room in ROOMS] * (count // len(ROOMS))


def reasons(model, answer, *alternatives):
    train = [Example(make_query("Ada is in the hall.", "Where?"), (a,)) for a in ("hall", "yes")]
    fresh = untrained(Dataset(source="", train=train, valid=()), configured(model=model))
    query = make_query("Bo took INC-7 to the loading dock.", "Where?")
    test = [Example(query, answer, alternatives=alternatives)]
    return [one.reason for one in find_unreachable(fresh, {"test": test})]


@pytest.mark.parametrize(
    ("model", "answers", "expected"),
    [
        ("recurrent", [("Dock.",)], []),
        ("recurrent", [("yes",)], []),
        ("recurrent", [("cellar",)], ["absent"]),
        ("recurrent", [("cellar",), ("dock",)], []),
        ("recurrent", [("INC",)], ["part_of_token"]),
        ("recurrent", [("Bo", "dock")], ["too_long"]),
        ("recurrent", [()], ["empty"]),
        ("paper", [("hall",)], []),
        ("paper", [("dock",)], ["unseen"]),
    ],
)
def test_an_answer_that_the_model_cannot_give_is_found_with_its_reason(model, answers, expected):
    assert reasons(model, *answers) == expected


@pytest.mark.slow
def test_data_check_and_train_count_such_answers_and_point_to_the_first(tmp_path):
    write(tmp_path / "rooms/train.csv", records(8))
    write(tmp_path / "rooms/valid.csv", [*records(8), *[record("attic", "loft")] * 2])

    checked = support.relnet("data", "check", tmp_path / "rooms").stdout
    (found,) = json_lines(support.relnet("data", "check", tmp_path / "rooms", "--json"))
    trained = support.relnet("train", "--data", "rooms", "--epochs", 30, "--no-rules", cwd=tmp_path)

    assert "Answers that the model could never give: 2\n" in checked
    assert [(one["split"], one["reason"], one["share"]) for one in found["unreachable"]] == [
        ("valid", "absent", 0.2)
    ]
    for shown in (checked, trained.stderr):
        assert "2 valid answers (20.0%) can never be given: not in the story" in shown
        assert "valid.csv:10; spell labels as the story does" in shown
    assert (
        "can never be given" in relnet.load(tmp_path / "relnet-store", "rooms").archive.model_card
    )


def test_a_model_that_only_guesses_is_stored_with_a_warning_and_does_not_become_current(tmp_path):
    rng = random.Random(0)
    noise = [record(rng.choice(ROOMS), rng.choice(["yes", "yes", "no"])) for _ in range(200)]

    with (
        pytest.warns(relnet.TrainingWarning, match="no better than always .* Likely causes"),
        pytest.raises(relnet.ModelRefused, match=r"no better than the .* `relnet promote"),
    ):
        relnet.train(noise[:100], valid=noise[100:], epochs=2, store=tmp_path)

    store = open_store(str(tmp_path))
    (stored,) = store.records()
    assert "no better than" in store.load("default", stored.version).description.warnings[-1]
    assert store.pointer("default") is None


@pytest.mark.parametrize(
    ("commonest", "others", "baseline"),  # Of each sort of label: how many are right, and wrong.
    [
        pytest.param((0, 0), (0, 1), 0, id="the only question is wrong"),
        pytest.param((6, 0), (0, 4), 0.6, id="it always guesses"),
        pytest.param((2, 7), (0, 1), 0.9, id="one-sided, and mostly wrong"),
        pytest.param((6, 0), (1, 3), None, id="it beats guessing"),
        pytest.param((3, 0), (0, 0), None, id="one-sided and flawless"),
        pytest.param((97, 3), (0, 0), None, id="one-sided, with a few slips"),
        pytest.param((2, 0), (0, 1), None, id="too few to tell"),
        pytest.param((90, 5), (4, 1), None, id="it finds the rare answers"),
    ],
)
def test_a_model_counts_as_guessing_only_if_validation_can_show_it(commonest, others, baseline):
    usual, rare = (Example(make_query("Ada left.", "Well?"), (one,)) for one in ("no", "yes"))
    valid = [usual] * sum(commonest) + [rare] * sum(others)
    correct = [at < right for right, wrong in (commonest, others) for at in range(right + wrong)]

    assert unbeaten_baseline(Dataset(source="", train=[usual], valid=valid), correct) == baseline


def test_a_model_that_fits_training_and_fails_validation_is_warned_of():
    contrary = [record(room, "Ada") for room in ROOMS]

    with pytest.warns(relnet.TrainingWarning, match=r"fits .*\(100.0%\) but fails .*\(66.7%\)"):
        relnet.train(records(64), valid=[*records(8), *contrary] * 5, epochs=20)


def test_test_questions_that_training_has_too_are_warned_of():
    test = [record("kitchen"), record("attic"), record("hall")]

    with pytest.warns(relnet.TrainingWarning) as caught:
        relnet.train(records(8), valid=records(4), test=test, epochs=1, no_rules=True)

    assert any("1 of 3 test questions" in str(one.message) for one in caught)


def test_a_model_that_has_learnt_gets_no_warning():
    with warnings.catch_warnings(action="error", category=relnet.TrainingWarning):
        predictor = relnet.train(records(64), valid=records(32), test=[record("hall")], epochs=20)

    assert predictor.archive.description.metrics["valid_accuracy"] == 1


def test_free_text_gets_the_advice_to_use_an_encoder_and_a_log_does_not():
    manual = (support.ROOT / "docs/improving.md").read_text().split("\n\n")
    prose = [{"context": text, "question": "Is it long?", "answer": "no"} for text in manual]

    checked = [relnet.check_data(data) for data in (prose, support.LOGS / "org/train.jsonl.gz")]
    with pytest.warns(relnet.TrainingWarning) as warned:
        relnet.train(prose, epochs=1, no_rules=True)

    assert [any("--encoder" in one for one in own.warnings) for own in checked] == [True, False]
    assert any("an encoder would probably help" in str(one.message) for one in warned)
