"""All of a recurrent model but its network, which either torch or the kernel runs."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from relnet.answerer import Answerer, Candidates, Obstacle, Saved, Words
from relnet.data.examples import Answer
from relnet.networks.answerers import network_seconds, with_evidence, words_read
from relnet.networks.encoder.files import EncoderFiles
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.encoder.tuned import TUNED_WEIGHTS, TunedEncoder
from relnet.networks.recurrent.constants import BEAM
from relnet.networks.recurrent.lists import is_listed
from relnet.networks.recurrent.mentions.choosing import choose
from relnet.networks.recurrent.mentions.linking import Linker
from relnet.networks.recurrent.selection.selector import Selector
from relnet.networks.recurrent.spec import RecurrentSpec
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query
from relnet.text.story import Story
from relnet.text.tokeniser import Tokeniser

if TYPE_CHECKING:
    import torch


def read_saved(saved: Saved) -> tuple[RecurrentSpec, Tokeniser, Selector, Linker]:
    spec = msgspec.convert(saved.spec, RecurrentSpec)
    linker = Linker.load(saved.tokeniser, spec.linker, saved.files)
    return spec, saved.tokeniser, msgspec.convert(saved.selector, Selector), linker


def _folded(story: Story, tokeniser: Tokeniser) -> str:
    """A log keeps the text of its latest state to be asked for, which its questions share."""
    length, text = story.log.indexes.get(_folded, (0, ""))
    if length != len(story):
        text = "\n".join(tokeniser.fold(sentence.text) for sentence in story)
        story.log.indexes[_folded] = len(story), text
    return str(text)


class RecurrentAnswerer(Answerer):
    """Builds an answer item by item, from classes and from the story's own words."""

    tuned: TunedEncoder | None = None

    def __init__(
        self, spec: RecurrentSpec, tokeniser: Tokeniser, selector: Selector, linker: Linker
    ) -> None:
        self.spec, self.tokeniser, self.selector, self.linker = spec, tokeniser, selector, linker
        self.choices = linker.choices
        self.vocabulary = tokeniser.vocabulary(spec.vocabulary, spec.rare_words)
        self.window, self.max_symbols = selector.window, spec.max_symbols
        self._classes = set(map(tokeniser.key, spec.classes))

    def load_encoder(self, files: Mapping[str, bytes], device: "torch.device | str") -> None:
        """`files` are an archive's."""
        if own := EncoderFiles.among(files):
            self.encoder = Encoder.shared(own, device, quantised=self.spec.quantised_encoder)
            if self.spec.tuned_encoder:
                self.tuned = TunedEncoder(self.encoder, files[TUNED_WEIGHTS])

    @abstractmethod
    def rank(self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool) -> list[Candidates]:
        """As `answer`, without evidence, for excerpts whose mentions are linked."""

    @abstractmethod
    def weigh_sentences(self, excerpts: Sequence[Excerpt]) -> list[list[float]]: ...

    def answer(
        self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool, explain: bool = False
    ) -> list[Candidates]:
        linked = self.linker.link(excerpts, self.encoder)
        ranked = self.rank(linked, BEAM if self.choices else count, unordered=unordered)
        ranked = with_evidence(ranked, self.weigh_sentences(linked)) if explain else ranked
        if not self.choices:
            return ranked
        chosen = map(self._among_choices, excerpts, linked, ranked)
        return [one._replace(answers=one.answers[:count]) for one in chosen]

    def _among_choices(self, excerpt: Excerpt, linked: Excerpt, given: Candidates) -> Candidates:
        linker = self.linker
        if (listed := linker.listed(excerpt)) is None:
            return given
        tracked = linker.track(excerpt, linked, self.encoder)
        return choose(linked, given, tracked, linker.choices, listed, linker.spec.tracker.share)

    def classes(self) -> Sequence[str]:
        return self.spec.classes

    def index(self, story: Story) -> None:
        self.selector.prepare(story)

    def select(self, query: Query) -> Excerpt:
        return self.selector.select(query, wanted=self.linker.mentioning if self.choices else None)

    def target(self, excerpt: Excerpt, answer: Answer) -> Answer:
        """Return what the network itself must give: of a list that is completed, one item."""
        return (
            answer[:1] if is_listed(excerpt, self.spec.complete_lists, self.vocabulary) else answer
        )

    def words(self, excerpt: Excerpt) -> Words:
        return words_read(self.vocabulary, excerpt)

    def seconds(self, excerpt: Excerpt, *, explain: bool) -> float:
        encoding = self.encoder.seconds(excerpt.texts) if self.encoder else 0
        return encoding + network_seconds(excerpt, explain)

    def limits(self) -> list[str]:
        words, classes = len(self.spec.vocabulary), len(self.spec.classes)
        return [
            f"It reads up to {self.window} sentences of a story, chosen for the question."
            if self.selector.links
            else f"It reads a story's latest {self.window} sentences.",
            "It reads words through a pretrained encoder, and so can follow some new wording."
            if self.spec.sizes.encoder_width
            else f"It knows {words} words. Others it can match and copy, but not understand.",
            *["A question with choices gets one of them, or none."] * bool(self.choices),
            f"An answer's items are copied from the story, or among {classes} seen in training.",
            "It can be sure and wrong about sentences or names shaped unlike those of training.",
        ]

    def obstacle(self, excerpt: Excerpt, answer: Answer) -> Obstacle | None:
        if not answer:
            return None if self.spec.sizes.allow_empty else Obstacle.EMPTY
        listed = self.linker.listed(excerpt)
        if listed and self.linker.choices.spell(listed, answer) is None:
            return Obstacle.NO_CHOICE
        answer, (excerpt,) = self.target(excerpt, answer), self.linker.link([excerpt], self.encoder)
        symbols, story = len(answer) - 1, excerpt.query.story
        for item in answer:
            is_class = (key := self.tokeniser.key(item)) in self._classes
            words = (key,) if listed else self.tokeniser.tokenise(item).words
            symbols += 1 if is_class else len(words)
            if is_class or any(sentence.find(words) for sentence in excerpt.sentences):
                continue
            if next(story.holding(words), None) is not None:
                return Obstacle.UNREAD
            is_inside = self.tokeniser.fold(item) in _folded(story, self.tokeniser)
            return Obstacle.PART_OF_TOKEN if is_inside else Obstacle.ABSENT
        return Obstacle.TOO_LONG if symbols > self.max_symbols else None
