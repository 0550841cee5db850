"""The TorchServe handler. One TorchServe model holds every task, and archives are only data.

Archives name this module, and TorchServe requires that it define exactly one class.
"""

import gc
import hmac
import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from relnet.answering.predictor import Predictor
from relnet.config import DeviceName
from relnet.errors import InputError
from relnet.registry.archive import Archive
from relnet.runtime.process import keep_freed_memory
from serving.api_keys import ApiKeys
from serving.errors import Unauthorized
from serving.protocol import (
    PROBE_HEADER,
    VISIBLE_DEVICES,
    WORKER_CONFIG_FILE,
    SharedFolder,
    WorkerConfig,
    WorkerStatus,
)
from serving.worker import metrics
from serving.worker.answering import prepare_torch
from serving.worker.body import Body, Item
from serving.worker.forwarding import with_log_answers
from serving.worker.model_cache import ModelCache
from serving.worker.presence import Presence
from serving.worker.request import Models, Request, RequestReader
from serving.worker.response import Response
from serving.worker.scheduler import Job, Scheduler
from serving.worker.socket_reads import buffer_reads

if TYPE_CHECKING:
    import torch
    from ts.context import Context

_OBJECTS_PER_COLLECTION = 20_000  # More than a batch makes, so that few are still alive.


class Handler:
    def __init__(self) -> None:
        self._models: Callable[[], Models] = Models
        self._background: tuple[Scheduler, Presence] | None = None
        self._arrivals: dict[str, float] = {}  # The time of each request without a reply yet.
        self._default_task: str | None = None
        self._probe_token: str | None = None
        self._keys: ApiKeys | None = None
        self._has_histories = False
        self._timezone: str | None = None

    def initialize(self, context: "Context") -> None:
        keep_freed_memory()
        prepare_torch()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        gc.freeze()  # Or a batch now and then waits while every module's objects are searched.
        folder = Path(context.system_properties["model_dir"])
        if (path := folder / WORKER_CONFIG_FILE).exists():
            shared = self._follow(msgspec.json.decode(path.read_bytes(), type=WorkerConfig))
            if (context.model_yaml_config or {}).get("continuousBatching"):
                presence, forward = (
                    Presence(shared),
                    partial(with_log_answers, shared.histories),
                )
                self._background = Scheduler(presence, forward), presence
        else:  # A stock TorchServe was given one archive, and has unpacked it here.
            predictor = Predictor(Archive.read(folder))
            self._models = lambda: Models({predictor.task: predictor}, [predictor.task])

    def handle(self, batch: list[Item], context: "Context") -> list[bytes]:
        """Give each request its own status and reply, or hold it for a later batch."""
        ids = context.request_ids if self._background else [str(n) for n in range(len(batch))]
        if self._keys:
            self._keys.reload()
        items = {ids[index]: self._body(item, index, context) for index, item in enumerate(batch)}
        now = time.perf_counter()
        self._arrivals = {key: self._arrivals.get(key, now) for key in items}
        if self._background:
            responses = self._schedule(items, *self._background)
        else:
            requests = {key: with_log_answers(None, self._parse(x)) for key, x in items.items()}
            responses = Job(requests).finish()
        bodies, counted = [b""] * len(batch), []
        for index, key in enumerate(items):
            if (response := responses.get(key)) is None:
                del context.request_ids[index]  # TorchServe replies only to those that remain.
                continue
            # Users' text in the status phrase would kill the worker.
            context.set_response_status(response.status, HTTPStatus(response.status).phrase, index)
            context.set_response_content_type(index, "application/json")
            if response.status == Unauthorized.status:
                context.set_response_header(index, "WWW-Authenticate", "Bearer")
            bodies[index] = response.body
            if not self._is_probe(index, context):
                counted.append((self._arrivals[key], response))
        metrics.count_batch(counted)
        return bodies

    def _follow(self, worker_config: WorkerConfig) -> SharedFolder:
        self._default_task = worker_config.default_task
        self._probe_token = worker_config.probe_token
        self._has_histories, self._timezone = worker_config.has_histories, worker_config.timezone
        if worker_config.api_key_file:
            self._keys = ApiKeys(Path(worker_config.api_key_file))
        logging.disable(logging.INFO)  # TorchServe's lines for each batch, which Java would drop.
        buffer_reads()
        os.environ.pop(VISIBLE_DEVICES, None)  # Java's stand-in. CUDA has not yet read it.
        if worker_config.visible_devices is not None:
            os.environ[VISIBLE_DEVICES] = worker_config.visible_devices
        shared = SharedFolder(Path(worker_config.folder))
        try:
            cache = ModelCache(shared, _device(DeviceName(worker_config.device)))
        except InputError as error:
            shared.write_status(WorkerStatus(pid=os.getpid(), error=str(error)))
            raise SystemExit(1) from None  # The supervisor prints the cause.
        cache.update()  # Now, so that a worker that restarts gets no request before its models.
        threading.Thread(target=cache.follow, daemon=True).start()
        self._models = lambda: cache.models
        return shared

    def _schedule(
        self, items: Mapping[str, Body], scheduler: Scheduler, presence: Presence
    ) -> dict[str, Response]:
        responses: dict[str, Response] = {}
        presence.begin_batch()
        try:
            with presence.working():
                responses = scheduler.submit(scheduler.read(items, self._parse))
            responses |= scheduler.collect(items)
            if not responses:  # One may have just been read, and need not wait for the next batch.
                with presence.working():
                    responses = scheduler.submit(scheduler.read(items, self._parse))
        finally:
            presence.end_batch(is_holding=bool(items.keys() - responses.keys()))
        return responses

    def _parse(self, body: Body) -> Request:
        settings = self._default_task, self._has_histories, self._timezone
        return RequestReader(self._models(), *settings).read(body)

    def _body(self, item: Item, index: int, context: "Context") -> Body:
        """A stranger's is never parsed."""
        if self._keys is None or self._is_probe(index, context):
            return Body(item)
        if self._keys.accept(context.get_all_request_header(index)):
            return Body(item)
        return Body({}, Unauthorized("send a valid key, as the header 'Authorization: Bearer KEY'"))

    def _is_probe(self, index: int, context: "Context") -> bool:
        token, own = context.get_request_header(index, PROBE_HEADER), self._probe_token
        return bool(token and own and token.isascii() and hmac.compare_digest(token, own))


def _device(name: DeviceName) -> "torch.device | str":
    if name == DeviceName.CPU:
        return "cpu"
    from relnet.networks.hardware import choose_device

    return choose_device(name)
