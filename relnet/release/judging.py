"""Giving a trained model its scores, and the threshold that `--target-precision` asks for."""

import dataclasses
from typing import NamedTuple

from msgspec.structs import replace

from relnet.answering.marking import Answered, mark
from relnet.answering.scores.drift import Usual
from relnet.answering.scores.judge import Judge
from relnet.answering.scores.learning import fit_judge, untrained_judge
from relnet.answering.scores.thresholds import least_score, times_too_few
from relnet.data.examples import Dataset, Holdout, excluding
from relnet.intervals import FEW_QUESTIONS, describe_accuracy
from relnet.networks.fitting import Fitted


class Judged(NamedTuple):
    judge: Judge
    validation: Answered
    warnings: list[str]


def judge_model(trained: Fitted, dataset: Dataset, precision: float | None) -> Judged:
    """The model is also given its phrasebook, so that it then answers as its archive will."""
    model = trained.held_out or trained.model
    taught = excluding(dataset.train, trained.unfitted) or dataset.train
    judge = untrained_judge(model, dataclasses.replace(dataset, train=taught))
    model.phrasebook = trained.model.phrasebook = judge.phrasebook(model)
    validation, count = mark(model, dataset.valid, dataset.metric), len(dataset.valid)
    judge = fit_judge(judge, model, dataset, validation, is_brief=trained.is_brief)
    seen, warnings = [], []
    for excerpt, given in zip(validation.excerpts, validation.given, strict=True):
        words = model.words(excerpt)
        score = judge.score(model, excerpt, words, given).scores[0]
        seen.append((len(words.unknown), excerpt.is_truncated, score))
    judge, scores = replace(judge, usual=Usual.learn(seen)), [score for *_, score in seen]
    if count < FEW_QUESTIONS:
        remedy = f"{_more(FEW_QUESTIONS - count, dataset)} would make it {FEW_QUESTIONS} questions"
        if trained.unfitted:
            remedy = "First write the rules that it lacks"
        elif trained.is_brief:
            remedy = "Rules answer every question, so check that they say what you meant"
        accuracy = describe_accuracy(validation.accuracy, count)
        warnings.append(f"its validation accuracy says little: {accuracy}. {remedy}")
    if precision is not None:
        least = least_score(scores, validation.correct, precision)
        judge = replace(judge, min_score=1.0 if least is None else least)
        if least is None:
            times = times_too_few(scores, validation.correct, precision)
            remedy = "Lower --target-precision, or improve the model"
            if times:
                remedy = f"{_more(round((times - 1) * count) + 1, dataset)} should be enough"
            warnings.append(
                f"at no score do its {count:,} validation answers show a precision of "
                f"{precision:.1%}, so it abstains unless a request gives min_score. {remedy}"
            )
    return Judged(judge, validation, warnings)


def _more(questions: int, dataset: Dataset) -> str:
    """Say what gives that many more validation questions."""
    if Holdout.PEOPLE in dataset.holdouts.values():
        return f"About {2 * questions:,} more labels by people, of which half are set aside,"
    if not dataset.holdouts:
        return f"About {questions:,} more validation labels"
    return f"About {10 * questions:,} more labels, of which a tenth is set aside,"
