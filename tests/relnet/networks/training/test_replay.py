"""Hard-example replay, on made-up losses."""

import pytest
import torch

from relnet.data.records import RecordParser
from relnet.networks.training.checkpoint import pack_state, unpack_state
from relnet.networks.training.replay import Replay

EASY, HARD = 0.01, 2.0
ROWS = torch.arange(2_000)
IS_ROUTE = ROWS % 4 == 0
EXAMPLES = [
    RecordParser().record({"context": "Ada left.", "question": question, "answer": "hall"})
    for question in ["Which way is it?", *["Where is it?"] * 3]
] * 500


def new_replay(examples=EXAMPLES):
    return Replay(examples, lambda rows: rows.split(64))


def one_round(replay, is_hard, number=2):
    """Return the batches that follow each update."""
    replay.observe(ROWS, torch.where(is_hard, HARD, EASY))
    return [replay.choose(300 * number + update) for update in range(300)]


def test_the_hard_examples_of_a_kind_that_lags_get_eight_more_passes():
    is_hard = IS_ROUTE & (ROWS < 1_000)

    replays = one_round(new_replay(), is_hard | (ROWS == 1))

    passes = torch.cat([batch for some in replays for batch in some]).bincount(minlength=len(ROWS))
    assert torch.equal(passes, 8 * is_hard)
    assert max(map(len, replays)) == 1


@pytest.mark.parametrize("share", [0, 0.05, 0.3])
def test_losses_that_are_alike_in_all_kinds_as_with_wrong_labels_are_not_replayed(share):
    is_hard = torch.rand(len(ROWS), generator=torch.Generator().manual_seed(0)) < share

    assert not any(one_round(new_replay(), is_hard))


@pytest.mark.parametrize(("copies", "batches", "examples"), [(2, 600, 768), (1, 0, 0)])
def test_data_that_is_all_at_chance_has_a_few_batches_replayed_unless_it_is_small(
    copies, batches, examples
):
    replays = one_round(new_replay(EXAMPLES * copies), ROWS >= 0)

    replayed = [batch.tolist() for some in replays for batch in some]
    assert (len(replayed), len({row for batch in replayed for row in batch})) == (batches, examples)


def test_nothing_is_replayed_while_every_kind_is_new():
    assert not any(one_round(new_replay(), IS_ROUTE, number=1))


def test_a_kind_at_chance_is_replayed_in_bursts_but_for_three_rounds_at_most():
    replay = new_replay()

    rounds = [one_round(replay, IS_ROUTE, number) for number in range(2, 7)]

    assert [sum(map(len, one)) for one in rounds] == [600, 600, 600, 64, 64]


def test_it_goes_on_from_a_checkpoint_in_the_middle_of_a_round():
    first, second = new_replay(), new_replay()
    first.observe(ROWS, torch.where(IS_ROUTE, HARD, EASY))
    first.choose(600)
    first.observe(ROWS[:400], torch.full([400], EASY))

    second.restore(unpack_state(pack_state({"own": first.state()}))["own"], torch.device("cpu"))

    ours, theirs = ([one.choose(n) for n in range(601, 1_000)] for one in (second, first))
    torch.testing.assert_close(ours, theirs)
    assert any(ours[-99:])
