"""The gate between a trained model and a live one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import safetensors.torch

import relnet
from benchmarks import made_up_logs
from relnet.data.examples import Holdout
from relnet.data.generator import generate
from relnet.data.holdout import hold_out
from relnet.errors import ArchiveError
from relnet.networks.answerers import WEIGHTS
from relnet.registry import layout, pruning
from relnet.registry.store import open_store
from relnet.release.gate import Gate
from relnet.release.promotion import release
from tests.helpers.archives import ARCHIVE, plant, publish, version_of, with_fields
from tests.helpers.rules import examples

DATASET = generate("demo-where", train=1, held_out=100, seed=5)
WRONG = [replace(one, answer=("nowhere",)) for one in DATASET.valid]


def with_weights_times(factor, **fields):
    """Its records still claim the good model's accuracy."""
    weights = {key: w * factor for key, w in safetensors.torch.load(ARCHIVE.weights).items()}
    return version_of("qa1", **fields).with_files({WEIGHTS: safetensors.torch.save(weights)})


def offer(store, archive, dataset=DATASET, **gate):
    return release(store, store.add(archive), Gate(**gate), dataset)


def test_a_worse_model_is_stored_and_refused_unless_it_is_within_the_tolerance(store):
    good = publish(store, "qa1")

    verdict = offer(store, with_weights_times(0))

    assert verdict.is_refusal
    assert f"more than 1.00% below the 100.00% of {good.version}" in verdict.why
    assert (store.current("qa1").version, len(store.records())) == (good.version, 2)
    assert offer(store, with_weights_times(0), tolerance=1).is_current


def test_the_current_model_is_scored_again_on_todays_data(store):
    store.promote(store.add(with_weights_times(0)))
    modest = version_of("qa1", metrics={"valid_accuracy": 0.5, "test_accuracy": None})

    assert offer(store, modest, tolerance=0).is_current


def test_even_a_first_model_must_meet_the_least_accuracy(store):
    assert offer(store, with_weights_times(0), min_accuracy=0.9).is_refusal
    assert store.pointer("qa1") is None
    assert offer(store, version_of("qa1"), min_accuracy=1).is_current


def test_a_model_that_cannot_answer_never_goes_live(store):
    with pytest.raises(ArchiveError, match="cannot answer"):
        offer(store, with_weights_times(float("nan")), tolerance=1)

    assert store.pointer("qa1") is None


def test_a_rollback_holds_until_a_promotion_and_its_cause_never_returns_by_itself(store):
    first, regretted = publish(store, "qa1"), publish(store, "qa1")
    store.rollback("qa1")

    verdict = offer(store, version_of("qa1"))

    assert (verdict.is_current, verdict.is_refusal) == (False, False)
    assert "a rollback holds" in verdict.why
    store.promote(first)
    assert not release(store, regretted, Gate(), DATASET).is_current
    assert offer(store, version_of("qa1")).is_current


def test_without_data_only_scores_of_the_same_questions_are_compared(store):
    publish(store, "qa1")
    other = {"sha256": "other", "valid_sha256": "another"}
    elsewhere = version_of("qa1", data=ARCHIVE.description.data | other)
    worse = version_of("qa1", metrics={"valid_accuracy": 0.5, "test_accuracy": None})

    assert "give --data" in offer(store, elsewhere, None).why
    assert offer(store, worse, None).is_refusal
    assert offer(store, version_of("qa1"), None).is_current


def test_with_the_current_version_broken_the_rival_is_the_one_that_servers_fell_back_on(store):
    _, broken = publish(store, "qa1"), publish(store, "qa1")
    store.objects.put(layout.archive_key("qa1", broken.version), b"cut")

    assert offer(store, with_weights_times(0)).is_refusal
    assert offer(store, version_of("qa1")).is_current


def test_a_broken_archive_that_servers_still_hold_is_not_replaced_by_a_worse_model(store):
    store.objects.put(layout.archive_key("qa1", publish(store, "qa1").version), b"cut")

    assert offer(store, with_weights_times(0)).is_refusal
    assert offer(store, version_of("qa1")).is_current


def test_a_model_that_was_rolled_back_and_deleted_is_not_promoted_when_trained_again(store):
    new_data = ARCHIVE.description.data | {"sha256": "new"}
    good, regretted = publish(store, "qa1"), store.add(version_of("qa1", data=new_data))
    store.promote(regretted)
    store.rollback("qa1")
    pruning.remove_version(store, "qa1", regretted.version)
    store.promote(good)

    verdict = offer(store, version_of("qa1", data=new_data))

    assert (verdict.is_current, verdict.is_refusal) == (False, False)
    assert f"repeats {regretted.version}" in verdict.why
    assert offer(store, version_of("qa1")).is_current


def test_a_later_releases_model_is_not_replaced_unseen(store):
    newer = version_of("qa1")
    plant(store, "qa1", newer.description.version, with_fields(newer, format=99))

    with pytest.raises(ArchiveError, match="cannot compare"):
        offer(store, version_of("qa1"))


@pytest.mark.slow
def test_in_a_race_no_worse_model_replaces_a_better(store):
    archives = [with_weights_times(0) for _ in range(7)]
    archives.insert(3, good := version_of("qa1"))
    stores = [open_store(store.location) for _ in archives]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(offer, stores, archives))

    assert store.current("qa1").version == good.description.version
    assert len(store.records()) == 8


def test_python_raises_for_a_refused_model_which_is_still_stored(tmp_path):
    records = [
        {"context": e.query.context, "question": e.query.question.text, "answer": e.answer}
        for e in DATASET.valid
    ]

    with pytest.raises(relnet.ModelRefused, match="below the least"):
        relnet.train(
            records, valid=records, store=tmp_path, epochs=1, min_accuracy=1, no_rules=True
        )

    store = open_store(str(tmp_path))
    assert (store.tasks(), len(store.records())) == ([], 1)


def test_a_model_that_gets_nothing_right_is_refused_even_as_the_first(store):
    verdict = offer(store, with_weights_times(0), replace(DATASET, valid=WRONG))

    assert verdict.is_refusal
    assert "no validation question right. `relnet promote" in verdict.why
    assert store.pointer("qa1") is None


def test_rules_that_fit_most_labels_go_live_though_the_one_held_out_label_is_wrong(tmp_path):
    records = [
        one for one in made_up_logs.records("web", 12, 0, lines=40) if one["kind"] == "count"
    ]
    held_out = {one.line for one in hold_out(examples(records), Holdout.STORIES)[1]}
    records = [x | {"answer": "777"} if at in held_out else x for at, x in enumerate(records)]

    model = relnet.train(records, store=tmp_path)

    assert model.archive.description.metrics["valid_accuracy"] == 0
    assert relnet.load(tmp_path, "default").version == model.version
