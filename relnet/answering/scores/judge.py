"""A small model of being right, which gives every answer its score and its doubts.

A score is the product of two logistic regressions: one for the answer, given that the question was
understood, and one for understanding a question in new words. So no margin of the network can make
up for a question that it was never taught.
"""

import math
from collections.abc import Mapping

import msgspec

from relnet.answerer import Answerer, Candidates, Words
from relnet.answering.phrasebook import Phrasebook, Phrasings
from relnet.answering.scores import signals
from relnet.answering.scores.drift import Usual
from relnet.answering.scores.novelty import Novelty
from relnet.answering.scores.signals import Signal
from relnet.doubts import SURE, Doubt, Scored
from relnet.text.excerpt import Excerpt

Values = dict[str, float]  # By `Signal` or `Doubt`.

_USUAL_LIKENESS = 0.8
_UNTAUGHT_SHARE = 0.25  # What is left of the score of a guess.
_CLEAR = 0.98  # A chance that is too high to be named as a doubt.
# What is left of a margin among new words. Without an encoder, the same is left of the score, so
# that it is never sure: a network is surest where it passes over a sentence that it cannot read.
_NEW_WORDS_SHARE = 0.85
_ODD_SHARE = 0.7  # What is left of a rule's score beside odd entries. No label speaks for those.
# What `Judge.usual_margin` counts as. With the priors, an answer is sure from a little under that.
_USUAL_MARGIN, WIDE_MARGIN = 11.1, 25

# The mean and the deviation of each weight before any data, in log-odds. Data that has few cases
# of a signal keeps its mean.
PRIORS: dict[str, tuple[float, float]] = {
    Signal.NETWORK: (-0.3, 0.6),
    Signal.MARGIN: (0.27, 0.1),
    Signal.EMPTY: (0.3, 0.5),
    Signal.NEW_WORDS_DECIDE: (-1.5, 0.5),
    Doubt.NEW_STORY_WORDING: (-0.5, 0.5),
    Doubt.UNRELATED_QUESTION: (-8.0, 1.0),
    Doubt.MISSING_SUBJECT: (-12.0, 1.0),
    Doubt.UNREAD_MENTIONS: (-8.0, 2.0),
    Doubt.LONG_STORY: (-2.0, 1.5),
    Doubt.UNUSUAL_ANSWER: (-7.0, 1.0),
    Signal.RULE: (0.0, 0.5),
    Signal.RULE_MARGIN: (1.0, 0.1),
    Doubt.NEW_QUESTION_WORDING: (-3.2, 1.0),
    Doubt.NO_MATCH: (-3.5, 1.0),
    Doubt.CHANGED_FORMAT: (-6.0, 1.0),
    Doubt.UNUSUAL_VALUE: (-4.7, 1.0),
    Doubt.UNREAD_VALUES: (-4.7, 1.0),
    Doubt.CUT_LIST: (-6.0, 1.0),
    Signal.RESTATED: (1.4, 1.0),
    Signal.NEAREST: (0.0, 1.0),
    Signal.NONE: (-1.0, 0.3),
    Signal.LIKENESS: (10.0, 3.0),
    Signal.LEAD: (14.0, 4.0),
    Signal.READINGS_DIFFER: (-1.5, 0.5),
}


