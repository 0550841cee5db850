"""`--model recurrent`: a `RecurrentRelationNet` together with its words and its classes.

Shapes: Q queries, B batch, S sentence slots, N nodes, T tokens, H width, K answers side by side,
Y symbols of an answer.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from relnet.examples import Answer, Dataset, Example, Query
from relnet.models.encoding import PADDING, EncodedExamples, EncodedQueries, encode, pad
from relnet.models.model import Model, Ranking
from relnet.models.recurrent import lexicon
from relnet.models.recurrent.batching import like_sized
from relnet.models.recurrent.decoder import Choices
from relnet.models.recurrent.lexicon import Items, OpenVocabulary, Symbols
from relnet.models.recurrent.net import RecurrentRelationNet
from relnet.models.recurrent.search import search
from relnet.models.recurrent.tokens import Tokens

# Written into each archive, so that a change of the network's defaults leaves old ones whole.
_SIZES = {"width": 64, "pair_width": 32, "steps": 4, "question_slots": 24}
_WINDOW = 40
_BEAM = 10
# A training batch of long stories has fewer examples: 11 at the full window. They learn in
# about as many updates, at a fraction of the cost.
_TRAINING_PAIRS = 20_000
# Nodes times tokens in one pass, which bounds its matches and so its memory.
_PASS_COST = 300_000


class RecurrentModel(Model):
    """Builds an answer item by item, from classes and from the story's own words."""

    net: RecurrentRelationNet

    def __init__(
        self,
        vocabulary: OpenVocabulary,
        classes: Sequence[str],
        *,
        sizes: Mapping[str, int],
        window: int,
        max_symbols: int,
    ) -> None:
        self.vocabulary, self.classes = vocabulary, list(classes)
        self.sizes, self.window, self.max_symbols = dict(sizes), window, max_symbols
        self.net = RecurrentRelationNet(len(vocabulary), self._symbols().class_ids, **sizes)

    @classmethod
    def for_dataset(cls, dataset: Dataset) -> Self:
        holding, texts = lexicon.count_words(dataset.train, _WINDOW)
        vocabulary = OpenVocabulary(sorted(holding))
        classes = lexicon.find_classes(dataset.train, _WINDOW)
        symbols = Symbols(vocabulary, classes)
        longest = max(map(len, map(symbols.of_answer, {e.answer for e in dataset.train})))
        # Room for a longer list than any in training.
        model = cls(vocabulary, classes, sizes=_SIZES, window=_WINDOW, max_symbols=2 * longest)
        weights = lexicon.match_weights(vocabulary, holding, texts)
        model.net.match_weights_V.copy_(torch.tensor(weights))
        return model

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> Self:
        limits = {name: spec[name] for name in ("sizes", "window", "max_symbols")}
        return cls(OpenVocabulary(spec["vocabulary"]), spec["classes"], **limits)

    def spec(self) -> dict[str, Any]:
        return {
            "sizes": self.sizes,
            "window": self.window,
            "max_symbols": self.max_symbols,
            "vocabulary": self.vocabulary.words,
            "classes": self.classes,
        }

    def hidden_matrices(self) -> list[nn.Parameter]:
        decoder = self.net.decoder
        outputs = (self.net.relations.attend, decoder.classes, decoder.biases)
        return [
            parameter
            for module in self.net.modules()
            if module not in outputs and not isinstance(module, nn.Embedding)
            for parameter in module.parameters(recurse=False)
            if parameter.dim() == 2
        ]

    def encode(self, examples: Sequence[Example], *, unordered: bool) -> EncodedExamples:
        symbols = self._symbols()
        queries = self._encode([example.query for example in examples], symbols)
        answers = [symbols.of_answer(example.answer) for example in examples]
        return EncodedExamples(queries, pad(answers, queries.texts_DW.device), unordered)

    def batches(
        self, examples: EncodedExamples, size: int, shuffler: torch.Generator
    ) -> Sequence[Tensor]:
        nodes_Q = examples.queries.stories_QS.count_nonzero(dim=1) + 1
        order_Q = torch.randperm(len(examples), generator=shuffler).to(nodes_Q.device)
        batches = like_sized(nodes_Q**2, order_Q, budget=_TRAINING_PAIRS, most=size)
        return [batches[index] for index in torch.randperm(len(batches), generator=shuffler)]

    def loss(self, examples: EncodedExamples, rows_B: Tensor) -> Tensor:
        # The products are too small to gain from bfloat16.
        with torch.autocast(rows_B.device.type, enabled=False):
            return self._loss(
                self.net.choices(*examples.queries.batch(rows_B)), examples.answers[rows_B]
            )

    def grade(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        choices, wanted_BY = (
            self.net.choices(*examples.queries.batch(rows_B)),
            examples.answers[rows_B],
        )
        # Greedily, since this is done after every epoch.
        given_BKY, _ = search(self.net.decoder, choices, width=1, max_symbols=self.max_symbols)
        symbols = self._symbols()
        given, wanted = (
            [_key(symbols.items(ids), examples.unordered) for ids in answers_BY.tolist()]
            for answers_BY in (given_BKY[:, 0], wanted_BY)
        )
        correct = [one == other for one, other in zip(given, wanted, strict=True)]
        return self._loss(choices, wanted_BY), torch.tensor(correct, device=rows_B.device)

    def rank(self, queries: Sequence[Query], count: int, *, unordered: bool) -> Ranking:
        symbols = self._symbols()
        encoded = self._encode(queries, symbols)
        found: dict[int, list[tuple[Items, float]]] = {}
        for rows_B in _passes(encoded):
            ranked = self._rank(self.net.choices(*encoded.batch(rows_B)), symbols, unordered)
            found.update(zip(rows_B.tolist(), ranked, strict=True))
        answers: list[list[Answer]] = []
        shares = []
        for row, query in enumerate(queries):
            story = query.story[-self.window :]
            answers.append(
                [tuple(symbols.spell(i, story) for i in items) for items, _ in found[row][:count]]
            )
            listed = [share for _, share in found[row]]
            shares.append([*listed, max(0.0, 1 - sum(listed))] + [0.0] * (_BEAM - len(listed)))
        return Ranking(answers, torch.tensor(shares, dtype=torch.float64).log())

    def weigh_sentences(self, queries: Sequence[Query]) -> list[list[float]]:
        symbols = self._symbols()
        encoded = self._encode(queries, symbols)
        found: dict[int, list[float]] = {}
        for rows_B in _passes(encoded):
            weights_BN = self._weigh_nodes(Tokens.of(*encoded.batch(rows_B)), symbols)
            found.update(zip(rows_B.tolist(), weights_BN[:, 1:].tolist(), strict=True))
        return [found[row][: len(query.story)] for row, query in enumerate(queries)]

    def _weigh_nodes(self, tokens: Tokens, symbols: Symbols) -> Tensor:
        """Return the size of the answer's gradient with respect to each node's word states."""
        known_U = self.net.known_words(tokens)
        states_TH = self.net.reader(tokens, known_U)
        answers_BY = self._search(self.net.reason(tokens, known_U, states_TH))[0][:, 0]
        # Where the model is sure, its gradient is flat for the very facts that made it so. With
        # the story half faded, both facts of bAbI's task 2 are in the top three 98% of the time,
        # against 82%.
        states_TH = states_TH.where(tokens.node_T[:, None] == 0, states_TH / 2).requires_grad_()
        choices = self.net.reason(tokens, known_U, states_TH)
        # Whether the answer has ended says little about the story.
        counted_BY = (answers_BY != PADDING) & (answers_BY != symbols.end)
        log_odds_BY = self.net.decoder.log_odds(choices, answers_BY) * counted_BY
        (gradient_TH,) = torch.autograd.grad(log_odds_BY.sum(), states_TH)
        squares: Tensor = gradient_TH.new_zeros(tokens.lengths_BN.numel())
        squares.index_add_(0, tokens.row_T, gradient_TH.square().sum(dim=1))
        return squares.sqrt().view_as(tokens.lengths_BN)

    def _rank(
        self, choices: Choices, symbols: Symbols, unordered: bool
    ) -> list[list[tuple[Items, float]]]:
        """Return each example's answers and their probabilities. A set's orders are one answer."""
        answers_BKY, log_probs_BK = self._search(choices)
        ranked = []
        for beam, log_probs in zip(answers_BKY.tolist(), log_probs_BK.tolist(), strict=True):
            likeliest: dict[Items, Items] = {}
            shares: defaultdict[Items, float] = defaultdict(float)
            for ids, log_prob in zip(beam, log_probs, strict=True):
                if log_prob > -math.inf:
                    items = symbols.items(ids)
                    items = likeliest.setdefault(_key(items, unordered), items)
                    shares[items] += math.exp(log_prob)
            ranked.append(sorted(shares.items(), key=lambda pair: -pair[1]))
        return ranked

    def _search(self, choices: Choices) -> tuple[Tensor, Tensor]:
        return search(self.net.decoder, choices, width=_BEAM, max_symbols=self.max_symbols)

    def _loss(self, choices: Choices, answers_BY: Tensor) -> Tensor:
        longest = int(answers_BY.count_nonzero(dim=1).max())
        return -self.net.decoder.log_likelihood(choices, answers_BY[:, :longest])

    def _symbols(self) -> Symbols:
        return Symbols(self.vocabulary, self.classes)

    def _encode(self, queries: Sequence[Query], symbols: Symbols) -> EncodedQueries:
        return encode(queries, symbols.of_text, self.window, self.net.match_weights_V.device)


def _key(items: Items, unordered: bool) -> Items:
    return tuple(sorted(items)) if unordered else items


def _passes(queries: EncodedQueries) -> list[Tensor]:
    lengths_QS = queries.texts_DW.count_nonzero(dim=1)[queries.stories_QS]
    cost_Q = (lengths_QS.count_nonzero(dim=1) + 1) * lengths_QS.sum(dim=1)
    rows_Q = torch.arange(len(cost_Q), device=cost_Q.device)
    return like_sized(cost_Q, rows_Q, budget=_PASS_COST, most=len(rows_Q))
