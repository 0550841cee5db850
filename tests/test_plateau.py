import pytest
import torch

from relnet.training.plateau import PlateauReplay


def batches_taken(spans, per_epoch=100, remaining=2_000):
    """Offer batches 0, 1, 2 and so on, with each of `spans` as the loss of 100 updates."""
    drill, taken = PlateauReplay(max_updates=300, updates_per_epoch=per_epoch), []
    for update, loss in enumerate(torch.tensor(spans).repeat_interleave(100)):
        taken.append(drill.choose(update))
        drill.observe(loss, remaining)
    return taken


@pytest.mark.parametrize("per_epoch", [30, 100_000])
def test_a_stalled_run_repeats_its_last_few_batches_however_long_its_epochs(per_epoch):
    taken = batches_taken([3.9, 2.6, 2.5, 2.5], per_epoch)

    assert taken[:300] == list(range(300))
    assert taken[300:] == (list(range(288, 300)) * 9)[:100]


@pytest.mark.parametrize(
    "taken",
    [
        batches_taken([3.9, 3.0, 2.5, 2.0]),
        batches_taken([3.9, 0.5, 0.5, 0.5]),
        batches_taken([2.5] * 4, per_epoch=15),
        batches_taken([2.5] * 4, remaining=200),
    ],
    ids=["loss still falls", "has learnt", "small data", "short budget"],
)
def test_other_runs_are_left_alone(taken):
    assert taken == list(range(400))


@pytest.mark.parametrize(("loss", "drilled"), [(0.4, 100), (0.6, 300)])
def test_it_ends_for_good_once_the_loss_has_fallen_to_a_fifth_or_its_time_is_up(loss, drilled):
    taken = batches_taken([2.5, 2.5, loss, *[2.5] * 6])

    assert sum(batch != update for update, batch in enumerate(taken)) == drilled
