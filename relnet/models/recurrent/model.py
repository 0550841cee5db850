"""`--model recurrent`: a `RecurrentRelationNet` together with its words and its classes.

Shapes: B batch, S sentence slots, W words, K answers side by side, Y symbols of an answer.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import msgspec
import torch
from torch import Tensor, nn

from relnet.config import RecurrentConfig
from relnet.examples import Answer, Dataset, ExactMatch, Example
from relnet.models.encoding import EncodedExamples, EncodedQueries, Ragged, encode
from relnet.models.model import Model, Ranking, Size
from relnet.models.recurrent import lexicon
from relnet.models.recurrent.attribution import weigh_sentences
from relnet.models.recurrent.batching import answering_passes, training_batches
from relnet.models.recurrent.lexicon import Items, OpenVocabulary, Symbols
from relnet.models.recurrent.net import RecurrentRelationNet
from relnet.models.recurrent.search import search
from relnet.runtime.hardware import Hardware
from relnet.text.selection import Excerpt, Selector
from relnet.text.tokeniser import Tokeniser

_BEAM = 10  # Fixed, so that an answer and its score never depend on how many are asked for.
# Less than this is left over only by rounding, which differs with a query's batch-mates and which
# a high temperature would magnify into a visible part of the score.
_ROUNDING = 1e-12


class Sizes(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The network's arguments. A new one's default must give the network of earlier archives."""

    width: Size = 64
    pair_width: Size = 32
    question_slots: Size = 24
    steps: Size
    follow_matches: bool = False


class RecurrentSpec(msgspec.Struct, forbid_unknown_fields=True):
    sizes: Sizes
    vocabulary: list[str]
    classes: list[str]
    max_symbols: Annotated[int, msgspec.Meta(ge=1)]


