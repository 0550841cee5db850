"""The scores of archives that have no `Judge`: a temperature, and a fixed factor for each doubt.

Such archives must score as they always have, so nothing here changes.
"""

import math
from collections.abc import Sequence

import msgspec

from relnet.answerer import Answerer, Candidates, Words
from relnet.answering.scores.drift import Usual
from relnet.answering.scores.judge import Judge
from relnet.answering.scores.novelty import Novelty
from relnet.answering.scores.signals import is_unrelated, may_depend_on_unread
from relnet.doubts import SURE, Doubt, Scored
from relnet.text.excerpt import Excerpt


class Factors(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What each reason for doubt multiplies a score by. Only the gravest counts."""

    foreign: float = 0.25
    unread: float = 0.25
    no_subject: float = 0.25
    new_question: float = 0.4
    new_sentence: float = 0.7
    oldest_share: float = 0.25  # See `may_depend_on_unread`.


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    temperature: float = 1.0
    common_words: tuple[str, ...] = ()  # See `is_unrelated`.
    questions_quote_story: bool = False
    novelty: Novelty | None = None
    factors: Factors = Factors()
    checks_order: bool = False
    ceiling: float = 1.0  # No answer of the network scores more.
    min_score: float = 0.0  # Below it the model abstains, unless a request gives its own.

    @property
    def usual(self) -> Usual:
        return Usual()

    def phrasebook(self, model: Answerer) -> None:
        """Every question is read as it is worded."""

    def probabilities(self, logits: Sequence[float]) -> list[float]:
        top = max(logits)
        odds = [math.exp((logit - top) / self.temperature) for logit in logits]
        total = sum(odds)
        return [one / total for one in odds]

    def score(self, model: Answerer, excerpt: Excerpt, words: Words, given: Candidates) -> Scored:
        if given.ruling:
            return Judge().score(model, excerpt, words, given)
        doubts = self._doubts(model, excerpt, words, given)
        factor = min([self.ceiling, *doubts.values()])
        scores = [one * factor for one in self.probabilities(given.logits)[: len(given.answers)]]
        return Scored(scores, [] if scores[0] >= SURE else list(doubts) or [Doubt.CLOSE_CALL])

    def _doubts(
        self, model: Answerer, excerpt: Excerpt, words: Words, given: Candidates
    ) -> dict[Doubt, float]:
        factors, novelty, doubts = self.factors, self.novelty, dict[Doubt, float]()
        if is_unrelated(words, self.common_words if self.questions_quote_story else None):
            doubts[Doubt.UNRELATED_QUESTION] = factors.foreign
        if may_depend_on_unread(model, excerpt, given, factors.oldest_share, self.checks_order):
            doubts[Doubt.UNREAD_MENTIONS] = factors.unread
        if novelty and novelty.lacks_subject(excerpt):
            doubts[Doubt.MISSING_SUBJECT] = factors.no_subject
        if novelty and novelty.questions.is_new(excerpt.query.question):
            doubts[Doubt.NEW_QUESTION_WORDING] = factors.new_question
        if novelty and any(novelty.new_sentences(excerpt, given.spans)):
            doubts[Doubt.NEW_STORY_WORDING] = factors.new_sentence
        return doubts
