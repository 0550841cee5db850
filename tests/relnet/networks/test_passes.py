"""A long story in a batch must not slow its batch-mates."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from relnet.answering.predictor import Predictor
from relnet.networks.passes import split_into_passes
from relnet.registry.store import open_store
from tests.helpers.support import FORMAT_1_STORE, RECURRENT_STORE, STORY, make_query


@given(st.lists(st.integers(1, 5_000)), st.integers(1, 50_000))
def test_each_row_is_in_one_pass_that_keeps_to_the_budget(costs, budget):
    passes = split_into_passes(costs, budget)

    assert sorted(row for rows in passes for row in rows) == list(range(len(costs)))
    for rows in passes:
        assert len(rows) == 1 or len(rows) * max(costs[row] for row in rows) <= budget


def test_a_pass_is_split_only_where_that_pays():
    assert split_into_passes([40, 2_000, 40]) == [[1, 0, 2]]
    assert split_into_passes([40, 2_000] + [40] * 20) == [[1], [0, *range(2, 22)]]


class Work(TorchDispatchMode):
    """Counts the numbers that torch writes."""

    numbers = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        if not op.is_view:
            self.numbers += sum(t.numel() for t in tree_leaves(result) if hasattr(t, "numel"))
        return result


@pytest.mark.parametrize("store", [FORMAT_1_STORE, RECURRENT_STORE])
def test_a_long_story_adds_its_own_work_and_no_more(store):
    predictor = Predictor(open_store(str(store)).load("demo-where"))
    short = [
        make_query(f"Guest{n} walked to the park. {STORY}", "Where is Ada?") for n in range(63)
    ]
    long = [
        make_query([f"Ada walked {'far ' * 40}to gate{n}." for n in range(40)], "Where is Ada?")
    ]

    def work(queries):
        with Work() as counted:
            answers = [prediction.answer for prediction in predictor.predict(queries)]
        return counted.numbers, answers

    (together, answers), apart = work(short + long), [work(short), work(long)]

    assert together <= 1.05 * (apart[0][0] + apart[1][0])
    assert answers == apart[0][1] + apart[1][1]