class Judge(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    weights: dict[str, float] = msgspec.field(
        default_factory=lambda: {name: mean for name, (mean, _) in PRIORS.items()}
    )
    novelty: Novelty | None = None
    phrasings: Phrasings = Phrasings()
    common_words: tuple[str, ...] | None = None  # See `is_unrelated`.
    has_long_stories: bool = True  # Training had some that were not read whole.
    ceiling: float = 1.0  # A factor for the network's scores: low if few labels checked it.
    # If too few labels of prose checked the network: its median margin on training's. Margins are
    # then counted in that unit, since it differs from run to run.
    usual_margin: float | None = None
    min_score: float = 0.0  # Below it the model abstains, unless a request gives its own.
    usual: Usual = Usual()

    def phrasebook(self, model: Answerer) -> Phrasebook | None:
        if self.novelty is None:
            return None
        return Phrasebook(self.novelty.questions, self.phrasings, model.tokeniser, model.encoder)

    def score(self, model: Answerer, excerpt: Excerpt, words: Words, given: Candidates) -> Scored:
        own = given.ruling.scores if given.ruling else signals.shares(given.logits)
        values = self.of_answer(model, excerpt, words, given)
        right = self.chance(values) * (1 if given.ruling else self.ceiling)
        # No label can make a tie better than a toss-up, or speak for a rule that it did not test.
        if given.ruling and (own[0] <= 0.5 or Doubt.UNCHECKED in values):
            right = min(right, own[0])
        if Doubt.ODD_ENTRIES in values:
            right *= _ODD_SHARE
        if Doubt.NEW_STORY_WORDING in values and not model.encoder:
            right *= _NEW_WORDS_SHARE
        understood = self.chance(of_question(model, excerpt, given)) if excerpt.rewording else 1
        # The others give way in proportion, and none overtakes the first.
        scale = min(right / own[0], (1 - right) / (1 - own[0])) if 0 < own[0] < 1 else 0
        scores = [right, *(one * scale for one in own[1 : len(given.answers)])]
        understood = min(understood, _UNTAUGHT_SHARE) if excerpt.is_untaught else understood
        scores = [one * understood for one in scores]
        doubts = [doubt for doubt in Doubt if doubt in values]
        if excerpt.is_untaught:
            doubts.insert(0, Doubt.UNTAUGHT_QUESTION)
        elif understood < _CLEAR:
            doubts.insert(0, Doubt.NEW_QUESTION_WORDING)
        if right < SURE and not given.ruling and own[0] < _CLEAR:
            doubts.append(Doubt.CLOSE_CALL)
        if scores[0] >= SURE:
            return Scored(scores, [])
        return Scored(scores, list(dict.fromkeys(doubts)) or [Doubt.FEW_LABELS])

    def chance(self, values: Mapping[str, float]) -> float:
        log_odds = sum(self.weights.get(name, 0) * value for name, value in values.items())
        return 0.5 + 0.5 * math.tanh(log_odds / 2)

    def of_answer(
        self, model: Answerer, excerpt: Excerpt, words: Words, given: Candidates
    ) -> Values:
        """Return the signals that are not 0."""
        if ruling := given.ruling:
            own: Values = {Signal.RULE: 1, Signal.RULE_MARGIN: signals.margin(ruling.scores[0])}
            return own | dict.fromkeys(ruling.doubts, 1)
        novelty, answer = self.novelty, given.answers[0]
        share, taught = signals.shares(given.logits)[0], excerpt.as_taught()
        if self.usual_margin and novelty:
            margin = _USUAL_MARGIN * signals.margin(share, WIDE_MARGIN) / self.usual_margin
            new = excerpt.sentences if novelty.is_foreign(excerpt) else []
        else:
            margin = signals.margin(share)
            new = list(novelty.new_sentences(excerpt, given.spans)) if novelty else []
        phrasing = model.phrasebook.find(taught.query.question) if model.phrasebook else None
        types = phrasing.answer_types if phrasing else ()
        values = {
            Signal.NETWORK: 1,
            Signal.MARGIN: _NEW_WORDS_SHARE * margin if new else margin,
            Signal.EMPTY: not (answer or self.usual_margin),
            Signal.NEW_WORDS_DECIDE: new and signals.differs_without(model, excerpt, given, new),
            Doubt.NEW_STORY_WORDING: bool(new),
            Doubt.UNRELATED_QUESTION: signals.is_unrelated(words, self.common_words),
            Doubt.MISSING_SUBJECT: novelty and novelty.lacks_subject(taught),
            Doubt.UNREAD_MENTIONS: signals.may_depend_on_unread(model, excerpt, given),
            Doubt.LONG_STORY: excerpt.is_truncated and not self.has_long_stories,
            Doubt.UNUSUAL_ANSWER: types and signals.type_of(answer, model.tokeniser) not in types,
        }
        return {name: float(value) for name, value in values.items() if value}


def of_question(model: Answerer, excerpt: Excerpt, given: Candidates) -> Values:
    """Return the signals of a question in new words."""
    assert excerpt.rewording
    asked, taught, likeness, lead = excerpt.rewording
    if likeness is None:
        return {Signal.NONE if asked is taught else Signal.RESTATED: 1}
    differ = not given.ruling and signals.differs(model, excerpt.as_taught(), given)
    return {
        Signal.NEAREST: 1,
        Signal.LIKENESS: likeness - _USUAL_LIKENESS,
        Signal.LEAD: lead,
        Signal.READINGS_DIFFER: differ,
    }
