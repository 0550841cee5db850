"""The TorchServe handler. One TorchServe model holds every task, and archives are only data.

Archives name this module, and TorchServe requires that it define exactly one class.
"""

import gc
import json
import logging
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from relnet.archive.archive import Archive
from relnet.config import DeviceName
from relnet.errors import InputError
from relnet.inference.predictor import Predictor
from relnet.runtime.hardware import choose_device
from relnet.runtime.process import tune_process
from serving.errors import NotReady, PredictionFailed, RequestError
from serving.protocol import (
    PROBE_HEADER,
    VISIBLE_DEVICES,
    WORKER_CONFIG_FILE,
    SharedFolder,
    WorkerConfig,
    WorkerStatus,
)
from serving.worker import metrics
from serving.worker.answering import Outcome, answer
from serving.worker.model_cache import ModelCache, Models
from serving.worker.presence import Presence
from serving.worker.request import Question, parse_body, parse_question, parse_task
from serving.worker.scheduler import Parsed, Scheduler
from serving.worker.socket_reads import buffer_reads

if TYPE_CHECKING:
    from ts.context import Context

logger = logging.getLogger(__name__)

Items = Mapping[str, Mapping[str, Any]]  # What TorchServe hands over, by request id.


class Handler:
    def __init__(self) -> None:
        self._models: Callable[[], Models] = Models
        self._background: tuple[Scheduler, Presence] | None = None
        self._arrivals: dict[str, metrics.Arrival] = {}  # Of each request without a reply yet.
        self._default_task: str | None = None
        self._probe_token: str | None = None

    def initialize(self, context: "Context") -> None:
        tune_process(threads=1)  # More would fight TorchServe's own threads for the cores.
        gc.freeze()  # Or a batch now and then waits while all of torch's objects are searched.
        folder = Path(context.system_properties["model_dir"])
        if (path := folder / WORKER_CONFIG_FILE).exists():
            shared = self._follow(msgspec.json.decode(path.read_bytes(), type=WorkerConfig))
            if (context.model_yaml_config or {}).get("continuousBatching"):
                presence = Presence(shared)
                self._background = Scheduler(presence), presence
        else:  # A stock TorchServe was given one archive, and has unpacked it here.
            predictor = Predictor(Archive.read(folder))
            self._models = lambda: Models({predictor.task: predictor}, [predictor.task])

    def handle(self, batch: list[Mapping[str, Any]], context: "Context") -> list[bytes]:
        """Give each request its own status and reply, or hold it for a later batch."""
        ids = context.request_ids if self._background else [str(n) for n in range(len(batch))]
        items = {ids[index]: item for index, item in enumerate(batch)}
        self._arrivals = {key: self._arrivals.get(key) or metrics.Arrival() for key in items}
        if self._background:
            outcomes = self._schedule(items, *self._background)
        else:
            questions, outcomes = self._parse(items, items.keys())
            outcomes |= answer(questions)
        replies, counted = [b""] * len(batch), []
        for index, key in enumerate(items):
            if key not in outcomes:
                del context.request_ids[index]  # TorchServe replies only to those that remain.
                continue
            replies[index] = _respond(outcomes[key], index, context)
            if not self._is_probe(index, context):
                counted.append(key)
        metrics.count_batch([(self._arrivals[key], _status(outcomes[key])) for key in counted])
        metrics.count_answers(r for key in counted if isinstance(r := outcomes[key], dict))
        return replies

    def _follow(self, worker_config: WorkerConfig) -> SharedFolder:
        self._default_task, self._probe_token = (
            worker_config.default_task,
            worker_config.probe_token,
        )
        logging.disable(logging.INFO)  # TorchServe's lines for each batch, which Java would drop.
        buffer_reads()
        os.environ.pop(VISIBLE_DEVICES, None)  # Java's stand-in. CUDA has not yet read it.
        if worker_config.visible_devices is not None:
            os.environ[VISIBLE_DEVICES] = worker_config.visible_devices
        shared = SharedFolder(Path(worker_config.folder))
        try:
            cache = ModelCache(shared, choose_device(DeviceName(worker_config.device)))
        except InputError as error:
            shared.write_status(WorkerStatus(pid=os.getpid(), error=str(error)))
            raise SystemExit(1) from None  # The supervisor prints the cause.
        cache.update()  # Now, so that a worker that restarts gets no request before its models.
        threading.Thread(target=cache.follow, daemon=True).start()
        self._models = lambda: cache.models
        return shared

    def _schedule(
        self, items: Items, scheduler: Scheduler, presence: Presence
    ) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        presence.begin_batch()
        try:
            with presence.working():
                sizes = {key: len(item.get("body") or b"") for key, item in items.items()}
                questions, outcomes = scheduler.read(sizes, partial(self._parse, items))
                outcomes |= scheduler.submit(questions)
            outcomes |= scheduler.collect(items)
        finally:
            presence.end_batch(is_holding=bool(items.keys() - outcomes.keys()))
        return outcomes

    def _parse(self, items: Items, keys: Iterable[str]) -> Parsed:
        """Return the good requests' questions, and the others' errors."""
        models = self._models()
        default = next(iter(models.tasks)) if len(models.tasks) == 1 else self._default_task
        questions: dict[str, Question] = {}
        errors: dict[str, Outcome] = {}
        for key in keys:
            try:
                body = parse_body(items[key])
                task = self._arrivals[key].task = parse_task(body, models.tasks, default)
                if task not in models.predictors:
                    raise NotReady(f"this server has no model for {task} yet; its log says why")
                questions[key] = parse_question(body, task, models.predictors[task])
            except RequestError as error:
                errors[key] = error
            except Exception:  # Raised to TorchServe, it would fail the whole batch.
                logger.exception("a request could not be read")
                errors[key] = PredictionFailed("the server failed; see its log")
        return questions, errors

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
