"""From what TorchServe hands over to a checked question."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from relnet.errors import InputError, LimitError, quote
from relnet.examples import RecordId
from relnet.inference.evaluation import read
from relnet.inference.predictor import Predictor
from relnet.inference.thresholds import check_min_score
from relnet.tasks import task_name
from relnet.text.selection import Excerpt
from serving.errors import InvalidField, NotJson, NotReady, TooLarge, UnknownTask
from serving.limits import check_excerpt, estimated_seconds

_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Question:
    task: str
    predictor: Predictor
    excerpt: Excerpt
    top_k: int
    explain: bool
    seconds: float  # An estimate of its cost.
    id: RecordId | None = None
    min_score: float | None = None


def parse_body(item: Mapping[str, Any]) -> dict[str, Any]:
    """Return the request's JSON object. A stock TorchServe may have parsed it already."""
    if "body" not in item:
        # TorchServe splits a form into fields, and a form is what plain `curl -d` sends.
        raise NotJson("send a JSON body, with the header 'Content-Type: application/json'")
    body = item["body"]
    if isinstance(body, bytes | bytearray) and body.startswith(_GZIP):
        raise NotJson("the body is compressed with gzip; send it uncompressed")
    if isinstance(body, bytes | bytearray | str):
        try:
            body = json.loads(body)
        except ValueError as error:
            raise NotJson(f"the body is not JSON: {error}") from None
        except RecursionError:
            raise NotJson("the body is nested too deeply") from None
    if not isinstance(body, dict):
        raise InvalidField("the body must be one JSON object, with 'context' and 'question'")
    return body


def parse_task(body: Mapping[str, Any], served: Collection[str], default: str | None) -> str:
    if not served:
        raise NotReady("this server has no models yet; its log says why")
    given = body.get("task")
    if given is None:
        if default is None:
            raise InvalidField(f"'task' is missing; this server has {', '.join(served)}")
        return default
    if type(given) not in (str, int):
        raise InvalidField(f"'task' must be a task's name, got {quote(given)}")
    try:
        task = task_name(str(given))
    except InputError:
        task = None
    if task is None or task not in served:
        raise UnknownTask(f"no task {quote(given)}; this server has {', '.join(served)}")
    return task


def parse_question(body: Mapping[str, Any], task: str, predictor: Predictor) -> Question:
    top_k, explain = body.get("top_k"), body.get("explain")
    if top_k is not None and (type(top_k) is not int or top_k < 1):
        raise InvalidField(f"'top_k' must be a whole number from 1, got {quote(top_k)}")
    if not isinstance(explain, bool | None):
        raise InvalidField(f"'explain' must be true or false, got {quote(explain)}")
    try:
        least = None if (given := body.get("min_score")) is None else check_min_score(given)
        example = predictor.parser().record(body)
    except LimitError as error:
        raise TooLarge(str(error)) from None
    except InputError as error:
        raise InvalidField(str(error)) from None
    check_excerpt(excerpt := read(predictor.model, example.query).compacted())
    seconds = estimated_seconds(excerpt, predictor.model, explain=bool(explain))
    return Question(task, predictor, excerpt, top_k or 1, bool(explain), seconds, example.id, least)