class RecurrentModel(Model):
    """Builds an answer item by item, from classes and from the story's own words."""

    spec_type = RecurrentSpec
    spec: RecurrentSpec
    net: RecurrentRelationNet

    def __init__(self, spec: RecurrentSpec, tokeniser: Tokeniser, selector: Selector) -> None:
        super().__init__(spec, tokeniser, selector)
        self.vocabulary, self.max_symbols = OpenVocabulary(spec.vocabulary), spec.max_symbols
        sizes = msgspec.structs.asdict(spec.sizes)
        self.net = RecurrentRelationNet(len(self.vocabulary), self._symbols().class_ids, **sizes)

    @classmethod
    def for_dataset(cls, dataset: Dataset, config: RecurrentConfig) -> Self:
        tokeniser, selector = dataset.tokeniser, Selector(window=config.window)
        holding, texts = lexicon.count_words(selector.select(e.query) for e in dataset.train)
        vocabulary = OpenVocabulary(sorted(holding))
        classes = lexicon.find_classes(dataset.train, tokeniser)
        symbols = Symbols(vocabulary, classes, tokeniser)
        longest = max(map(len, map(symbols.of_answer, {e.answer for e in dataset.train})))
        # Where every answer is one symbol and its end, the runners-up should be too. Elsewhere,
        # leave room for a longer list than any in training.
        most = 1 if longest == 2 else 2 * longest
        sizes = Sizes(steps=config.steps, follow_matches=True)
        model = cls(RecurrentSpec(sizes, vocabulary.words, classes, most), tokeniser, selector)
        weights = lexicon.match_weights(vocabulary, holding, texts)
        model.net.match_weights_V.copy_(torch.tensor(weights))
        model.net.relations.noise = config.attention_noise
        if most == 1:  # The decoder never takes a second step, so there is none to learn.
            model.net.decoder.cell.requires_grad_(False)
            model.net.decoder.class_vectors.requires_grad_(False)
        return model

    def limits(self) -> list[str]:
        words, classes = len(self.spec.vocabulary), len(self.spec.classes)
        return [
            f"It knows {words} words. It can match and copy others, but not tell what they mean.",
            f"An answer's items are copied from the story, or among {classes} seen in training.",
            "It can be sure and wrong about sentences or names shaped unlike those of training.",
        ]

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

    def encode(self, examples: Sequence[Example], metric: ExactMatch) -> EncodedExamples:
        symbols = self._symbols()
        excerpts = [self.selector.select(example.query) for example in examples]
        queries = self._encode(excerpts, symbols)
        answers = (symbols.of_answer(example.answer) for example in examples)

        def decode(row: int, ids: list[int]) -> Answer:
            return tuple(symbols.spell(one, excerpts[row].sentences) for one in symbols.items(ids))

        return EncodedExamples(queries, Ragged(answers, queries.questions_Q.device), decode)

    def batches(
        self, examples: EncodedExamples, size: int, shuffler: torch.Generator
    ) -> Sequence[Tensor]:
        return training_batches(examples.queries, size, shuffler)

    def start_training(self, *, stochastic: bool) -> None:
        if self.net.training != stochastic:
            self.net.train(stochastic)  # All that the mode changes is word dropout and noise.

    def loss(self, examples: EncodedExamples, rows_B: Tensor, hardware: Hardware) -> Tensor:
        # Always in float32: a CPU spends its time between the products, and not in them.
        answers_BY = examples.answers[rows_B][:, : self.max_symbols]
        log_probs_B: Tensor = self.net(*examples.queries.batch(rows_B), answers_BY)
        return -log_probs_B

    def fixed_loss(
        self, story_BSW: Tensor, question_BW: Tensor, answers_BY: Tensor, hardware: Hardware
    ) -> Tensor:
        answers_BY, bfloat16 = answers_BY[:, : self.max_symbols], hardware.dtype == torch.bfloat16
        return -self.net.forward_fixed(story_BSW, question_BW, answers_BY, bfloat16=bfloat16)

    def eval_step(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        choices = self.net.choices(*examples.queries.batch(rows_B))
        wanted_BY = examples.answers[rows_B]
        # Greedily, since this is done after every epoch.
        given_BKY, _ = search(self.net.decoder, choices, width=1, max_symbols=self.max_symbols)
        loss_B = -self.net.decoder.log_likelihood(choices, wanted_BY[:, : self.max_symbols])
        return loss_B, given_BKY[:, 0]

    def rank(self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool) -> Ranking:
        symbols = self._symbols()
        encoded = self._encode(excerpts, symbols)
        answers: list[list[Answer]] = [[] for _ in excerpts]
        shares: list[list[float]] = [[] for _ in excerpts]
        items_of = functools.cache(symbols.items)  # A batch's beams hold much the same answers.
        for rows in answering_passes(encoded):
            beams, log_probs = (part.tolist() for part in self._search(*encoded.batch(rows)))
            for row, beam, of_beam in zip(rows, beams, log_probs, strict=True):
                ranked = _merge(map(items_of, map(tuple, beam)), of_beam, unordered)
                story = excerpts[row].sentences
                for items in list(ranked)[:count]:
                    answers[row].append(tuple(symbols.spell(item, story) for item in items))
                rest = 1 - sum(ranked.values())
                unlisted = rest if rest > _ROUNDING else 0.0
                shares[row] = [*ranked.values(), unlisted] + [0.0] * (_BEAM - len(ranked))
        return Ranking(answers, torch.tensor(shares, dtype=torch.float64).log())

    def weigh_sentences(self, excerpts: Sequence[Excerpt]) -> list[list[float]]:
        encoded = self._encode(excerpts, self._symbols())
        weights: list[list[float]] = [[] for _ in excerpts]
        for rows in answering_passes(encoded):
            texts = encoded.batch(rows)
            weights_BS = weigh_sentences(self.net, *texts, self._search(*texts)[0][:, 0])
            for row, of_slots in zip(rows, weights_BS.tolist(), strict=True):
                weights[row] = of_slots[: len(excerpts[row].indices)]
        return weights

    def _search(self, story_BSW: Tensor, question_BW: Tensor) -> tuple[Tensor, Tensor]:
        return self.net.search(story_BSW, question_BW, beam=_BEAM, max_symbols=self.max_symbols)

    def _symbols(self) -> Symbols:
        return Symbols(self.vocabulary, self.spec.classes, self.tokeniser)

    def _encode(self, excerpts: Sequence[Excerpt], symbols: Symbols) -> EncodedQueries:
        return encode(excerpts, symbols.of_text, self.net.match_weights_V.device)


def _merge(beam: Iterable[Items], log_probs: list[float], unordered: bool) -> dict[Items, float]:
    """Return each answer's probability, likeliest first. The orders of a set are one answer."""
    likeliest: dict[Items, Items] = {}
    shares: dict[Items, float] = defaultdict(float)
    for items, log_prob in zip(beam, log_probs, strict=True):
        if log_prob > -math.inf:
            shares[likeliest.setdefault(tuple(sorted(items)) if unordered else items, items)] += (
                math.exp(log_prob)
            )
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))
