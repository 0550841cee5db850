"""From checked questions to replies."""

import gc
import logging
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable

from relnet.answering.prediction import Reply
from relnet.answering.predictor import Predictor
from relnet.networks.torch_settings import tune_process
from relnet.runtime.failures import is_gpu_failure
from serving.errors import PredictionFailed, RequestError
from serving.worker.request import Question

logger = logging.getLogger(__name__)

Outcome = Reply | RequestError

_thread = threading.local()


def prepare_torch() -> None:
    """Set torch up for this thread, once a model has loaded it. A compiled one never does."""
    if "torch" in sys.modules and not hasattr(_thread, "is_prepared"):
        tune_process(threads=1)  # More would fight TorchServe's own threads for the cores.
        gc.freeze()
        _thread.is_prepared = True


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
    if first.predictor.uses_torch:
        prepare_torch()
    try:
        predictions = first.predictor.answer_excerpts(
            [question.excerpt for question in questions],
            top_k=max(question.top_k for question in questions),
            explain=first.explain,
        )
    except Exception as error:  # Raised to TorchServe, it would fail the other tasks' requests too.
        if is_gpu_failure(error):
            sys.exit(f"the GPU failed: {error}")  # Only a new process can use it again.
        logger.exception("the model for %s failed", first.task)
        return [PredictionFailed("the model failed; see the server's log")] * len(questions)
    return [
        {**prediction.at(question.min_score).reply(question.top_k), "task": question.task}
        for prediction, question in zip(predictions, questions, strict=True)
    ]
