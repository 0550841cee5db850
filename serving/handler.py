"""The TorchServe handler. One TorchServe model holds every task, and archives are only data.

Archives name this module, and TorchServe requires that it define exactly one class.
"""

import gc
import json
import logging
import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import torch

from relnet.archive.archive import Archive
from relnet.config import DeviceName
from relnet.errors import InputError
from relnet.inference.predictor import Predictor
from relnet.runtime.hardware import choose_device
from relnet.runtime.process import tune_process
from serving.errors import NotReady, PredictionFailed, RequestError
from serving.protocol import (
    PROBE_HEADER,
    WORKER_CONFIG_FILE,
    SharedFolder,
    WorkerConfig,
    WorkerStatus,
)
from serving.worker import metrics
from serving.worker.model_cache import ModelCache, Models
from serving.worker.request import Question, parse_body, parse_question, parse_task
from serving.worker.socket_reads import buffer_reads

if TYPE_CHECKING:
    from ts.context import Context

logger = logging.getLogger(__name__)

Outcome = dict[str, Any] | RequestError


class Handler:
    def __init__(self) -> None:
        self._models: Callable[[], Models] = Models
        self._answering: Callable[[], AbstractContextManager[None]] = nullcontext
        self._default_task: str | None = None
        self._probe_token: str | None = None

    def initialize(self, context: "Context") -> None:
        tune_process(threads=1)  # More would fight TorchServe's own threads for the cores.
        gc.freeze()  # Or a batch now and then waits while all of torch's objects are searched.
        folder = Path(context.system_properties["model_dir"])
        if (path := folder / WORKER_CONFIG_FILE).exists():
            self._follow(msgspec.json.decode(path.read_bytes(), type=WorkerConfig))
        else:  # A stock TorchServe was given one archive, and has unpacked it here.
            predictor = Predictor(Archive.read(folder))
            self._models = lambda: Models({predictor.task: predictor}, [predictor.task])

    def handle(self, batch: list[Mapping[str, Any]], context: "Context") -> list[bytes]:
        """Give each request its own status and reply, answering each task's as one batch."""
        started = time.perf_counter()
        with self._answering():
            tasks, outcomes = self._decide(batch, self._models())
        replies = [_respond(outcome, index, context) for index, outcome in enumerate(outcomes)]
        seconds = time.perf_counter() - started
        counted = [index for index in range(len(batch)) if not self._is_probe(index, context)]
        metrics.count_batch([(tasks[i], _status(outcomes[i])) for i in counted], seconds)
        metrics.count_drift(r for i in counted if isinstance(r := outcomes[i], dict))
        return replies

    def _follow(self, worker_config: WorkerConfig) -> None:
        self._default_task, self._probe_token = (
            worker_config.default_task,
            worker_config.probe_token,
        )
        logging.disable(logging.INFO)  # TorchServe's lines for each batch, which Java would drop.
        buffer_reads()
        shared = SharedFolder(Path(worker_config.folder))
        try:
            cache = ModelCache(shared, choose_device(DeviceName(worker_config.device)))
        except InputError as error:
            shared.write_status(WorkerStatus(pid=os.getpid(), error=str(error)))
            raise SystemExit(1) from None  # The supervisor prints the cause.
        cache.update()  # Now, so that a worker that restarts gets no request before its models.
        threading.Thread(target=cache.follow, daemon=True).start()
        self._models, self._answering = lambda: cache.models, shared.answering

    def _decide(
        self, batch: list[Mapping[str, Any]], models: Models
    ) -> tuple[list[str], list[Outcome]]:
        """Return each request's task and outcome."""
        default = next(iter(models.tasks)) if len(models.tasks) == 1 else self._default_task
        tasks = [metrics.NO_TASK] * len(batch)
        outcomes: dict[int, Outcome] = {}
        # Those that ask for evidence go apart, so that it is computed for no others.
        groups: dict[tuple[str, bool], dict[int, Question]] = defaultdict(dict)
        for index, item in enumerate(batch):
            try:
                body = parse_body(item)
                task = tasks[index] = parse_task(body, models.tasks, default)
                if task not in models.predictors:
                    raise NotReady(f"this server has no model for {task} yet; its log says why")
                question = parse_question(body, models.predictors[task].parser())
                groups[task, question.explain][index] = question
            except RequestError as error:
                outcomes[index] = error
        for (task, _), group in groups.items():
            answers = self._answer(task, models.predictors[task], list(group.values()))
            outcomes.update(zip(group, answers, strict=True))
        return tasks, [outcomes[index] for index in range(len(batch))]

    def _answer(self, task: str, predictor: Predictor, questions: list[Question]) -> list[Outcome]:
        try:
            predictions = predictor.predict(
                [question.query for question in questions],
                top_k=max(question.top_k for question in questions),
                explain=questions[0].explain,
            )
        except torch.AcceleratorError as error:
            sys.exit(f"the GPU failed: {error}")  # Only a new process can use it again.
        except Exception:  # Raised to TorchServe, it would fail the other tasks' requests too.
            logger.exception("the model for %s failed", task)
            return [PredictionFailed("the model failed; see the server's log")] * len(questions)
        return [
            {**replace(prediction, id=question.id).reply(question.top_k), "task": task}
            for prediction, question in zip(predictions, questions, strict=True)
        ]

    def _is_probe(self, index: int, context: "Context") -> bool:
        token = context.get_request_header(index, PROBE_HEADER)
        return token is not None and token == self._probe_token


def _status(outcome: Outcome) -> int:
    return outcome.status if isinstance(outcome, RequestError) else 200


def _respond(outcome: Outcome, index: int, context: "Context") -> bytes:
    # Users' text in the status phrase, or a lone surrogate in the body, would kill the worker.
    status = _status(outcome)
    context.set_response_status(status, HTTPStatus(status).phrase, index)
    context.set_response_content_type(index, "application/json")
    reply = outcome.reply() if isinstance(outcome, RequestError) else outcome
    return json.dumps(reply, ensure_ascii=True).encode()
