"""Turning a model's probabilities into scores that a user can set a threshold on.

Shapes: Q questions, A outcomes.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from relnet.confidence.novelty import Novelty
from relnet.confidence.thresholds import least_score
from relnet.examples import Example
from relnet.models.interface import Answerer, Candidates, Words
from relnet.text.cases import Case
from relnet.text.excerpt import Excerpt
from relnet.text.names import Names
from relnet.text.tokeniser import Sentence

_TEMPERATURES = [2 ** (step / 8) for step in range(-8, 17)]  # From 0.5 to 4.
_LEAST_PROBABILITY = math.exp(-100)  # So that one sure mistake has a finite loss.
_MIN_QUOTING_SHARE = 0.99
_COMMON_WORD_SHARE = 0.9
_MAX_EXAMPLES = 5_000  # From which wordings are learnt.


class Factors(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What each reason for doubt multiplies a score by. An archive records these.

    Validation holds too few such cases to fit them. Most are chosen to fall below any useful
    threshold, but a sentence in new words is still often read rightly.
    """

    foreign: float = 0.25  # The question has no known word, or none of the story's.
    unread: float = 0.25  # Sentences that were left out could change the answer.
    no_subject: float = 0.25  # The story lacks a name that such questions always find there.
    new_question: float = 0.4
    new_sentence: float = 0.7
    # An answer that is copied from this oldest share of the sentences read is about the past.
    oldest_share: float = 0.25


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    temperature: float = 1.0
    # In nearly every question or sentence, so that sharing one with the story shows nothing.
    common_words: tuple[str, ...] = ()
    questions_quote_story: bool = False  # Nearly all in validation shared some other word with it.
    novelty: Novelty | None = None
    factors: Factors = Factors()
    checks_order: bool = False  # See `_may_depend_on_unread`.
    ceiling: float = 1.0  # No answer of the network scores more.
    min_score: float = 0.0  # Below it the model abstains, unless a request gives its own.

    def probabilities(self, logits: Sequence[float]) -> list[float]:
        top = max(logits)
        odds = [math.exp((logit - top) / self.temperature) for logit in logits]
        total = sum(odds)
        return [one / total for one in odds]

    def scores(
        self, model: Answerer, excerpt: Excerpt, words: Words, given: Candidates
    ) -> list[float]:
        """Return the score of each candidate answer."""
        if given.ruling:
            return given.ruling.scores
        factor = min(self.factor(model, excerpt, words, given), self.ceiling)
        return [one * factor for one in self.probabilities(given.logits)[: len(given.answers)]]

    def factor(self, model: Answerer, excerpt: Excerpt, words: Words, given: Candidates) -> float:
        """Return the factor of the gravest reason for doubt, or 1 if there is none."""
        factors, novelty = self.factors, self.novelty
        is_unrelated = self.questions_quote_story and not self.quotes(words)
        doubts = [
            (factors.foreign, is_unrelated or not words.knows_question),
            (factors.unread, self._may_depend_on_unread(model, excerpt, given)),
        ]
        if novelty:
            doubts += [
                (factors.no_subject, novelty.lacks_subject(excerpt)),
                (factors.new_question, novelty.questions.is_new(excerpt.query.question)),
                (factors.new_sentence, novelty.rests_on_new_sentence(excerpt, given.spans)),
            ]
        return min((factor for factor, applies in doubts if applies), default=1.0)

    def quotes(self, words: Words) -> bool:
        return not set(words.question).difference(self.common_words).isdisjoint(words.story)

    def _may_depend_on_unread(self, model: Answerer, excerpt: Excerpt, given: Candidates) -> bool:
        """The sentences about the subject that are left out are its oldest.

        So they cannot change one item that is copied from a recent sentence, but they can change
        a count, a list, a yes or no, or an answer about how things began. They can also change an
        answer such as the highest price, which is told by staying the same when read backwards.
        """
        if not excerpt.may_lack_facts or len(given.answers[0]) != 1 or not given.spans:
            return excerpt.may_lack_facts
        story, span = excerpt.query.story, given.spans[0]
        oldest = excerpt.indices[: int(self.factors.oldest_share * len(excerpt.indices))]
        if any(story.span(at, 0, len(story[at].text)).holds(span) for at in oldest):
            return True
        if not self.checks_order:
            return False
        return model.answer([excerpt.backwards()], 1, unordered=False)[0].spans == given.spans


BARELY_TRAINED = Calibration(ceiling=Factors().foreign)


class Answered(NamedTuple):
    """Labelled questions: what a model read of each, what it gave, and whether that was right."""

    excerpts: list[Excerpt]
    given: list[Candidates]
    correct: list[bool]

    @property
    def accuracy(self) -> float:
        return sum(self.correct) / len(self.correct)


def calibrate(model: Answerer, train: Sequence[Example], validation: Answered) -> Calibration:
    excerpts = validation.excerpts
    common = _common_words([one for excerpt in excerpts for one in excerpt.sentences])
    common |= _common_words([excerpt.query.question for excerpt in excerpts])
    temperature = fit_temperature([one.logits for one in validation.given], validation.correct)
    fitted = Calibration(temperature=temperature, common_words=tuple(sorted(common)))
    share = sum(fitted.quotes(model.words(excerpt)) for excerpt in excerpts) / len(excerpts)
    sample = random.Random(0).sample(train, min(len(train), _MAX_EXAMPLES))
    read = model.read(example.query for example in sample)
    cases = [Case.of(r.sentences, e.query, e.answer) for r, e in zip(read, sample, strict=True)]
    novelty = Novelty.learn(read, Names(cases), excerpts)
    quotes = share >= _MIN_QUOTING_SHARE
    return msgspec.structs.replace(
        fitted, questions_quote_story=quotes, novelty=novelty, checks_order=True
    )


def fit_min_score(
    calibration: Calibration, model: Answerer, validation: Answered, precision: float
) -> float | None:
    """Return the least score from which validation's answers are right that often, if any."""
    scores = [
        calibration.scores(model, excerpt, model.words(excerpt), given)[0]
        for excerpt, given in zip(validation.excerpts, validation.given, strict=True)
    ]
    least = least_score(scores, validation.correct, precision)
    # Rounded down, since a score's last digits depend on the other questions in its batch.
    return None if least is None else math.floor(least * 1e5) / 1e5


def _common_words(texts: Sequence[Sentence]) -> set[str]:
    holding = Counter(word for text in texts for word in set(text.words))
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
