"""The server's OpenAPI description, made from the types and limits that its workers use."""

from http import HTTPStatus
from typing import Any

import msgspec

import relnet
from relnet.answering.prediction import Reply
from serving.config import LOOPBACK, ServeConfig
from serving.errors import RequestError
from serving.limits import MAX_QUESTIONS, MAX_REPLY_BYTES, MAX_SECONDS
from serving.schema import AllFields, Error, ManyQuestions, OneQuestion
from serving.supervisor.network import PREDICTION_PATH

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"


def describe(config: ServeConfig) -> Json:
    return {
        "openapi": "3.1.0",
        "info": {"title": "relnet", "version": relnet.__version__},
        "servers": _servers(config.port),
        "paths": {PREDICTION_PATH: {"post": _prediction(config)}} | _operations(config),
        "components": {
            "schemas": _schemas(),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schemas() -> Json:
    types = (OneQuestion, ManyQuestions, AllFields, Reply, Error)
    _, schemas = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    # msgspec has no union of two kinds of object without a tag, so the unions are made here.
    answers = {"type": "array", "items": _any_of("Reply", "Error")}
    fields = {"type": "object", "additionalProperties": _any_of("Reply", "Error")}
    return schemas | {
        "Answers": {
            "description": "The replies to `questions`, in order.",
            "type": "object",
            "properties": {"id": schemas["Reply"]["properties"]["id"], "answers": answers},
            "required": ["answers"],
        },
        "Fields": {
            "description": "The reply for each field, by its name.",
            "type": "object",
            "properties": {"id": schemas["Reply"]["properties"]["id"], "fields": fields},
            "required": ["fields"],
        },
        "Requests": {
            "description": "Several requests in one, for any tasks.",
            "type": "array",
            "items": _any_of("OneQuestion", "ManyQuestions", "AllFields"),
            "maxItems": MAX_QUESTIONS,
        },
        "Replies": {
            "description": "The replies to an array, in order. A bad entry has its own error.",
            "type": "array",
            "items": _any_of("Reply", "Answers", "Fields", "Error"),
        },
    }


def _prediction(config: ServeConfig) -> Json:
    error = {"$ref": _REFERENCE.format(name="Error")}
    responses = {"200": _json("The answers.", _any_of("Reply", "Answers", "Fields", "Replies"))}
    for status in sorted({kind.status for kind in RequestError.__subclasses__()}):
        names = [kind.__name__ for kind in RequestError.__subclasses__() if kind.status == status]
        responses[str(status)] = _json(f"{HTTPStatus(status).phrase}: {', '.join(names)}.", error)
    responses["413"]["description"] += " If the body is over its limit, the response is empty."
    responses["default"] = _json("An error of TorchServe's own, such as a dead worker.", error)
    limits = (
        f"A request may have {config.max_body_kib:,} KiB, {MAX_QUESTIONS:,} questions, an "
        f"estimated {MAX_SECONDS} s of work, and a reply of {MAX_REPLY_BYTES // 2**20} MiB."
    )
    body = _json(limits, _any_of("OneQuestion", "ManyQuestions", "AllFields", "Requests"))
    return {
        "operationId": "predict",
        "summary": "Answer questions about stories",
        "security": [{"key": []}] if config.api_key_file else [],
        "requestBody": body | {"required": True},
        "responses": responses,
    }


def _operations(config: ServeConfig) -> Json:
    ready = _object(ready={"type": "boolean"})
    tasks = {"type": "array", "items": _object(task={"type": "string"}, version={"type": "string"})}
    responses = {
        "/livez": {"200": _json("The supervisor runs.", _object(live={"type": "boolean"}))},
        "/readyz": {"200": _json("Ready.", ready), "503": _json("Not ready.", ready)},
        "/tasks": {"200": _json("The loaded version of each task.", _object(tasks=tasks))},
        "/metrics": {"200": {"description": "Prometheus metrics.", "content": {"text/plain": {}}}},
        "/openapi.json": {"200": _json("This description.", {"type": "object"})},
    }
    return {
        path: {
            "servers": _servers(config.ops_port),
            "get": {"operationId": path[1:].removesuffix(".json"), "responses": by_status},
        }
        for path, by_status in responses.items()
    }


def _servers(port: int) -> list[Json]:
    variables = {"host": {"default": LOOPBACK}, "port": {"default": str(port)}}
    return [{"url": "http://{host}:{port}", "variables": variables}]


def _json(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _any_of(*names: str) -> Json:
    return {"anyOf": [{"$ref": _REFERENCE.format(name=name)} for name in names]}
