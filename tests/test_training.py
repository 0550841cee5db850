import dataclasses

import pytest
import torch

from relnet import hardware
from relnet.config import DeviceName, Precision, TrainConfig
from relnet.data.generator import generate
from relnet.errors import InputError, RelnetError
from relnet.examples import Dataset, Example, Query
from relnet.hardware import Hardware, choose_hardware
from relnet.muon import Muon, orthogonalise
from relnet.packing import make_archive
from relnet.predictor import Predictor
from relnet.schedule import Schedule
from relnet.training import train

CPU = Hardware(torch.device("cpu"), torch.float32)
SMALL = generate("demo-where", train=128, held_out=32)


def weights(dataset=SMALL, **settings):
    return train(dataset, TrainConfig(epochs=2, **settings), CPU).model.net.state_dict()


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def one_sentence(pairs, **fields):
    examples = [Example(Query((story,), "What?"), answer) for story, answer in pairs]
    return Dataset(source="test", train=examples, valid=examples, **fields)


def test_the_seed_alone_decides_the_weights():
    first = weights(seed=1)
    torch.rand(5)

    assert same(first, weights(seed=1))
    assert not same(first, weights(seed=2))


def test_the_test_split_has_no_effect_on_the_weights():
    other = [Example(Query(("Zoe flew away.",), "Where is Zoe?"), ("away",))]

    assert same(weights(), weights(dataclasses.replace(SMALL, test=other)))


def test_it_stops_when_validation_stalls_and_keeps_the_best_weights():
    # The more it learns the training labels, the worse it does on these.
    opposite = one_sentence([("red", ("b",)), ("blue", ("a",))]).valid
    dataset = dataclasses.replace(one_sentence([("red", ("a",)), ("blue", ("b",))]), valid=opposite)

    trained = train(dataset, TrainConfig(epochs=100, patience_updates=12, cooldown_updates=3), CPU)

    assert len(trained.epochs) == trained.best.number + 12 + 3
    assert trained.best.merit == max(epoch.merit for epoch in trained.epochs)
    losses, _ = trained.model.grade(
        trained.model.encode(opposite, unordered=False), torch.arange(2)
    )
    assert losses.mean().item() == pytest.approx(trained.best.valid_loss)
    assert trained.epochs[-1].valid_loss > 1.5 * trained.best.valid_loss


def test_it_stops_once_validation_is_solved():
    trained = train(one_sentence([("red", ("a",)), ("blue", ("b",))]), TrainConfig(), CPU)

    assert trained.best is trained.epochs[-1]
    assert trained.best.valid_accuracy == 1
    assert len(trained.epochs) < 100


def scales(schedule, cool_after=None):
    result = []
    while not schedule.finished:
        result.append(schedule.next_scale())
        if cool_after and len(result) >= cool_after:
            schedule.cool_down()
    return result


def test_the_rate_rises_holds_and_falls_and_cooling_down_never_lengthens_a_run():
    config = TrainConfig(epochs=5, warmup_updates=2, cooldown_updates=1)
    whole = pytest.approx([0.5, 1, 1, 1, 1, 1, 0.8, 0.6, 0.4, 0.2])

    assert scales(Schedule(config, 2)) == whole
    assert scales(Schedule(config, 2), cool_after=2) == [0.5, 1, 1, 0.5]
    assert scales(Schedule(config, 2), cool_after=9) == whole


def test_small_data_gets_more_epochs_by_default():
    assert len(scales(Schedule(TrainConfig(), 100))) == 30 * 100
    assert len(scales(Schedule(TrainConfig(), 10))) == 200 * 10


def test_an_answer_never_seen_in_training_counts_as_wrong():
    dataset = one_sentence([("red", ("a",))])
    unseen = one_sentence([("red", ("a",)), ("red", ("z",))]).valid

    trained = train(dataclasses.replace(dataset, valid=unseen), TrainConfig(epochs=1), CPU)

    assert trained.best.valid_accuracy == 0.5


@pytest.mark.parametrize(("unordered", "accuracy"), [(True, 1.0), (False, 0.0)])
def test_list_answers_are_scored_in_order_unless_they_are_sets(unordered, accuracy):
    swapped = one_sentence([("red", ("Key", "map"))]).valid
    dataset = one_sentence([("red", ("map", "key"))], test=swapped, unordered_answers=unordered)
    config = TrainConfig(epochs=1)

    archive = make_archive("lists", train(dataset, config, CPU), dataset, config, CPU)

    assert archive.description.metrics == {"valid_accuracy": 1.0, "test_accuracy": accuracy}
    reply = Predictor(archive).predict([swapped[0].query])[0].reply()
    assert (reply["answer"], reply["items"]) == ("map,key", ["map", "key"])


def test_a_diverged_run_gives_no_model():
    with pytest.raises(RelnetError, match="diverged"):
        weights(muon_rate=1e30)


def test_bfloat16_training_learns_and_keeps_float32_weights():
    dataset = one_sentence([("red", ("a",)), ("blue", ("b",)), ("green", ("c",))])

    trained = train(dataset, TrainConfig(epochs=12), Hardware(CPU.device, torch.bfloat16))

    assert trained.best.valid_accuracy == 1
    assert {p.dtype for p in trained.model.net.parameters()} == {torch.float32}


@pytest.mark.parametrize("setting", [{"epochs": 0}, {"seed": -1}, {"seed": 2**64}])
def test_impossible_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        TrainConfig(**setting)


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
    monkeypatch.setattr(hardware, "_cpu_has_bfloat16", lambda: bfloat16)

    assert str(choose_hardware(DeviceName(device), Precision(precision))) == chosen


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_orthogonalising_approaches_the_exact_result(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)

    error = torch.linalg.matrix_norm(orthogonalise(matrices) - u @ vh, ord=2)

    assert error.max() < 0.35


def test_muon_follows_torchs_own():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(8, 24), (8, 24), (24, 8)]]
    ours, theirs = ([torch.nn.Parameter(m.clone()) for m in start] for _ in range(2))
    muon = Muon(ours, weight_decay=0.3, dtype=torch.float32)
    reference = torch.optim.Muon(theirs, lr=0.01, weight_decay=0.3, adjust_lr_fn="match_rms_adamw")

    for _ in range(4):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        muon.step(0.01)
        reference.step()

    for first, mine, other in zip(start, ours, theirs, strict=True):
        assert (mine - other).norm() < 0.03 * (first - other).norm()  # Theirs rounds to bfloat16.
