import dataclasses

import pytest
import torch

from relnet.answering.catalogue import fit
from relnet.answering.predictor import Predictor
from relnet.config import (
    HardwareConfig,
    ModelName,
    PaperConfig,
    RecurrentConfig,
)
from relnet.data.examples import Example
from relnet.errors import InputError, RelnetError
from relnet.networks import hardware
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware, choose_hardware
from relnet.release.packing import make_archive
from tests.helpers.support import configured, make_query
from tests.helpers.training import CPU, SMALL, both_models, one_sentence

PAPER = ModelName.PAPER


def weights(dataset=SMALL, **settings):
    return fit(dataset, configured(epochs=2, **settings), Fitting(CPU)).model.net.state_dict()


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


@both_models
@pytest.mark.slow
def test_the_seed_alone_decides_the_weights(model):
    first = weights(model=model, seed=1)
    torch.rand(5)
    state = torch.get_rng_state()

    assert same(first, weights(model=model, seed=1))
    assert not same(first, weights(model=model, seed=2))
    assert torch.equal(torch.get_rng_state(), state)


def test_the_test_split_has_no_effect_on_the_weights():
    other = [Example(make_query(("Zoe flew away.",), "Where is Zoe?"), ("away",))]

    assert same(weights(), weights(dataclasses.replace(SMALL, test=other)))


def test_it_keeps_the_best_weights_when_validation_only_gets_worse(monkeypatch):
    monkeypatch.setattr("relnet.networks.training.schedule._OVERFIT_RATIO", 1e9)
    # The more it learns the training labels, the worse it does on these.
    opposite = one_sentence([("red", ("b",)), ("blue", ("a",))] * 20).valid
    dataset = dataclasses.replace(one_sentence([("red", ("a",)), ("blue", ("b",))]), valid=opposite)

    config = configured(model=PAPER, epochs=20)

    trained = fit(dataset, config, Fitting(CPU))

    assert trained.best.number < len(trained.epochs) == 20
    assert trained.best.rank == max(epoch.rank for epoch in trained.epochs)
    losses, _ = trained.model.eval_step(
        trained.model.encode(opposite, dataset.metric), torch.arange(2)
    )
    assert losses.mean().item() == pytest.approx(trained.best.valid_loss)
    assert trained.epochs[-1].valid_loss > 1.5 * trained.best.valid_loss


@both_models
def test_once_validation_is_solved_it_cools_down_and_keeps_the_last_weights(model):
    dataset = one_sentence([("red", ("a",)), ("blue", ("b",))])

    trained = fit(dataset, configured(model=model, cooldown_updates=14), Fitting(CPU))

    solved = next(epoch.number for epoch in trained.epochs if epoch.valid_accuracy == 1)
    assert trained.best is trained.epochs[-1]
    assert len(trained.epochs) == solved + 3 * 14


@both_models
def test_an_answer_that_the_model_cannot_give_counts_as_wrong(model):
    dataset = one_sentence([("red", ("a",))])
    unseen = one_sentence([("red", ("a",)), ("red", ("z",))]).valid

    trained = fit(
        dataclasses.replace(dataset, valid=unseen), configured(model=model, epochs=20), Fitting(CPU)
    )

    assert trained.best.valid_accuracy == 0.5


@both_models
@pytest.mark.parametrize(("unordered", "accuracy"), [(True, 1.0), (False, 0.0)])
def test_list_answers_are_scored_in_order_unless_they_are_sets(model, unordered, accuracy):
    swapped = one_sentence([("red", ("Key", "map"))]).valid
    dataset = one_sentence([("red", ("map", "key"))], test=swapped, unordered_answers=unordered)
    config = configured(model=model, epochs=30)

    archive = make_archive("lists", fit(dataset, config, Fitting(CPU)), dataset, config, CPU)

    assert archive.description.metrics == {"valid_accuracy": 1.0, "test_accuracy": accuracy}
    reply = Predictor(archive).predict([swapped[0].query])[0].reply()
    assert (reply["answer"], reply["items"]) == ("map,key", ["map", "key"])


@both_models
def test_a_diverged_run_gives_no_model(model):
    with pytest.raises(RelnetError, match="diverged"):
        weights(model=model, muon_rate=1e30)


@both_models
@pytest.mark.slow
def test_bfloat16_training_learns_and_keeps_float32_weights(model):
    dataset = one_sentence([("red", ("a",)), ("blue", ("b",)), ("green", ("c",))])

    trained = fit(
        dataset,
        configured(model=model, epochs=48 if model != PAPER else 12),
        Fitting(Hardware(CPU.device, torch.bfloat16)),
    )

    assert trained.best.valid_accuracy == 1
    assert {p.dtype for p in trained.model.net.parameters()} == {torch.float32}


@pytest.mark.parametrize("setting", [{"epochs": 0}, {"seed": -1}, {"seed": 2**64}])
def test_impossible_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        configured(**setting)


@pytest.mark.parametrize(
    ("gpu", "bfloat16", "device", "precision", "chosen"),
    [
        (False, False, "auto", "auto", "cpu, float32"),
        (False, True, "auto", "auto", "cpu, bfloat16"),
        (False, True, "auto", "float32", "cpu, float32"),
        (True, True, "auto", "auto", "cuda, float32"),
        (True, False, "cuda", "bfloat16", "cuda, bfloat16"),
        (True, False, "cpu", "auto", "cpu, float32"),
    ],
)
def test_hardware_is_chosen_by_what_is_there(monkeypatch, gpu, bfloat16, device, precision, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
    monkeypatch.setattr(hardware, "_why_no_kernel", lambda: None)
    monkeypatch.setattr(hardware, "_cpu_has_bfloat16", lambda: bfloat16)
    wanted = HardwareConfig(device=device, precision=precision)

    assert str(choose_hardware(wanted, PaperConfig())) == chosen
    recurrent = choose_hardware(HardwareConfig(device=device), RecurrentConfig())
    assert recurrent.dtype == torch.float32
