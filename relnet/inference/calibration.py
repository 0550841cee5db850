"""Turning a model's probabilities into scores that a user can set a threshold on.

Shapes: Q questions, A outcomes.
"""

import dataclasses
import math
import random
from collections import Counter
from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from relnet.examples import Answer, Example
from relnet.inference.evaluation import Evaluation
from relnet.inference.novelty import Novelty
from relnet.inference.thresholds import least_score
from relnet.models.answerer import Answerer
from relnet.models.vocabulary import Vocabulary
from relnet.text.selection import Excerpt
from relnet.text.stemmer import Stemmer
from relnet.text.story import Span
from relnet.text.tokeniser import Sentence

_TEMPERATURES = [2 ** (step / 8) for step in range(-8, 17)]  # From 0.5 to 4.
# The factor for a question that is out of distribution, or that unread sentences could answer.
# Validation holds few, so this cannot be fitted: it is chosen to fall below any useful threshold.
_OOD_SCORE_FACTOR = 0.25
_LEAST_PROBABILITY = math.exp(-100)  # So that one sure mistake has a finite loss.
_MIN_QUOTING_SHARE = 0.99
_COMMON_WORD_SHARE = 0.9
_MAX_EXAMPLES = 5_000  # From which wordings are learnt.


@dataclass(frozen=True, kw_only=True)
class Calibration:
    temperature: float = 1.0
    # In nearly every question or sentence, so that sharing one with the story shows nothing.
    common_words: tuple[str, ...] = ()
    questions_quote_story: bool = False  # Nearly all in validation shared some other word with it.
    novelty: Novelty | None = None
    min_score: float = 0.0  # Below it the model abstains, unless a request gives its own.

    def scores(self, logits: Sequence[float]) -> list[float]:
        top, temperature = max(logits), self.temperature
        odds = [math.exp((logit - top) / temperature) for logit in logits]
        total = sum(odds)
        return [one / total for one in odds]

    def factor(
        self, vocabulary: Vocabulary, excerpt: Excerpt, answer: Answer, spans: Sequence[Span]
    ) -> float:
        """Return what a query's scores are multiplied by: the gravest of the reasons for doubt."""
        return min(
            self.score_factor(*words_read(vocabulary, excerpt), vocabulary),
            _OOD_SCORE_FACTOR if excerpt.is_doubtful(answer, spans) else 1.0,
            self.novelty.factor(excerpt, spans) if self.novelty else 1.0,
        )

    def score_factor(
        self, story: Collection[str], question: Collection[str], known: Container[str]
    ) -> float:
        """Return the factor for a question that has no known word, or none of the story's."""
        is_foreign = not any(word in known for word in question)
        is_unrelated = self.questions_quote_story and not self.quotes(story, question)
        return _OOD_SCORE_FACTOR if is_foreign or is_unrelated else 1.0

    def quotes(self, story: Collection[str], question: Collection[str]) -> bool:
        return not set(question).difference(self.common_words).isdisjoint(story)


def words_read(vocabulary: Vocabulary, excerpt: Excerpt) -> tuple[list[str], Sequence[str]]:
    """Return the words of the sentences read, and those of the question."""
    story = list(chain.from_iterable(map(vocabulary.words_of, excerpt.sentences)))
    return story, vocabulary.words_of(excerpt.query.question)


def calibrate(model: Answerer, train: Sequence[Example], validation: Evaluation) -> Calibration:
    vocabulary, excerpts = model.vocabulary, validation.excerpts
    common = _common_words(vocabulary, [one for excerpt in excerpts for one in excerpt.sentences])
    common |= _common_words(vocabulary, [excerpt.query.question for excerpt in excerpts])
    temperature = fit_temperature(validation.logits, validation.correct)
    fitted = Calibration(temperature=temperature, common_words=tuple(sorted(common)))
    share = sum(fitted.quotes(*words_read(vocabulary, e)) for e in excerpts) / len(excerpts)
    sample = random.Random(0).sample(train, min(len(train), _MAX_EXAMPLES))
    items = {item for example in sample for item in example.answer}
    novelty = Novelty.learn(
        [model.selector.select(example.query) for example in sample],
        list(map(model.tokeniser.tokenise, items)),
        excerpts,
        model.selector.links.stemmer if model.selector.links else Stemmer(),
    )
    quotes = share >= _MIN_QUOTING_SHARE
    return dataclasses.replace(fitted, questions_quote_story=quotes, novelty=novelty)


def fit_min_score(
    calibration: Calibration, vocabulary: Vocabulary, validation: Evaluation, precision: float
) -> float | None:
    """Return the least score from which validation's answers are right that often, if any."""
    raw = [calibration.scores(logits)[0] for logits in validation.logits]
    rows = zip(raw, validation.excerpts, validation.answers, validation.spans, strict=True)
    scores = [
        score * calibration.factor(vocabulary, read, answer, spans)
        for score, read, answer, spans in rows
    ]
    least = least_score(scores, validation.correct, precision)
    # Rounded down, since a score's last digits depend on the other questions in its batch.
    return None if least is None else math.floor(least * 1e5) / 1e5


def _common_words(vocabulary: Vocabulary, texts: Sequence[Sentence]) -> set[str]:
    holding = Counter(word for text in texts for word in set(vocabulary.words_of(text)))
    return {word for word, count in holding.items() if count >= _COMMON_WORD_SHARE * len(texts)}


def fit_temperature(logits: Sequence[Sequence[float]], correct: Sequence[bool]) -> float:
    """Return the temperature at which the first answers' scores best predict which are right."""
    # n right answers of n are no proof of certainty. Counting half a mistake more, as Jeffreys'
    # prior does, keeps the temperature from falling for ever.
    targets_Q = np.asarray(correct) * (1 - 0.5 / (len(correct) + 1))
    logits_QA = np.asarray(logits, dtype=np.float64)
    logits_QA = logits_QA - logits_QA.max(axis=1, keepdims=True)

    def loss(temperature: float) -> float:
        """Binary cross-entropy."""
        odds_QA = np.exp(logits_QA / temperature)
        scores_Q = odds_QA[:, 0] / odds_QA.sum(axis=1)
        right_Q, wrong_Q = np.log(np.maximum([scores_Q, 1 - scores_Q], _LEAST_PROBABILITY))
        return -float(np.mean(targets_Q * right_Q + (1 - targets_Q) * wrong_Q))

    return min(_TEMPERATURES, key=loss)
