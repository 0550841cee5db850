"""Fitting a `Judge`, on answers to questions that the model was not trained on.

Shapes: Q cases, S signals.
"""

import random
from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from relnet.answerer import Answerer
from relnet.answering.marking import Answered, mark
from relnet.answering.scores.hard_cases import HardCase, HardCases
from relnet.answering.scores.judge import PRIORS, WIDE_MARGIN, Judge, Values, of_question
from relnet.answering.scores.novelty import Novelty
from relnet.answering.scores.signals import Signal, is_unrelated, margin, shares
from relnet.answering.scores.wordings import learn_phrasings
from relnet.data.examples import Dataset, ExactMatch
from relnet.text.cases import Case
from relnet.text.names import Names
from relnet.text.prose import is_prose
from relnet.text.tokeniser import Sentence

_MIN_QUOTING_SHARE = 0.99
_COMMON_WORD_SHARE = 0.9
_MAX_EXAMPLES = 5_000  # From which wordings are learnt.
_MAX_HARDENED = 150  # Validation's examples, from which hard cases are made.
_HARD_WEIGHT = 0.5  # Of a hard case, which is only like a real one.
_BARELY_TRAINED = 0.25  # The most that a network scores after one epoch.
_FEW_CHECKED, _ROUGH_CEILING = 100, 0.97  # Validation questions, and the most that fewer can show.
_MIN_USUAL_MARGIN = 4  # A network that is not this sure even of training's labels is sure of none.
_NEWTON_STEPS = 30


class Outcome(NamedTuple):
    values: Values
    is_right: bool
    weight: float = 1


def untrained_judge(model: Answerer, dataset: Dataset) -> Judge:
    """Return one that knows what training was like, and has the weights of `PRIORS`."""
    network = model.reference
    sample = random.Random(0).sample(dataset.train, min(len(dataset.train), _MAX_EXAMPLES))
    read, valid = (network.read(one.query for one in own) for own in (sample, dataset.valid))
    cases = [Case.of(r.sentences, e.query, e.answer) for r, e in zip(read, sample, strict=True)]
    novelty = Novelty.learn(read, names := Names(cases), valid)
    common = _common_words([one for excerpt in valid for one in excerpt.sentences])
    common |= _common_words([excerpt.query.question for excerpt in valid])
    # Training must show it too: the few stories of a small validation split may do so by chance.
    quoting = min(
        fmean(not is_unrelated(network.words(one), common) for one in own) for own in (valid, read)
    )
    return Judge(
        novelty=novelty,
        phrasings=learn_phrasings(model, sample, novelty.questions, names, dataset.metric),
        common_words=tuple(sorted(common)) if quoting >= _MIN_QUOTING_SHARE else None,
        has_long_stories=any(one.is_truncated for one in read),
    )


def fit_judge(
    judge: Judge, model: Answerer, dataset: Dataset, validation: Answered, *, is_brief: bool
) -> Judge:
    """`validation` holds the model's answers to that split."""
    assert judge.novelty
    outcomes = list[Outcome]()
    for excerpt, given, is_right in zip(*validation, strict=True):
        if excerpt.is_untaught:
            continue
        if excerpt.rewording:
            outcomes.append(Outcome(of_question(model, excerpt, given), is_right))
        else:
            values = judge.of_answer(model, excerpt, model.words(excerpt), given)
            outcomes.append(Outcome(values, is_right))
    marked = zip(dataset.valid, validation.given, strict=True)
    unruled = [example for example, given in marked if not given.ruling]
    is_rough = not is_brief and len(unruled) < _FEW_CHECKED
    is_rough = is_rough and is_prose(one.query.story for one in dataset.train)
    if not is_brief:
        sample = random.Random(0).sample(unruled, min(len(unruled), _MAX_HARDENED))
        hard = HardCases(model, judge.novelty, sample)
        cases = [*(() if is_rough else hard.of_stories()), *hard.of_questions()]
        outcomes += _tried(judge, model, cases, dataset.metric)
    if is_rough:  # Weights that were fitted to two or three chats would rank worse than the priors.
        weights = fit_weights([one for one in outcomes if Signal.NETWORK not in one.values])
        usual = _usual_margin(model.reference, dataset)
        return replace(judge, weights=weights, ceiling=_ROUGH_CEILING, usual_margin=usual)
    # n right answers of n are no proof of certainty. Jeffreys' prior counts half a mistake more.
    ceiling = _BARELY_TRAINED if is_brief else 1 - 0.5 / (len(unruled) + 1)
    return replace(judge, weights=fit_weights(outcomes), ceiling=ceiling)


def _usual_margin(network: Answerer, dataset: Dataset) -> float:
    sample = random.Random(0).sample(dataset.train, min(len(dataset.train), _MAX_HARDENED))
    given = mark(network, sample, dataset.metric).given
    margins = [margin(shares(one.logits)[0], WIDE_MARGIN) for one in given]
    return round(max(median(margins), _MIN_USUAL_MARGIN), 3)


def _tried(
    judge: Judge, model: Answerer, cases: Sequence[HardCase], metric: ExactMatch
) -> list[Outcome]:
    answers, outcomes = model.answer_all([one.excerpt for one in cases], 1, metric.unordered), []
    for (excerpt, example), given in zip(cases, answers, strict=True):
        is_right = example is not None and metric.is_correct(given.answers[0], example)
        if excerpt.rewording:
            values = of_question(model, excerpt, given)
        else:
            values = judge.of_answer(model, excerpt, model.words(excerpt), given)
        outcomes.append(Outcome(values, is_right, _HARD_WEIGHT))
    return outcomes


def fit_weights(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Return the likeliest weights of a logistic regression, given `PRIORS`, by Newton's method.

    An answer's signals and a question's never come together, so one fit serves for both.
    """
    means_S, deviations_S = np.array(list(PRIORS.values())).T
    rows = [[x.is_right, x.weight, *(x.values.get(name, 0) for name in PRIORS)] for x in outcomes]
    table = np.array(rows, float).reshape(-1, 2 + len(PRIORS))
    right_Q, weight_Q, values_QS = table[:, 0], table[:, 1], table[:, 2:]
    weights_S, precisions_S = means_S.copy(), deviations_S**-2
    for _ in range(_NEWTON_STEPS):
        chance_Q = 0.5 + 0.5 * np.tanh(values_QS @ weights_S / 2)
        slope_S = values_QS.T @ (weight_Q * (chance_Q - right_Q))
        slope_S += precisions_S * (weights_S - means_S)
        curve_SS = values_QS.T * (weight_Q * chance_Q * (1 - chance_Q)) @ values_QS
        step_S = np.linalg.solve(curve_SS + np.diag(precisions_S), slope_S)
        # A whole step overshoots where the chances are near 0 or 1.
        weights_S -= step_S / max(1, np.abs(values_QS @ step_S).max(initial=0))
    return {str(name): round(float(one), 4) for name, one in zip(PRIORS, weights_S, strict=True)}


def _common_words(texts: Sequence[Sentence]) -> set[str]:
    holding = Counter(word for text in texts for word in set(text.words))
    return {word for word, count in holding.items() if count >= _COMMON_WORD_SHARE * len(texts)}
