"""How long a run lasts, and which epoch it keeps."""

import pytest

from relnet.config import TrainConfig
from relnet.networks.training.schedule import Epoch, Schedule, Stopping
from tests.helpers.support import configured


def scales(schedule, cool_after=None, span=2):
    result = []
    while schedule.remaining:
        result.append(schedule.next_scale())
        if cool_after and len(result) >= cool_after:
            schedule.cool_down(span)
    return result


def run(accuracies, questions, per_epoch=100, valid_loss=1, cooldown=300):
    """Return the stopping rule after these epochs, and the updates that it leaves."""
    config = configured(epochs=100)
    schedule = Schedule(config, per_epoch)
    stopping = Stopping(questions, cooldown)
    for number, accuracy in enumerate(accuracies, start=1):
        for _ in range(per_epoch):
            schedule.next_scale()
        epoch = Epoch(number=number, train_loss=1, valid_loss=valid_loss, valid_accuracy=accuracy)
        stopping.observe(epoch, schedule)
    return stopping, schedule.remaining


def test_the_rate_rises_holds_and_falls_and_cooling_down_never_lengthens_a_run():
    config = configured(epochs=5, warmup_updates=2)
    whole = pytest.approx([0.5, 1, 1, 1, 1, 1, 0.8, 0.6, 0.4, 0.2])

    assert scales(Schedule(config, 2)) == whole
    assert scales(Schedule(config, 2), cool_after=2) == [0.5, 1, 1, 0.5]
    assert scales(Schedule(config, 2), cool_after=9) == whole
    assert scales(Schedule(config, 2), cool_after=4, span=4)[4:] == [1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize(("per_epoch", "epochs"), [(10, 200), (100, 30), (1_000, 12), (5_000, 4)])
def test_small_data_gets_more_epochs_by_default_and_large_data_fewer(per_epoch, epochs):
    assert Schedule(TrainConfig(), per_epoch).remaining == epochs * per_epoch


@pytest.mark.parametrize(
    ("accuracies", "questions", "left"),
    [
        pytest.param([0.998], 1000, 100, id="solved"),
        pytest.param([0.5] * 7 + [1], 1000, 200, id="solved late"),
        pytest.param([1], 100, 300, id="too few questions to be sure"),
        pytest.param([0.997], 1000, 300, id="nearly solved"),
        pytest.param([0.5] * 4 + [0.99], 1000, 500, id="nearly solved late"),
        pytest.param([0.8] * 30, 1000, 7_000, id="level, but it may yet find the rule"),
    ],
)
def test_validation_brings_the_end_forward(accuracies, questions, left):
    assert run(accuracies, questions)[1] == left


@pytest.mark.parametrize(
    ("valid_loss", "cooldown", "left"), [(4, 300, 9_900), (6, 300, 300), (6, 900, 900)]
)
def test_a_run_that_knows_its_examples_by_heart_cools_down(valid_loss, cooldown, left):
    assert run([0.6], 30, valid_loss=valid_loss, cooldown=cooldown)[1] == left


@pytest.mark.parametrize(
    ("best", "last", "questions", "kept"),
    [
        (1, 0.98, 100, 2),
        (1, 0.97, 100, 1),
        (1, 0.995, 1000, 1),
        (0.7, 0.6, 30, 2),
        (0.9, 0.8, 100, 1),
    ],
)
def test_the_last_epoch_is_kept_unless_the_best_leads_beyond_chance(best, last, questions, kept):
    assert run([best, last], questions)[0].kept().number == kept
