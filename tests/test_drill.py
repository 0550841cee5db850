import pytest

from relnet.drill import Drill

FRESH = list(range(100))
PLATEAU = ([3.9, 2.52, 2.51], [0.09, 0.08, 0.09])


def drill_after(losses, accuracies, per_epoch=100, remaining=2_000):
    drill = Drill(max_updates=300)
    drill.observe(losses, accuracies, per_epoch=per_epoch, remaining=remaining)
    return drill


def test_a_run_that_learns_nothing_repeats_the_same_few_batches():
    drill = drill_after(*PLATEAU)

    assert drill.batches(FRESH) == drill.batches(FRESH[::-1]) == FRESH[:4] * 25


@pytest.mark.parametrize(
    "drill",
    [
        drill_after([3.9, 2.5], [0.09, 0.09]),
        drill_after([3.9, 0.5, 0.5], [0.3, 0.8, 0.8]),
        drill_after([0.2, 0.2], [0.95, 0.95]),
        drill_after(*PLATEAU, per_epoch=15),
        drill_after(*PLATEAU, remaining=200),
    ],
    ids=["loss still falls", "has learnt", "good from the start", "small data", "short budget"],
)
def test_other_runs_are_left_alone(drill):
    assert drill.batches(FRESH) == FRESH


@pytest.mark.parametrize(("loss", "epochs"), [(1.2, 1), (2.5, 3)])
def test_it_ends_for_good_once_the_loss_has_halved_or_its_time_is_up(loss, epochs):
    drill, (losses, accuracies), drilled = drill_after(*PLATEAU), PLATEAU, 0

    for later in [loss, 2.5, 2.5, 2.5, 2.5, 2.5]:
        drilled += drill.batches(FRESH) != FRESH
        losses = [*losses, later]
        drill.observe(losses, accuracies, per_epoch=100, remaining=2_000)

    assert drilled == epochs
