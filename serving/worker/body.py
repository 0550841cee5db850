"""A request's bytes and the JSON in them."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from relnet.columns import Columns
from relnet.data.content import GZIP
from relnet.errors import quote
from serving.errors import InvalidField, NotJson, RequestError

Item = Mapping[str, Any]  # What TorchServe hands over for one request.
Json = dict[str, Any] | list[Any]

ONE_OBJECT = "one JSON object, with 'context' and 'question'"
COLUMNS = Columns()

_QUESTION_BYTES = 256  # A question takes about as long to read as this much of a story.


class Body:
    """It is parsed at most once, whether for its cost or for its questions."""

    __slots__ = ("_item", "_json", "_refusal")

    def __init__(self, item: Item, refusal: RequestError | None = None) -> None:
        self._item, self._refusal = item, refusal
        self._json: Json | None = None

    def json(self) -> Json:
        if self._refusal:
            raise self._refusal
        if self._json is None:
            self._json = _parse(self._item)
        return self._json

    def count_questions(self) -> int:
        """An entry counts as at least one, whatever it holds."""
        entries = given if isinstance(given := self.json(), list) else [given]
        count = len(entries)
        for entry in entries:
            if isinstance(entry, dict) and isinstance(listed := listed_questions(entry), list):
                count += max(len(listed) - 1, 0)
        return count

    def reading_cost(self, most: int) -> int:
        """Estimate the work of reading it, in bytes of story. Past `most`, it is not parsed."""
        if (size := len(self._item.get("body") or b"")) <= most:
            with contextlib.suppress(RequestError):
                return size + _QUESTION_BYTES * self.count_questions()
        return size


def listed_questions(entry: Mapping[str, Any]) -> object:
    """Beside a `question`, `questions` is ignored, as it was by the first release."""
    if (listed := entry.get("questions")) is None:
        return None
    return None if _has_question(entry) else listed


def asks_fields(entry: Mapping[str, Any]) -> bool:
    """Beside a `question`, `fields` is ignored too."""
    if entry.get("fields") in (None, False) or _has_question(entry):
        return False
    if entry["fields"] is not True:
        raise InvalidField(f"'fields' must be true, got {quote(entry['fields'])}")
    return True


def _has_question(entry: Mapping[str, Any]) -> bool:
    return any(
        COLUMNS.role_of(name) == "question" and one is not None for name, one in entry.items()
    )


def _parse(item: Item) -> Json:
    """A stock TorchServe may have parsed it already."""
    if "body" not in item:
        # TorchServe splits a form into fields, and a form is what plain `curl -d` sends.
        raise NotJson("send a JSON body, with the header 'Content-Type: application/json'")
    body = item["body"]
    if isinstance(body, bytes | bytearray) and body.startswith(GZIP):
        raise NotJson("the body is compressed with gzip; send it uncompressed")
    if isinstance(body, bytes | bytearray | str):
        try:
            body = json.loads(body)
        except ValueError as error:
            raise NotJson(f"the body is not JSON: {error}") from None
        except RecursionError:
            raise NotJson("the body is nested too deeply") from None
    if not isinstance(body, dict | list):
        raise InvalidField(f"the body must be {ONE_OBJECT}, or an array of them")
    return body
