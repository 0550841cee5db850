import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from benchmarks.literal_loop import literal_loop
from relnet import RelationNet
from relnet.networks.paper.net import _distinct_rows
from tests.helpers.paper_nets import ANSWERS, WORDS, make_batch, make_net, outputs_and_gradients


def double_loop(net, story, question):
    """The paper's formula, one real sentence and one pair at a time."""

    def read(rnn, ids):
        _, (states, _) = rnn(net.emb(ids[ids != 0]))
        return states[-1]

    logits = []
    for sentences, asked in zip(story, question, strict=True):
        slots = torch.eye(net.story_len)
        objects = [
            torch.cat([read(net.story_rnn, ids), slots[slot]])
            for slot, ids in enumerate(sentences)
            if ids.any()
        ]
        asked = read(net.question_rnn, asked)
        total = 0
        for left in objects:
            for right in objects:
                hidden = torch.cat([left, right, asked])
                for g in (net.g1, net.g2, net.g3, net.g4):
                    hidden = g(hidden).relu()
                total = total + hidden
        logits.append(net.f3(net.f2(net.f1(total).relu()).relu()))
    return torch.stack(logits)


@pytest.mark.parametrize(
    ("counts", "sizes"),
    [
        ([3, 1, 7, 2], {}),
        ([20, 20, 19, 20, 20, 17], {}),  # More pairs than g takes at a time.
        ([4, 2], {"story_len": 4, "emb_dim": 7, "story_hsz": 9, "story_layers": 2}),
        ([2, 5], {"question_hsz": 11, "question_layers": 3}),
    ],
)
def test_outputs_and_gradients_equal_the_double_loop(counts, sizes):
    net, batch = make_net(**sizes), make_batch(counts)

    torch.testing.assert_close(
        outputs_and_gradients(net, net(*batch)),
        outputs_and_gradients(net, double_loop(net, *batch)),
    )


def test_fixed_shapes_equal_the_double_loop_in_outputs_and_gradients():
    net, (story, question) = make_net(), make_batch([3, 1, 7, 2])

    fixed = net.forward_fixed(F.pad(story, (0, 2, 0, 1)), F.pad(question, (0, 2)))

    torch.testing.assert_close(
        outputs_and_gradients(net, fixed),
        outputs_and_gradients(net, double_loop(net, story, question)),
    )


def test_a_sentence_keeps_its_slot_when_an_earlier_slot_is_empty():
    net, (story, question) = make_net(), make_batch([4, 3])
    story[0, 1] = 0

    torch.testing.assert_close(net(story, question), double_loop(net, story, question))


def test_padding_does_not_change_the_answer():
    net, (story, question) = make_net(), make_batch([3, 5])

    padded = net(F.pad(story, (0, 9, 0, 30)), F.pad(question, (0, 4)))

    torch.testing.assert_close(padded, net(story, question))


def test_the_rest_of_the_batch_does_not_change_the_answer():
    net, (story, question) = make_net(), make_batch([3, 20, 1, 0, 8])

    alone = [net(s[None], q[None]) for s, q in zip(story, question, strict=True)]

    torch.testing.assert_close(net(story, question), torch.cat(alone))


def test_an_empty_story_has_no_relations_and_an_empty_question_is_allowed():
    net, (story, question) = make_net(), make_batch([2, 2])
    question[0] = 0

    assert torch.equal(net(story * 0, question), torch.zeros(2, ANSWERS).double())
    torch.testing.assert_close(net(story, question)[:1], net(story[:1], question[:1]))


def test_only_real_pairs_and_distinct_sentences_are_computed():
    net, (story, question) = make_net(), make_batch([20, 2, 1])
    rows = {}
    for name in ("g2", "story_rnn"):
        getattr(net, name).register_forward_pre_hook(
            lambda _, inputs, name=name: rows.update({name: len(inputs[0])})
        )

    net(story, question)

    distinct = {tuple(ids) for ids in story.flatten(0, 1).tolist() if any(ids)}
    assert rows == {"g2": 400 + 4 + 1, "story_rnn": len(distinct)}


def test_bfloat16_stays_close_to_float32():
    net, batch = make_net().float(), make_batch([3, 6, 2, 5])
    exact = outputs_and_gradients(net, net(*batch))

    with torch.autocast("cpu", torch.bfloat16):
        logits = net(*batch)
    rounded = outputs_and_gradients(net, logits)

    assert logits.dtype == torch.float32
    assert not torch.equal(logits, exact["logits"])
    for name, value in exact.items():
        assert (rounded[name] - value).norm() < 0.15 * value.norm(), name


def test_the_benchmark_baseline_is_the_same_function_when_nothing_is_padded():
    net = make_net(story_len=5)
    story, question = torch.randint(1, WORDS, (3, 5, 4)), torch.randint(1, WORDS, (3, 2))

    torch.testing.assert_close(literal_loop(net, story, question), net(story, question))


def test_layers_have_the_papers_sizes_and_starting_values():
    net = RelationNet(500, 10)
    layers = [net.g1, net.g2, net.g3, net.g4, net.f1, net.f2, net.f3]

    assert [layer.out_features for layer in layers] == [256, 256, 256, 256, 256, 512, 10]
    assert net.g1.in_features == 2 * (32 + 20) + 32
    assert not any(layer.bias.any() for layer in layers)
    for layer in [net.emb, *layers]:
        assert layer.weight.std().item() == pytest.approx(0.1, rel=0.1)


def test_wrong_shapes_are_refused():
    story, question = make_batch([6])

    with pytest.raises(ValueError, match="past story_len=5"):
        make_net(story_len=5)(story, question)
    with pytest.raises(ValueError, match="batch, sentences, words"):
        make_net()(story[0], question)


@given(st.data(), st.sampled_from([2, 40, 2**20, 2**31]), st.integers(1, 70))
def test_distinct_rows_are_exact_for_any_vocabulary_and_length(data, base, width):
    # Rows that differ in a single place are the ones that an overflow would confuse.
    changes = st.tuples(st.integers(0, width - 1), st.sampled_from([0, 1, base - 1]))
    rows = torch.full((8, width), base - 1)
    for row in rows:
        place, value = data.draw(changes)
        row[place] = value

    distinct, index = _distinct_rows(rows, base)

    assert torch.equal(distinct[index], rows)
    assert len(distinct) == len(rows.unique(dim=0))
