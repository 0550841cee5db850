"""What `Predictor`, the server and evaluation ask of whatever answers questions.

A model's folder has an `Answerer`, a function that fits one to a data set, and one that loads it
from its files. `catalogue` names those functions. Nothing here needs torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec

from relnet.data.examples import Answer
from relnet.doubts import Doubt
from relnet.text.choices import Choices
from relnet.text.courtesies import without_courtesies
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query, QuerySplitter
from relnet.text.story import Span, Story
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.values import is_value

if TYPE_CHECKING:
    from relnet.answering.phrasebook import Phrasebook
    from relnet.networks.encoder.pretrained import Encoder

# Far past what training writes, but a damaged archive must not make a network that fills memory.
Size = Annotated[int, msgspec.Meta(ge=1, le=1_024)]
RULES_FILE = "rules.json"  # Among a saved model's files.
_BATCH = 256


class Saved(NamedTuple):
    """A model as an archive holds it. Only the model itself reads the last three fields."""

    tokeniser: Tokeniser
    selector: dict[str, Any]  # How it chooses sentences.
    spec: dict[str, Any]
    files: Mapping[str, bytes]  # By name.


class Words(NamedTuple):
    """The words of an excerpt, as one model tells them apart."""

    story: Collection[str]
    question: Sequence[str]
    unseen: list[str]  # Those that training never had.
    knows_question: bool  # It has learnt the meaning of at least one word of the question.

    @property
    def unknown(self) -> list[str]:
        """New ids and amounts are normal, so they are left out."""
        return [word for word in self.unseen if not is_value(word)]


class Ruling(NamedTuple):
    """How a rule came to its answer."""

    text: str  # The rule in words, with any reason to doubt it.
    sql: str
    matches: int  # The entries that it took.
    scores: list[float]  # Of each candidate, by the rule's labels and its rivals alone.
    doubts: Sequence[Doubt] = ()


class Candidates(NamedTuple):
    """The likeliest answers to one question."""

    answers: list[Answer]  # In order.
    # Those answers first, then whatever else has a share of the probability. A model always gives
    # the same number.
    logits: Sequence[float]
    spans: list[Span]  # Of the copied items of the likeliest answer.
    # If it was asked for: how much each sentence read bears on that answer, newest first.
    evidence: Sequence[float] | None = None
    ruling: Ruling | None = None  # If a rule gave them. There are then no logits.


@dataclass(frozen=True, kw_only=True)
class RuleLabel:
    """A training label, and what a rule answers there."""

    where: str  # Its file and line, or its number.
    question: str
    label: str
    given: str


@dataclass(frozen=True, kw_only=True)
class LearntRule:
    """A rule, learnt or written. A name such as <A> stands for a value that the question gives."""

    name: str
    wordings: list[str]
    text: str  # In plain words.
    sql: str
    is_written: bool
    labels: int
    fitted: int
    agreeing: list[RuleLabel]  # The first few of each.
    disagreeing: list[RuleLabel]
    rivals: list[str]  # Other rules that fit the labels nearly as well.

    @property
    def record(self) -> str:
        if not self.labels:
            return "is unchecked, since no label has tested it"
        return f"fits {self.fitted:,} of {self.labels:,} label{'s' * (self.labels != 1)}"

    def __str__(self) -> str:
        return f"{' / '.join(self.wordings)}: {self.text} It {self.record}."


class Obstacle(StrEnum):
    ABSENT = "not in the story, and never an answer in training"
    PART_OF_TOKEN = "only part of a word or value in the story"
    UNREAD = "only in sentences that the model does not read"
    TOO_LONG = "longer than training's answers allow"
    EMPTY = "no answer, which training never shows"
    UNSEEN = "never an answer in training"
    NO_CHOICE = "not among its question's choices"


class Answerer(ABC):
    tokeniser: Tokeniser
    window: int  # The most sentences of a story that it reads.
    encoder: "Encoder | None" = None  # The pretrained one that it reads words through.
    choices: Choices | None = None  # Of the questions whose values were known beforehand.
    phrasebook: "Phrasebook | None" = None  # Of a trained model. Its scores hold it.

    def read(self, queries: Iterable[Query]) -> list[Excerpt]:
        """As `excerpt`, but a story that was split for another model is split again, once."""
        return self.excerpts(list(map(QuerySplitter(self.tokeniser).again, queries)))

    def excerpt(self, query: Query) -> Excerpt:
        """As `select`, but a question in new words is first matched with those of training."""
        return self.excerpts([query])[0]

    def excerpts(self, queries: Sequence[Query]) -> list[Excerpt]:
        asked = list(map(self._without_courtesies, queries))
        if (book := self.phrasebook) is None:
            return self.select_all(asked)
        matched = [(x, None, False) if self.has_rule(x) else book.reword(x) for x in asked]
        chosen = self.select_all([query for query, *_ in matched])
        return [
            replace(one, rewording=rewording, is_untaught=is_untaught or one.is_untaught)
            if rewording
            else one
            for one, (_, rewording, is_untaught) in zip(chosen, matched, strict=True)
        ]

    def _without_courtesies(self, query: Query) -> Query:
        text = without_courtesies(query.question.text)
        if text == query.question.text or self.is_taught(query):
            return query
        return replace(query, question=self.tokeniser.tokenise(text))

    def suggestions(self, question: Sentence) -> list[str]:
        """Return the taught wordings that are nearest to a question."""
        return self.phrasebook.suggestions(question) if self.phrasebook else []

    def select_all(self, queries: Sequence[Query]) -> list[Excerpt]:
        return list(map(self.select, queries))

    def answer_all(
        self, excerpts: Sequence[Excerpt], count: int, unordered: bool, explain: bool = False
    ) -> Iterator[Candidates]:
        """As `answer`, but a batch at a time, which bounds the memory."""
        for start in range(0, len(excerpts), _BATCH):
            batch = excerpts[start : start + _BATCH]
            yield from self.answer(batch, count, unordered=unordered, explain=explain)

    def index(self, story: Story) -> None:  # noqa: B027 (a model may have nothing to do)
        """Do now the work on a story that all its questions share."""

    def warm_up(self, story: Story) -> None:  # noqa: B027
        """Do now what its first questions would do."""

    @abstractmethod
    def select(self, query: Query) -> Excerpt:
        """Choose the sentences to read, from a query that this model's tokeniser has split."""

    @abstractmethod
    def answer(
        self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool, explain: bool = False
    ) -> list[Candidates]:
        """Give up to `count` answers for each excerpt. Their logits do not depend on `count`."""

    @abstractmethod
    def words(self, excerpt: Excerpt) -> Words: ...

    @abstractmethod
    def seconds(self, excerpt: Excerpt, *, explain: bool) -> float:
        """Estimate the time that an answer takes on one core, to within an order of magnitude."""

    @abstractmethod
    def obstacle(self, excerpt: Excerpt, answer: Answer) -> Obstacle | None:
        """Say why it could never give this answer, however well it were trained."""

    @abstractmethod
    def limits(self) -> list[str]:
        """What it cannot do, in sentences for its model card."""

    @abstractmethod
    def save(self) -> Saved: ...

    @abstractmethod
    def classes(self) -> Sequence[str]:
        """The items that it can give without copying them from the story."""

    def rules(self) -> list[LearntRule]:
        return []

    def rules_file(self) -> str:
        """Its rules, as `train --rules` takes them."""
        return ""

    def has_rule(self, query: Query) -> bool:
        """Say whether a rule answers this, in place of the network."""
        return False

    def is_taught(self, query: Query) -> bool:
        """Say whether it has this very wording."""
        return bool(self.phrasebook and self.phrasebook.find(query.question))

    @property
    def reference(self) -> "Answerer":
        """The network alone, without its fast path. It holds torch's module."""
        return self

    @property
    def is_compiled(self) -> bool:
        return False

    @property
    def uses_torch(self) -> bool:
        return not self.is_compiled
