"""From checked questions to replies."""

import logging
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from relnet.inference.predictor import Predictor
from serving.errors import PredictionFailed, RequestError
from serving.worker.request import Question

logger = logging.getLogger(__name__)

Outcome = dict[str, Any] | RequestError


def answer(questions: Mapping[str, Question]) -> dict[str, Outcome]:
    """Answer each model's questions as one batch. The keys are the requests' ids."""
    # Those that ask for evidence go apart, so that it is computed for no others.
    groups: dict[tuple[Predictor, bool], dict[str, Question]] = defaultdict(dict)
    for key, question in questions.items():
        groups[question.predictor, question.explain][key] = question
    outcomes: dict[str, Outcome] = {}
    for group in groups.values():
        outcomes.update(zip(group, _answer_group(list(group.values())), strict=True))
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
        replace(prediction, id=question.id, task=question.task)
        .at(question.min_score)
        .reply(question.top_k)
        for prediction, question in zip(predictions, questions, strict=True)
    ]
