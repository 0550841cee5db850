"""From checked questions to replies."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable

import torch

from relnet.inference.prediction import Reply
from relnet.inference.predictor import Predictor
from serving.errors import PredictionFailed, RequestError
from serving.worker.request import Question

logger = logging.getLogger(__name__)

Outcome = Reply | RequestError


def answer(questions: Iterable[Question]) -> dict[Question, Outcome]:
    """Answer each model's questions as one batch."""
    # Those that ask for evidence go apart, so that it is computed for no others.
    groups: dict[tuple[Predictor, bool], list[Question]] = defaultdict(list)
    for question in questions:
        groups[question.predictor, question.explain].append(question)
    outcomes: dict[Question, Outcome] = {}
    for group in groups.values():
        outcomes.update(zip(group, _answer_group(group), strict=True))
    return outcomes


def _answer_group(questions: list[Question]) -> list[Outcome]:
    first = questions[0]
    try:
        predictions = first.predictor.answer_excerpts(
            [question.excerpt for question in questions],
            top_k=max(question.top_k for question in questions),
            explain=first.explain,
        )
    except torch.AcceleratorError as error:
        sys.exit(f"the GPU failed: {error}")  # Only a new process can use it again.
    except Exception:  # Raised to TorchServe, it would fail the other tasks' requests too.
        logger.exception("the model for %s failed", first.task)
        return [PredictionFailed("the model failed; see the server's log")] * len(questions)
    return [
        {**prediction.at(question.min_score).reply(question.top_k), "task": question.task}
        for prediction, question in zip(predictions, questions, strict=True)
    ]
