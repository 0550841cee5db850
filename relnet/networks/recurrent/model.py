"""`--model recurrent`: a `RecurrentRelationNet` together with its words and its classes.

Shapes: B batch, S sentence slots, W words, K answers side by side, Y symbols of an answer.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, filterfalse
from typing import Any, Self

import msgspec
import torch
from torch import Tensor, nn

from relnet.answerer import Candidates, Saved
from relnet.config import ModelConfig, RecurrentConfig
from relnet.data.examples import Answer, Dataset, ExactMatch, Example
from relnet.networks.answerers import load_weights, weight_files
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.encoder.tuned import TUNED_WEIGHTS
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent import decoder, growing, lexicon
from relnet.networks.recurrent.answerer import RecurrentAnswerer, read_saved
from relnet.networks.recurrent.attribution import weigh_sentences
from relnet.networks.recurrent.batching import answering_passes, training_batches
from relnet.networks.recurrent.constants import BEAM
from relnet.networks.recurrent.contextual import ContextualTable
from relnet.networks.recurrent.features import TOKEN_FEATURES, TokenTable
from relnet.networks.recurrent.fields import labels_per_field, swapped_copies
from relnet.networks.recurrent.lists import is_listed, learn_complete_lists
from relnet.networks.recurrent.mentions.choosing import network_chances, tracker_chances
from relnet.networks.recurrent.mentions.learning import learn_linker, likeliest_share
from relnet.networks.recurrent.mentions.linking import Linker
from relnet.networks.recurrent.net import RecurrentRelationNet
from relnet.networks.recurrent.ranking import rank_beam, spell_answer
from relnet.networks.recurrent.renaming import LONGEST_FORM, Name, Renamer, answers_to_rename
from relnet.networks.recurrent.search import Beams, search
from relnet.networks.recurrent.selection.learning import learn_selector
from relnet.networks.recurrent.selection.selector import Selector
from relnet.networks.recurrent.spec import RecurrentSpec, Sizes
from relnet.networks.recurrent.symbols import Symbols
from relnet.networks.training.encoding import (
    EncodedExamples,
    EncodedQueries,
    OnProgress,
    Ragged,
    encode,
)
from relnet.networks.training.network import Network
from relnet.text.choices import Choices
from relnet.text.excerpt import Excerpt
from relnet.text.query import MAX_WORDS
from relnet.text.story import Story
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.vocabulary import Vocabulary

# With fewer examples, word dropout is scaled down. Dropping a word that matters, such as "north",
# makes a label a guess, and a model with little data then learns its examples by heart.
_FULL_DROPOUT_EXAMPLES = 900
# An encoder's noise keeps a model from learning a field's few values by heart. With more labels
# than this it mostly blurs them, so it falls with their square root.
_FULL_NOISE_LABELS, _MIN_NOISE = 60, 0.3
_SHUFFLED_SHARE = 0.4  # Of the texts. Fields gain nothing: their prose has every syntax already.
_MAX_CHECKED, _CHECK_MARGIN = 200, 0.02  # Examples, and the share of them that a method may lose.
_MAX_WEIGHED = 1_000


class RecurrentModel(RecurrentAnswerer, Network):
    spec: RecurrentSpec
    net: RecurrentRelationNet

    def __init__(
        self,
        spec: RecurrentSpec,
        tokeniser: Tokeniser,
        selector: Selector,
        linker: Linker | None = None,
    ) -> None:
        linker = Linker.load(tokeniser, None, {}) if linker is None else linker
        super().__init__(spec, tokeniser, selector, linker)
        self._names: set[Name] = set()  # This and the next are known only in training.
        self._asks_fields = False
        sizes = msgspec.structs.asdict(spec.sizes)
        if features := spec.features:
            sizes["feature_sizes"] = [TOKEN_FEATURES[name].size for name in features.names]
            sizes |= {"match_stems": bool(features.stemmer), "value_kinds": len(features.compared)}
        self.net = RecurrentRelationNet(len(self.vocabulary), self._symbols().class_ids, **sizes)
        for at, name in enumerate(features.names if features else ()):
            if name in ("route", "mention"):
                self.net.reader.rely_on(at)

    @classmethod
    def load(cls, saved: Saved, device: torch.device | str) -> Self:
        model = cls(*read_saved(saved))
        load_weights(model.net, saved.files, device)
        model.load_encoder(saved.files, device)
        return model

    def save(self) -> Saved:
        selector, spec = msgspec.to_builtins([self.selector, self.spec], order="deterministic")
        encoder = self.encoder.files.in_archive if self.encoder else {}
        encoder |= {TUNED_WEIGHTS: self.tuned.weights} if self.tuned else {}
        files = weight_files(self.net) | encoder | self.linker.files()
        return Saved(self.tokeniser, selector, spec, files)

    @classmethod
    def for_dataset(
        cls,
        dataset: Dataset,
        config: ModelConfig,
        encoder: Encoder | None = None,
        *,
        by_meaning: bool = True,
        parent: "RecurrentModel | None" = None,
    ) -> Self:
        """Make an untrained model from the training split.

        `by_meaning` lets the encoder find choices that a story says in other words. A `parent`
        gives what it knows of mentions, and `inherit` takes the rest.
        """
        assert isinstance(config, RecurrentConfig)
        tokeniser = dataset.tokeniser
        examples = [_as_taught(example, tokeniser) for example in dataset.train]
        selector, names = learn_selector([(e.query, e.answer) for e in examples], config.window)
        excerpts = [selector.select(example.query) for example in examples]
        choices = Choices(dataset.choices, tokeniser)
        words, rare_words = lexicon.choose_words(excerpts, choices.keys)
        known = Vocabulary(words)
        labelled = [(one, e.answer) for one, e in zip(excerpts, examples, strict=True)]
        lists = learn_complete_lists(labelled, known)
        labelled = [(one, a[:1] if is_listed(one, lists, known) else a) for one, a in labelled]
        classes = lexicon.find_classes(labelled, tokeniser, selector)
        linker = learn_linker(
            labelled,
            choices,
            classes,
            encoder if by_meaning else None,
            parent.spec.linker if parent else None,
        )
        if linker:
            linked = linker.link(excerpts, encoder)
            labelled = [(one, answer) for one, (_, answer) in zip(linked, labelled, strict=True)]
            classes = lexicon.find_classes(labelled, tokeniser, selector)
        symbols = Symbols(known, classes, tokeniser)
        answers = {(answer, bool(linker.listed(one))) for one, answer in labelled}
        longest = max(len(symbols.of_answer(one, are_choices=are)) for one, are in answers)
        items = {item for answer, are_choices in answers if not are_choices for item in answer}
        items -= set(linker.spec.inflections.values())
        if renamed := answers_to_rename(filter(symbols.is_copied, items), tokeniser, names):
            longest = max(longest, LONGEST_FORM + 1)
        # Where every answer is one symbol and its end, the runners-up should be too. Elsewhere,
        # leave room for a longer list than any in training.
        most = 1 if longest <= 2 else 2 * longest
        field_labels = labels_per_field(examples, names)
        sizes = Sizes(
            steps=config.steps,
            follow_matches=not field_labels,
            follow_paths=True,
            copy_spans=True,
            allow_empty=any(not answer for answer, _ in answers),
            encoder_width=encoder.width if encoder else 0,
        )
        shapes = selector.layout.answer_shapes if selector.layout else ()
        wording = filterfalse(names.is_subject, words)
        features = lexicon.choose_features(excerpts, wording, shapes, has_mentions=bool(linker))
        stopped = lexicon.find_abbreviations(items, tokeniser)
        spec = RecurrentSpec(sizes, words, classes, most, rare_words, features, lists, stopped)
        spec.quantised_encoder = bool(encoder and encoder.quantised)
        spec.linker = linker.spec if linker else None
        model = cls(spec, tokeniser, selector, linker)
        model._names, model._asks_fields, model.encoder = renamed, bool(field_labels), encoder
        if field_labels > _FULL_NOISE_LABELS:
            model.net.reader.noise = max(_MIN_NOISE, (_FULL_NOISE_LABELS / field_labels) ** 0.5)
        if encoder and not field_labels:
            model.net.reader.shuffled_share = _SHUFFLED_SHARE
        weights = lexicon.match_weights(model.vocabulary, *lexicon.count_words(excerpts))
        model.net.match_weights_V.copy_(torch.tensor(weights))
        model.net.relations.noise = config.attention_noise
        model.net.max_hiding *= min(1, len(examples) / _FULL_DROPOUT_EXAMPLES)
        model._freeze_unused()
        return model

    def inherit(self, parent: "RecurrentModel") -> Self:
        """Return a model with a trained parent's weights, and the words and answers of both."""
        spec = growing.merge_specs(parent.spec, self.spec, self.tokeniser)
        selector = self.selector
        if pronouns := parent.selector.pronouns:  # Its weights have never met them unresolved.
            selector = msgspec.structs.replace(
                selector, pronouns=pronouns.merged(selector.pronouns)
            )
        if selector.layout and spec.features and "role" in spec.features.names:
            layout = msgspec.structs.replace(selector.layout, has_roles=True)
            selector = msgspec.structs.replace(selector, layout=layout)
        model = type(self)(spec, self.tokeniser, selector, self.linker)
        growing.copy_weights(parent.net, parent.spec, model.net, spec, self.tokeniser)
        rows, own_rows = growing.word_rows(spec), growing.word_rows(self.spec)
        growing.copy_rows(self.net.match_weights_V, own_rows, model.net.match_weights_V, rows)
        model._names, model._asks_fields = self._names, self._asks_fields
        model.encoder = self.encoder
        model.net.reader.noise = self.net.reader.noise
        model.net.reader.shuffled_share = self.net.reader.shuffled_share
        model.net.relations.noise = self.net.relations.noise
        model.net.max_hiding = self.net.max_hiding
        model._freeze_unused()
        return model

    def _freeze_unused(self) -> None:
        if self.max_symbols == 1:  # The decoder never takes a second step.
            self.net.decoder.cell.requires_grad_(False)
            self.net.decoder.class_vectors.requires_grad_(False)

    def hidden_matrices(self) -> list[nn.Parameter]:
        outputs = (
            self.net.reader.encoded,
            self.net.relations.attend,
            self.net.decoder.classes,
            self.net.decoder.biases,
        )
        return [
            parameter
            for module in self.net.modules()
            if module not in outputs and not isinstance(module, nn.Embedding)
            for parameter in module.parameters(recurse=False)
            if parameter.dim() == 2
        ]

    def encode(
        self, examples: Sequence[Example], metric: ExactMatch, on_progress: OnProgress | None = None
    ) -> EncodedExamples:
        symbols = self._symbols()
        excerpts = self.linker.link([self.select(one.query) for one in examples], self.encoder)
        queries = self._encode(excerpts, symbols, on_progress)
        labels = (_as_taught(example, self.tokeniser).answer for example in examples)
        answers = (
            symbols.of_answer(self.target(one, label), are_choices=bool(self.linker.listed(one)))
            for one, label in zip(excerpts, labels, strict=True)
        )

        def decode(row: int, given: list[Any]) -> Answer:
            ids, sources = given
            items = spell_answer(symbols, excerpts[row], ids, sources, self.spec)
            return tuple(item.text for item in items)

        ragged = Ragged(answers, queries.questions_Q.device)
        return EncodedExamples(queries, ragged, decode, excerpts)

    def batches(
        self,
        examples: EncodedExamples,
        size: int,
        shuffler: torch.Generator,
        rows: Tensor | None = None,
    ) -> Sequence[Tensor]:
        return training_batches(examples.queries, size, shuffler, rows)

    def augment(self, examples: Sequence[Example], seed: int) -> Sequence[Example]:
        """Return the examples to train on, in place of those that it was made for."""
        if not (self._names or self._asks_fields):
            return examples
        assert self.spec.features
        read = [self._as_read(_as_taught(example, self.tokeniser)) for example in examples]
        rename = Renamer(self._names, self.tokeniser, self.spec.features.stemmer, seed)
        return [*map(rename, read), *(swapped_copies(read, seed) if self._asks_fields else ())]

    def _as_read(self, example: Example) -> Example:
        excerpt = self.selector.select(example.query)
        query = replace(example.query, story=Story.of(excerpt.sentences, is_excerpt=True))
        return replace(example, query=query, answer=self.target(excerpt, example.answer))

    def check_ranking(self, examples: Sequence[Example], metric: ExactMatch) -> None:
        """Go back to searching, if short stories show that an answer needs more than is read.

        The choice of the method went by the answers that are copied, and a yes or no is not.
        """
        short = [one for one in examples if len(one.query.story) <= self.window][:_MAX_CHECKED]
        if self.selector.method not in ("rank", "hop") or 2 * len(short) < min(
            len(examples), _MAX_CHECKED
        ):
            return

        def mistakes(as_if_long: bool) -> int:
            read = [self.selector.select(one.query, as_if_long=as_if_long) for one in short]
            given = zip(self.answer(read, 1, unordered=metric.unordered), short, strict=True)
            return sum(not metric.is_correct(own.answers[0], one) for own, one in given)

        missed, margin = mistakes(as_if_long=True), _CHECK_MARGIN * len(short)
        if missed > margin and missed > mistakes(as_if_long=False) + margin:
            self.selector = msgspec.structs.replace(self.selector, method="search")

    def weigh_tracker(self, examples: Sequence[Example]) -> None:
        """Weigh the tracker against the network, by these labels and by how many training had."""
        linker, choices, answered = self.linker, self.linker.choices, []
        if not (tracker := linker.spec.tracker).cues:
            return
        examples = _without_repeats(examples[:_MAX_WEIGHED])
        excerpts = [self.select(one.query) for one in examples]
        linked = linker.link(excerpts, self.encoder)
        ranked = self.rank(linked, BEAM, unordered=False)
        for example, excerpt, read, given in zip(examples, excerpts, linked, ranked, strict=True):
            listed, tracked = linker.listed(excerpt), linker.track(excerpt, read, self.encoder)
            if listed and tracked and (label := choices.spell(listed, example.answer)) is not None:
                own = tracker_chances(tracked, choices.spellings[listed])
                answered.append((own, network_chances(given, choices, listed), label))
        share = likeliest_share(tracker.share, answered)
        linker.spec.tracker = msgspec.structs.replace(tracker, share=share)

    def start_training(self, *, stochastic: bool) -> None:
        if self.net.training != stochastic:
            self.net.train(stochastic)  # All that the mode changes is word dropout and noise.

    def loss(self, examples: EncodedExamples, rows_B: Tensor, hardware: Hardware) -> Tensor:
        # Always in float32: a CPU spends its time between the products, and not in them.
        answers_BY = examples.answers[rows_B][:, : self.max_symbols]
        log_probs_B: Tensor = self.net(
            *examples.queries.batch(rows_B), answers_BY, examples.queries.table
        )
        return -log_probs_B

    def fixed_loss(
        self,
        examples: EncodedExamples,
        story_BSW: Tensor,
        question_BW: Tensor,
        answers_BY: Tensor,
        hardware: Hardware,
    ) -> Tensor:
        answers_BY, bfloat16 = answers_BY[:, : self.max_symbols], hardware.dtype == torch.bfloat16
        return -self.net.forward_fixed(
            story_BSW, question_BW, answers_BY, examples.queries.table, bfloat16=bfloat16
        )

    def eval_step(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        choices = self.net.choices(*examples.queries.batch(rows_B), examples.queries.table)
        return self.score(choices, examples.answers[rows_B])

    def score(self, choices: decoder.Choices, wanted_BY: Tensor) -> tuple[Tensor, Tensor]:
        # Greedily, since this is done after every epoch.
        best = search(self.net.decoder, choices, width=1, max_symbols=self.max_symbols)
        loss_B = -self.net.decoder.log_likelihood(choices, wanted_BY[:, : self.max_symbols])
        return loss_B, torch.cat([best.answers_BKY, best.sources_BKY], dim=1)

    @torch.inference_mode()
    def rank(self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool) -> list[Candidates]:
        symbols = self._symbols()
        encoded = self._encode(excerpts, symbols)
        rank = functools.partial(rank_beam, count=count, unordered=unordered, spec=self.spec)
        rankings: dict[int, Candidates] = {}
        for rows in answering_passes(encoded):
            beams = (part.tolist() for part in self._search(encoded, rows))
            for row, *beam in zip(rows, *beams, strict=True):
                rankings[row] = rank(symbols, excerpts[row], *beam)
        return [rankings[row] for row in range(len(excerpts))]

    @torch.inference_mode(False)
    @torch.enable_grad()
    def weigh_sentences(self, excerpts: Sequence[Excerpt]) -> list[list[float]]:
        encoded = self._encode(excerpts, self._symbols())
        weights: list[list[float]] = [[] for _ in excerpts]
        for rows in answering_passes(encoded):
            best_BY = self._search(encoded, rows).answers_BKY[:, 0]
            weights_BS = weigh_sentences(self.net, *encoded.batch(rows), encoded.table, best_BY)
            for row, of_slots in zip(rows, weights_BS.tolist(), strict=True):
                weights[row] = of_slots[: len(excerpts[row].indices)]
        return weights

    @torch.no_grad()
    def _search(self, encoded: EncodedQueries, rows: Sequence[int]) -> Beams:
        choices = self.net.choices(*encoded.batch(rows), encoded.table)
        return search(self.net.decoder, choices, width=BEAM, max_symbols=self.max_symbols)

    def _symbols(self) -> Symbols:
        return Symbols(self.vocabulary, self.spec.classes, self.tokeniser)

    def _encode(
        self, excerpts: Sequence[Excerpt], symbols: Symbols, on_progress: OnProgress | None = None
    ) -> EncodedQueries:
        device = self.net.match_weights_V.device
        if (features := self.spec.features) is None:
            return encode(excerpts, symbols.of_text, device)
        table = TokenTable(features, symbols.id)
        # While an encoder is being tuned, `TuningModel` works out its vectors for each batch.
        if self.encoder is None or (self.spec.tuned_encoder and self.tuned is None):
            queries = encode(excerpts, table.rows, device, features.marked)
            return replace(queries, table=torch.tensor(table.columns(), device=device))
        wide = ContextualTable(table)
        queries = encode(excerpts, wide.rows, device, features.marked, shares_texts=not self.tuned)
        if self.tuned:
            vectors = list(chain.from_iterable(self.tuned.read([one.texts for one in excerpts])))
        else:
            vectors = self.encoder.vectors(wide.texts, on_progress)
        return replace(queries, table=wide.tensor(vectors, device))


def _without_repeats(examples: Sequence[Example]) -> list[Example]:
    """Leave out each that only extends the one before of its question, and has the same label."""
    kept, latest = [], dict[Sentence, Example]()
    for one in examples:
        before, story = latest.get(one.query.question), one.query.story
        if not (
            before
            and before.answer == one.answer
            and story.text.startswith(before.query.story.text)
        ):
            kept.append(one)
        latest[one.query.question] = one
    return kept


def _as_taught(example: Example, tokeniser: Tokeniser) -> Example:
    """Of a very long list, the network learns only the start: each word takes it a step."""
    example = _with_best_label(example, tokeniser)
    if len(example.answer) < 2:
        return example
    steps = accumulate(len(tokeniser.tokenise(item).words) or 1 for item in example.answer)
    return replace(example, answer=example.answer[: sum(one <= MAX_WORDS for one in steps)])


def _with_best_label(example: Example, tokeniser: Tokeniser) -> Example:
    """Of several acceptable answers, learn the first that can be copied."""
    for answer in example.answers if example.alternatives else ():
        places = (example.query.story.holding(tokeniser.tokenise(item).words) for item in answer)
        if all(next(found, None) is not None for found in places):
            return replace(example, answer=answer)
    return example
