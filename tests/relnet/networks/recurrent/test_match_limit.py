"""The limit on an example's matches, which bounds the memory of one request."""

from collections import Counter

import pytest
import torch
from torch.nn import functional as F

from relnet.networks.recurrent import tokens
from relnet.networks.recurrent.padded_tokens import PaddedTokens
from relnet.networks.recurrent.tokens import Tokens
from tests.helpers.recurrent_nets import answers, make_batch, make_net, with_gradients


def matches_by_word(read, unwanted=0):
    matches = read.matches(read.word_U != unwanted)
    is_kept_P = matches.pair_P < read.lengths_BN.numel() * read.lengths_BN.shape[1]
    return Counter(read.word_U[matches.term_M[matches.left_P[is_kept_P]]].tolist())


@pytest.mark.parametrize("kind", [Tokens, PaddedTokens])
@pytest.mark.parametrize(
    ("limit", "unwanted", "expected"),
    [
        (26, 0, {2: 12, 3: 6, 4: 6, 5: 2}),
        (25, 0, {3: 6, 4: 6, 5: 2}),
        (13, 0, {5: 2}),  # 3 and 4 are in equally many sentences.
        (13, 3, {4: 6, 5: 2}),
    ],
)
def test_the_most_widespread_words_go_first(monkeypatch, kind, limit, unwanted, expected):
    monkeypatch.setattr(tokens, "MAX_MATCHES", limit)
    story = torch.tensor([[[2, 3, 4], [2, 3, 4], [2, 3, 4], [2, 5, 0]]])

    assert matches_by_word(kind.of(story, torch.tensor([[5]])), unwanted) == expected


def test_a_story_of_the_same_words_keeps_only_its_rare_links():
    story = torch.arange(2, 102).repeat(1, 200, 1)
    story[0, 50, 0] = 500

    assert matches_by_word(Tokens.of(story[:, :40], torch.tensor([[500]]))).total() == 156_000
    assert matches_by_word(Tokens.of(story, torch.tensor([[500]]))) == {500: 2, 2: 199 * 198}


def test_past_the_limit_batch_mates_padding_and_fixed_shapes_change_nothing(monkeypatch):
    net, (story, question), answer = make_net(), make_batch([3, 9, 1, 7]), answers(4)
    unlimited, weights = net(story, question, answer), list(net.parameters())
    monkeypatch.setattr(tokens, "MAX_MATCHES", 20)

    together = net(story, question, answer)

    assert together.isclose(unlimited).tolist() == [True, False, True, False]
    alone = [net(story[[row]], question[[row]], answers(1)) for row in range(4)]
    torch.testing.assert_close(together, torch.cat(alone))
    fixed = net.forward_fixed(F.pad(story, (0, 2, 0, 3)), question, answer)
    torch.testing.assert_close(with_gradients(fixed, weights), with_gradients(together, weights))
