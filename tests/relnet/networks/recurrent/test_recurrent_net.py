"""The recurrent network on word ids, and each of its fast paths against a plain one."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from relnet.networks.recurrent.constants import PATH_FLOOR, VALUES_PER_KIND, Column
from relnet.networks.recurrent.paths import path_features
from relnet.networks.recurrent.pooling import pool_pairs
from relnet.networks.recurrent.reader import run_gru
from relnet.networks.recurrent.tokens import Tokens
from tests.helpers.recurrent_nets import (
    END,
    FULL,
    SEPARATOR,
    WORDS,
    answers,
    make_batch,
    make_net,
    make_table,
    with_gradients,
)


@pytest.mark.parametrize("has_gains", [False, True])
def test_pooling_equals_the_plain_formula_in_outputs_and_gradients(has_gains):
    torch.manual_seed(0)
    shapes = [(2, 3, 3, 4), (2, 3, 4), (2, 3, 4), (5, 4), (5, 2, 3, 3)] + [(2, 3, 3, 4)] * has_gains
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    links, receivers, senders, w, bias, gains = (*inputs, 1)[:6]

    pairs = (links + receivers[:, :, None] + gains * senders[:, None]).relu()
    logits = torch.einsum("kg,bijg->kbij", w, pairs) + bias
    weights = torch.cat([logits[:-1].softmax(dim=3), 0.5 * logits[-1:].sigmoid()])
    plain = torch.einsum("kbij,bijg->bikg", weights, pairs)

    torch.testing.assert_close(
        with_gradients(pool_pairs(*inputs), inputs), with_gradients(plain, inputs)
    )
    with torch.no_grad():
        torch.testing.assert_close(pool_pairs(*inputs), plain)


def test_attention_noise_acts_only_in_training():
    net, batch = make_net(), (*make_batch([3, 5]), answers(2))
    quiet = net(*batch)
    net.max_hiding, net.relations.noise = 0, 1

    assert torch.equal(net(*batch), quiet)
    assert not torch.allclose(net.train()(*batch), quiet)


def test_the_readers_gru_equals_torchs_in_outputs_and_gradients():
    torch.manual_seed(0)
    rnn = nn.GRU(6, 3, bidirectional=True).double()
    tokens = Tokens.of(*make_batch([3, 1, 4]))
    terms = torch.randn(len(tokens.word_U), 6, dtype=torch.float64, requires_grad=True)
    lengths, inputs = tokens.lengths_BN.flatten().tolist(), [terms, *rnn.parameters()]

    plain = torch.cat([rnn(text)[0] for text in terms[tokens.term_T].split(lengths) if len(text)])

    torch.testing.assert_close(
        with_gradients(run_gru(rnn, terms, tokens.term_T, tokens), inputs),
        with_gradients(plain, inputs),
    )


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.integers(0, 2), st.booleans())
def test_fixed_shapes_equal_the_plain_path_in_outputs_and_gradients(lengths, padding, is_full):
    net, table = (make_net(**FULL), make_table()) if is_full else (make_net(), None)
    (story, question), answer = make_batch(lengths), answers(len(lengths))
    answer[:, 2] = story[:, 0, 0]
    net.match_weights_V.copy_(torch.tensor([1.0, 1, 0, 2, 0.5, 1, 3, 1]))
    weights = list(net.parameters())

    fixed = net.forward_fixed(F.pad(story, (0, padding, 0, padding)), question, answer, table)

    plain = net(story, question, answer, table)
    torch.testing.assert_close(with_gradients(fixed, weights), with_gradients(plain, weights))


def test_a_comparison_is_the_sign_of_a_difference_and_zero_without_two_values():
    table = make_table()
    tokens = Tokens.of(torch.tensor([[[1, 6], [4, 0], [2, 7]]]), torch.tensor([[2, 1]]), table)

    signs = tokens.comparisons(1)[0].unflatten(2, (VALUES_PER_KIND, VALUES_PER_KIND))

    assert table[[2, 6, 7], Column.VALUE_SLOT].tolist() == [1, 1, 2]
    assert signs[0, :, 0].tolist() == [[0, 0], [-1, 0], [0, 0], [0, -1]]
    assert torch.equal(signs, -signs.permute(1, 0, 3, 2))


def test_a_copied_item_is_a_run_of_one_sentence_and_only_a_whole_answer_may_be_empty():
    story, question = torch.tensor([[[1, 2, 4], [5, 2, 6]]]), torch.tensor([[7]])

    found, log_probs = make_net(**FULL).search(
        story, question, make_table(), beam=1_000, max_symbols=4
    )

    ended = [ids[: ids.index(END)] for ids in found[log_probs.isfinite()].tolist() if END in ids]
    phrases = {tuple(ids) for ids in ended if len(ids) > 1 and SEPARATOR not in ids}
    assert phrases == {(1, 2), (2, 4), (1, 2, 4), (5, 2), (2, 6), (5, 2, 6)}
    assert [] in ended
    assert all(ids[-1] != SEPARATOR for ids in ended if ids)
    assert log_probs.exp().sum().item() == pytest.approx(1)


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3))
def test_two_nodes_match_once_for_each_wanted_word_that_they_share(lengths):
    story, question = make_batch(lengths)
    tokens = Tokens.of(story, question)

    matches = tokens.matches(tokens.word_U != 2)

    texts, nodes = torch.cat([question[:, None], story], dim=1).tolist(), 1 + max(lengths)
    expected = [
        ((example * nodes + i) * nodes + j, word)
        for example, text in enumerate(texts)
        for i, j in itertools.permutations(range(nodes), 2)
        for word in set(text[i]) & set(text[j]) - {0, 2}
    ]
    for side in (matches.left_P, matches.right_P):
        words = tokens.word_U[matches.term_M[side]]
        assert sorted(zip(matches.pair_P.tolist(), words.tolist(), strict=True)) == sorted(expected)


def test_paths_mark_the_sentences_that_join_two_words_of_the_question():
    ada, door, team, other_team, cy, other_door = range(1, 7)
    story = [[ada, team], [team, door], [cy, other_team], [other_team, door], [team, other_door]]
    tokens = Tokens.of(torch.tensor([story]), torch.tensor([[ada, door]]))
    reach, joins = path_features(tokens, torch.ones(6), 24)[0, 1:].T
    assert (reach > 0).tolist() == [True, True, True, False, True]
    assert (joins > 0).tolist() == [True, True, False, False, False]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3))
def test_path_features_equal_the_plain_formula(lengths):
    stories, questions = make_batch(lengths)
    tokens = Tokens.of(stories, questions)
    found = path_features(tokens, tokens.word_U.double() / 10, 24)
    for story, question, features in zip(stories.tolist(), questions.tolist(), found, strict=True):
        sentences, asked = [set(words) - {0} for words in story], set(question) - {0}
        plain = torch.zeros_like(features)
        for node, own in enumerate(sentences, 1):
            count = {word: sum(word in other for other in sentences) for word in own | asked}
            reach = sum(
                (source / 10) ** 2 / count[source] * (bridge / 10) ** 2 / (count[bridge] - 1)
                for other in sentences
                for source in other & asked - own
                for bridge in other & own - asked
            )
            direct = sum((word / 10) ** 2 / count[word] for word in own & asked)
            plain[node] = torch.tensor([reach, reach * direct])
        torch.testing.assert_close(features, plain / (plain.amax(dim=0) + PATH_FLOOR))


def test_a_words_slot_is_its_first_place_in_the_question():
    tokens = Tokens.of(torch.tensor([[[4, 7, 6]]]), torch.tensor([[5, 4, 5, 3, 6]]))

    slots = dict(zip(tokens.word_U.tolist(), tokens.question_slots(4).tolist(), strict=True))

    assert slots == {5: 1, 4: 2, 3: 3, 6: 3, 7: 0}


@pytest.mark.parametrize(("options", "table"), [({}, None), (FULL, make_table())])
def test_padding_and_batch_mates_change_nothing(options, table):
    net, (story, question) = make_net(**options), make_batch([3, 9, 1])

    together = net(F.pad(story, (0, 2, 0, 3)), question, F.pad(answers(3), (0, 1)), table)

    alone = [net(story[[row]], question[[row]], answers(1), table) for row in range(3)]
    torch.testing.assert_close(together, torch.cat(alone))


def test_unseen_words_are_told_apart_but_their_ids_mean_nothing():
    net, question = make_net(), torch.tensor([[1, 11]])

    def score(first, second, asked):
        story = torch.tensor([[[first, 2, 4], [second, 2, 5]]])
        return net(story, question.where(question == 1, asked), torch.tensor([[4, END]])).item()

    assert score(11, 12, asked=11) == pytest.approx(score(99, 40, asked=99))
    assert score(11, 12, asked=11) != pytest.approx(score(11, 12, asked=12))


def test_words_are_hidden_only_in_training():
    net, tokens = make_net(), Tokens.of(*make_batch([9] * 200))
    is_known = tokens.word_U < WORDS

    assert torch.equal(net.known_words(tokens), tokens.word_U * is_known)
    hidden = (net.train().known_words(tokens)[is_known] == 0).double().mean().item()
    assert hidden == pytest.approx(net.max_hiding / 2, abs=0.04)


def test_the_search_gives_distinct_answers_with_their_true_probabilities():
    net, (story, question) = make_net(), make_batch([3, 9, 1])

    found, log_probs = net.search(story, question, beam=6, max_symbols=4)

    assert (log_probs.diff(dim=1) <= 0).all()
    for place in range(6):
        torch.testing.assert_close(log_probs[:, place], net(story, question, found[:, place]))
    assert all(len(set(map(tuple, beam))) == 6 for beam in found.tolist())


def test_all_answers_together_have_probability_one_and_none_has_an_empty_item():
    found, log_probs = make_net().search(*make_batch([1]), beam=10_000, max_symbols=3)

    assert log_probs.exp().sum().item() == pytest.approx(1)
    for ids in found[log_probs.isfinite()].tolist():
        for before, symbol in itertools.pairwise([SEPARATOR, *ids]):
            assert before != SEPARATOR or symbol not in (END, SEPARATOR)


def test_an_empty_story_is_refused():
    with pytest.raises(ValueError, match="at least one word"):
        make_net()(torch.tensor([[[1]], [[0]]]), torch.tensor([[1], [1]]), answers(2))
