import torch
from hypothesis import given
from hypothesis import strategies as st

from relnet.networks.recurrent.batching import training_batches
from relnet.networks.recurrent.selection.selector import Selector
from relnet.networks.training.encoding import Ragged, encode
from relnet.text.vocabulary import Vocabulary
from tests.helpers.support import make_query

CPU = torch.device("cpu")


def encoded(queries):
    return encode(list(map(Selector(window=40).select, queries)), Vocabulary(["a"]).ids, CPU)


@given(st.lists(st.lists(st.integers(1, 9), max_size=5), min_size=1), st.data())
def test_ragged_rows_come_back_padded_to_the_longest_of_those_taken(rows, data):
    taken = data.draw(st.lists(st.integers(0, len(rows) - 1), min_size=1))
    ragged, width = Ragged(rows, CPU), max(len(rows[row]) for row in taken)

    assert ragged[torch.tensor(taken)].tolist() == [(rows[r] + [0] * 5)[:width] for r in taken]
    assert ragged.sums(torch.arange(10) + 1).tolist() == [sum(row) + len(row) for row in rows]
    assert ragged.maxima(torch.arange(10)).tolist() == [max(row, default=0) for row in rows]


def test_one_long_story_costs_the_others_nothing():
    short = [make_query((f"a {number}",), "a") for number in range(1_000)]
    long = make_query(tuple(f"{number}" + " a" * 199 for number in range(40)), "a")

    without, together = encoded(short), encoded([long, *short])

    assert together.texts.ids.numel() - without.texts.ids.numel() == 40 * 200
    assert together.stories.ids.numel() - without.stories.ids.numel() == 40
    assert together.batch(range(1, 65))[0].shape == (64, 1, 2)


def test_a_training_batch_takes_fewer_stories_when_their_sentences_are_long():
    def largest(words):
        queries = encoded([make_query(("a " * words,) * 15, "a")] * 128)
        return max(map(len, training_batches(queries, 64, torch.Generator())))

    assert (largest(10), largest(200)) == (64, 8)
